"""From IR to statements: each value that is used once goes back inside the expression that uses it.

    %1 = load %x[%i]
    %2 = mul %a, %1          =>    y[i] = a * x[i];
    store %y[%i], %2

A value *waits* as an expression until it is used. If something that it reads is about to change, it is
given a variable instead.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...diagnostics import Span
from ...ir.nodes import FALSE, TRUE, Constant, Op, Operand, Region, Value, Variable, walk
from ...ir.operations import POINTER_STEPS, is_pure
from ...ir.types import BOOL, VOID, Array, PerThread, Pointer, Struct, Type, scalar_of, target_of
from ...passes.remarks import is_temporary
from .purity import Purity, root_of
from .tree import Expression, Kind, Name, Node, Statement, node_of, place_at, pointer_to

OPPOSITES = {"eq": "ne", "ne": "eq", "lt": "ge", "ge": "lt", "gt": "le", "le": "gt"}
MEMORY = "memory"
SMALL = 2  # Levels of arithmetic that read better twice than with a made-up name.
DEEPEST = 24  # Of an expression. Readers give up sooner than compilers do.


@dataclass(frozen=True, slots=True)
class _Waiting:
    expression: Expression
    reads: frozenset[object] = frozenset()  # Variables, and MEMORY.
    has_effect: bool = False
    depth: int = 0


class Nester:
    """For one function. `name_of` gives the module's variables."""

    def __init__(
        self, body: Region, purity: Mapping[str, Purity], name_of: Callable[[Variable], Name], has_loops: bool
    ) -> None:
        """Without `has_loops`, a thread loop is just its own body, as each thread runs the code itself."""
        self.purity, self.name_of, self.has_loops = purity, name_of, has_loops
        self.uses = self._count_uses(body)
        self.known: dict[Operand, Expression] = {}
        self.plain: dict[Operand, Name] = {}  # Variables that no pointer can reach, by their addresses.
        self.private: dict[Operand, Name] = {}  # The same, and such structs and arrays too.
        self.waiting: dict[Operand, _Waiting] = {}
        self.block: list[Statement] = []
        self.span: Span | None = None
        self._escaping = {
            each for op in walk(body.ops) for each in op.operands[op.code in ("load", "store") :]
        }
        self._passed_on = {
            root_of(each)
            for op in walk(body.ops)
            for each in op.operands[op.code in ("load", "store", *POINTER_STEPS) :]
        }

    def _count_uses(self, body: Region) -> Counter[Operand]:
        uses = Counter[Operand]()
        for op in reversed(list(walk(body.ops))):
            if op.regions or self._has_effect(op) or not op.results or any(uses[each] for each in op.results):
                uses.update(op.inputs)
        return uses

    def _has_effect(self, op: Op) -> bool:
        if op.code == "call":
            return self.purity[op.detail] is Purity.ACTS
        is_quiet = is_pure(op) or op.code in ("load", "local", "get", "own", "per_thread")
        return op.detail == "volatile" or not is_quiet

    # ---- Values that wait

    def take(self, operand: Operand) -> _Waiting:
        if isinstance(operand, Variable):
            return _Waiting(pointer_to(self.name_of(operand)))
        if not isinstance(operand, Value):
            return _Waiting(operand)
        if operand in self.known:
            known = self.known[operand]
            return _Waiting(known, frozenset([known] if isinstance(known, Name) else []))
        self.uses[operand] -= 1
        return self.waiting[operand] if self.uses[operand] else self.waiting.pop(operand)

    def _settle(self, is_at_risk: Callable[[_Waiting], bool]) -> None:
        for operand in [each for each, waiting in self.waiting.items() if is_at_risk(waiting)]:
            self._give_variable(operand, self.waiting.pop(operand).expression)

    def _give_variable(self, operand: Operand, expression: Expression) -> None:
        assert isinstance(operand, Value)
        hint = f"old_{expression.text}" if isinstance(expression, Name) else ""
        self.known[operand] = name = _variable(
            operand, "value", hint or "old" * bool(node_of(expression, "atomic"))
        )
        self.block.append(Statement("assign", expression, name, span=self.span))

    def _before(self, writes: Iterable[object]) -> None:
        changing = set(writes)
        self._settle(lambda each: each.has_effect or not changing.isdisjoint(each.reads))

    def add(self, statement: Statement, *writes: object) -> None:
        self._before(writes)
        statement.span = statement.span or self.span
        self.block.append(statement)

    def assign(self, target: Expression, value: Expression, *writes: object) -> None:
        self.add(Statement("assign", value, target), *writes or [target])

    def _define(
        self,
        value: Value,
        expression: Expression,
        parts: Sequence[_Waiting],
        reads: object = None,
        acts: bool = False,
    ) -> None:
        read = frozenset([reads] if reads else []).union(*(each.reads for each in parts))
        if acts:
            self._before([MEMORY])
        elif reads is MEMORY:
            self._before([])
        acts = acts or any(each.has_effect for each in parts)
        depth, uses = 1 + max((each.depth for each in parts), default=0), self.uses[value]
        is_place = value.op is not None and value.op.code in POINTER_STEPS
        is_small = depth <= SMALL and MEMORY not in read and value.op is not None and is_pure(value.op)
        may_repeat = not acts and (is_place or is_small or not isinstance(expression, Node))
        if not uses:
            self.add(Statement("do", expression))
        elif is_temporary(value) and depth < DEEPEST and (uses == 1 or may_repeat):
            self.waiting[value] = _Waiting(expression, read, acts, depth)
        else:
            self._before([])
            self._give_variable(value, expression)

    # ---- Operations

    def statements(self, ops: Iterable[Op], then: Callable[[], None] = lambda: None) -> list[Statement]:
        outer, span, self.block = self.block, self.span, []
        for op in ops:
            self.span = op.span or self.span
            if op.regions or self._has_effect(op) or not op.results or self.uses[op.result]:
                getattr(self, f"_{op.code}", self._other)(op)
        then()
        inner, self.block, self.span = self.block, outer, span
        return inner

    def _other(self, op: Op) -> None:
        if op.code == "select":  # Both sides must be evaluated, and a choice would skip one.
            self._settle(lambda each: each.has_effect)
        parts = [self.take(each) for each in op.operands]
        operands = tuple(each.expression for each in parts)
        detail = op.attributes.get("format", op.attributes.get("message", op.detail))
        if op.code == "printf" and "format" not in op.attributes:
            return self.add(Statement("do", Node("printf_with", VOID, operands, span=op.span)), MEMORY)
        node = Node(op.code, op.results[0].type if op.results else VOID, operands, detail, op.span)
        if op.detail == "assert":
            node = replace(node, is_assertion=True)
        if not op.results:
            return self.add(Statement("do", node), MEMORY)
        reads = op.code == "call" and self.purity[op.detail] is Purity.READS
        return self._define(op.result, _tidied(node), parts, reads and MEMORY, self._has_effect(op))

    def _local(self, op: Op) -> None:
        name = _variable(op.result, "local", type=op.attributes["content"])
        self.known[op.result] = pointer_to(name)
        if op.result not in self._escaping and not isinstance(name.type, Array | Struct):
            self.plain[op.result] = name
        if op.result not in self._passed_on:
            self.private[op.result] = name

    def _touched(self, access: Op) -> object:
        return self.private.get(root_of(access.operands[0]), MEMORY)

    def _index(self, op: Op) -> None:
        parts = [self.take(each) for each in op.operands]
        place = Node(
            "at", target_of(op.operands[0].type), tuple(each.expression for each in parts), span=op.span
        )
        self._define(op.result, pointer_to(place, op.result.type != op.operands[0].type), parts)

    def _field(self, op: Op) -> None:
        part, struct = self.take(op.operands[0]), target_of(op.operands[0].type)
        assert isinstance(struct, Struct)
        place = Node(
            "member", struct.fields[op.detail].type, (place_at(part.expression),), op.detail, op.span
        )
        self._define(op.result, pointer_to(place), [part])

    def _place(self, op: Op, pointer: _Waiting) -> Expression:
        place = place_at(pointer.expression)
        place = replace(place, span=op.span) if isinstance(place, Node) else place
        is_volatile = op.detail == "volatile" and op.operands[0] not in self.plain
        return Node("volatile", place.type, (place,), span=op.span) if is_volatile else place

    def _load(self, op: Op) -> None:
        pointer, reads = self.take(op.operands[0]), self._touched(op)
        self._define(op.result, self._place(op, pointer), [pointer], reads, self._has_effect(op))

    def _store(self, op: Op) -> None:
        pointer, value = map(self.take, op.operands)
        self.assign(self._place(op, pointer), value.expression, self._touched(op))

    def _break(self, op: Op) -> None:
        self.add(Statement(op.code, self.take(op.operands[0]).expression if op.operands else None))

    _continue = _return = _break

    # ---- What barriers have become

    def _per_thread(self, op: Op) -> None:
        assert isinstance(op.result.type, PerThread)
        stem = op.result.name.partition(".")[0] or "kept"
        name = Name(f"{stem}_each", op.result.type.element, "each", span=op.span)
        self.known[op.result] = name if self.has_loops else (name := replace(name, text=stem, kind="value"))
        for each in op.operands:
            self._for_each_thread([Statement("assign", self.take(each).expression, name, span=op.span)])

    def _get(self, op: Op) -> None:
        slots = self.take(op.operands[0])
        self._define(op.result, slots.expression, [slots])

    def _own(self, op: Op) -> None:
        slots = self.known[op.operands[0]]
        if isinstance(slots, Name) and slots.kind == "value":
            slots.kind, slots.span = "local", None
        self.known[op.result] = pointer_to(slots)

    def _put(self, op: Op) -> None:
        self.assign(self.known[op.operands[0]], self.take(op.operands[1]).expression)

    def _roll_call(self, op: Op) -> None:
        self.add(Statement("do", Node("barrier", VOID, span=op.span)), MEMORY)

    def _parallel(self, op: Op) -> None:
        self._before(self._writes(op))
        body = self.statements(op.regions[0].ops)
        if op.mask:
            body = [Statement("if", self.known[op.mask], blocks=[body, []], span=op.span)]
        if op.detail == "blocks":
            self.block += body
        else:
            self._for_each_thread(body)

    def _for_each_thread(self, body: list[Statement]) -> None:
        self.block += [Statement("threads", blocks=[body], span=self.span)] if self.has_loops else body

    # ---- Control

    def _writes(self, op: Op) -> set[object]:
        """Nothing that waits outside an operation may be settled inside it, where it might not run."""
        found: set[object] = set()
        for inner in walk([op]):
            if inner.code == "put":
                found.add(self.known.get(inner.operands[0]))
            elif inner.code == "store":
                found.add(self._touched(inner))
            elif self._has_effect(inner) and inner.code != "yield":
                found.add(MEMORY)
        return found

    def _hand_over(self, names: Sequence[Name], operands: Sequence[Operand]) -> None:
        """All at once: one variable's new value may be another's old one."""
        parts = [self.take(each) for each in operands]
        held = [Value(each.type) for each in names]
        self.uses.update(held)
        self.waiting.update(zip(held, parts, strict=True))
        for name, value in zip(names, held, strict=True):
            self.assign(name, self.take(value).expression)

    def _if(self, op: Op) -> None:
        condition = self.take(op.operands[0])
        self._before(self._writes(op))
        names, sides = [_variable(each, "value") for each in op.results], list[_Waiting]()

        def side(region: Region) -> list[Statement]:
            def finish() -> None:
                if len(names) == 1:
                    sides.append(self.take(region.yielded[0]))
                    self.assign(names[0], sides[-1].expression)
                else:
                    self._hand_over(names, region.yielded)

            return self.statements(region.statements, finish)

        blocks = list(map(side, op.regions))
        if len(names) == 1 and all(len(each) == 1 for each in blocks):
            choice = Node("choice", names[0].type, tuple(each.expression for each in (condition, *sides)))
            return self._define(op.result, _tidied(choice), [condition, *sides])
        self.known.update(zip(op.results, names, strict=True))
        return self.add(Statement("if", condition.expression, blocks=blocks))

    def _while(self, op: Op) -> None:
        test, body, *step = op.regions
        carried = [_variable(each, "value") for each in test.parameters]
        self._hand_over(carried, op.operands)
        self._before(self._writes(op))
        self.known.update(zip(test.parameters, carried, strict=True))
        loop, results = Statement("loop", attributes=op.attributes), list[Expression]()

        def finish_test() -> None:
            given = [self.waiting.get(each) for each in test.yielded[1:]]
            self._settle(lambda each: any(each is other for other in given))
            loop.value, *rest = (self.take(each).expression for each in test.yielded)
            self._before([])
            results.extend(rest)

        loop.blocks = [[], self.statements(test.statements, finish_test)]
        loop.blocks.append(self.statements(body.statements, lambda: self._hand_over(carried, body.yielded)))
        loop.blocks.append(self.statements(step[0].ops) if step else [])
        self.add(loop)
        for value, result in zip(op.results, results, strict=True):
            self._give_variable(value, result)


