"""Reduction recognition: finds variables that each thread can update by itself, to be combined afterwards.

    sum += a[i];                     add
    if (a[i] < low) low = a[i];      min
    if (a[i] == 0) found = 1;        a flag, which is a `max` if `found` starts from 0

Each store to the variable is matched against such patterns, by following its value back to a load of the old
one. The variable is a reduction if all its stores have one operation, and the patterns account for all its
loads. No value along the way may have a second user, which would see a thread's partial result.
"""

from ...ir.nodes import FALSE, TRUE, Constant, Op, Operand, Program, Value, defined_by, walk, zero
from ...ir.operations import MIRRORED, is_pure
from ...ir.types import BOOL, Scalar, Type, target_of
from ...passes.normalise.inline import is_library
from .calls import has_effects
from .loops import Loop
from .variables import loaded_from, users_in

COMBINING = {"add": "add", "sub": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor"}
EXTREMES = {
    f"{start}{code}{end}": code for code in ("min", "max") for start in ("", "f") for end in ("", "f")
}
CHOOSING = {"lt": "min", "le": "min", "gt": "max", "ge": "max"}  # Of `a < b ? a : b`.


def reduction_of(variable: Operand, loop: Loop, program: Program) -> str:
    """The operation that combines the threads' values of the variable. Empty if it is no reduction."""
    return _Updates(loop.op.regions[1].ops, variable, program).operation()


def flag_reduction_of(variable: Operand, loop: Loop, program: Program) -> str:
    """The same for a flag, such as `found = 1`. A loop around this one may tell what the flag starts from."""
    for outer in loop.nesting:
        if code := _Updates([outer.op], variable, program).as_flag(outer.starts.get(variable)):
            return code
    return ""


class _Updates:
    """Matches the updates of one variable. `mentions` has its loads and stores that are not yet matched."""

    def __init__(self, ops: list[Op], variable: Operand, program: Program) -> None:
        self.variable, self.program, self.users = variable, program, users_in(ops)
        self.mentions = {op for op in self.users[variable] if op.code in ("load", "store")}
        self.branches: dict[Op, Op] = {}  # The `if` around each store that is alone in one.
        for op in walk(ops):
            if op.code == "if" and not op.regions[1].ops:
                effects = [inner for inner in walk(op.regions[0].ops) if not self._is_quiet(inner)]
                if len(effects) == 1 and effects[0] in op.regions[0].ops:
                    self.branches[effects[0]] = op

    def operation(self) -> str:
        """The one operation of all the variable's updates, or else ""."""
        codes = set()
        for store in [op for op in self.mentions if op.code == "store"]:
            self.mentions.remove(store)
            codes.add(self._combined(store.operands[1]) or self._guarded(store))
        return codes.pop() if len(codes) == 1 and not self.mentions else ""

    def as_flag(self, start: int | None) -> str:
        """The operation for a variable that only ever goes from `start` to one other value, or else ""."""
        ends = {self._flag_value(op.operands[1], start) for op in list(self.mentions) if op.code == "store"}
        end = ends.pop() if len(ends) == 1 else None
        if end is None or any(op.code == "load" for op in self.mentions):
            return ""
        if target_of(self.variable.type) is BOOL:
            return "or" if end else "and"
        if start is None:
            return ""
        return "max" if end > start else "min"

    def _flag_value(self, value: Operand, start: int | None) -> int | None:
        """The value that `found = 1`, `all = all && x` or `any |= x` gives the flag, if it changes it."""
        if isinstance(value, Constant):
            return int(value.value) if isinstance(value.type, Scalar) and not value.type.is_float else None
        is_truth = target_of(self.variable.type) is BOOL or start in (0, 1)
        op = defined_by(self._bare(value), "if", "and", "or")
        if not is_truth or not op or len(self.users[op.result]) > 1 or not self._only_reads(op):
            return None
        if op.code == "if":
            chosen, otherwise = (region.yielded[0] for region in op.regions)
            if chosen != TRUE and otherwise != FALSE:
                return None
            end = int(chosen == TRUE)  # `a || b` is `a ? true : b`, and `a && b` is `a ? b : false`.
            parts = [op.operands[0], otherwise if end else chosen]
        else:
            end, parts = int(op.code == "or"), op.operands
        is_exact = _widened(value).type is BOOL
        return end if is_exact and any(self._is_old(self._bare(part)) for part in parts) else None

    def _bare(self, value: Operand) -> Operand:
        """The value without the conversions between a number and its truth."""
        while (op := defined_by(value, "ne", "convert")) and len(self.users[value]) == 1:
            source = op.operands[0]
            if not (op.operands[1] == zero(source.type) if op.code == "ne" else source.type is BOOL):
                break
            value = source
        return value

    def _only_reads(self, *ops: Op) -> bool:
        """Whether these operations, and those inside them, change nothing."""
        return all(map(self._is_quiet, walk(ops)))

    def _is_quiet(self, op: Op) -> bool:
        """The same for one operation, whatever is inside it."""
        if op.code == "call":
            return not has_effects(self.program.functions[op.detail], self.program)
        return is_pure(op) or op.code in ("load", "if", "yield")

    def _is_old(self, value: Operand) -> bool:
        """Whether it is the variable's value, used only here. That accounts for its load."""
        while value is not _source_of(value) and len(self.users[value]) == 1:
            value = _source_of(value)
        load = defined_by(value, "load")
        if not load or load not in self.mentions or len(self.users[value]) > 1:
            return False
        self.mentions.remove(load)
        return True

    def _combined(self, value: Operand, wanted: str = "") -> str:
        """The operation that makes it from the old value, through any number of steps, or else ""."""
        if wanted and self._is_old(value):
            return wanted
        op = value.op if isinstance(value, Value) and len(self.users[value]) == 1 else None
        if not op:
            return ""
        if op.code == "convert":
            return self._converted(op.operands[0], op.result.type, wanted)
        if op.code in ("if", "select"):
            if not self._only_reads(op):
                return ""
            sides = op.operands[1:] or [region.yielded[0] for region in op.regions]
            code = self._chosen(op.operands[0], *sides) or self._either(sides)
            return code if wanted in ("", code) else ""
        code = self._extreme_of(op) if op.code == "call" else COMBINING.get(op.code, "")
        if not code or wanted not in ("", code):
            return ""
        operands = op.operands[:1] if op.code == "sub" else op.operands[:2]  # `x - sum` is no sum.
        return code if any(self._combined(operand, code) for operand in operands) else ""

    def _converted(self, value: Operand, type: Type, wanted: str) -> str:
        """The same through a conversion to `type`. A sum may wrap round in it, but a minimum may not."""
        source = value.type
        if not isinstance(source, Scalar) or not isinstance(type, Scalar) or BOOL in (source, type):
            return ""
        if source.is_float != type.is_float:
            return ""
        code, choice = self._combined(value, wanted), defined_by(value, "if")
        fits = choice and all(_holds(type, _widened(side.yielded[0]).type) for side in choice.regions)
        is_narrowed = type.size < target_of(self.variable.type).size
        return code if (type.is_float or code in COMBINING or fits) and not is_narrowed else ""

    def _either(self, sides: list[Operand]) -> str:
        """Matches `x > 0 ? sum + x : sum`."""
        codes = {self._combined(side) for side in sides if not self._is_old(side)}
        return codes.pop() if len(codes) == 1 else ""

    def _guarded(self, store: Op) -> str:
        """Matches `if (x < low) low = x;` and `if (x > 0 && x < low) low = x;`."""
        branch = self.branches.get(store)
        if not branch or len(self.users[store.operands[1]]) > 1:
            return ""
        test = branch.operands[0]
        while (both := defined_by(test, "if")) and both.regions[1].yielded == [FALSE]:
            if len(self.users[test]) > 1:
                return ""
            test = both.regions[0].yielded[0]
        return self._chosen(test, store.operands[1], None)

    def _chosen(self, test: Operand, chosen: Operand, otherwise: Operand | None) -> str:
        """Matches `a < b ? a : b` and its kin. With no `otherwise`, the variable keeps its value."""
        comparison = defined_by(test, *CHOOSING)
        if not comparison or len(self.users[test]) > 1:
            return ""
        (a, b), code = comparison.operands, comparison.code
        if not self._is_same(a, chosen):
            a, b, code = b, a, MIRRORED[code]
        if not self._is_same(a, chosen) or (otherwise and not self._is_same(b, otherwise)):
            return ""
        if self._is_old(b) and (not otherwise or self._is_old(otherwise)):
            return CHOOSING[code]
        return CHOOSING[code] if otherwise and self._is_old(a) and self._is_old(chosen) else ""

    def _is_same(self, left: Operand, right: Operand) -> bool:
        """Whether the two are computed alike, as the two `a[i]` of `a[i] < low ? a[i] : low` are."""
        left, right = _widened(left), _widened(right)
        a, b = (side.op if isinstance(side, Value) else None for side in (left, right))
        return left == right or bool(a and b and left.type == right.type and self._are_alike(a, b))

    def _are_alike(self, a: Op, b: Op) -> bool:
        def inputs(op: Op) -> list[Operand]:
            return [*op.operands, *(value for region in op.regions for value in region.yielded)]

        is_same_kind = (a.code, a.detail) == (b.code, b.detail) and self._only_reads(a, b)
        return is_same_kind and all(map(self._is_same, inputs(a), inputs(b)))

    def _extreme_of(self, call: Op) -> str:
        """Matches a call of the library's `fmin` and its kin, or of the user's own `a < b ? a : b`."""
        callee = self.program.functions[call.detail]
        if is_library(callee):
            return EXTREMES.get(callee.name.partition(".")[0], "")
        # The body must store its two parameters, compare them, branch on that, and return one on each side.
        ops = [op for op in callee.body.ops if op.code not in ("local", "load")]
        if len(call.operands) != 2 or [op.code for op in ops[:2]] != ["store"] * 2 or len(ops) < 5:
            return ""
        (comparison, choice, ending), parameters = ops[2:5], [op.operands[0] for op in ops[:2]]
        if comparison.code not in CHOOSING or choice.code != "if" or choice.operands != comparison.results:
            return ""
        ends = [op for op in (*walk([choice]), ending) if op.code in ("yield", "return")][:2]
        if not all(op.code in ("load", "yield", "return", "if") for op in walk([choice, ending])):
            return ""
        returns_something_else = choice.results and ending.operands != choice.results
        if len(ends) < 2 or returns_something_else or not choice.regions[0].ops:
            return ""
        sides = [loaded_from(operand) for operand in comparison.operands]
        results = [loaded_from(op.operands[0]) for op in ends]
        if set(sides) != set(parameters) or set(results) != set(parameters):
            return ""
        return CHOOSING[comparison.code if sides == results else MIRRORED[comparison.code]]


def _holds(type: Type, source: Type) -> bool:
    """Whether a conversion keeps the order of numbers, as one between `float` and `double` does too."""
    if not isinstance(type, Scalar) or not isinstance(source, Scalar) or type.is_float != source.is_float:
        return False
    return type.is_float or (type.lowest <= source.lowest and source.highest <= type.highest)


def _source_of(value: Operand) -> Operand:
    """What the value is converted from, if that keeps the order of numbers. Otherwise the value itself."""
    conversion = defined_by(value, "convert")
    return conversion.operands[0] if conversion and _holds(value.type, conversion.operands[0].type) else value


def _widened(value: Operand) -> Operand:
    """The value before all such conversions."""
    return value if (source := _source_of(value)) is value else _widened(source)
