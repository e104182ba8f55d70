"""The library as a whole: all of it compiles, and each name can be found without reading the rest."""

import numpy as np
import pytest

import gpu2cpu_magic
from gpu2cpu_magic import frontend
from gpu2cpu_magic.frontend import library
from gpu2cpu_magic.frontend.semantics.declarations import signatures
from gpu2cpu_magic.ir.nodes import Function, Program, Region
from gpu2cpu_magic.ir.verifier import verify


@pytest.mark.parametrize("header", library.headers())
def test_every_function_lowers_and_verifies(header):
    unit = frontend.load("")
    functions = [function for function in library.outline(header).declarations if function.is_function]
    plain = (function for function in functions if not function.templates)
    routines = [
        signatures.routine_of(function, function.name.value, unit._scope.library) for function in plain
    ]
    lowered = unit._lowering.reached_from({routine: routine.span for routine in routines})
    program = Program(Function("nothing", Region()), lowered)
    verify(program)
    assert len(program.functions) >= len(routines)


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


@pytest.mark.parametrize(
    "header", [path for name in library.NOT_INDENTED for path in library.NAMESPACES[name]]
)
def test_every_name_of_a_namespace_is_found_from_the_text_of_its_header(header):
    declared, home = library.outline(header).by_name, (header.partition("/")[0],)
    assert [name for name in declared if not set(declared[name]) <= set(library.within(home, name))] == []


def test_a_program_may_add_to_a_namespace_of_the_library():
    module = gpu2cpu_magic.compile("""
        namespace cuda { __device__ int at_least_9(int x) { return maximum<int>()(x, 9); } }
        __global__ void k(int *out) { *out = cuda::at_least_9(3) + cuda::minimum<>()(1, 2); }""")
    out = np.zeros(1, np.int32)
    module.k[1, 1](out)
    assert out[0] == 10
