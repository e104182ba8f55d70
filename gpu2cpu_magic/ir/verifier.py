"""Checks that IR is well formed, so that a faulty pass is caught where it goes wrong.

Each value must be defined once, before its uses. Each operation must have the types of its row in
`operations.py`, and only attributes that `attributes.py` allows. `_check_shape` has what a row cannot say.
"""

from collections.abc import Callable, Sequence

from .attributes import ANY, ATTRIBUTES
from .nodes import THREAD_BUILTINS, Builtin, Constant, Function, Op, Operand, Program, Region, Value
from .operations import ATOMICS, EXITS, OPERATIONS, Effect
from .types import (
    BOOL,
    I64,
    U32,
    U64,
    VOID,
    Lanes,
    PerThread,
    Pointer,
    Scalar,
    Struct,
    Type,
    one_lane,
    target_of,
)


def _scalar(*kinds: str) -> Callable[[Type], bool]:
    return lambda type: isinstance(type, Scalar) and type.kind in kinds


def _fits_a_register(type: Type) -> bool:
    return isinstance(type, Scalar | Pointer) and type is not VOID


LETTERS: dict[str, Callable[[Type], bool]] = {
    "b": lambda type: type is BOOL,
    "w": lambda type: type is U32,
    "a": lambda type: type is U64,
    "i": _scalar("signed", "unsigned"),
    "l": _scalar("signed", "unsigned", "bool"),
    "f": _scalar("float"),
    "n": _scalar("signed", "unsigned", "float"),
    "s": _scalar("signed", "unsigned", "float", "bool"),
    "p": lambda type: isinstance(type, Pointer),
    "v": _fits_a_register,
    "t": _fits_a_register,  # What `p` points to.
}
REGION_COUNTS = {"if": (2,), "while": (2, 3), "parallel": (1,), "scope": (1,), "label": (1,)}
REQUIRED_ATTRIBUTES = {"local": "content", "label": "name", "goto": "name", "trap": "message"}


class Malformed(Exception):
    """The IR breaks one of its own rules. This is the compiler's fault, never the user's."""


def verify(program: Program) -> None:
    for function in program.all_functions:
        _Verifier(program, function).check_regions([function.body], None, function is not program.kernel)


def _agree(given: Sequence[Operand], wanted: Sequence[Operand]) -> bool:
    """Whether these operands can be passed as those: one value may stand for all lanes."""
    return len(given) == len(wanted) and all(
        operand.type in (other.type, one_lane(other.type))
        for operand, other in zip(given, wanted, strict=True)
    )


