"""Lets a function that Numba compiles call generated code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from ..llvm.builder import LONG


@intrinsic
def call_address(_: Any, address: Any, arguments: Any) -> Any:
    """Calls a native function with a tuple of integers, and gives the integer that it returns."""

    def generate(_: Any, builder: ir.IRBuilder, __: Any, values: list[ir.Value]) -> ir.Value:
        words = [builder.extract_value(values[1], position) for position in range(len(arguments))]
        function = builder.inttoptr(values[0], ir.FunctionType(LONG, [LONG] * len(words)).as_pointer())
        return builder.call(function, words)

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), generate
