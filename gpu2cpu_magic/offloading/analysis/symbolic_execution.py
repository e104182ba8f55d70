"""Symbolic execution: runs a function once on symbols in place of numbers, and records loops and accesses.

    for (i = 0; i < n; i++) {
        int k = 2 * i;             `k` holds the polynomial `2*i`
        if (i > 0) a[k] = 0;       a write at `a + 8*i`, with the facts `0 <= i < n` and `i > 0`
    }

Both sides of an `if` are run, and what they leave in each variable is merged. A loop's body is run once, for
any iteration: its induction variable is a symbol, and the other variables that it changes are forgotten. A
call is followed into the function. A value that cannot be expressed becomes a fresh symbol, about which
nothing is known, so giving up is always safe.

`facts` is the path condition. It holds whenever control comes to the current operation.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile

from ...diagnostics import CompileError, Diagnostic, Span
from ...ir.arithmetic import fit
from ...ir.nodes import Constant, Function, Op, Operand, Program, Region, Value, Variable, defined_by, walk
from ...ir.operations import COMPARISONS, is_pure
from ...ir.pointers import steps_of
from ...ir.types import BOOL, I64, Array, Pointer, Scalar, Struct, Type, is_pointer, scalar_of, target_of
from ...passes.normalise.inline import is_library
from .algebra import Algebra
from .calls import has_effects
from .formulas import ALWAYS, NEVER, all_of, any_of, at_least, compared, equal, negated
from .induction import NOT_COUNTED, domain_of, induction_variable, stepped_variable
from .loops import ArrayAccess, InductionVariable, Loop, quoted
from .polynomials import ZERO, Address, Expression, Formula, Polynomial, Symbol, symbols_in
from .variables import Variables, jumps_out_of, name_of, plain_variables, touched
from .write_set import WriteSet

EFFECTS = {"printf": "prints", "free": "frees memory", "trap": "can end the program"}
MOST_STEPS = 200_000
LARGEST_EXPRESSION = 60  # Symbols in it, or levels of them.
SMALL_FUNCTION = 60  # Operations. A larger one that only computes is not followed.


@dataclass(slots=True)
class FunctionSummary:
    """All that symbolic execution has found out about one function."""

    algebra: Algebra
    plain: Variables  # Those of the functions that it calls too.
    loops: list[Loop] = field(default_factory=list)  # The outermost.
    accesses: list[ArrayAccess] = field(default_factory=list)
    relies_on: set[Symbol] = field(default_factory=set)  # The roots that are taken never to change.
    is_complete: bool = True  # Whether every access was seen.
    # For each loop, a `load` of each variable whose value is lost by then, for symbols to refer to.
    reloads: dict[Op, list[Op]] = field(default_factory=dict)

    def all_loops(self) -> list[Loop]:
        return [loop for outer in self.loops for loop in outer.descendants()]


def summarise(program: Program) -> FunctionSummary:
    """Executes the function twice. The first run learns what is written, so the second knows what is not."""
    first = _SymbolicExecutor(program, None).run()
    return _SymbolicExecutor(program, WriteSet(program, first.accesses) if first.is_complete else None).run()


class _SymbolicExecutor:
    """The state of one run. A method such as `_load` executes the operation of that name."""

    def __init__(self, program: Program, writes: WriteSet | None) -> None:
        self.program, self.writes = program, writes
        self.algebra = Algebra()
        self.plain = plain_variables([op for function in program.all_functions for op in function.body.ops])
        self.found = FunctionSummary(self.algebra, self.plain)
        self.expressions: dict[Operand, Expression | None] = {}  # Of each value. A float has none.
        self.held: dict[Operand, Expression | None] = {}  # What each variable is known to hold.
        self.facts: tuple[Formula, ...] = ()
        self.loop: Loop | None = None
        self.calls: list[Op] = []  # The call stack.
        self.returned: list[tuple[tuple[Formula, ...], Expression | None]] = []
        self.compared: list[tuple[Polynomial, Scalar]] | None = None  # What a loop's test compares.
        self.steps = 0

    def run(self) -> FunctionSummary:
        outside: list[Operand] = [*self.program.kernel.body.parameters, *self.program.variables()]
        for operand in outside:
            self.expressions[operand] = self.given(operand)
        self.region(self.program.kernel.body)
        return self.found

    # ---- Expressions

    def given(self, value: Operand, name: str = "") -> Expression | None:
        """A fresh symbol for a value that we know nothing about."""
        type, op = value.type, getattr(value, "op", None)
        if isinstance(type, Scalar) and type.is_float:
            return None
        name = name or name_of(value) or (quoted(op.span).strip("`") if op and op.span else "")
        symbol = self.algebra.fresh("given", type, self.loop, value, name)
        if isinstance(type, Pointer):
            return Address(symbol)
        return at_least(Polynomial.of(symbol), 1) if type is BOOL else Polynomial.of(symbol)

    def of(self, operand: Operand) -> Expression | None:
        """The expression for an operand."""
        if not isinstance(operand, Constant):
            return self.expressions.get(operand)
        if operand.type is BOOL:
            return ALWAYS if operand.value else NEVER
        is_integer = isinstance(operand.type, Scalar) and operand.type.is_integer
        return Polynomial.of(int(operand.value)) if is_integer else self.given(operand)

    def assume_unknown(self) -> None:
        """Adds a fact that nothing is known about, so that what follows is not taken to be sure to run."""
        self.facts += (at_least(Polynomial.of(self.algebra.fresh("unknown", I64, self.loop))),)

    def older(self, expression: Expression | None, than: int) -> Expression | None:
        """The expression, unless it has a symbol that was made since `than`, in a region that has ended."""
        is_older = expression and all(symbol.newest < than for symbol in symbols_in(expression))
        return expression if is_older else None

    def merged(
        self, test: Formula, chosen: Expression | None, otherwise: Expression | None, type: Type
    ) -> Expression | None:
        """`test ? chosen : otherwise`, or None if that cannot be expressed."""
        if chosen == otherwise or not chosen or not otherwise:
            return chosen and otherwise
        if isinstance(chosen, Address) and isinstance(otherwise, Address):
            offset = self.algebra.choice(test, chosen.offset, otherwise.offset, I64)
            return Address(chosen.root, offset) if chosen.root is otherwise.root else None
        if isinstance(chosen, Polynomial) and isinstance(otherwise, Polynomial):
            return self.algebra.choice(test, chosen, otherwise, type)
        assert isinstance(chosen, Formula) and isinstance(otherwise, Formula)
        if chosen == ALWAYS:
            return any_of(test, otherwise)
        return any_of(all_of(test, chosen), all_of(negated(test), otherwise))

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
                expression = getattr(self, f"_{op.code}", self._other)(op)
                for result in op.results:
                    self.expressions[result] = expression if _is_modest(expression) else self.given(result)

    def _other(self, op: Op) -> Expression | None:
        """Executes arithmetic, or an operation with an effect such as `printf`."""
        if not is_pure(op):
            if op.code == "printf":  # It reads its strings, and those accesses are not recorded.
                strings = (self.address(operand) for operand in op.operands if is_pointer(operand.type))
                self.found.is_complete &= all(isinstance(string.root.source, Variable) for string in strings)
            if op.detail != "assert":
                self.note_effect(op, EFFECTS.get(op.code, "must happen in order"))
            return None
        parts = list(map(self.of, op.operands))
        numbers = [part for part in parts if isinstance(part, Polynomial)]
        truths = [part for part in parts if isinstance(part, Formula)]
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
            self.compared += [(number, source) for number in numbers]
            return compared(op.code, *numbers)
        if op.code in COMPARISONS:
            return compared(op.code, *(self.algebra.in_range(number, source) for number in numbers))
        if op.code == "convert" and type is BOOL:
            return negated(equal(self.algebra.in_range(numbers[0], source)))
        if op.code == "convert":
            return self.algebra.converted(numbers[0], source, type)
        return self.algebra.computed(op.code, type, *numbers)

    def span_of(self, op: Op) -> Span | None:
        """Where the user will look for the operation. What happens in the library is put down to the call."""
        return next((site.span for site in (op, *reversed(self.calls)) if not is_library(site)), op.span)

    def note_effect(self, op: Op, words: str) -> None:
        """Records, in each loop around it, that the operation must keep its place in the order."""
        span = self.span_of(op)
        for loop in self.loop.nesting if self.loop else ():
            loop.effects.append((op, f"line {span.line if span else 0} {words}"))

    def _local(self, op: Op) -> Expression | None:
        self.held.pop(op.result, None)
        return Address(self.algebra.fresh(op.code, op.result.type, self.loop, op.result, name_of(op.result)))

    def _allocate(self, op: Op) -> Expression | None:
        self.note_effect(op, "allocates memory")
        return self._local(op)

    def address(self, pointer: Operand) -> Address:
        address = self.of(pointer)
        assert isinstance(address, Address)
        return address

    def _cast(self, op: Op) -> Address:
        """A cast keeps its address, unless it stands where `prepare/workspace.py` took an allocation out."""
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

    def _load(self, op: Op) -> Expression | None:
        place, type = op.operands[0], op.result.type
        if place in self.plain:
            if not self.held.get(place):
                self.held[place] = self.given(op.result, name_of(place))
            return self.held[place]
        access = self.note_access(op, is_write=False)
        if not self.writes or not self.writes.never_changes(access):
            return None
        self.found.relies_on.add(access.root)
        return self.algebra.derived("load", type, self.address(place), name=access.text.strip("`"))

    def _store(self, op: Op) -> None:
        place, value = op.operands
        if place not in self.plain:
            self.note_access(op, is_write=True)
            return
        self.held[place] = expression = self.of(value)
        if isinstance(expression, Address) and not expression.root.name:
            expression.root.name = name_of(place)

    def note_access(self, op: Op, is_write: bool) -> ArrayAccess:
        address, step = self.address(op.operands[0]), defined_by(op.operands[0], "index", "field")
        span = self.span_of(step if step and is_write else op)
        type, rows = target_of(op.operands[0].type), tuple(_row_sizes(op.operands[0]))
        access = ArrayAccess(address.root, address.offset, type, is_write, self.loop, self.facts, span, rows)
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

    def _if(self, op: Op) -> Expression | None:
        test, start = self.of(op.operands[0]), self.algebra.now()
        facts, held = self.facts, self.held
        assert isinstance(test, Formula)
        ends, sides, yielded = [], [], []
        for region, holds in zip(op.regions, (test, negated(test)), strict=True):
            self.facts, self.held = (*facts, holds), dict(held)
            self.region(region)
            ends.append(self.facts[len(facts) :])
            if NEVER not in ends[-1]:
                sides.append(self.held)
            yielded += [self.older(self.of(value), start) for value in region.yielded]
        self.facts, self.held = facts, held
        if any(len(end) > 1 for end in ends):  # A side may have jumped away.
            self.facts += (any_of(*(all_of(*end) for end in ends)),)
        for variable in touched([op], "store", self.plain):
            known = [self.older(side.get(variable), start) for side in sides] or [None]
            expression = self.merged(test, known[0], known[-1], target_of(variable.type))
            held[variable] = expression if _is_modest(expression) else None
        return self.merged(test, yielded[0], yielded[1], op.result.type) if op.results else None

    def _scope(self, op: Op) -> None:
        facts, held = self.facts, dict(self.held)
        self.region(op.regions[0])
        self.held = held | dict.fromkeys(touched([op], "store", self.plain))
        self.facts = facts
        if any(inner.code in ("continue", "return") for inner in walk([op])):
            self.assume_unknown()

    def _call(self, op: Op) -> Expression | None:
        callee = self.program.functions[op.detail]
        if not has_effects(callee, self.program) and sum(1 for _ in walk(callee.body.ops)) > SMALL_FUNCTION:
            if self.loop:
                self.loop.operations += SMALL_FUNCTION
            return None
        if any(call.detail == op.detail for call in self.calls):
            if has_effects(callee, self.program):
                self.found.is_complete = False
                self.note_effect(op, f"calls the recursive function `{callee.name.partition('.')[0]}`")
            return None
        return self.follow(op, callee)

    def follow(self, call: Op, callee: Function) -> Expression | None:
        """Executes the called function, and merges the values of its `return`s."""
        start, facts, outer = self.algebra.now(), self.facts, self.returned
        self.expressions.update(zip(callee.body.parameters, list(map(self.of, call.operands)), strict=True))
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
        """Records the loop, and executes its body once."""
        written = touched([op], "store", self.plain)
        for variable in touched([op], "load", self.plain):
            if variable in self.expressions and not self.held.get(variable):
                load = Op("load", [variable], [Value(target_of(variable.type))], span=op.span)
                self.found.reloads.setdefault(op, []).append(load)
                self.held[variable] = self.given(load.result, name_of(variable))
        loop = Loop(op, self.loop, self.facts, is_own=not self.calls, obstacles=_exits_from(op))
        for variable in written:
            if (number := getattr(self.held.get(variable), "constant", None)) is not None:
                loop.starts[variable] = int(fit(scalar_of(target_of(variable.type)), number))
        (self.loop.children if self.loop else self.found.loops).append(loop)
        before, after = self.held, self.held | dict.fromkeys(written)  # What the loop writes is forgotten.
        self.held, self.loop = dict(after), loop
        self.find_counter(loop, before)
        if loop.counter:
            self.facts += (domain_of(loop.counter),)
        if loop.obstacles:
            self.assume_unknown()
        self.region(op.regions[1])
        self.held, self.loop, self.facts = after, loop.parent, loop.context
        if any(inner.code == "return" for inner in walk([op])):
            self.assume_unknown()

    def find_counter(self, loop: Loop, before: dict[Operand, Expression | None]) -> None:
        """Executes the loop's step and test, to find its induction variable. That then holds a symbol."""
        test, _, step = loop.op.regions
        held, facts, outer = dict(self.held), self.facts, self.compared
        variable, problem = stepped_variable(loop.op, self.plain)
        start = before.get(variable) if variable else None
        if variable and isinstance(start, Polynomial):
            type = scalar_of(target_of(variable.type))
            symbol = self.algebra.fresh("counter", type, loop, variable, name_of(variable))
            held[variable] = Polynomial.of(symbol)
        self.assume_unknown()
        self.held = dict(held)
        self.region(step)
        following = self.held.get(variable) if variable else None
        self.held, self.compared = dict(held), [] if isinstance(start, Polynomial) else None
        self.region(test)
        holds, sides = self.of(test.yielded[0]), self.compared
        self.facts, self.compared = facts, outer
        found: InductionVariable | str = problem or NOT_COUNTED
        if isinstance(start, Polynomial) and isinstance(following, Polynomial) and isinstance(holds, Formula):
            found = induction_variable(self.algebra, symbol, start, following, holds, sides or [])
        if isinstance(found, str):
            loop.obstacles.append(found)
        else:
            loop.counter = found


def _row_sizes(pointer: Operand) -> Iterator[int]:
    """The bytes in each row that the pointer's subscripts step over, back to the last cast."""
    for step in takewhile(lambda step: step.code != "cast", steps_of(pointer)):
        if step.code == "index" and isinstance(row := target_of(step.operands[0].type), Array | Struct):
            yield row.size


def _is_modest(expression: Expression | None) -> bool:
    """Whether there is an expression, and it is small enough to be worth keeping."""
    symbols = list(symbols_in(expression)) if expression else []
    is_shallow = all(4 * symbol.depth <= LARGEST_EXPRESSION for symbol in symbols)
    return bool(expression) and len(symbols) <= LARGEST_EXPRESSION and is_shallow


def _exits_from(loop: Op) -> list[str]:
    """The `break`s and `return`s that can end the loop early, in words."""

    leaving = jumps_out_of(loop.regions[1].ops, "break", "return")
    return [f"the `{op.code}` on line {op.span.line} can end it early" for op in leaving if op.span]
