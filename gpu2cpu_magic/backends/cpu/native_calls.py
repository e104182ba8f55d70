"""How Numba's functions reach the code and the records that we generate."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

LONG = ir.IntType(64)


@intrinsic
def call_address(_: Any, address: Any, arguments: Any) -> Any:
    """Call a native function with a tuple of integers. It gives an integer."""

    def generate(_: Any, builder: ir.IRBuilder, __: Any, values: list[ir.Value]) -> ir.Value:
        words = [builder.extract_value(values[1], position) for position in range(len(arguments))]
        function = builder.inttoptr(values[0], ir.FunctionType(LONG, [LONG] * len(words)).as_pointer())
        return builder.call(function, words)

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), generate


@intrinsic
def pointer_at(_: Any, address: Any) -> Any:
    def generate(_: Any, builder: ir.IRBuilder, __: Any, values: list[ir.Value]) -> ir.Value:
        return builder.inttoptr(values[0], ir.IntType(8).as_pointer())

    return types.voidptr(types.int64), generate
