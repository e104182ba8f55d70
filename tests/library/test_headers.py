"""The library as a whole: all of it compiles, and each name can be found without reading the rest."""

import pytest

from gpu2cpu_magic import frontend
from gpu2cpu_magic.frontend import library
from gpu2cpu_magic.frontend.lowering import functions
from gpu2cpu_magic.frontend.semantics import signatures
from gpu2cpu_magic.ir.nodes import Function, Program, Region
from gpu2cpu_magic.ir.verifier import verify


@pytest.mark.parametrize("header", library.headers())
def test_every_function_lowers_and_verifies(header):
    scope = frontend.load("")._scope.library
    program = Program(Function("nothing", Region()))
    pending = [
        signatures.routine_of(function, function.values[0].value, scope)
        for function in library.outline(header).declarations
        if function.is_function and not function.templates
    ]
    for routine in pending:
        if routine.ir_name not in program.functions:
            program.functions[routine.ir_name] = functions.lower(routine, routine.span)
            pending += routine.callees
    verify(program)
    assert len(program.functions) >= {"hot_doubles.cuh": 5, "memory.cuh": 2}.get(header, 11)


@pytest.mark.parametrize("header", library.headers())
def test_every_name_is_found_in_its_own_header(header):
    declared = library.outline(header).by_name
    assert [name for name in declared if library.find(name) is not declared[name]] == []


def test_every_public_type_is_in_the_header_that_the_parser_asks():
    declarations = [
        declaration for header in library.headers() for declaration in library.outline(header).declarations
    ]
    names = {
        token.value for declaration in declarations for token in declaration.types if token.value[0] != "_"
    }
    assert "float4" in names
    assert all(map(library.is_type, names))