class _Verifier:
    def __init__(self, program: Program, function: Function) -> None:
        self.program, self.function = program, function
        self.visible: set[Value] = set()
        self.defined: set[Value] = set()

    def require(self, holds: object, op: Op | None, rule: str) -> None:
        if not holds:
            where = f"`{op.code}`" + (f" from {op.span}" if op.span else "") if op else "the parameters"
            raise Malformed(f"in {self.function.name}, {where}: {rule}")

    def define(self, values: list[Value], op: Op | None, scope: list[Value]) -> None:
        self.require(self.defined.isdisjoint(values), op, "a value is defined twice")
        self.defined.update(values)
        self.visible.update(values)
        scope += values

    def check_regions(self, regions: list[Region], owner: Op | None, in_thread: bool) -> None:
        """Check regions of which each sees the values of those before it."""
        scope: list[Value] = []
        for region in regions:
            self.define(region.parameters, owner, scope)
            for op in region.ops:
                self.require(op.code in OPERATIONS, op, "there is no such operation")
                if op.code in (*EXITS, "yield"):
                    self.require(op is region.ops[-1], op, "it must end its region")
                self._check_inputs(op, in_thread)
                self._check_types(op)
                self._check_shape(op)
                self._check_attributes(op)
                threaded = in_thread or (op.code, op.detail) == ("parallel", "threads")
                for group in [op.regions] if op.code == "while" else [[region] for region in op.regions]:
                    self.check_regions(group, op, threaded)
                for result in op.results:
                    self.require(result.op is op, op, "a result does not point back to it")
                self.define(op.results, op, scope)
        self.visible.difference_update(scope)

    def _check_inputs(self, op: Op, in_thread: bool) -> None:
        for operand in op.inputs:
            if isinstance(operand, Value):
                self.require(operand in self.visible, op, f"%{operand.name} is not defined here")
            elif isinstance(operand, Builtin):
                self.require(in_thread or operand not in THREAD_BUILTINS, op, "there is no thread here")
            elif isinstance(operand, Constant):
                is_float = isinstance(operand.type, Scalar) and operand.type.is_float
                self.require(type(operand.value) is (float if is_float else int), op, f"bad {operand}")
        if OPERATIONS[op.code].effect & (Effect.BLOCK | Effect.WARP) or op.code in ("get", "put", "own"):
            self.require(in_thread, op, "there is no thread here")

    def _check_attributes(self, op: Op) -> None:
        for name, value in op.attributes.items():
            self.require(name in ATTRIBUTES, op, f"there is no attribute `{name}`")
            attribute = ATTRIBUTES[name]
            belongs = attribute.operations is ANY or op.code in attribute.operations
            self.require(belongs, op, f"it cannot have the attribute `{name}`")
            self.require(attribute.accepts(value), op, f"the attribute `{name}` cannot be {value!r}")
        if needed := REQUIRED_ATTRIBUTES.get(op.code):
            self.require(needed in op.attributes, op, f"it lacks the attribute `{needed}`")

    def _check_types(self, op: Op) -> None:
        bound: dict[str, Type] = {}
        sides: tuple[Sequence[Operand], ...] = (op.operands, op.results)
        for letters, items in zip(OPERATIONS[op.code].typing.split(">"), sides, strict=True):
            if letters == "*":
                continue
            if letters.endswith("*"):
                letters = letters[:-1].ljust(len(items), letters[-2])
            self.require(len(letters) == len(items), op, "wrong number of operands or results")
            for letter, item in zip(letters, items, strict=True):
                type = one_lane(item.type)
                wanted = target_of(bound["p"]) if letter == "t" else bound.setdefault(letter, type)
                fits = LETTERS[letter.lower()](type) and type == wanted
                self.require(fits, op, f"{type} does not fit here")

    def _fits_callee(self, call: Op) -> bool:
        """Whether the types agree. Lanes may call a function that has none, one after another."""
        callee = self.program.functions.get(call.detail)
        types = [value.type for value in (*call.operands, *(call.results or [Value(VOID)]))]
        *arguments, returns = types if "version_of" in call.attributes else map(one_lane, types)
        if not callee or callee.returns != returns:
            return False
        return _agree(list(map(Value, arguments)), callee.body.parameters)

    def _check_shape(self, op: Op) -> None:
        self.require(len(op.regions) in REGION_COUNTS.get(op.code, (0,)), op, "wrong number of regions")
        first = op.operands[0].type if op.operands else VOID
        match op.code:
            case "if":
                holds = first is BOOL and all(_agree(region.yielded, op.results) for region in op.regions)
            case "while":
                test, body = op.regions[:2]
                holds = _agree(op.operands, test.parameters) and _agree(body.yielded, test.parameters)
                holds = holds and _agree(test.yielded, [Value(BOOL), *op.results])
            case "call":
                holds = self._fits_callee(op)
            case "parallel":
                holds = [operand.type for operand in op.operands] in ([], [I64, I64])
            case "return":
                holds = _agree(op.operands or [Value(VOID)], [Value(self.function.returns)])
            case "field":
                struct = target_of(first)
                holds = isinstance(struct, Struct) and op.detail in struct.fields
            case "bitcast":
                holds = one_lane(first).size == one_lane(op.result.type).size
            case "atomic":
                holds = op.detail in ATOMICS and len(op.operands) == 2 + (op.detail == "compare_exchange")
            case "get" | "put":
                held = op.result if op.code == "get" else op.operands[1]
                holds = first == PerThread(one_lane(held.type))
            case "ramp" | "spread" | "any":
                holds = isinstance(first if op.code == "any" else op.result.type, Lanes)
            case _:
                holds = True
        self.require(holds, op, "its operands, regions and results do not agree")
