"""Lets functions that Numba compiles call generated code and read its records, and be called by it.

Everything crosses as 64-bit words, with pointers as plain addresses. The scheduler and the observers are
turned into object code that needs nothing of Numba's, and kept in our own cache. Numba's cache would not do,
as it misses a change to another file.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..llvm.builder import BYTES, INT, LONG, define
from ..machine import object_code

Words = Annotated[Any, types.CPointer(types.int64)]


def compiled(function: Callable[..., Any]) -> Any:
    """Compiles a function with Numba's `njit`, for its annotated types only.

    Left to itself, Numba compiles a copy for each constant argument. An `int` or an enum is a word. Any other
    type but `bool` is `Annotated` with Numba's own type, or with a record's dtype.
    """

    def type_of(annotation: Any) -> Any:
        (given,) = getattr(annotation, "__metadata__", [types.boolean if annotation is bool else types.int64])
        return given if isinstance(given, types.Type) else numba.from_dtype(given)

    parameters = inspect.signature(function).parameters.values()
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy", "_nrt": False}
    return numba.njit(tuple(type_of(parameter.annotation) for parameter in parameters), **options)(function)


@intrinsic
def call_address(_: Any, address: Any, arguments: Any) -> Any:
    """Calls a native function with a tuple of integers, and gives the integer that it returns."""

    def generate(_: Any, builder: ir.IRBuilder, __: Any, values: list[ir.Value]) -> ir.Value:
        words = [builder.extract_value(values[1], position) for position in range(len(arguments))]
        function = builder.inttoptr(values[0], ir.FunctionType(LONG, [LONG] * len(words)).as_pointer())
        return builder.call(function, words)

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), generate


def _viewer(type: Any) -> Any:
    """A function for Numba's code that casts an address to this type."""

    @intrinsic
    def view(_: Any, address: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, values: list[ir.Value]) -> ir.Value:
            return builder.inttoptr(values[0], context.get_value_type(type))

        return type(types.int64), generate

    return view


def record_viewer(dtype: Any) -> Any:
    """A function from an address to the NumPy record that is there."""
    return _viewer(numba.from_dtype(dtype))


words_at = _viewer(types.CPointer(types.int64))
octets_at = _viewer(types.CPointer(types.uint8))


def object_code_of(functions: Sequence[Any]) -> bytes:
    """Links compiled functions into object code. Each keeps its name, and takes and gives words."""
    module, bodies = ir.Module(), []
    for function in functions:
        (signature,) = function.signatures
        code = define(module, function.__name__, LONG, *[LONG] * len(signature))
        # Numba's convention: where the result goes, where an exception would, and then the arguments.
        places = [code.alloca(LONG), code.alloca(BYTES)]
        code.call_named(
            function.overloads[signature].fndesc.mangled_name, INT, [*places, *code.function.args]
        )
        code.ret(code.load(places[0]))
        bodies.append(function.inspect_llvm(signature))
    return object_code(module, bodies)
