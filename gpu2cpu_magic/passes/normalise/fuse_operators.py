"""The pass that finds the multiply-adds that overloaded operators hide."""

from collections import Counter

from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program
from ...ir.rewriting import rewrite
from ..remarks import PassResult
from ..scalar.dead_code import swept


def fuse_operators(program: Program) -> PassResult:
    """Joins a product in one overloaded operator and a sum in another into one `fma`, as nvcc does.

    This is floating-point contraction. The front end contracts `s + t * x`. In `sum += t * way`, with
    vectors, the two meet only once the operators are inlined and their objects are out of memory.

        %p = mul %t, %x fusable=1
        %r = add %s, %p fusable=1      =>   %r = fma %t, %x, %s

    It is the only pass that changes a result, by leaving out a rounding. So it comes before the optional
    ones, and cannot be disabled.
    """
    result = PassResult(changed=has_fusable(program))  # Each such mark is taken off.
    uses = Counter(operand for op in program.walk() for operand in op.inputs)
    for region in program.regions():
        products: dict[Operand, Op] = {}
        for op, rewriter in rewrite([region]):
            is_fusable = op.attributes.pop("fusable", 0)
            if is_fusable and op.code == "mul":
                if uses[op.result] == 1:
                    products[op.result] = op
            elif is_fusable and (product := next(filter(None, map(products.get, op.operands)), None)):
                op.code, op.operands = "fma", _operands(op, product, rewriter)
                result.did("fused this sum with another operator's product", op.span)
    return swept(program, result.without_repeats())


def _operands(sum: Op, product: Op, builder: Builder) -> list[Operand]:
    """The operands of the `fma`. A subtraction becomes a negated operand."""
    (x, y), (left, right) = product.operands, sum.operands
    if left is product.result:
        return [x, y, builder.compute("neg", right) if sum.code == "sub" else right]
    return [builder.compute("neg", x) if sum.code == "sub" else x, y, left]


def has_fusable(program: Program) -> bool:
    return any("fusable" in op.attributes for op in program.walk())
