"""The pass that finds the multiply-adds that overloaded operators hide."""

from collections import Counter

from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, regions_within
from ..remarks import PassResult
from ..scalar.dead_code import swept


def fuse_operators(program: Program) -> PassResult:
    """Makes one `fma` of a product in one overloaded operator and a sum in another, as nvcc does.

    The front end fuses `s + t * x`. In `sum += t * way`, with vectors, the two meet only once the operators
    are inlined and their objects are out of memory.

        %p = mul %t, %x fusable=1
        %r = add %s, %p fusable=1      =>   %r = fma %t, %x, %s

    It is the only pass that changes a result, by leaving out a rounding. So it comes before the optional
    ones, and cannot be disabled.
    """
    result, uses = (
        PassResult(has_fusable(program)),
        Counter(each for op in program.walk() for each in op.inputs),
    )
    for region in (each for function in program.all_functions for each in regions_within(function.body)):
        builder, products = Builder(), dict[Operand, Op]()
        for op in region.ops:
            is_fusable, builder.span = op.attributes.pop("fusable", 0), op.span
            if is_fusable and op.code == "mul":
                if uses[op.result] == 1:
                    products[op.result] = op
            elif is_fusable and (found := [products[each] for each in op.operands if each in products]):
                op.code, op.operands = "fma", _operands(op, found[0], builder)
                result.did("fused this sum with another operator's product", op.span)
            builder.ops.append(op)
        region.ops = builder.ops
    return swept(program, result.without_repeats())


def _operands(sum: Op, product: Op, builder: Builder) -> list[Operand]:
    (x, y), (left, right) = product.operands, sum.operands
    if left is product.result:
        return [x, y, builder.compute("neg", right) if sum.code == "sub" else right]
    return [builder.compute("neg", x) if sum.code == "sub" else x, y, left]


def has_fusable(program: Program) -> bool:
    return any("fusable" in op.attributes for op in program.walk())
