"""Runs a function once on symbols in place of numbers, and notes each loop and each access."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...diagnostics import CompileError, Diagnostic, Span
from ...ir.arithmetic import fit
from ...ir.nodes import Constant, Function, Op, Operand, Program, Region, Value, Variable, defined_by, walk
from ...ir.operations import COMPARISONS, is_pure
from ...ir.types import BOOL, I64, Array, Pointer, Scalar, Struct, Type, scalar_of, target_of
from ...passes.normalise.inline import is_library
from ..prepare.preparing import acts_outside
from .algebra import Algebra, compared
from .changes import Changes
from .counting import NOT_COUNTED, counted, domain_of, stepping
from .facts import Access, Loop, quoted
from .polynomials import (
    ALWAYS,
    NEVER,
    ZERO,
    Address,
    Formula,
    Meaning,
    Polynomial,
    Symbol,
    all_of,
    any_of,
    at_least,
    equal,
    negated,
    symbols_in,
)
from .variables import Variables, name_of, plain_variables, touched

EFFECTS = {"printf": "prints", "free": "frees memory", "trap": "can end the program"}
MOST_STEPS = 200_000
LARGEST_MEANING = 60  # Symbols in it, or levels of them.
SMALL_FUNCTION = 60  # Operations. A larger one that only computes is not followed.


@dataclass(slots=True)
class Findings:
    algebra: Algebra
    plain: Variables  # Those of the functions that it calls too.
    loops: list[Loop] = field(default_factory=list)  # The outermost.
    accesses: list[Access] = field(default_factory=list)
    relies_on: set[Symbol] = field(default_factory=set)  # The roots that are taken never to change.
    is_complete: bool = True  # Whether every access was seen.
    # For each loop, a `load` of each variable whose value is lost by then, for symbols to refer to.
    reminders: dict[Op, list[Op]] = field(default_factory=dict)


def findings_of(program: Program) -> Findings:
    """The first walk learns what is written, so that the second can take the rest as constant."""
    first = _Walker(program, None).run()
    return _Walker(program, Changes(program, first.accesses) if first.is_complete else None).run()


class _Walker:
    def __init__(self, program: Program, changes: Changes | None) -> None:
        self.program, self.changes = program, changes
        self.algebra = Algebra()
        self.plain = plain_variables([op for each in program.all_functions for op in each.body.ops])
        self.found = Findings(self.algebra, self.plain)
        self.meanings: dict[Operand, Meaning | None] = {}  # A float has none.
        self.held: dict[Operand, Meaning | None] = {}  # What each variable is known to hold.
        self.facts: tuple[Formula, ...] = ()
        self.loop: Loop | None = None
        self.calls: list[Op] = []
        self.returned: list[tuple[tuple[Formula, ...], Meaning | None]] = []
        self.compared: list[tuple[Polynomial, Scalar]] | None = None  # While in a counted loop's test.
        self.steps = 0

    def run(self) -> Findings:
        outside: list[Operand] = [*self.program.kernel.body.parameters, *self.program.variables()]
        for each in outside:
            self.meanings[each] = self.given(each)
        self.region(self.program.kernel.body)
        return self.found

    # ---- Meanings

    def given(self, value: Operand, name: str = "") -> Meaning | None:
        type, op = value.type, getattr(value, "op", None)
        if isinstance(type, Scalar) and type.is_float:
            return None
        name = name or name_of(value) or (quoted(op.span).strip("`") if op and op.span else "")
        symbol = self.algebra.fresh("given", type, self.loop, value, name)
        if isinstance(type, Pointer):
            return Address(symbol)
        return at_least(Polynomial.of(symbol), 1) if type is BOOL else Polynomial.of(symbol)

    def of(self, operand: Operand) -> Meaning | None:
        if not isinstance(operand, Constant):
            return self.meanings.get(operand)
        if operand.type is BOOL:
            return ALWAYS if operand.value else NEVER
        is_integer = isinstance(operand.type, Scalar) and operand.type.is_integer
        return Polynomial.of(int(operand.value)) if is_integer else self.given(operand)

    def perhaps(self) -> Formula:
        return at_least(Polynomial.of(self.algebra.fresh("unknown", I64, self.loop)))

    def older(self, meaning: Meaning | None, than: int) -> Meaning | None:
        """None if it refers to a value that was made since then, inside a region that has ended."""
        return meaning if meaning and all(each.newest < than for each in symbols_in(meaning)) else None

    def merged(self, test: Formula, one: Meaning | None, other: Meaning | None, type: Type) -> Meaning | None:
        if one == other or not one or not other:
            return one and other
        if isinstance(one, Address) and isinstance(other, Address):
            offset = self.algebra.choice(test, one.offset, other.offset, I64)
            return Address(one.root, offset) if one.root is other.root else None
        if isinstance(one, Polynomial) and isinstance(other, Polynomial):
            return self.algebra.choice(test, one, other, type)
        assert isinstance(one, Formula) and isinstance(other, Formula)
        if one == ALWAYS:
            return any_of(test, other)
        return any_of(all_of(test, one), all_of(negated(test), other))

    # ---- Operations

    def region(self, region: Region) -> None:
        for op in region.statements:
            self.steps += 1
            if self.steps > MOST_STEPS:
                message = f"with all that it calls, this function has more than {MOST_STEPS:,} operations"
                raise CompileError(Diagnostic(message, self.program.kernel.span, "limit"))
            if self.loop:
                self.loop.operations += 1
            if op.code == "while":
                self._while(op)
            elif NEVER not in self.facts[-1:] or op.results:
                meaning = getattr(self, f"_{op.code}", self._other)(op)
                for each in op.results:
                    self.meanings[each] = meaning if _is_modest(meaning) else self.given(each)

    def _other(self, op: Op) -> Meaning | None:
        if not is_pure(op):
            strings = [each for each in op.operands if op.code == "printf" and isinstance(each.type, Pointer)]
            self.found.is_complete &= all(
                isinstance(self.address(each).root.source, Variable) for each in strings
            )
            if op.detail != "assert":
                self.note_effect(op, EFFECTS.get(op.code, "must happen in order"))
            return None
        parts = list(map(self.of, op.operands))
        numbers = [each for each in parts if isinstance(each, Polynomial)]
        truths = [each for each in parts if isinstance(each, Formula)]
        type, source = op.result.type, op.operands[-1].type
        if op.code == "select":
            return self.merged(truths[0], parts[1], parts[2], type)
        if not isinstance(type, Scalar) or not isinstance(source, Scalar) or type.is_float:
            return None
        if len(truths) == len(parts) and op.code == "convert":
            return self.algebra.choice(truths[0], Polynomial.of(1), ZERO, type)
        if len(truths) == len(parts) and op.code in ("not", "and", "or"):
            return {"not": negated, "and": all_of, "or": any_of}[op.code](*truths)  # type: ignore[operator]
        if len(numbers) < len(parts) or op.code == "bitcast":
            return None
        if op.code in COMPARISONS and self.compared is not None:
            self.compared += [(each, source) for each in numbers]
            return compared(op.code, *numbers)
        if op.code in COMPARISONS:
            return compared(op.code, *(self.algebra.in_range(each, source) for each in numbers))
        if op.code == "convert" and type is BOOL:
            return negated(equal(self.algebra.in_range(numbers[0], source)))
        if op.code == "convert":
            return self.algebra.converted(numbers[0], source, type)
        return self.algebra.computed(op.code, type, *numbers)

    def place_of(self, op: Op) -> Span | None:
        """What happens in the library is put down to the user's call."""
        return next((each.span for each in (op, *reversed(self.calls)) if not is_library(each)), op.span)

    def note_effect(self, op: Op, words: str) -> None:
        span = self.place_of(op)
        for loop in self.loop.nesting if self.loop else ():
            loop.effects.append((op, f"line {span.line if span else 0} {words}"))

    def _local(self, op: Op) -> Meaning | None:
        self.held.pop(op.result, None)
        return Address(self.algebra.fresh(op.code, op.result.type, self.loop, op.result, name_of(op.result)))

    def _allocate(self, op: Op) -> Meaning | None:
        self.note_effect(op, "allocates memory")
        return self._local(op)

    def address(self, pointer: Operand) -> Address:
        address = self.of(pointer)
        assert isinstance(address, Address)
        return address

    def _cast(self, op: Op) -> Address:
        memory = defined_by(op.operands[0], "allocate")
        if not memory or "is_renewed" not in op.attributes or not self.loop:
            return self.address(op.operands[0])
        size = self.of(memory.operands[0])
        assert isinstance(size, Polynomial)
        for loop in self.loop.nesting:
            loop.workspaces[memory.result] = size
        return Address(self.algebra.fresh("allocate", op.result.type, self.loop, op.result))

    def _index(self, op: Op) -> Address:
        address, subscript = self.address(op.operands[0]), self.of(op.operands[1])
        assert isinstance(subscript, Polynomial)
        return replace(address, offset=address.offset + subscript * target_of(op.operands[0].type).size)

    def _field(self, op: Op) -> Address:
        address, struct = self.address(op.operands[0]), target_of(op.operands[0].type)
        assert isinstance(struct, Struct)
        return replace(address, offset=address.offset + struct.fields[op.detail].offset)

    def _load(self, op: Op) -> Meaning | None:
        (place,), type = op.operands, op.result.type
        if place in self.plain:
            if not self.held.get(place):
                self.held[place] = self.given(op.result, name_of(place))
            return self.held[place]
        access = self.note_access(op, is_write=False)
        if not self.changes or not self.changes.spare(access):
            return None
        self.found.relies_on.add(access.root)
        return self.algebra.derived("load", type, self.address(place), name=access.text.strip("`"))

    def _store(self, op: Op) -> None:
        place, value = op.operands
        if place not in self.plain:
            self.note_access(op, is_write=True)
            return
        self.held[place] = meaning = self.of(value)
        if isinstance(meaning, Address) and not meaning.root.name:
            meaning.root.name = name_of(place)

    def note_access(self, op: Op, is_write: bool) -> Access:
        address, step = self.address(op.operands[0]), defined_by(op.operands[0], "index", "field")
        span = self.place_of(step if step and is_write else op)
        type, rows = target_of(op.operands[0].type), tuple(_row_sizes(op.operands[0]))
        access = Access(address.root, address.offset, type, is_write, self.loop, self.facts, span, rows)
        self.found.accesses.append(access)
        for loop in self.loop.nesting if self.loop else ():
            loop.accesses.append(access)
        return access

    # ---- Control

    def _break(self, op: Op) -> None:
        self.facts += (NEVER,)

    _continue = _break

    def _return(self, op: Op) -> None:
        self.returned.append((self.facts, self.of(op.operands[0]) if op.operands else None))
        self.facts += (NEVER,)

    def _if(self, op: Op) -> Meaning | None:
        test, start, facts, held = self.of(op.operands[0]), self.algebra.now(), self.facts, self.held
        assert isinstance(test, Formula)
        ends, sides, yielded = [], [], []
        for region, holds in zip(op.regions, (test, negated(test)), strict=True):
            self.facts, self.held = (*facts, holds), dict(held)
            self.region(region)
            ends.append(self.facts[len(facts) :])
            sides += [self.held] * (NEVER not in ends[-1])
            yielded += [self.older(self.of(each), start) for each in region.yielded]
        has_exit = any(len(each) > 1 for each in ends)
        self.facts, self.held = facts + (any_of(*(all_of(*each) for each in ends)),) * has_exit, held
        for each in touched([op], "store", self.plain):
            known = [self.older(side.get(each), start) for side in sides] or [None]
            meaning = self.merged(test, known[0], known[-1], target_of(each.type))
            held[each] = meaning if _is_modest(meaning) else None
        return self.merged(test, yielded[0], yielded[1], op.result.type) if op.results else None

    def _scope(self, op: Op) -> None:
        facts, held = self.facts, dict(self.held)
        self.region(op.regions[0])
        self.held = held | dict.fromkeys(touched([op], "store", self.plain))
        self.facts = facts + (self.perhaps(),) * any(
            each.code in ("continue", "return") for each in walk([op])
        )

    def _call(self, op: Op) -> Meaning | None:
        callee = self.program.functions[op.detail]
        if not acts_outside(callee, self.program) and sum(1 for _ in walk(callee.body.ops)) > SMALL_FUNCTION:
            if self.loop:
                self.loop.operations += SMALL_FUNCTION
            return None
        if any(each.detail == op.detail for each in self.calls):
            if acts_outside(callee, self.program):
                self.found.is_complete = False
                self.note_effect(op, f"calls the recursive function `{name_of(Value(I64, callee.name))}`")
            return None
        return self.follow(op, callee)

    def follow(self, call: Op, callee: Function) -> Meaning | None:
        start, facts, outer = self.algebra.now(), self.facts, self.returned
        self.meanings.update(zip(callee.body.parameters, list(map(self.of, call.operands)), strict=True))
        self.calls.append(call)
        self.returned = []
        self.region(callee.body)
        self.calls.pop()
        returned, self.facts, self.returned = self.returned, facts, outer
        cases = [(all_of(*path[len(facts) :]), value) for path, value in reversed(returned)]
        if not call.results or not cases:
            return None
        result = cases[0][1]
        for test, value in cases[1:]:
            result = self.merged(test, value, result, callee.returns)
        return self.older(result, start)

    def _while(self, op: Op) -> None:
        written = touched([op], "store", self.plain)
        for each in touched([op], "load", self.plain):
            if each in self.meanings and not self.held.get(each):
                load = Op("load", [each], [Value(target_of(each.type))], span=op.span)
                self.found.reminders.setdefault(op, []).append(load)
                self.held[each] = self.given(load.result, name_of(each))
        loop = Loop(op, self.loop, self.facts, is_own=not self.calls, obstacles=_exits_from(op))
        for each in written:
            if (number := getattr(self.held.get(each), "constant", None)) is not None:
                loop.starts[each] = int(fit(scalar_of(target_of(each.type)), number))
        (self.loop.children if self.loop else self.found.loops).append(loop)
        before, self.held, self.loop = self.held, self.held | dict.fromkeys(written), loop
        after = dict(self.held)
        self.count(loop, before)
        self.facts += (domain_of(loop.counter),) if loop.counter else ()
        self.facts += (self.perhaps(),) * bool(loop.obstacles)
        self.region(op.regions[1])
        self.held, self.loop = after, loop.parent
        self.facts = loop.context + (self.perhaps(),) * any(each.code == "return" for each in walk([op]))

    def count(self, loop: Loop, before: dict[Operand, Meaning | None]) -> None:
        """Walks its step and its test. Afterwards its counter, if it has one, holds a symbol."""
        test, _, step = loop.op.regions
        held, facts, outer = dict(self.held), self.facts, self.compared
        variable, problem = stepping(loop.op, self.plain)
        start = before.get(variable) if variable else None
        if variable and isinstance(start, Polynomial):
            type = scalar_of(target_of(variable.type))
            symbol = self.algebra.fresh("counter", type, loop, variable, name_of(variable))
            held[variable] = Polynomial.of(symbol)
        self.facts += (self.perhaps(),)
        self.held = dict(held)
        self.region(step)
        following = self.held.get(variable) if variable else None
        self.held, self.compared = dict(held), [] if isinstance(start, Polynomial) else None
        self.region(test)
        holds, sides = self.of(test.yielded[0]), self.compared
        self.facts, self.compared = facts, outer
        found = problem or NOT_COUNTED
        if isinstance(start, Polynomial) and isinstance(following, Polynomial) and isinstance(holds, Formula):
            found = counted(self.algebra, symbol, start, following, holds, sides or [])  # type: ignore[assignment]
        if isinstance(found, str):
            loop.obstacles.append(found)
        else:
            loop.counter = found


def _row_sizes(pointer: Operand) -> Iterator[int]:
    while step := defined_by(pointer, "index", "field"):
        pointer = step.operands[0]
        if step.code == "index" and isinstance(row := target_of(pointer.type), Array | Struct):
            yield row.size


def _is_modest(meaning: Meaning | None) -> bool:
    symbols = list(symbols_in(meaning)) if meaning else []
    return bool(meaning) and max([len(symbols), *(4 * each.depth for each in symbols)]) <= LARGEST_MEANING


def _exits_from(loop: Op) -> list[str]:
    def exits(ops: list[Op], codes: tuple[str, ...]) -> list[Op]:
        found = [op for op in ops if op.code in codes]
        for op in ops:
            inner = codes if op.code == "if" else ("return",)
            found += [one for each in op.regions for one in exits(each.ops, inner)]
        return found

    leaving = exits(loop.regions[1].ops, ("break", "return"))
    return [f"the `{op.code}` on line {op.span.line} can end it early" for op in leaving if op.span]
