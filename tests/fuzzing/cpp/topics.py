"""The program for a seed. Seeds take the topics in turn, and the wider topics come twice."""

from fuzzing.cpp import (
    aggregates,
    deduction,
    expression_types,
    hierarchies,
    initialisation,
    layouts,
    lifetimes,
    overloads,
    special_members,
    variadics,
    wide_integers,
)
from fuzzing.cpp.program import Program

TOPICS = [overloads, initialisation, aggregates, hierarchies, layouts, special_members, lifetimes]
TOPICS += [deduction, expression_types, variadics, wide_integers]
TURNS = [*TOPICS, overloads, initialisation, hierarchies, lifetimes, deduction]


def topic_of(seed: int) -> str:
    return TURNS[seed % len(TURNS)].__name__.rpartition(".")[2]


def random_program(seed: int) -> str:
    """A source whose kernel is `test()`."""
    program = Program(seed)
    TURNS[seed % len(TURNS)].write(program)
    return program.text()
