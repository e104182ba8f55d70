"""A function's host code as IR: one version that is all sequential, and one that launches its kernels."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from ...backends.source.purity import root_of
from ...ir.builder import Builder
from ...ir.nodes import (
    MOST_BLOCKS,
    Constant,
    Function,
    Op,
    Operand,
    Program,
    Region,
    Value,
    clone,
    clone_region,
    defined_by,
    regions_within,
    walk,
)
from ...ir.operations import EXITS
from ...ir.types import BOOL, U64, VOID, Pointer
from ..analysis.nests import Nest
from ..analysis.polynomials import (
    Formula,
    Meaning,
    Polynomial,
    Symbol,
    all_of,
    at_least,
    conjuncts,
    with_parts,
)
from ..analysis.reach import Arrays
from ..choices import Choice, Planned
from ..outline.kernels import Outlined, for_each_thread, outlined
from ..outline.tasks import Task, Tasks
from ..prepare.preparing import drop_unused, reached_from
from .aliases import Aliases
from .sizes import Sizes, Unsized


@dataclass(slots=True)
class Site:
    """What a `launch` stands for. Its operands are the kernel's inputs, then `leaves`, then the outputs.

    With a `condition` it is only the test for a launch, and its operands are the leaves.
    """

    leaves: list[Symbol]
    outline: Outlined
    nest: Nest
    choice: Choice
    condition: Formula | None = None

    @property
    def rounds(self) -> list[Polynomial]:
        return [each.rounds for each in self.nest.mappings()[self.choice.mapping]]


@dataclass(eq=False)
class HostCode:
    """If its arrays have no `sizes`, only the sequential version can be called, for the given `reason`."""

    planned: Planned
    kernels: list[Program] = field(default_factory=list)
    sites: dict[str, Site] = field(default_factory=dict)
    needs: list[Formula] = field(default_factory=list)  # Of the parameters, for every launch to be right.
    reason: str = ""

    def __post_init__(self) -> None:
        tasks = self.tasks = self.planned.tasks
        self.arrays = Arrays(tasks.program, tasks.findings.accesses, tasks.nests.plain)
        self.sequential = _as_program(tasks, "sequential", clone_region(tasks.program.kernel.body, {}))
        self.sizes, self.on_device = None, None
        self._in_kernels: set[int] = set()  # Accesses, by identity.
        self._read_for_launches: set[Operand | None] = set()
        if self.planned.choices:
            try:
                self.sizes = Sizes(tasks, self.arrays)
                self.needs += self.sizes.needs
            except Unsized as why:
                self.reason = str(why)
            self.on_device = self._with_launches()

    def is_touched_by_host(self, array: Operand) -> bool:
        outside = (each for each in self.tasks.findings.accesses if id(each) not in self._in_kernels)
        return array in self._read_for_launches or any(
            array in (self.arrays.origins(each.root) or ()) for each in outside
        )

    def _with_launches(self) -> Program:
        original, self._copies = self.tasks.program.kernel.body, dict[Any, Any]()
        body = clone_region(original, self._copies)
        twins = dict(zip(walk(original.ops), walk(body.ops), strict=True))
        homes = {op: each for each in regions_within(body) for op in each.ops}
        aliases = Aliases(self.tasks)
        for op, task in self.tasks.at.items():
            ops = homes[twin := twins[op]].ops
            reminders = [clone(each, self._copies) for each in self.tasks.findings.reminders.get(op, ())]
            at = ops.index(twin)
            is_launched = task.nest and (task.nest.is_promised or not aliases.are_in(task.nest.root))
            ops[at : at + 1] = reminders + (self._launch(task, twin) if is_launched else [twin])
        _lend_locals(body, self.sites)
        return _as_program(self.tasks, "on_device", body)

    def _launch(self, task: Task, loop: Op) -> list[Op]:
        nest, choice, code = task.nest, self.planned.choices[task], Builder(span=loop.span)
        assert nest
        mapping = nest.mappings()[choice.mapping]
        outline = outlined(self.tasks, task, mapping, choice.block)
        self.kernels.append(outline.program)
        site, late = Site([], outline, nest, choice), list[Formula]()
        for part in conjuncts(nest.condition(mapping)):
            (self.needs if self.sizes and self.sizes.is_known(part) else late).append(part)
        for rounds, size, most in list(zip(site.rounds, choice.block, MOST_BLOCKS, strict=False))[1:]:
            self.needs += [at_least(-rounds, -size * most)] * bool(self.sizes and self.sizes.is_known(rounds))

        with code.inside(launching := Region()):
            inputs = [self._value(code, each) for each in outline.inputs]
            site.leaves, leaves = self._leaves(code, *site.rounds, *outline.numbers)
            outputs = [self._copies[each] for each in outline.outputs]
            code.emit("launch", *inputs, *leaves, *outputs, detail=self._key(site))
            if nest.root_rounds:  # The counter is left as the loop would leave it.
                code.ops.append(counting := clone(loop, {}))
                counting.regions[1].ops = []
        if not late:
            self._in_kernels.update(map(id, nest.root.accesses))
            return launching.ops
        test = replace(site, condition=all_of(*late))
        test.leaves, leaves = self._leaves(code, *late)
        holds = code.value("launch", BOOL, *leaves, detail=self._key(test))
        code.emit("if", holds, regions=[launching, Region([loop])])
        return code.ops

    def _key(self, site: Site) -> str:
        self.sites[key := f"{self.tasks.name} {len(self.sites)}"] = site
        return key

    def _value(self, code: Builder, operand: Operand) -> Operand:
        copy: Operand = self._copies.get(operand, operand)
        return code.load(copy) if operand in self.tasks.nests.plain else copy

    def _leaves(self, code: Builder, *meanings: Meaning) -> tuple[list[Symbol], list[Operand]]:
        leaves = list({one: None for each in meanings for one in with_parts(each) if not one.operands})
        self._read_for_launches.update(each.source for each in leaves)
        return leaves, [self._value(code, self._holder(each.source)) for each in leaves if each.source]

    def _holder(self, source: Operand) -> Operand:
        """A parameter's own variable stands for it, unless that changes."""
        stores = [op.operands for op in walk(self.tasks.program.kernel.body.ops) if op.code == "store"]
        home = next((place for place, value in stores if value is source), source)
        is_fixed = home in self.tasks.nests.plain and sum(place is home for place, _ in stores) == 1
        return home if is_fixed and source in self.tasks.program.kernel.body.parameters else source


