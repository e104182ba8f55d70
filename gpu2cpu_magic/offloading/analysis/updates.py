"""Recognises reductions: variables that each thread can update by itself, to be combined afterwards."""

from collections import defaultdict

from ...ir.nodes import FALSE, TRUE, Constant, Op, Operand, Program, Value, defined_by, walk, zero
from ...ir.operations import MIRRORED, is_pure
from ...ir.types import BOOL, Scalar, Type, target_of
from ...passes.normalise.inline import is_library
from ..prepare.preparing import acts_outside
from .facts import Loop

COMBINING = {"add": "add", "sub": "add", "mul": "mul", "and": "and", "or": "or", "xor": "xor"}
EXTREMES = {
    f"{start}{code}{end}": code for code in ("min", "max") for start in ("", "f") for end in ("", "f")
}
CHOOSING = {"lt": "min", "le": "min", "gt": "max", "ge": "max"}  # Of `a < b ? a : b`.


def operation_on(variable: Operand, loop: Loop, program: Program) -> str:
    """The one that combines the threads' values. Empty if the variable is no reduction."""
    return _Updates(loop.op.regions[1].ops, variable, program).operation()


def operation_on_flag(variable: Operand, loop: Loop, program: Program) -> str:
    """The same for `found = 1` and its kin. A loop around this one may tell what the flag starts from."""
    codes = (
        _Updates([each.op], variable, program).as_flag(each.starts.get(variable)) for each in loop.nesting
    )
    return next(filter(None, codes), "")


