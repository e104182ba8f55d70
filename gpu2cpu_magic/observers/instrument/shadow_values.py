"""Shadow values: follows each value that nothing has written, from where it is read to where it matters.

Reading such a value is often harmless: a thread past the edge of a tile may compute with rubbish that it
never stores. So, as in Valgrind's Memcheck and LLVM's MemorySanitizer, every value that may come of one gets
a companion, its *shadow value*, and the checker hears of it only where it changes what the kernel does. The
result of undefined arithmetic is followed in the same way.

    %a = load @tile[%t]              %a = load @tile[%t];  %a.shadow = note loaded
    %b = add %a, %sum          =>    %b = add %a, %sum;    %b.shadow = max %a.shadow, %sum.shadow
    store %out[%i], %b               note storing %b.shadow;  store %out[%i], %b

Those tools shadow each bit, and track origins apart. Our one word does both jobs: it is 0 for a sound value,
and otherwise says who read what (`checker/records.py` has its bits). So `max` combines two of them.

Invariants: a shadow value is computed wherever its value is, and passes through the same `yield` or shuffle.
A value that has none is sound. No `unset` or `recall` is left, and the kernel computes what it did.
"""

from collections.abc import Sequence
from functools import partial, reduce

from ...analysis.slices import following, sources_in
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Operand, Program, Region, Value, substitute, walk, zero
from ...ir.operations import accesses_memory, is_pure
from ...ir.types import BOOL, I64, scalar_of
from .arithmetic import WATCHED

SOUND, UNSET = Constant(I64, 0), Constant(I64, 1)  # A read turns the second into one that names it.
SOURCES = ("load", "atomic", "shuffle", "unset")
USES = {
    "printf": "is printed",
    "spawn": "is given to a launch",
    "ballot": "is voted with",
    "barrier_count": "is voted with",
    "allocate": "is the size of an allocation",
    "free": "is freed",
}
# Shadows do not follow a recursive call. An undefined result is reported there, but not an unwritten one.
CALLS = {"call": "is passed to a function", "return": "is returned"}


def add_shadow_values(program: Program) -> None:
    for function in program.all_functions:
        shadower = _Shadower(_may_be_unsound(function.body))
        shadower.region(function.body)
        substitute(function.body.ops, shadower.plain)


def _may_be_unsound(body: Region) -> set[Value]:
    """The values that need a shadow: all that depend on a read, or on arithmetic that is watched."""
    starts = {op.result for op in walk(body.ops) if op.code in SOURCES or WATCHED in op.attributes}
    return starts | following(starts, sources_in(body.ops))