def _as_program(tasks: Tasks, ending: str, body: Region) -> Program:
    """The writers take kernels, so it is dressed as one."""
    _free_scoped(body, [], [])
    _drop_unread(body)
    function = tasks.program.kernel
    body.ops = for_each_thread(body.ops)
    dressed = Function(f"{tasks.name}_{ending}", body, function.returns, function.span)
    return Program(dressed, reached_from(body.ops, tasks.program), tasks.program.signature)


def _drop_unread(body: Region) -> None:
    """Stores to variables that only a kernel used, and that it now has for itself."""
    drop_unused(body)
    read = {each for op in walk(body.ops) for each in op.operands[op.code == "store" :]}
    stores = [op for op in walk(body.ops) if op.code == "store" and defined_by(op.operands[0], "local")]
    unread = {op for op in stores if op.operands[0] not in read}
    for region in regions_within(body):
        region.ops = [op for op in region.ops if op not in unread]
    if unread:
        _drop_unread(body)


def _lend_locals(body: Region, sites: dict[str, Site]) -> None:
    """A kernel cannot reach the host's stack, so an array that a pointer may take there is allocated."""
    outputs = {
        each for op in walk(body.ops) if op.code == "launch" for each in _outputs(op, sites[op.detail])
    }
    passed = set[Operand]()
    for op in walk(body.ops):
        if op.code in ("launch", "store"):
            passed.update(map(root_of, op.operands[op.code == "store" :]))
    for region in regions_within(body):
        for at, op in reversed(list(enumerate(region.ops))):
            if op.code == "local" and op.result in passed - outputs:
                size = Constant(U64, op.attributes["content"].size)
                memory = Op("allocate", [size], [Value(Pointer(VOID))], detail="scoped", span=op.span)
                region.ops[at : at + 1] = memory, Op("cast", [memory.result], op.results, span=op.span)


def _outputs(launch: Op, site: Site) -> list[Operand]:
    return [] if site.condition else launch.operands[len(launch.operands) - len(site.outline.outputs) :]


def _free_scoped(region: Region, outer: list[tuple[Operand, int]], path: list[str]) -> None:
    """At the end of their block, and before each exit from it. `path` has the codes of what is around it."""
    live, ops = list(outer), []
    for op in region.ops:
        if op.code in EXITS:
            stops = {"break": ("while", "scope"), "continue": ("while",), "return": ()}[op.code]
            depth = max((at + 1 for at, each in enumerate(path) if each in stops), default=0)
            ops += [Op("free", [each], span=op.span) for each, home in live if home >= depth]
            live = []
        for inner in op.regions:
            _free_scoped(inner, live, [*path, op.code])
        ops.append(op)
        live += [(op.result, len(path))] if (op.code, op.detail) == ("allocate", "scoped") else []
    region.ops = ops + [Op("free", [each]) for each, home in live if home == len(path)]
