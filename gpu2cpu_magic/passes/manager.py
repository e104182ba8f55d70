"""The pass manager: runs a list of steps over a program. `pipeline.py` has the list.

A *pass* is a plain function that rewrites a program in place, and returns a `PassResult`. A *step* is one
place in the list where a pass may run, so a pass such as `simplify` has several.
"""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from ..diagnostics import CompileError, Diagnostic, Reported
from ..ir.nodes import Program
from ..ir.printer import to_text
from .options import Options
from .remarks import PassResult

Pass = Callable[..., PassResult]
Listener = Callable[[Pass, Program, PassResult, float], None]  # Called after each pass, with its seconds.
Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Step:
    """A pass, and when it runs. Users may disable it by its name, unless it is `required`."""

    run: Pass
    required: bool = False
    if_changed_by: Pass | None = None  # It runs only if that pass changed the IR when it last ran.
    only_if: Callable[[Program, Options], object] = lambda program, options: True
    arguments: Callable[[Program, Options], tuple[Any, ...]] = lambda program, options: ()
    then_only: Collection[Pass] | None = None  # If it changes the IR, no later passes run but these.


@dataclass(frozen=True, slots=True)
class Repeat:
    """Steps that run again and again, until they change nothing or `until` holds."""

    steps: Sequence[Step]
    until: Callable[[Program], bool] = lambda program: False
    at_most: int = 1_000_000


def steps_in(pipeline: Sequence[Step | Repeat]) -> Iterator[Step]:
    for entry in pipeline:
        yield from entry.steps if isinstance(entry, Repeat) else [entry]


def run_steps(
    pipeline: Sequence[Step | Repeat], program: Program, options: Options, listener: Listener | None = None
) -> None:
    changed_by: dict[Pass | None, bool] = {None: True}  # So a step that waits for no pass always may run.
    allowed = {step.run for step in steps_in(pipeline) if step.run.__name__ not in options.disabled}

    def run(step: Step) -> bool:
        """Runs the step if it is due, and says whether the IR changed."""
        is_due = step.run in allowed and changed_by.get(step.if_changed_by)
        changed_by[step.run] = False
        if is_due and step.only_if(program, options):
            with blaming(step.run, program):
                started = time.perf_counter()
                result = step.run(program, *step.arguments(program, options))
                if listener:
                    listener(step.run, program, result, time.perf_counter() - started)
            changed_by[step.run] = result.changed
        return changed_by[step.run]

    for entry in pipeline:
        if isinstance(entry, Repeat):
            for _ in range(entry.at_most):
                changes = [run(step) for step in entry.steps]
                if not any(changes) or entry.until(program):
                    break
        elif run(entry) and entry.then_only is not None:
            allowed.intersection_update(entry.then_only)


class InternalError(Exception):
    """A fault in the compiler. It names the pass and carries the IR."""


def run_pass(a_pass: Callable[..., Result], program: Program, *arguments: Any) -> Result:
    """Calls the pass. If it crashes, the error says which pass that was."""
    with blaming(a_pass, program):
        return a_pass(program, *arguments)


@contextmanager
def blaming(a_pass: Callable[..., object], program: Program) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        message = "with its functions inlined, this kernel's statements are nested too deeply"
        raise CompileError(Diagnostic(message, program.kernel.span, "limit")) from None
    except Reported:
        raise
    except Exception as error:
        message = f"the pass `{a_pass.__name__}` failed: {error}\n{_text_if_any(program)}"
        raise InternalError(message) from error


def _text_if_any(program: Program) -> str:
    try:
        return to_text(program)
    except Exception:
        return "(the IR is too broken to print)"