class _Updates:
    """A variable is a reduction if every mention of it is in updates of one kind, as `sum += x` is."""

    def __init__(self, ops: list[Op], variable: Operand, program: Program) -> None:
        self.variable, self.program = variable, program
        self.mentions = {
            op for op in walk(ops) if op.code in ("load", "store") and op.operands[0] is variable
        }
        self.users: dict[Operand, list[Op]] = defaultdict(list)
        self.branches: dict[Op, Op] = {}  # The `if` around each store that is alone in one.
        for op in walk(ops):
            for each in op.operands:
                self.users[each].append(op)
            if op.code == "if" and not op.regions[1].ops:
                acting = [each for each in walk(op.regions[0].ops) if not self._is_quiet(each)]
                self.branches |= {
                    each: op for each in acting if acting == [each] and each in op.regions[0].ops
                }

    def operation(self) -> str:
        codes = set()
        for store in [op for op in self.mentions if op.code == "store"]:
            self.mentions.remove(store)
            codes.add(self._combined(store.operands[1]) or self._guarded(store))
        return codes.pop() if len(codes) == 1 and not self.mentions else ""

    def as_flag(self, start: int | None) -> str:
        """One that only ever goes from `start` to one other value is a maximum or a minimum."""
        ends = {self._flag_value(op.operands[1], start) for op in list(self.mentions) if op.code == "store"}
        if len(ends) != 1 or (end := ends.pop()) is None or any(op.code == "load" for op in self.mentions):
            return ""
        if target_of(self.variable.type) is BOOL:
            return "or" if end else "and"
        return "" if start is None else "max" if end > start else "min"

    def _flag_value(self, value: Operand, start: int | None) -> int | None:
        """What `found = 1`, `all = all && x` or `any |= x` makes of it, unless it leaves it as it is."""
        if isinstance(value, Constant):
            return int(value.value) if isinstance(value.type, Scalar) and not value.type.is_float else None
        is_truth = target_of(self.variable.type) is BOOL or start in (0, 1)
        op = defined_by(self._bare(value), "if", "and", "or")
        if (
            not is_truth
            or not op
            or len(self.users[op.result]) > 1
            or not all(map(self._is_quiet, walk([op])))
        ):
            return None
        if op.code == "if":
            sides = [each.yielded[0] for each in op.regions]
            end = 1 if sides[0] == TRUE else 0 if sides[1] == FALSE else None
            parts = [op.operands[0], sides[end or 0]]
        else:
            end, parts = int(op.code == "or"), op.operands
        is_exact = _widened(value).type is BOOL
        return end if is_exact and any(self._is_old(self._bare(each)) for each in parts) else None

    def _bare(self, value: Operand) -> Operand:
        """Without the steps between a number and its truth."""
        while (op := defined_by(value, "ne", "convert")) and len(self.users[value]) == 1:
            source = op.operands[0]
            if not (op.operands[1] == zero(source.type) if op.code == "ne" else source.type is BOOL):
                break
            value = source
        return value

    def _is_quiet(self, op: Op) -> bool:
        if op.code == "call":
            return not acts_outside(self.program.functions[op.detail], self.program)
        return is_pure(op) or op.code in ("load", "if", "yield")

    def _is_old(self, value: Operand) -> bool:
        """Whether it is the variable's value, used only here. That accounts for its load."""
        while value is not _source_of(value) and len(self.users[value]) == 1:
            value = _source_of(value)
        load = defined_by(value, "load")
        is_old = bool(load and load in self.mentions and len(self.users[value]) == 1)
        self.mentions -= {load} if is_old else set()
        return is_old

    def _combined(self, value: Operand, wanted: str = "") -> str:
        """The operation that makes it from the old value, through any number of steps."""
        if wanted and self._is_old(value):
            return wanted
        op = value.op if isinstance(value, Value) and len(self.users[value]) == 1 else None
        if not op:
            return ""
        if op.code == "convert":
            source, type = op.operands[0].type, op.result.type
            are_alike = isinstance(source, Scalar) and isinstance(type, Scalar) and BOOL not in (source, type)
            is_float = getattr(type, "is_float", False)
            code = (
                are_alike
                and getattr(source, "is_float", False) == is_float
                and self._combined(op.operands[0], wanted)
            )
            is_narrowed = type.size < target_of(self.variable.type).size
            choice = defined_by(op.operands[0], "if")
            fits = choice and all(_holds(type, _widened(each.yielded[0]).type) for each in choice.regions)
            return code if code and (is_float or code in COMBINING or fits) and not is_narrowed else ""
        if op.code in ("if", "select"):
            sides = op.operands[1:] or [each.yielded[0] for each in op.regions]
            if not all(map(self._is_quiet, walk([op]))):
                return ""
            code = self._chosen(op.operands[0], *sides) or self._either(sides)
            return code if wanted in ("", code) else ""
        code = self._extreme_of(op) if op.code == "call" else COMBINING.get(op.code, "")
        if not code or wanted not in ("", code):
            return ""
        return code * any(self._combined(each, code) for each in op.operands[: 1 if op.code == "sub" else 2])

    def _either(self, sides: list[Operand]) -> str:
        """`x > 0 ? sum + x : sum`"""
        codes = {self._combined(each) for each in sides if not self._is_old(each)}
        return codes.pop() if len(codes) == 1 else ""

    def _guarded(self, store: Op) -> str:
        """`if (x < low) low = x;`, or `if (x > 0 && x < low) low = x;`"""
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
        """`a < b ? a : b` and its kin. With no `otherwise`, the variable keeps its value."""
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

    def _is_same(self, one: Operand, other: Operand) -> bool:
        one, other = _widened(one), _widened(other)
        a, b = (each.op if isinstance(each, Value) else None for each in (one, other))
        return one == other or bool(a and b and one.type == other.type and self._are_alike(a, b))

    def _are_alike(self, a: Op, b: Op) -> bool:
        def inputs(op: Op) -> list[Operand]:
            return [*op.operands, *(each for region in op.regions for each in region.yielded)]

        is_same_kind = (a.code, a.detail) == (b.code, b.detail) and all(map(self._is_quiet, walk([a, b])))
        return is_same_kind and all(map(self._is_same, inputs(a), inputs(b)))

    def _extreme_of(self, call: Op) -> str:
        """The library's `fmin` and the like, or the user's own `a < b ? a : b`."""
        callee = self.program.functions[call.detail]
        if is_library(callee):
            return EXTREMES.get(callee.name.partition(".")[0], "")
        ops = [op for op in callee.body.ops if op.code not in ("local", "load")]
        if len(call.operands) != 2 or [op.code for op in ops[:2]] != ["store"] * 2 or len(ops) < 5:
            return ""
        (comparison, choice, ending), parameters = ops[2:5], [op.operands[0] for op in ops[:2]]
        if comparison.code not in CHOOSING or choice.code != "if" or choice.operands != comparison.results:
            return ""
        ends = [op for op in (*walk([choice]), ending) if op.code in ("yield", "return")][:2]
        if not all(op.code in ("load", "yield", "return", "if") for op in walk([choice, ending])):
            return ""
        if (
            len(ends) < 2
            or (choice.results and ending.operands != choice.results)
            or not choice.regions[0].ops
        ):
            return ""
        sides, results = (
            [load.operands[0] if (load := defined_by(each, "load")) else None for each in group]
            for group in (comparison.operands, [op.operands[0] for op in ends])
        )
        if set(sides) != set(parameters) or set(results) != set(parameters):
            return ""
        return CHOOSING[comparison.code if sides == results else MIRRORED[comparison.code]]


def _holds(type: Type, source: Type) -> bool:
    """Whether a conversion keeps the order of numbers, as one between `float` and `double` does too."""
    if not isinstance(type, Scalar) or not isinstance(source, Scalar) or type.is_float != source.is_float:
        return False
    return type.is_float or (type.lowest <= source.lowest and source.highest <= type.highest)


def _source_of(value: Operand) -> Operand:
    conversion = defined_by(value, "convert")
    return conversion.operands[0] if conversion and _holds(value.type, conversion.operands[0].type) else value


def _widened(value: Operand) -> Operand:
    """What it is converted from."""
    return value if (source := _source_of(value)) is value else _widened(source)
