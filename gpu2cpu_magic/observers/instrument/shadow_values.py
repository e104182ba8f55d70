"""Follows each value that nothing has written, from where it is read to where it matters.

Reading such a value is often harmless: a thread past the edge of a tile may compute with rubbish that it
never stores. So every value that may come of one gets a companion, its *doubt*. That is 0 for a sound value,
and otherwise says who read what. The observer hears of a doubt only where it changes what the kernel does.
The result of undefined arithmetic is followed in the same way.

    %a = load @tile[%t]              %a = load @tile[%t];  %a.doubt = note loaded
    %b = add %a, %sum          =>    %b = add %a, %sum;    %b.doubt = max %a.doubt, %sum.doubt
    store %out[%i], %b               note storing %b.doubt;  store %out[%i], %b
"""

from functools import reduce

from ...analysis.slices import following, sources_in
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, substitute, walk, zero
from ...ir.operations import accesses_memory, is_pure
from ...ir.types import BOOL, I64, scalar_of
from .arithmetic import WATCHED

SOUND, UNSET = Constant(I64, 0), Constant(I64, 1)  # A read turns the second into a doubt of its own.
SOURCES = ("load", "atomic", "shuffle", "unset")
USES = {"printf": "is printed", "ballot": "is voted with", "barrier_count": "is voted with"}
# Doubts do not follow calls that are kept. An undefined result is reported there, but not an unwritten one.
CALLS = {"call": "is passed to a function", "return": "is returned"}


def follow_doubts(program: Program) -> None:
    for function in program.all_functions:
        follower = _Follower(_doubtful(function.body))
        follower.region(function.body)
        substitute(function.body.ops, follower.plain)


def _doubtful(body: Region) -> set[Value]:
    starts = {op.result for op in walk(body.ops) if op.code in SOURCES or WATCHED in op.attributes}
    return starts | following(starts, sources_in(body.ops))


