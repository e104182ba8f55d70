"""Makes loops of `memcpy` and `memset`, so that they can be kernels and their arrays can stay on a device."""

from ...ir.arithmetic import from_bits
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, defined_by, regions_within, substitute
from ...ir.types import BOOL, I64, Pointer, Scalar, element_of, target_of
from ...passes.normalise.inline import is_library

FEW_BYTES = 256  # So few are left to the library.


def is_bulk(call: Op, program: Program) -> bool:
    """Whether it is a `memcpy` or a `memset` that may take long."""
    name = call.detail.partition(".")[0]
    if name not in ("memcpy", "memset") or not is_library(program.functions[call.detail]):
        return False
    size = call.operands[2]
    return not isinstance(size, Constant) or size.value > FEW_BYTES


def expand_bulk_copies(body: Region, program: Program) -> None:
    for region in regions_within(body):
        for call in [op for op in region.ops if op.code == "call" and is_bulk(op, program)]:
            if ops := _loop_for(call):
                at = region.ops.index(call)
                region.ops[at : at + 1] = ops
                substitute(region.ops, {call.result: call.operands[0]})


def _loop_for(call: Op) -> list[Op]:
    """The operations to put in the call's place, or none unless it moves whole numbers of one type."""
    code = Builder(span=call.span)
    to, given, size = call.operands  # `given` is the source of a `memcpy`, or the byte of a `memset`.
    to = _uncast(to)
    type = element_of(target_of(to.type))
    count = _divided(code, size, type.size) if type.size else None
    if not isinstance(type, Scalar) or not count:
        return []
    if isinstance(given.type, Pointer):
        if element_of(target_of(_uncast(given).type)) is not type:
            return []
    elif not isinstance(given, Constant) or (type is BOOL and given.value not in (0, 1)):
        return []

    def element(pointer: Operand) -> Operand:
        flat = pointer if target_of(pointer.type) is type else code.value("cast", Pointer(type), pointer)
        return code.index(flat, code.load(counter))

    count, counter = code.convert(count, I64), code.local(I64, "element")
    for value, name in ((to, "target"), (_uncast(given), "source"), (count, "count")):
        if isinstance(value, Value):
            value.name = value.name or name
    test, body, step = Region(), Region(), Region()
    with code.inside(test):
        code.emit("yield", code.compute("lt", code.load(counter), count))
    with code.inside(body):
        if isinstance(given, Constant):
            pattern = int.from_bytes(bytes([int(given.value) % 256] * type.size), "little")
            code.store(element(to), Constant(type, from_bits(type, pattern)))
        else:
            code.store(element(to), code.load(element(_uncast(given))))
    with code.inside(step):
        code.store(counter, code.compute("add", code.load(counter), Constant(I64, 1)))
    code.store(counter, Constant(I64, 0))
    code.emit("while", regions=[test, body, step], word="for", is_implied=True)
    return code.ops


def _uncast(pointer: Operand) -> Operand:
    cast = defined_by(pointer, "cast")
    return cast.operands[0] if cast else pointer


def _divided(code: Builder, size: Operand, width: int) -> Operand | None:
    """The size divided by `width`, if that is plainly exact: `n * sizeof(float)` by 4 is `n`."""
    if width == 1:
        return size
    if isinstance(size, Constant):
        return None if size.value % width else Constant(size.type, size.value // width)
    if conversion := defined_by(size, "convert"):
        is_whole = getattr(conversion.operands[0].type, "is_integer", False)
        count = _divided(code, conversion.operands[0], width) if is_whole else None
        return count and code.convert(count, size.type)
    sides = product.operands if (product := defined_by(size, "mul")) else []
    for factor, cofactor in zip(sides, reversed(sides), strict=True):
        if count := _divided(code, factor, width):
            return cofactor if count == Constant(size.type, 1) else code.compute("mul", count, cofactor)
    return None
