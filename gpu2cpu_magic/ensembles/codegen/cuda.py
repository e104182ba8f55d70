"""Writes a model's CUDA: its own functions, and then a kernel from `include/` that calls them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from textwrap import wrap

from ..equations import start_of
from ..expressions import Call, Expression, is_draw, names_in
from ..system import System, reached
from .inputs import inputs_of
from .partition import Partition, tile_outputs
from .ranges import RangeTable
from .schedule import Schedule
from .spelling import HELPERS, QuickWaveSpeller, Speller, identifiers

FOLDER = Path(__file__).with_name("include")
LONGEST_LINE = 110
ARGUMENTS = "double t, const double *timing, const real *kept, const real *state"
SEARCH_ARGUMENTS = "Search search, Clock *clock, const double *timing"
THREAD_WIDTH = 64
MOST_WRITTEN_NODES = 40


def included(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8").rstrip()


def thread_source(system: System, type: str, splits: bool) -> str:
    writer = _Writer(system, type, splits)
    slopes = writer.function(
        f"void slopes({ARGUMENTS}, real reach, const real *along, real *slope)",
        _places("state[{0}] + reach * along[{0}]", system.slopes) | _places("kept[{}]", system.kept),
        [(f"slope[{at}]", each) for at, each in enumerate(writer.inputs.slopes.values())],
    )
    pieces = [*writer.common(system.kept), slopes, included("thread.cuh")]
    return writer.file("One trajectory for each thread.", THREAD_WIDTH, {}, pieces)


def phased_source(system: System, type: str, splits: bool, partition: Partition) -> str:
    writer, groups = _Writer(system, type, splits), partition.groups
    jobs = [[writer.inputs.slopes[name] for name in group.variables] for group in groups]
    needs = [reached(job, writer.inputs.formulas) for job in (*jobs, system.derived)]
    kept = [[each for each in system.kept if each in needed] for needed in needs]
    owned = [[writer.variables.index(each) for each in group.variables] for group in groups]
    functions = [
        f"// Its estimated cost is {group.cost}.\n"
        + writer.function(
            f"void slopes_of_group_{number}({ARGUMENTS}, real *slope)",
            _places("state[{} * WIDTH]", system.slopes) | _places("kept[{}]", kept[number]),
            [(f"slope[{at}]", each) for at, each in enumerate(jobs[number])],
        )
        for number, group in enumerate(groups)
    ]
    calls = [
        f"if (group == {each}) slopes_of_group_{each}(t, timing, kept, state, slope);"
        for each in range(len(groups))
    ]
    pieces = [
        *writer.common(kept[-1]),
        "// The variables that each row of threads integrates, and the parameters that it reads.\n"
        + _ragged("OWNED", [*owned, []])
        + "\n"
        + _ragged("KEPT", [list(map(system.kept.index, each)) for each in kept]),
        *functions,
        _block(f"void slopes(int group, {ARGUMENTS}, real *slope)", calls),
        included("phased.cuh"),
    ]
    sizes = {"GROUPS": len(groups), "MEMORY_ROWS": partition.memory_rows, "SPLITS": int(splits)}
    return writer.file("Warps share each trajectory, in phases.", partition.width, sizes, pieces)


class _Writer:
    def __init__(self, system: System, type: str, splits: bool) -> None:
        self.system, self.type, self.splits = system, type, splits
        self.inputs = inputs_of(system, splits)
        self.has_guards = splits and bool(self.inputs.guards)
        self.variables = list(system.slopes)
        names = identifiers(
            [*system.slopes, *system.formulas, *system.fixed, *system.sampled, *self.inputs.values]
        )
        self.speller = Speller(names, system.fixed, "real", is_single=type == "float")
        self.time_speller = Speller(names, system.fixed, "double", is_single=False)
        # An input that is searched for its switches must be worked out just as its ranges are.
        speller_class = QuickWaveSpeller if type == "float" and not splits else Speller
        self.input_speller = speller_class(names, system.fixed, "double", is_single=False)

    def file(self, title: str, width: int, sizes: Mapping[str, int], pieces: Sequence[str]) -> str:
        system = self.system
        used = self.speller.helpers | self.time_speller.helpers | self.input_speller.helpers
        head = [
            f"// {title}",
            f"typedef {self.type} real;",
            _sizes(VARIABLES=len(self.variables), PARAMETERS=len(system.kept), OUTPUTS=len(system.outputs)),
            _sizes(
                TIMINGS=len(self.inputs.constants), WIDTH=width, TILE_OUTPUTS=tile_outputs(system), **sizes
            ),
            f"#define HAS_GUARDS {int(self.has_guards)}",
        ]
        helpers = [text for name, text in HELPERS.items() if name in used]
        return "\n\n".join(["\n".join(head), *helpers, *pieces]) + "\n"

    def common(self, reporters: Sequence[str]) -> Iterator[str]:
        """What both schemes have. `reporters` are the parameters in the `kept` that `report` is given."""
        system, drawing = self.system, []
        if system.streams:
            draws = [each for name in system.streams if isinstance(each := system.sampled[name], Call)]
            is_normal = [int(each.operation.endswith("normal")) for each in draws]
            sizes = _sizes(STREAMS=len(draws), HAS_NORMALS=max(is_normal))
            yield f"{sizes}\n{_table('IS_NORMAL[STREAMS]', is_normal)}"
            yield included("random.cuh")
            drawing = ["real chance[STREAMS];", "draw(seed, trajectory, chance);"]
        results = [(f"initial[{at}]", start_of(name)) for at, name in enumerate(self.variables)]
        results += [(f"kept[{at}]", name) for at, name in enumerate(system.kept)]
        timing = []
        if draws_read := self.inputs.draws:
            yield self._set_timing()
            drawing.append(f"real drawn[{len(draws_read)}];")
            results += [(f"drawn[{at}]", name) for at, name in enumerate(draws_read)]
            timing = ["set_timing(drawn, timing);"]
        outputs = "real *initial, real *kept, double *timing"
        head = f"void start(unsigned long long seed, unsigned trajectory, {outputs})"
        yield _block(head, [*drawing, *self._statements({}, results), *timing])
        if self.inputs.values:
            yield self._inputs_at()
        position = {name: at for at, name in enumerate(self.variables)}
        parents = [[position[parent] for parent in system.parents[name]] for name in self.variables]
        yield "\n".join([
            "// A variable's parents are itself and those that its equation reads.",
            _table("FIRST_PARENT[VARIABLES + 1]", accumulate(map(len, parents), initial=0)),
            _table("PARENTS[]", (each for row in parents for each in row)),
        ])  # fmt: skip
        yield included("counting.cuh")
        yield self._report(reporters)
        yield included("summing.cuh")
        yield included("stage.cuh")
        yield from self._split_steps() if self.splits else [included("whole_steps.cuh")]

    def _split_steps(self) -> Iterator[str]:
        schedule = Schedule(self.inputs)
        of_inputs = RangeTable(self.inputs, schedule.searched)
        of_guards = RangeTable(self.inputs, self.inputs.guards, of_inputs.next_account)
        yield self._lines_at(list(schedule.lines))
        yield included("ranges.cuh")
        yield _sizes(INPUT_ACCOUNTS=of_inputs.next_account, ACCOUNTS=of_guards.next_account)
        yield included("clock.cuh")
        yield included("search.cuh")
        yield self._input_doubts(of_inputs)
        yield included("split_steps.cuh")
        if self.has_guards:
            yield self._guard_doubts(of_guards)
            yield included("guards.cuh")

    def _set_timing(self) -> str:
        results = [(f"timing[{at}]", name) for at, name in enumerate(self.inputs.constants)]
        statements = self._ordered(self.time_speller, {}, _places("drawn[{}]", self.inputs.draws), results)
        comment = (
            "// The constants of the inputs and guards. A float cannot hold a late time plus a short one."
        )
        return f"{comment}\n{_block('void set_timing(const real *drawn, double *timing)', statements)}"

    def _inputs_at(self) -> str:
        results = [(f"input[{at}]", value) for at, value in enumerate(self.inputs.values.values())]
        return "\n".join([
            "// The inputs are the parts of the equations that depend on time, but on no variable.",
            _sizes(INPUTS=len(results)),
            _block("void inputs_at(double t, const double *timing, real *input)", self._of_time(results)),
        ])  # fmt: skip

    def _lines_at(self, lines: Sequence[Expression]) -> str:
        results = [(f"line[{at}]", line) for at, line in enumerate(lines)]
        return "\n".join([
            "// Each of these is a straight line in t, and an input switches where it is zero.",
            _sizes(LINES=len(lines)),
            _block("void lines_at(double t, const double *timing, double *line)", self._of_time(results)),
        ])  # fmt: skip

    def _of_time(self, results: Sequence[tuple[str, Expression]]) -> Iterator[str]:
        places = _places("timing[{}]", self.inputs.constants)
        return self._ordered(self.input_speller, self.inputs.timed, places, results)

    def _input_doubts(self, table: RangeTable) -> str:
        return "\n".join([
            "// The inputs that may switch or bend at other times, in interval arithmetic.",
            "struct Node { int formula, x, y, z, account; };",
            f"constexpr bool INPUTS_BEND = {str(table.may_bend).lower()};",
            *self._doubts("input", table, SEARCH_ARGUMENTS),
        ])  # fmt: skip

    def _guard_doubts(self, table: RangeTable) -> str:
        watched = self.inputs.watched
        return "\n".join([
            "// The variables that the guards read, and the guards in interval arithmetic.",
            _sizes(WATCHED=len(watched)),
            _table("WATCHED_VARIABLES[WATCHED]", map(self.variables.index, watched)),
            *self._doubts("guard", table, f"{SEARCH_ARGUMENTS}, const Range *enclosures"),
        ])  # fmt: skip

    def _doubts(self, kind: str, table: RangeTable, arguments: str) -> Iterator[str]:
        """A long list of operations is a table to interpret, as its code would take minutes to compile."""
        prefix, head = kind.upper(), f"int {kind}_doubts({arguments})"
        if not table.results:
            yield _block(head, ["return 0;"])
            return
        numbers = [self.time_speller.number(number) for number in table.numbers or [0.0]]
        yield _table(f"{prefix}_NUMBERS[]", numbers, "double")
        if len(table.nodes) > MOST_WRITTEN_NODES:
            yield _table(f"{prefix}_NODES[]", map(_braced, table.nodes), "Node")
            yield _table(f"{prefix}_RESULTS[]", table.results)
            statements = _interpreted(table, prefix)
        else:
            statements = _written_out(table, prefix)
        yield _block(head, statements)

    def _report(self, parameters: Sequence[str]) -> str:
        places = _places("state[{} * stride]", self.variables) | _places("kept[{}]", parameters)
        results = [(f"outputs[{at}]", name) for at, name in enumerate(self.system.outputs)]
        return _block(
            f"void report({ARGUMENTS}, int stride, real *outputs)",
            [
                "for (int v = 0; v < VARIABLES; v++) outputs[v] = state[v * stride];",
                *self._statements(places, results[len(self.variables) :]),
            ],
        )

    def function(
        self, head: str, places: Mapping[str, str], results: Sequence[tuple[str, Expression]]
    ) -> str:
        return _block(head, self._statements(places, results))

    def _statements(
        self, places: Mapping[str, str], results: Sequence[tuple[str, Expression]]
    ) -> Iterator[str]:
        """Work out `results` in the model's own precision. `places` says where the given names are."""
        if self.inputs.read_by(expression for _, expression in results):
            yield "real input[INPUTS];"
            yield "inputs_at(t, timing, input);"
        places = {**places, **_places("input[{}]", self.inputs.values)}
        yield from self._ordered(self.speller, self.inputs.formulas, places, results)

    def _ordered(
        self,
        speller: Speller,
        formulas: Mapping[str, Expression],
        places: Mapping[str, str],
        results: Sequence[tuple[str, Expression]],
    ) -> Iterator[str]:
        """A name is declared just before its first use, so that few are alive at once."""
        system, declared = self.system, set[str]()
        definitions = {**system.fixed, **system.sampled, **formulas}
        for target, expression in results:
            waiting = names_in(expression)[::-1]
            while waiting:
                name = waiting[-1]
                reads = [] if name in places else names_in(definitions[name])
                if missing := [each for each in reads if each not in declared]:
                    waiting += reversed(missing)
                    continue
                if waiting.pop() not in declared:
                    value = places.get(name) or self._value(speller, name, definitions[name])
                    yield f"const {speller.type} {speller.names[name]} = {value};"
                declared.add(name)
            yield f"{target} = {speller.number(expression)};"

    def _value(self, speller: Speller, name: str, expression: Expression) -> str:
        if isinstance(expression, Call) and is_draw(expression):
            return speller.draw(expression, f"chance[{self.system.streams.index(name)}]")
        return speller.number(expression)