def _variable(value: Value, kind: Kind, hint: str = "", type: Type | None = None) -> Name:
    type = type or value.type
    usual = "test" if type is BOOL else "place" if isinstance(type, Pointer) else "value"
    text = hint or usual if is_temporary(value) else value.name.partition(".")[0]
    return Name(text, type, kind, span=value.op.span if value.op else None)


def _tidied(node: Node) -> Expression:
    """The same, as a person would have written it."""
    match node.code, node.operands:
        case "choice" | "select", (condition, one, other):
            if (one, other) in ((TRUE, FALSE), (FALSE, TRUE)):
                return condition if one == TRUE else negation(condition)
            if one in (TRUE, FALSE):
                pair = (condition if one == TRUE else negation(condition)), other
                return Node("any" if one == TRUE else "both", BOOL, pair)
            if other == FALSE:
                return Node("both", BOOL, (condition, one))
            return Node("choice", node.type, node.operands)
        case "not", (condition,) if node.type is BOOL:
            return negation(condition)
        case "fma", (a, b, c) if not node.detail:
            if negated := node_of(c, "neg"):
                return Node("sub", node.type, (Node("mul", node.type, (a, b)), *negated.operands))
            if negated := node_of(a, "neg"):
                return Node("sub", node.type, (c, Node("mul", node.type, (*negated.operands, b))))
            if isinstance(a, Constant) and a.value < 0 and not _starts_with_product(node.span):
                return Node("sub", node.type, (c, Node("mul", node.type, (Constant(a.type, -a.value), b))))
            product = Node("mul", node.type, (a, b))
            return Node("add", node.type, (product, c) if _starts_with_product(node.span) else (c, product))
    return node


def _starts_with_product(span: Span | None) -> bool:
    """An `fma` forgets which side its product was on. The sum is the same either way."""
    text = re.sub(r"\d[eE][-+]|->", "0", span.text if span else "")
    while (shorter := re.sub(r"[(\[][^()\[\]]*[)\]]", "0", text)) != text:
        text = shorter
    terms = re.split(r"(?<=[\w.])\s*[-+]", text)
    return len(terms) == 2 and "*" in terms[0].lstrip("*") and "=" not in text


def negation(condition: Expression) -> Expression:
    if inner := node_of(condition, "not"):
        return inner.operands[0]
    test = node_of(condition, *OPPOSITES)
    if test and (test.code in ("eq", "ne") or not scalar_of(test.operands[0].type).is_float):
        return replace(test, code=OPPOSITES[test.code])
    return Node("not", BOOL, (condition,))
