"""Writes a model's CUDA: its own functions, and then a kernel from `include/` that calls them.

    start       draws a trajectory's parameters, and works out its initial values
    slopes      the right-hand sides, which each Runge-Kutta stage evaluates
    report      the outputs at a time point: the variables, and then the formulas that are reported
    inputs_at   the inputs at a time, if the model has any; see `inputs.py`

In their arguments, `state` has the variables, and `kept` has the sampled values that are read after the
start. `timing` has those that the inputs and the guards read. It is always in double precision, as a float
would round away a short pulse at a late time.

One kernel gives paths, sums or counts, by which of its arrays is not null. There is not one for each, because
compiling takes longer than most ensembles do.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from pathlib import Path

from ..equations import start_of
from ..expressions import Expression, applies, is_draw, names_in
from ..system import System, reached
from .breakpoints import Breakpoints
from .inputs import inputs_of
from .intervals import IntervalTape
from .partition import Partition, tile_outputs
from .printing import (
    HELPERS,
    ExpressionPrinter,
    QuickWavePrinter,
    braced,
    constant_array,
    constants,
    device_function,
    identifiers,
)

FOLDER = Path(__file__).with_name("include")
ARGUMENTS = "double t, const double *timing, const real *kept, const real *state"
SEARCH_ARGUMENTS = "Search search, Clock *clock, const double *timing"
THREAD_WIDTH = 64

Places = Mapping[str, str]  # For each name that a function is given, the C that reads it: `kept[2]`.
Stores = Sequence[tuple[str, Expression]]  # What a function works out, each after where it goes: `slope[0]`.


def thread_source(system: System, type: str, splits: bool) -> str:
    """The CUDA of the thread scheme. `type` is float or double, and `splits` says if steps can be split.

    A thread keeps the slopes of all four stages, and `slopes` adds the last stage's to the state as it reads
    that. So a stage stores one number for each variable, and not three.
    """
    writer = _Writer(system, type, splits)
    places = _places("state[{0}] + reach * along[{0}]", system.slopes) | _places("kept[{}]", system.kept)
    head = f"void slopes({ARGUMENTS}, real reach, const real *along, real *slope)"
    slopes = device_function(head, writer.statements(places, _stores("slope", writer.inputs.slopes.values())))
    pieces = [*writer.common(system.kept), slopes, _included("thread.cuh")]
    return writer.file("One trajectory for each thread.", THREAD_WIDTH, {}, pieces)


def phased_source(system: System, type: str, splits: bool, partition: Partition) -> str:
    """The CUDA of the phased scheme, which has a function of slopes for each group of the partition."""
    writer = _Writer(system, type, splits)
    state = _places("state[{} * WIDTH]", system.slopes)
    owned, kept, functions, calls = [], [], [], []
    for number, group in enumerate(partition.groups):
        name = f"slopes_of_group_{number}"
        slopes = [writer.inputs.slopes[variable] for variable in group.variables]
        owned.append([writer.position[variable] for variable in group.variables])
        kept.append(writer.kept_for(slopes))
        statements = writer.statements(state | _places("kept[{}]", kept[-1]), _stores("slope", slopes))
        function = device_function(f"void {name}({ARGUMENTS}, real *slope)", statements)
        functions.append(f"// Its estimated cost is {group.cost}.\n{function}")
        calls.append(f"if (group == {number}) {name}(t, timing, kept, state, slope);")
    owned.append([])  # The first row of memory warps integrates nothing, and reports the outputs.
    kept.append(writer.kept_for(system.derived))
    tables = _lines(
        "// The variables that each row of threads integrates, and the parameters that it reads.",
        *_ragged_array("OWNED", owned),
        *_ragged_array("KEPT", [list(map(system.kept.index, names)) for names in kept]),
    )
    dispatch = device_function(f"void slopes(int group, {ARGUMENTS}, real *slope)", calls)
    pieces = [*writer.common(kept[-1]), tables, *functions, dispatch, _included("phased.cuh")]
    sizes = {"GROUPS": len(partition.groups), "MEMORY_ROWS": partition.memory_rows, "SPLITS": int(splits)}
    return writer.file("Warps share each trajectory, in phases.", partition.width, sizes, pieces)


class _Writer:
    """Writes the pieces that both schemes have."""

    def __init__(self, system: System, type: str, splits: bool) -> None:
        self.system, self.type, self.splits = system, type, splits
        self.inputs = inputs_of(system, splits)
        self.has_guards = splits and bool(self.inputs.guards)
        self.position = {name: place for place, name in enumerate(system.slopes)}
        tables = system.slopes, system.formulas, system.fixed, system.sampled, self.inputs.values
        names = identifiers(chain(*tables))
        self.printer = ExpressionPrinter(names, system.fixed, "real", is_single=type == "float")
        self.time_printer = ExpressionPrinter(names, system.fixed, "double")
        # An input that is searched for its switches must be rounded just as its intervals are.
        printer_class = QuickWavePrinter if type == "float" and not splits else ExpressionPrinter
        self.input_printer = printer_class(names, system.fixed, "double")

    def file(self, title: str, width: int, sizes: Mapping[str, int], pieces: Sequence[str]) -> str:
        """The whole source: its sizes, the helpers that the pieces turned out to use, and the pieces."""
        system, timings = self.system, len(self.inputs.constants)
        head = _lines(
            f"// {title}",
            f"typedef {self.type} real;",
            constants(VARIABLES=len(system.slopes), PARAMETERS=len(system.kept), OUTPUTS=len(system.outputs)),
            constants(TIMINGS=timings, WIDTH=width, TILE_OUTPUTS=tile_outputs(system), **sizes),
            f"#define HAS_GUARDS {int(self.has_guards)}",
        )
        used = self.printer.helpers | self.time_printer.helpers | self.input_printer.helpers
        helpers = [text for name, text in HELPERS.items() if name in used]
        return "\n\n".join([head, *helpers, *pieces]) + "\n"

    def kept_for(self, expressions: Iterable[Expression]) -> list[str]:
        """The sampled values that a row of threads must keep, to work these out."""
        needed = reached(expressions, self.inputs.formulas)
        return [name for name in self.system.kept if name in needed]

    def common(self, kept_for_report: Sequence[str]) -> Iterator[str]:
        """All that comes before a scheme's slopes and its kernel."""
        yield from self._start()
        if self.inputs.values:
            yield _lines(
                "// The inputs are the parts of the equations that depend on time, but on no variable.",
                constants(INPUTS=len(self.inputs.values)),
                self._function_of_time("real", "input", self.inputs.values.values()),
            )
        parents = [[self.position[name] for name in names] for names in self.system.parents.values()]
        yield _lines(
            "// A variable's parents are itself and those that its equation reads.",
            constant_array("FIRST_PARENT[VARIABLES + 1]", accumulate(map(len, parents), initial=0)),
            constant_array("PARENTS[]", chain(*parents)),
        )
        yield _included("counting.cuh")
        yield self._report(kept_for_report)
        yield _included("summing.cuh")
        yield _included("runge_kutta.cuh")
        yield from self._split_steps() if self.splits else [_included("whole_steps.cuh")]

    def _start(self) -> Iterator[str]:
        """The function `start`, after those that it calls."""
        system, draws = self.system, self.inputs.draws
        before, after = [], []
        if system.streams:
            is_normal = [int(applies(system.sampled[name], "normal", "lognormal")) for name in system.streams]
            sizes = constants(STREAMS=len(system.streams), HAS_NORMALS=max(is_normal))
            yield _lines(sizes, constant_array("IS_NORMAL[STREAMS]", is_normal))
            yield _included("random.cuh")
            before += ["real variates[STREAMS];", "draw(seed, trajectory, variates);"]
        if draws:
            timing = _stores("timing", self.inputs.constants)
            statements = self._ordered(self.time_printer, {}, _places("drawn[{}]", draws), timing)
            yield _lines(
                "// The inputs' and guards' constants. A float cannot hold a late time plus a short one.",
                device_function("void set_timing(const real *drawn, double *timing)", statements),
            )
            before.append(f"real drawn[{len(draws)}];")
            after.append("set_timing(drawn, timing);")
        stores = _stores("initial", map(start_of, system.slopes))
        stores += _stores("kept", system.kept) + _stores("drawn", draws)
        outputs = "real *initial, real *kept, double *timing"
        head = f"void start(unsigned long long seed, unsigned trajectory, {outputs})"
        yield device_function(head, [*before, *self.statements({}, stores), *after])

    def _report(self, kept: Sequence[str]) -> str:
        places = _places("state[{} * stride]", self.system.slopes) | _places("kept[{}]", kept)
        copying = "for (int v = 0; v < VARIABLES; v++) outputs[v] = state[v * stride];"
        derived = _stores("outputs", self.system.derived, first=len(self.system.slopes))
        head = f"void report({ARGUMENTS}, int stride, real *outputs)"
        return device_function(head, [copying, *self.statements(places, derived)])

    def _split_steps(self) -> Iterator[str]:
        """The pieces that locate discontinuities: those of the inputs, and then those of the guards."""
        breakpoints = Breakpoints(self.inputs)
        of_inputs = IntervalTape(self.inputs, breakpoints.searched)
        of_guards = IntervalTape(self.inputs, self.inputs.guards, of_inputs.next_account)
        yield _lines(
            "// Each of these is a straight line in t, and an input switches where it is zero.",
            constants(LINES=len(breakpoints.lines)),
            self._function_of_time("double", "line", breakpoints.lines),
        )
        yield _included("intervals.cuh")
        yield constants(INPUT_ACCOUNTS=of_inputs.next_account, ACCOUNTS=of_guards.next_account)
        yield _included("clock.cuh")
        yield _included("search.cuh")
        yield _lines(
            "// The inputs that may switch or bend at other times, in interval arithmetic.",
            "struct Instruction { int formula, x, y, z, account; };",
            f"constexpr bool INPUTS_BEND = {str(of_inputs.may_bend).lower()};",
            *of_inputs.cuda(f"int input_flags({SEARCH_ARGUMENTS})", "INPUT", self.time_printer),
        )
        yield _included("split_steps.cuh")
        if self.has_guards:
            head = f"int guard_flags({SEARCH_ARGUMENTS}, const Interval *enclosures)"
            yield _lines(
                "// The variables that the guards read, and the guards in interval arithmetic.",
                constants(WATCHED=len(self.inputs.watched)),
                constant_array("WATCHED_VARIABLES[WATCHED]", map(self.position.get, self.inputs.watched)),
                *of_guards.cuda(head, "GUARD", self.time_printer),
            )
            yield _included("guards.cuh")

    def _function_of_time(self, type: str, array: str, expressions: Iterable[Expression]) -> str:
        """`inputs_at` or `lines_at`, which fills an array with expressions that read no variable."""
        places = _places("timing[{}]", self.inputs.constants)
        statements = self._ordered(self.input_printer, self.inputs.timed, places, _stores(array, expressions))
        head = f"void {array}s_at(double t, const double *timing, {type} *{array})"
        return device_function(head, statements)

    def statements(self, places: Places, stores: Stores) -> Iterator[str]:
        """The body of a function that makes these stores, in the model's own precision."""
        if self.inputs.read_by(expression for _, expression in stores):
            yield "real input[INPUTS];"
            yield "inputs_at(t, timing, input);"
        places = {**places, **_places("input[{}]", self.inputs.values)}
        yield from self._ordered(self.printer, self.inputs.formulas, places, stores)

    def _ordered(
        self, printer: ExpressionPrinter, formulas: Mapping[str, Expression], places: Places, stores: Stores
    ) -> Iterator[str]:
        """The stores, each after the declarations of the names that it needs, in depth-first order.

        A name is declared just before its first use, so that few are live at once.
        """
        definitions = {**self.system.fixed, **self.system.sampled, **formulas}
        declared: set[str] = set()
        for target, expression in stores:
            waiting = names_in(expression)[::-1]
            while waiting:
                name = waiting[-1]
                reads = [] if name in places else names_in(definitions[name])
                if missing := [read for read in reads if read not in declared]:
                    waiting += reversed(missing)
                    continue
                if waiting.pop() not in declared:
                    value = places.get(name) or self._value(printer, name, definitions[name])
                    yield f"const {printer.type} {printer.names[name]} = {value};"
                declared.add(name)
            yield f"{target} = {printer.number(expression)};"

    def _value(self, printer: ExpressionPrinter, name: str, definition: Expression) -> str:
        if is_draw(definition):
            return printer.draw(definition, f"variates[{self.system.streams.index(name)}]")
        return printer.number(definition)


def _included(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8").rstrip()


def _places(form: str, names: Iterable[str]) -> dict[str, str]:
    return {name: form.format(place) for place, name in enumerate(names)}


def _stores(array: str, expressions: Iterable[Expression], first: int = 0) -> list[tuple[str, Expression]]:
    return [(f"{array}[{place}]", expression) for place, expression in enumerate(expressions, first)]


def _lines(*lines: str) -> str:
    return "\n".join(lines)


def _ragged_array(name: str, rows: Sequence[Sequence[int]]) -> Iterator[str]:
    """Declares an array with a row for each group and one more, and an array of the rows' lengths."""
    yield f"constexpr int MOST_{name} = {max(1, *map(len, rows))};"
    yield constant_array(f"{name}_COUNT[GROUPS + 1]", map(len, rows))
    yield constant_array(f"{name}[GROUPS + 1][MOST_{name}]", map(braced, rows))