def _written_out(table: RangeTable, prefix: str) -> Iterator[str]:
    yield "const Range range_0 = between(search.from, search.until, 0);"
    for at, (formula, x, y, z, account) in enumerate(table.nodes[1:], 1):
        ranges = {"x": f"range_{x}", "y": f"range_{y}", "z": f"range_{z}"}
        value = table.formulas[formula].format(**ranges, place=z, prefix=prefix)
        if account >= 0:
            value = f"charged({value}, clock, {account}, search)"
        yield f"const Range range_{at} = {value};"
    yield f"return {' | '.join(f'range_{result}.doubts' for result in table.results)};"


def _interpreted(table: RangeTable, prefix: str) -> Iterator[str]:
    yield f"Range ranges[{len(table.nodes)}];"
    yield "ranges[0] = between(search.from, search.until, 0);"
    yield f"for (int at = 1; at < {len(table.nodes)}; at++) {{"
    yield f"    Node node = {prefix}_NODES[at];"
    yield "    Range x = ranges[node.x], y = ranges[node.y], found = x;"
    for at, formula in enumerate(table.formulas):
        value = formula.format(x="x", y="y", z="ranges[node.z]", place="node.z", prefix=prefix)
        yield f"    if (node.formula == {at}) found = {value};"
    yield "    if (node.account >= 0) found = charged(found, clock, node.account, search);"
    yield "    ranges[at] = found;"
    yield "}"
    yield "int doubts = 0;"
    yield f"for (int at = 0; at < {len(table.results)}; at++) doubts |= ranges[{prefix}_RESULTS[at]].doubts;"
    yield "return doubts;"