class _Follower:
    def __init__(self, doubtful: set[Value]) -> None:
        self.doubtful = doubtful
        self.doubts: dict[Operand, Operand] = {}
        self.plain: dict[Operand, Operand] = {}  # What each `unset` and `recall` comes to.
        self.code = Builder()

    def of(self, operand: Operand) -> Operand:
        return self.doubts.get(operand, SOUND)

    def worst(self, *doubts: Operand) -> Operand:
        distinct = [each for each in dict.fromkeys(doubts) if each != SOUND] or [SOUND]
        return reduce(lambda a, b: self.code.compute("max", a, b), distinct)

    def use(self, how: str, *operands: Operand, marks: tuple[str, ...] = ()) -> None:
        if (doubt := self.worst(*map(self.of, operands))) != SOUND:
            self.code.emit("note", doubt, detail="use", text=how, marks=marks)

    def region(self, region: Region, handed_to: list[Value] | None = None, loop: Op | None = None) -> None:
        """It also yields the doubts that `handed_to` have. With `loop`, it is that loop's test."""
        statements, yielded, span = region.statements, region.yielded, self.code.span
        with self.code.inside(region.set([])):
            for op in statements:
                self.code.span = op.span
                self.operation(op)
            if loop:
                self.code.span = loop.span
                self.use("decides when a loop ends", yielded[0])
        self.code.span = span
        region.set(region.ops, yielded + self.handed(yielded[bool(loop) :], handed_to or []))

    def handed(self, operands: list[Operand], targets: list[Value]) -> list[Operand]:
        return [self.of(each) for each, to in zip(operands, targets, strict=False) if to in self.doubtful]

    def companions(self, values: list[Value], op: Op | None = None) -> list[Value]:
        made = {each: Value(I64, op=op) for each in values if each in self.doubtful}
        self.doubts.update(made.items())
        return list(made.values())

    def operation(self, op: Op) -> None:
        if op.regions:
            self.control(op)
        elif accesses_memory(op):
            self.access(op)
        elif op.code in ("unset", "recall"):
            self.variable(op)
        elif (op.code, op.detail) == ("note", "needed"):
            self.use("is needed", *op.operands, marks=("needed",))
        else:
            if op.code in USES:
                self.use(USES[op.code], *op.operands)
            elif op.code in CALLS:
                self.use(CALLS[op.code], *op.operands, marks=("passed_on",))
            self.code.ops.append(op)
            if WATCHED in op.attributes:
                self.doubts[op.result] = self.worst(self.computed(op), self.undefined(op))
            elif is_pure(op):
                self.doubts[op.result] = self.computed(op)
            elif op.code == "shuffle":
                self.doubts[op.result] = self.shuffled(op)
            elif op.code == "local":
                self.code.emit("note", op.result, detail="fresh", width=op.attributes["content"].size)
            elif op.code == "fence" and "marks" in op.attributes:
                self.code.emit("note", detail="fence", marks=op.attributes["marks"])

    def control(self, op: Op) -> None:
        """An `if` that only reads and computes is like a `select`."""
        results, chosen_by = op.results[:], []
        if op.code == "while":
            test, body = op.regions
            carried = test.parameters[:]
            op.operands += self.handed(op.operands, carried)
            test.parameters += self.companions(carried)
            self.region(test, results, op)
            self.region(body, carried)
        else:
            if all(map(_changes_nothing, walk([op]))):
                chosen_by = [self.of(each) for each in op.operands]
            else:
                self.use("decides a branch", *op.operands)
            for region in op.regions:
                self.region(region, results)
        op.results += self.companions(results, op)
        self.code.ops.append(op)
        for result in results:
            if chosen_by and result in self.doubtful:
                self.doubts[result] = self.worst(self.of(result), *chosen_by)

    def access(self, op: Op) -> None:
        pointer, *values = op.operands
        self.use("is part of an address", pointer)
        if values:
            self.code.emit("note", self.worst(*map(self.of, values)), detail="storing")
        self.code.ops.append(op)
        if op.results and "trusted" not in op.attributes["marks"]:
            self.doubts[op.result] = self.code.value("note", I64, detail="loaded")

    def variable(self, op: Op) -> None:
        if op.code == "unset":
            self.plain[op.result], self.doubts[op.result] = zero(op.result.type), UNSET
            return
        (held,), name = op.operands, op.attributes["variable"]
        self.plain[op.result] = self.plain.get(held, held)
        if "trusted" not in (marks := op.attributes.get("marks", ())):
            doubt = self.code.value("note", I64, self.of(held), detail="origin", text=name, marks=marks)
            self.doubts[op.result] = doubt

    def computed(self, op: Op) -> Operand:
        doubts = [self.of(each) for each in op.operands]
        if all(each == SOUND for each in doubts):
            return SOUND
        if op.code == "select":
            return self.worst(doubts[0], self.code.compute("select", op.operands[0], *doubts[1:]))
        doubt = self.worst(*doubts)
        for operand, own in zip(op.operands, doubts, strict=True) if _can_absorb(op) else ():
            absorbing = Constant(BOOL, 1) if op.code == "or" else zero(operand.type)
            doubt = self.code.compute("select", self.code.compute("eq", operand, absorbing), own, doubt)
        return doubt

    def undefined(self, op: Op) -> Operand:
        """The doubt that comes of the operation itself."""
        marks = op.code, scalar_of(op.result.type).name
        return self.code.value("note", I64, *op.operands, detail="arithmetic", marks=marks)

    def shuffled(self, op: Op) -> Operand:
        """The doubt goes the way of its value. A lane that is not there gives 0, which becomes UNSET."""
        code, (mask, value, source) = self.code, op.operands
        sent = code.compute("xor", self.of(value), UNSET)
        arrived = code.value(
            "shuffle", I64, mask, sent, source, marks=("trusted",)
        )  # The mask is checked once.
        doubt = code.compute("xor", arrived, UNSET)
        return self.worst(code.value("note", I64, doubt, source, detail="origin"), self.of(source))


def _changes_nothing(op: Op) -> bool:
    only_looks = (op.code, op.detail) in (("load", ""), ("note", "subscript"), ("note", "next_row"))
    return is_pure(op) or op.code in ("if", "while", "yield") or only_looks


def _can_absorb(op: Op) -> bool:
    """Whether one operand alone may decide the result, as 0 does in `a & b`. A float may be NaN."""
    if op.code == "or":
        return op.result.type is BOOL
    return op.code in ("and", "mul") and not scalar_of(op.result.type).is_float
