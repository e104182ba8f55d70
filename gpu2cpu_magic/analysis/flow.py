"""How values pass into and out of regions: what a piece of IR defines, uses and hands on."""

from collections.abc import Iterable, Iterator

from ..ir.nodes import Op, Operand, Value, walk


def phi_operands(op: Op) -> Iterator[tuple[Value, Operand]]:
    """Each result or carried value of an `if` or a `while`, with each operand that it may be.

    In an IR of basic blocks, each of those values would be a phi node, and these would be its operands.
    """
    if op.code == "if":
        for region in op.regions:
            yield from zip(op.results, region.yielded, strict=True)
    elif op.code == "while":
        test, body = op.regions[:2]
        yield from zip(test.parameters, op.operands, strict=True)
        yield from zip(test.parameters, body.yielded, strict=True)
        yield from zip(op.results, test.yielded[1:], strict=True)


def condition_of(op: Op) -> Operand:
    """The condition of an `if` or a `while`."""
    return op.operands[0] if op.code == "if" else op.regions[0].yielded[0]


def contains(ops: Iterable[Op], *codes: str) -> bool:
    """Whether any of these operations, or any inside them, has one of the codes."""
    return any(op.code in codes for op in walk(ops))


def defined_in(ops: Iterable[Op]) -> set[Value]:
    """Every value that these operations define, at any depth."""
    values: set[Value] = set()
    for op in walk(ops):
        values.update(op.results)
        for region in op.regions:
            values.update(region.parameters)
    return values


def used_in(ops: Iterable[Op]) -> set[Operand]:
    """Every operand and mask of these operations, at any depth."""
    return {operand for op in walk(ops) for operand in op.inputs}


def free_inputs(ops: list[Op]) -> list[Operand]:
    """What these operations use but do not define, in order of first use."""
    inside = defined_in(ops)
    return list({operand: None for op in walk(ops) for operand in op.inputs if operand not in inside})