class _Shadower:
    """Rewrites one function, with the operations on shadow values beside its own."""

    def __init__(self, shadowed: set[Value]) -> None:
        self.shadowed = shadowed
        self.shadows: dict[Operand, Operand] = {}
        self.plain: dict[Operand, Operand] = {}  # What each `unset` and `recall` comes to.
        self.code = Builder()

    def of(self, operand: Operand) -> Operand:
        return self.shadows.get(operand, SOUND)

    def combined(self, *shadows: Operand) -> Operand:
        """Emits the shadow of a value that is computed from values with these shadows."""
        distinct = [shadow for shadow in dict.fromkeys(shadows) if shadow != SOUND] or [SOUND]
        return reduce(partial(self.code.compute, "max"), distinct)

    def use(self, how: str, *operands: Operand, marks: tuple[str, ...] = ()) -> None:
        """Emits a note that these operands matter here. `how` is for the report."""
        if (shadow := self.combined(*map(self.of, operands))) != SOUND:
            self.code.emit("note", shadow, detail="use", text=how, marks=marks)

    def region(self, region: Region, targets: Sequence[Value] = (), loop: Op | None = None) -> None:
        """Rewrites a region that yields to `targets`, and has it yield their shadows too.

        With `loop`, it is that loop's test, which yields its condition first.
        """
        statements, yielded = region.statements, region.yielded
        outer_span = self.code.span
        with self.code.inside(region.set([])):
            for op in statements:
                self.code.span = op.span
                self.operation(op)
            if loop:
                self.code.span = loop.span
                self.use("decides when a loop ends", yielded[0])
        self.code.span = outer_span
        region.set(region.ops, yielded + self.shadows_for(yielded[1:] if loop else yielded, targets))

    def shadows_for(self, operands: list[Operand], targets: Sequence[Value]) -> list[Operand]:
        """The shadows of those phi operands whose targets need one."""
        pairs = zip(operands, targets, strict=False)
        return [self.of(operand) for operand, target in pairs if target in self.shadowed]

    def new_shadows(self, values: list[Value], op: Op | None = None) -> list[Value]:
        """Makes a shadow for each of a region's parameters, or of `op`'s results, that needs one."""
        made = {value: Value(I64, op=op) for value in values if value in self.shadowed}
        self.shadows.update(made.items())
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
                self.shadows[op.result] = self.combined(self.computed(op), self.undefined(op))
            elif is_pure(op):
                self.shadows[op.result] = self.computed(op)
            elif op.code == "shuffle":
                self.shadows[op.result] = self.shuffled(op)
            elif op.code == "local":
                self.code.emit("note", op.result, detail="fresh", width=op.attributes["content"].size)
            elif op.code == "fence" and "marks" in op.attributes:
                if op.detail != "release":
                    self.code.emit("note", detail="acquire")
                if op.detail != "acquire":
                    self.code.emit("note", detail="fence", marks=op.attributes["marks"])

    def control(self, op: Op) -> None:
        """Rewrites a loop or an `if`, which gains a result for each shadow.

        An `if` that only reads and computes is like a `select`: its condition is not used, but passes its
        shadow to the results.
        """
        results = op.results[:]
        chosen_by = []
        if op.code == "while":
            test, body = op.regions
            carried = test.parameters[:]
            op.operands += self.shadows_for(op.operands, carried)
            test.parameters += self.new_shadows(carried)
            self.region(test, results, op)
            self.region(body, carried)
        else:
            if all(map(_changes_nothing, walk([op]))):
                chosen_by = [self.of(operand) for operand in op.operands]
            else:
                self.use("decides a branch", *op.operands)
            for region in op.regions:
                self.region(region, results)
        op.results += self.new_shadows(results, op)
        self.code.ops.append(op)
        for result in results:
            if chosen_by and result in self.shadowed:
                self.shadows[result] = self.combined(self.of(result), *chosen_by)

    def access(self, op: Op) -> None:
        pointer, *values = op.operands
        self.use("is part of an address", pointer)
        if values:
            self.code.emit("note", self.combined(*map(self.of, values)), detail="storing")
        self.code.ops.append(op)
        if op.results and "trusted" not in op.attributes["marks"]:
            self.shadows[op.result] = self.code.value("note", I64, detail="loaded")

    def variable(self, op: Op) -> None:
        """Rewrites what `ssa` left for a missing value (`unset`), or for a read of one (`recall`)."""
        if op.code == "unset":
            self.plain[op.result], self.shadows[op.result] = zero(op.result.type), UNSET
            return
        (held,) = op.operands
        name, marks = op.attributes["variable"], op.attributes.get("marks", ())
        self.plain[op.result] = self.plain.get(held, held)
        if "trusted" not in marks:
            shadow = self.code.value("note", I64, self.of(held), detail="origin", text=name, marks=marks)
            self.shadows[op.result] = shadow

    def computed(self, op: Op) -> Operand:
        """The shadow of a pure operation's result. An operand that cannot affect it is left out."""
        shadows = [self.of(operand) for operand in op.operands]
        if all(shadow == SOUND for shadow in shadows):
            return SOUND
        if op.code == "select":
            return self.combined(shadows[0], self.code.compute("select", op.operands[0], *shadows[1:]))
        shadow = self.combined(*shadows)
        if _can_absorb(op):
            for operand, own in zip(op.operands, shadows, strict=True):
                absorbing = Constant(BOOL, 1) if op.code == "or" else zero(operand.type)
                shadow = self.code.compute("select", self.code.compute("eq", operand, absorbing), own, shadow)
        return shadow

    def undefined(self, op: Op) -> Operand:
        """The shadow that comes of the operation itself, if it is undefined for these operands."""
        marks = op.code, scalar_of(op.result.type).name
        return self.code.value("note", I64, *op.operands, detail="arithmetic", marks=marks)

    def shuffled(self, op: Op) -> Operand:
        """The shadow of a shuffle's result, which a second shuffle brings from the same lane.

        A lane that is not there gives 0. The `xor` on each side turns that into UNSET, and changes nothing
        else. The second shuffle is `trusted`, so that a wrong mask is reported only once.
        """
        mask, value, source = op.operands
        sent = self.code.compute("xor", self.of(value), UNSET)
        arrived = self.code.value("shuffle", I64, mask, sent, source, marks=("trusted",))
        shadow = self.code.compute("xor", arrived, UNSET)
        return self.combined(self.code.value("note", I64, shadow, source, detail="origin"), self.of(source))


def _changes_nothing(op: Op) -> bool:
    only_looks = (op.code, op.detail) in (("load", ""), ("note", "subscript"), ("note", "next_row"))
    return is_pure(op) or op.code in ("if", "while", "yield") or only_looks


def _can_absorb(op: Op) -> bool:
    """Whether one operand alone may decide the result, as 0 does in `a & b`. A float may be NaN."""
    if op.code == "or":
        return op.result.type is BOOL
    return op.code in ("and", "mul") and not scalar_of(op.result.type).is_float
