"""Rebuilds expression trees from the IR's flat operations, and takes the code out of SSA form.

    %1 = load %x[%i]
    %2 = mul %a, %1          =>    y[i] = a * x[i];
    store %y[%i], %2

Decompilers call this expression propagation, or forward substitution. A temporary's expression is not written
out where it is defined. It is *pending* until it is used, and then goes inside its user. That moves it later,
so the invariant is that no pending expression passes a write to what it reads, and that effects keep their
order. Before a statement would break that, the expression is *spilled*: assigned to a variable of its own.

The results of an `if`, and the values that a loop carries, also become variables, which each path assigns.
`coalescing.py` then removes most of those copies.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ...diagnostics import Span
from ...ir.nodes import FALSE, TRUE, Constant, Op, Operand, Region, Value, Variable, defined_by, walk
from ...ir.operations import POINTER_STEPS, is_pure
from ...ir.pointers import root_of
from ...ir.types import BOOL, VOID, Array, PerThread, Pointer, Struct, Type, target_of
from ...passes.remarks import is_temporary
from .purity import Purity
from .tree import Expression, Kind, Name, Node, Statement, negation, node_of, place_at, pointer_to

MEMORY = "memory"  # Stands for all that a pointer may reach, among the variables that are read or written.
SMALL = 2  # Levels of arithmetic that read better twice than with a made-up name.
DEEPEST = 24  # Of an expression. Readers give up sooner than compilers do.


@dataclass(frozen=True, slots=True)
class _Pending:
    """An expression that has yet to be placed, and what limits how far it may move."""

    expression: Expression
    reads: frozenset[object] = frozenset()  # Variables, and MEMORY.
    has_effect: bool = False
    depth: int = 0


class TreeBuilder:
    """Builds the statements of one function. `name_of` gives the names of the module's variables.

    Without `has_loops`, a thread loop is just its own body, as each thread runs the code itself.
    """

    def __init__(
        self, body: Region, purity: Mapping[str, Purity], name_of: Callable[[Variable], Name], has_loops: bool
    ) -> None:
        self.purity, self.name_of, self.has_loops = purity, name_of, has_loops
        self.uses = Counter[Operand]()  # By operations that are live, and have yet to be visited.
        for op in reversed(list(walk(body.ops))):
            if self._is_live(op):
                self.uses.update(op.inputs)
        self.known: dict[Operand, Expression] = {}  # Values that are a variable, or a variable's address.
        self.plain: dict[Operand, Name] = {}  # Variables that no pointer can reach, by their addresses.
        self.private: dict[Operand, Name] = {}  # The same, and such structs and arrays too.
        self.pending: dict[Operand, _Pending] = {}
        self.block: list[Statement] = []
        self.span: Span | None = None
        self._escaping = _used_otherwise(body, "load", "store")
        self._passed_on = set(map(root_of, _used_otherwise(body, "load", "store", *POINTER_STEPS)))

    def _is_live(self, op: Op) -> bool:
        return bool(op.regions or self._has_effect(op) or not op.results or self.uses[op.result])

    def _has_effect(self, op: Op) -> bool:
        if op.code == "call":
            return self.purity[op.detail] is Purity.WRITES
        is_quiet = is_pure(op) or op.code in ("load", "local", "get", "own", "per_thread")
        return op.detail == "volatile" or not is_quiet

    # ---- Pending expressions

    def take(self, operand: Operand) -> _Pending:
        """The expression for one use of an operand. After its last use, it is no longer pending."""
        if isinstance(operand, Variable):
            return _Pending(pointer_to(self.name_of(operand)))
        if not isinstance(operand, Value):
            return _Pending(operand)
        if operand in self.known:
            known = self.known[operand]
            return _Pending(known, frozenset([known] if isinstance(known, Name) else []))
        self.uses[operand] -= 1
        return self.pending[operand] if self.uses[operand] else self.pending.pop(operand)

    def _spill(self, is_at_risk: Callable[[_Pending], bool]) -> None:
        for operand in [value for value, pending in self.pending.items() if is_at_risk(pending)]:
            self._assign_variable(operand, self.pending.pop(operand).expression)

    def _assign_variable(self, operand: Operand, expression: Expression) -> None:
        assert isinstance(operand, Value)
        hint = "old" if node_of(expression, "atomic") else ""
        if isinstance(expression, Name):
            hint = f"old_{expression.text}"
        self.known[operand] = name = _variable(operand, "value", hint)
        self.block.append(Statement("assign", expression, name, span=self.span))

    def _spill_before(self, writes: Iterable[object]) -> None:
        """Spills what has an effect, and what reads any of the things that are about to be written."""
        changing = set(writes)
        self._spill(lambda pending: pending.has_effect or not changing.isdisjoint(pending.reads))

    def add(self, statement: Statement, *writes: object) -> None:
        """Appends a statement that changes `writes`, which are variables or `MEMORY`."""
        self._spill_before(writes)
        statement.span = statement.span or self.span
        self.block.append(statement)

    def assign(self, target: Expression, value: Expression, *writes: object) -> None:
        self.add(Statement("assign", value, target), *writes or [target])

    def _define(
        self, value: Value, node: Expression, parts: list[_Pending], reads: object = None, acts: bool = False
    ) -> None:
        """Leaves a value's expression pending, if it can be, and else writes it out now.

        `parts` are its operands. `reads` and `acts` are what its outermost operation does.
        """
        read = frozenset([reads] if reads else []).union(*(part.reads for part in parts))
        if acts:
            self._spill_before([MEMORY])
        elif reads is MEMORY:
            self._spill_before([])
        acts = acts or any(part.has_effect for part in parts)
        depth = 1 + max((part.depth for part in parts), default=0)
        is_place = bool(defined_by(value, *POINTER_STEPS))
        is_small = depth <= SMALL and MEMORY not in read and value.op is not None and is_pure(value.op)
        may_repeat = not acts and (is_place or is_small or not isinstance(node, Node))
        if not self.uses[value]:
            self.add(Statement("do", node))
        elif is_temporary(value) and depth < DEEPEST and (self.uses[value] == 1 or may_repeat):
            self.pending[value] = _Pending(node, read, acts, depth)
        else:
            self._spill_before([])
            self._assign_variable(value, node)

    # ---- Operations

    def statements(self, ops: Iterable[Op], then: Callable[[], None] = lambda: None) -> list[Statement]:
        """The operations as a new block. `then` may add to that before it is closed."""
        outer, span = self.block, self.span
        self.block = inner = list[Statement]()
        for op in ops:
            self.span = op.span or self.span
            if self._is_live(op):
                getattr(self, f"visit_{op.code}", self.visit_other)(op)
        then()
        self.block, self.span = outer, span
        return inner

    def visit_other(self, op: Op) -> None:
        if op.code == "select":  # Both sides must be evaluated, and a choice would skip one.
            self._spill_before([])
        parts = list(map(self.take, op.operands))
        operands = tuple(part.expression for part in parts)
        detail = op.attributes.get("format", op.attributes.get("message", op.detail))
        if op.code == "printf" and "format" not in op.attributes:
            return self.add(Statement("do", Node("printf_with", VOID, operands, span=op.span)), MEMORY)
        type = op.results[0].type if op.results else VOID
        node = Node(op.code, type, operands, detail, op.span, is_assertion=op.detail == "assert")
        if not op.results:
            return self.add(Statement("do", node), MEMORY)
        reads = op.code == "call" and self.purity[op.detail] is Purity.READS
        return self._define(op.result, _tidied(node), parts, MEMORY if reads else None, self._has_effect(op))

    def visit_local(self, op: Op) -> None:
        name = _variable(op.result, "local", type=op.attributes["content"])
        self.known[op.result] = pointer_to(name)
        if op.result not in self._escaping and not isinstance(name.type, Array | Struct):
            self.plain[op.result] = name
        if op.result not in self._passed_on:
            self.private[op.result] = name

    def _location(self, access: Op) -> object:
        """What a load or a store touches: a private variable, or else `MEMORY`."""
        return self.private.get(root_of(access.operands[0]), MEMORY)

    def visit_index(self, op: Op) -> None:
        pointer, subscript = map(self.take, op.operands)
        type = op.operands[0].type
        place = Node("at", target_of(type), (pointer.expression, subscript.expression), span=op.span)
        self._define(op.result, pointer_to(place, may_decay=op.result.type != type), [pointer, subscript])

    def visit_field(self, op: Op) -> None:
        part, struct = self.take(op.operands[0]), target_of(op.operands[0].type)
        assert isinstance(struct, Struct)
        type = struct.fields[op.detail].type
        place = Node("member", type, (place_at(part.expression),), op.detail, op.span)
        self._define(op.result, pointer_to(place), [part])

    def _place(self, op: Op, pointer: _Pending) -> Expression:
        place = place_at(pointer.expression)
        place = replace(place, span=op.span) if isinstance(place, Node) else place
        is_volatile = op.detail == "volatile" and op.operands[0] not in self.plain
        return Node("volatile", place.type, (place,), span=op.span) if is_volatile else place

    def visit_load(self, op: Op) -> None:
        pointer, reads = self.take(op.operands[0]), self._location(op)
        self._define(op.result, self._place(op, pointer), [pointer], reads, self._has_effect(op))

    def visit_store(self, op: Op) -> None:
        pointer, value = map(self.take, op.operands)
        self.assign(self._place(op, pointer), value.expression, self._location(op))

    def visit_break(self, op: Op) -> None:
        self.add(Statement(op.code, self.take(op.operands[0]).expression if op.operands else None))

    visit_continue = visit_return = visit_break

    # ---- What barriers have become

    def visit_per_thread(self, op: Op) -> None:
        assert isinstance(op.result.type, PerThread)
        stem = op.result.name.partition(".")[0] or "kept"
        name = Name(stem, op.result.type.element, "value", span=op.span)
        if self.has_loops:
            name.text, name.kind = f"{stem}_each", "slot"
        self.known[op.result] = name
        for initial in op.operands:
            self._for_each_thread([Statement("assign", self.take(initial).expression, name, span=op.span)])

    def visit_get(self, op: Op) -> None:
        slots = self.take(op.operands[0])
        self._define(op.result, slots.expression, [slots])

    def visit_own(self, op: Op) -> None:
        slots = self.known[op.operands[0]]
        if isinstance(slots, Name) and slots.kind == "value":
            slots.kind, slots.span = "local", None
        self.known[op.result] = pointer_to(slots)

    def visit_put(self, op: Op) -> None:
        self.assign(self.known[op.operands[0]], self.take(op.operands[1]).expression)

    def visit_roll_call(self, op: Op) -> None:
        """A barrier. If only some threads come to it, its operand says which."""
        arrived = (self.known[op.mask],) if op.mask else ()
        self.add(Statement("do", Node("barrier", VOID, arrived, span=op.span)), MEMORY)

    def visit_parallel(self, op: Op) -> None:
        self._spill_before(self._writes(op))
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
        """All that an operation's regions may change.

        What reads that must be spilled before the operation. Inside it, the assignment might not run.
        """
        found: set[object] = set()
        for inner in walk([op]):
            if inner.code == "put":
                found.add(self.known.get(inner.operands[0]))
            elif inner.code == "store":
                found.add(self._location(inner))
            elif self._has_effect(inner) and inner.code != "yield":
                found.add(MEMORY)
        return found

    def _parallel_copy(self, names: Sequence[Name], operands: Sequence[Operand]) -> None:
        """Assigns the operands to the names as if all at once, as phis do.

        One variable's new value may be another's old one (the *swap problem*). So all are made pending first,
        and any that an earlier assignment would spoil is spilled.
        """
        values = [Value(name.type) for name in names]
        self.uses.update(values)
        self.pending.update(zip(values, list(map(self.take, operands)), strict=True))
        for name, value in zip(names, values, strict=True):
            self.assign(name, self.take(value).expression)

    def visit_if(self, op: Op) -> None:
        """An `if`, or `c ? a : b` where each side only gives one value."""
        condition = self.take(op.operands[0])
        self._spill_before(self._writes(op))
        names = [_variable(result, "value") for result in op.results]
        sides: list[_Pending] = []

        def side(region: Region) -> list[Statement]:
            def finish() -> None:
                if len(names) == 1:
                    sides.append(self.take(region.yielded[0]))
                    self.assign(names[0], sides[-1].expression)
                else:
                    self._parallel_copy(names, region.yielded)

            return self.statements(region.statements, finish)

        blocks = list(map(side, op.regions))
        if len(names) == 1 and all(len(block) == 1 for block in blocks):
            choice = Node("choice", names[0].type, tuple(part.expression for part in (condition, *sides)))
            return self._define(op.result, _tidied(choice), [condition, *sides])
        self.known.update(zip(op.results, names, strict=True))
        return self.add(Statement("if", condition.expression, blocks=blocks))

    def visit_while(self, op: Op) -> None:
        test, body, *step = op.regions
        carried = [_variable(parameter, "value") for parameter in test.parameters]
        self._parallel_copy(carried, op.operands)
        self._spill_before(self._writes(op))
        self.known.update(zip(test.parameters, carried, strict=True))
        loop = Statement("loop", attributes=op.attributes)
        results: list[Expression] = []

        def finish_test() -> None:
            leaving = [self.pending.get(operand) for operand in test.yielded[1:]]
            self._spill(lambda pending: any(pending is result for result in leaving))
            loop.value, *rest = (self.take(operand).expression for operand in test.yielded)
            self._spill_before([])
            results.extend(rest)

        loop.blocks = [[], self.statements(test.statements, finish_test)]
        loop.blocks.append(
            self.statements(body.statements, lambda: self._parallel_copy(carried, body.yielded))
        )
        loop.blocks.append(self.statements(step[0].ops) if step else [])
        self.add(loop)
        for value, result in zip(op.results, results, strict=True):
            self._assign_variable(value, result)


def _used_otherwise(body: Region, *codes: str) -> set[Operand]:
    """The operands that have any use but as the first operand of one of these operations."""
    found: set[Operand] = set()
    for op in walk(body.ops):
        found.update(op.operands[1:] if op.code in codes else op.operands)
    return found


def _variable(value: Value, kind: Kind, hint: str = "", type: Type | None = None) -> Name:
    """A variable for the value, with the user's name if it has one, and else a made-up one."""
    type = type or value.type
    made_up = "test" if type is BOOL else "value"
    if isinstance(type, Pointer):
        made_up = "place"
    text = (hint or made_up) if is_temporary(value) else value.name.partition(".")[0]
    return Name(text, type, kind, span=value.op.span if value.op else None)


def _tidied(node: Node) -> Expression:
    """The expression as a person would write it: `c ? a : false` as `c && a`, `fma` as `a * b + c`."""
    match node.code, node.operands:
        case "choice" | "select", (condition, then, otherwise):
            if then == TRUE:
                return condition if otherwise == FALSE else Node("any", BOOL, (condition, otherwise))
            if then == FALSE:
                opposite = negation(condition)
                return opposite if otherwise == TRUE else Node("both", BOOL, (opposite, otherwise))
            if otherwise == FALSE:
                return Node("both", BOOL, (condition, then))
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
    """Whether the user wrote `a * b + c`, and not `c + a * b`. An `fma` forgets which, as they are equal."""
    text = outside_brackets(re.sub(r"\d[eE][-+]|->", "0", span.text if span else ""))
    terms = re.split(r"(?<=[\w.])\s*[-+]", text)
    return len(terms) == 2 and "*" in terms[0].lstrip("*") and "=" not in text


def outside_brackets(text: str) -> str:
    """The text with a 0 in place of each pair of brackets and all that it holds."""
    while (shorter := re.sub(r"[(\[][^()\[\]]*[)\]]", "0", text)) != text:
        text = shorter
    return text