def _places(form: str, names: Iterable[str]) -> dict[str, str]:
    return {name: form.format(at) for at, name in enumerate(names)}


def _wrapped(line: str, indent: str = "") -> str:
    lines = wrap(
        line,
        LONGEST_LINE,
        initial_indent=indent,
        subsequent_indent=indent + "    ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines)


def _block(head: str, statements: Iterable[str]) -> str:
    return "\n".join([f"__device__ {head} {{", *(_wrapped(each, "    ") for each in statements), "}"])


def _sizes(**sizes: int) -> str:
    return f"constexpr int {', '.join(f'{name} = {size}' for name, size in sizes.items())};"


def _braced(items: Iterable[object]) -> str:
    return f"{{{', '.join(map(str, items))}}}"


def _table(declarator: str, items: Iterable[object], type: str = "int") -> str:
    return _wrapped(f"__constant__ {type} {declarator} = {_braced(items)};")


def _ragged(name: str, rows: Sequence[Sequence[int]]) -> str:
    return "\n".join([
        f"constexpr int MOST_{name} = {max(1, *map(len, rows))};",
        _table(f"{name}_COUNT[GROUPS + 1]", map(len, rows)),
        _table(f"{name}[GROUPS + 1][MOST_{name}]", map(_braced, rows)),
    ])  # fmt: skip
