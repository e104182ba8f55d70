"""A function's host code as IR: one version that is all sequential, and one that launches its kernels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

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
from ...ir.pointers import root_of
from ...ir.types import BOOL, U64, VOID, Pointer
from ..analysis.calls import callees_of
from ..analysis.formulas import all_of, at_most, conjuncts
from ..analysis.nests import Nest
from ..analysis.polynomials import Expression, Formula, Polynomial, Symbol, all_symbols_in
from ..analysis.reach import ArrayUses
from ..analysis.variables import JUMP_TARGETS, read_operands, stores_in
from ..choices import Choice, Planned
from ..outline.kernels import Outlined, for_each_thread, outlined
from ..outline.tasks import Task, Tasks
from ..prepare.preparing import remove_unused
from ..prepare.unpacking import remove_ops
from .aliases import Aliases
from .sizes import ArraySizes, Unsized


@dataclass(slots=True)
class LaunchSite:
    """What a `launch` stands for. Its operands are the kernel's inputs, then `leaves`, then the outputs.

    `leaves` are the symbols that its formulas are made of. With a `condition` it is only the test for a
    launch, and its operands are the leaves.
    """

    leaves: list[Symbol]
    outline: Outlined
    nest: Nest
    choice: Choice
    condition: Formula | None = None

    @property
    def trip_counts(self) -> list[Polynomial]:
        return [axis.trip_count for axis in self.nest.mappings()[self.choice.mapping]]

    def outputs_among(self, operands: Sequence[Any]) -> Sequence[Any]:
        """The outputs among the operands of its `launch`, or among its kernel's parameters."""
        return [] if self.condition else operands[len(operands) - len(self.outline.outputs) :]


@dataclass(eq=False)
class HostCode:
    """One function's kernels and its two versions.

    If its arrays have no `sizes`, the entry point can call only the sequential version, for that `reason`.
    """

    planned: Planned
    kernels: list[Program] = field(default_factory=list)
    sites: dict[str, LaunchSite] = field(default_factory=dict)
    needs: list[Formula] = field(default_factory=list)  # Of the parameters, for every launch to be right.
    reason: str = ""

    def __post_init__(self) -> None:
        tasks = self.tasks = self.planned.tasks
        self.arrays = ArrayUses(tasks.program, tasks.summary.accesses, tasks.nests.plain)
        self.sequential = _as_program(tasks, "sequential", clone_region(tasks.program.kernel.body, {}))
        self.sizes, self.on_device = None, None
        self._in_kernels: set[int] = set()  # Accesses, by identity.
        self._read_for_launches: set[Operand | None] = set()
        if self.planned.choices:
            try:
                self.sizes = ArraySizes(tasks, self.arrays)
                self.needs += self.sizes.needs
            except Unsized as why:
                self.reason = str(why)
            self.on_device = self._with_launches()

    def programs(self) -> list[Program]:
        return [program for program in (*self.kernels, self.sequential, self.on_device) if program]

    def is_touched_by_host(self, array: Operand) -> bool:
        """Whether the host's code uses the array too, so that it must be in managed memory."""
        outside = (access for access in self.tasks.summary.accesses if id(access) not in self._in_kernels)
        origins = (self.arrays.origins(access.root) or () for access in outside)
        return array in self._read_for_launches or any(array in arrays for arrays in origins)

    def _with_launches(self) -> Program:
        """A copy of the function, with a launch in the place of each nest."""
        original, self._copies = self.tasks.program.kernel.body, dict[Any, Any]()
        body = clone_region(original, self._copies)
        twins = dict(zip(walk(original.ops), walk(body.ops), strict=True))
        homes = {op: region for region in regions_within(body) for op in region.ops}
        aliases = Aliases(self.tasks)
        for op, task in self.tasks.at.items():
            twin = twins[op]
            ops = homes[twin].ops
            reloads = [clone(load, self._copies) for load in self.tasks.summary.reloads.get(op, ())]
            at = ops.index(twin)
            is_launched = task.nest and (task.nest.is_promised or not aliases.are_in(task.nest.root))
            ops[at : at + 1] = reloads + (self._launch(task, twin) if is_launched else [twin])
        _move_locals_to_heap(body, self.sites)
        return _as_program(self.tasks, "on_device", body)

    def _launch(self, task: Task, loop: Op) -> list[Op]:
        """The operations that launch a nest. What the entry point cannot test is tested here, before it."""
        nest, choice, code = task.nest, self.planned.choices[task], Builder(span=loop.span)
        assert nest
        mapping = nest.mappings()[choice.mapping]
        outline = outlined(self.tasks, task, mapping, choice.block)
        self.kernels.append(outline.program)
        site, late = LaunchSite([], outline, nest, choice), list[Formula]()
        for part in conjuncts(nest.condition(mapping)):
            (self.needs if self.sizes and self.sizes.is_known(part) else late).append(part)
        for count, size, most in list(zip(site.trip_counts, choice.block, MOST_BLOCKS, strict=False))[1:]:
            if self.sizes and self.sizes.is_known(count):
                self.needs.append(at_most(count, size * most))

        with code.inside(Region()) as launching:
            inputs = [self._value(code, operand) for operand in outline.inputs]
            site.leaves, leaves = self._leaves(code, *site.trip_counts, *outline.numbers)
            outputs = [self._copies[output] for output in outline.outputs]
            code.emit("launch", *inputs, *leaves, *outputs, detail=self._key(site))
            if nest.root_trip_count:  # The counter is left as the loop would leave it.
                code.ops.append(clone(loop, {}))
                code.ops[-1].regions[1].ops = []
        if not late:
            self._in_kernels.update(map(id, nest.root.accesses))
            return launching.ops
        test = replace(site, condition=all_of(*late))
        test.leaves, leaves = self._leaves(code, *late)
        holds = code.value("launch", BOOL, *leaves, detail=self._key(test))
        code.emit("if", holds, regions=[launching, Region([loop])])
        return code.ops

    def _key(self, site: LaunchSite) -> str:
        self.sites[key := f"{self.tasks.name} {len(self.sites)}"] = site
        return key

    def _value(self, code: Builder, operand: Operand) -> Operand:
        copy: Operand = self._copies.get(operand, operand)
        return code.load(copy) if operand in self.tasks.nests.plain else copy

    def _leaves(self, code: Builder, *expressions: Expression) -> tuple[list[Symbol], list[Operand]]:
        """The symbols with no operands that the expressions are made of, and the host's values for them."""
        symbols = dict.fromkeys(symbol for part in expressions for symbol in all_symbols_in(part))
        leaves = [symbol for symbol in symbols if not symbol.operands]
        self._read_for_launches.update(leaf.source for leaf in leaves)
        return leaves, [self._value(code, self._holder(leaf.source)) for leaf in leaves if leaf.source]

    def _holder(self, source: Operand) -> Operand:
        """What to read for a value: a parameter's own variable, unless that changes."""
        stores = [store.operands for store in stores_in(self.tasks.program.kernel.body.ops)]
        home = next((place for place, value in stores if value is source), source)
        is_fixed = home in self.tasks.nests.plain and sum(place is home for place, _ in stores) == 1
        return home if is_fixed and source in self.tasks.program.kernel.body.parameters else source


def _as_program(tasks: Tasks, ending: str, body: Region) -> Program:
    """The host's code in the form of a kernel, since that is what the writers take."""
    _free_scoped(body, [], [])
    _remove_dead_stores(body)
    function = tasks.program.kernel
    body.ops = for_each_thread(body.ops)
    dressed = Function(f"{tasks.name}_{ending}", body, function.returns, function.span)
    return Program(dressed, callees_of(body.ops, tasks.program), tasks.program.signature)


def _remove_dead_stores(body: Region) -> None:
    """Removes stores to variables that only a kernel used, and that it now has for itself."""
    remove_unused(body)
    read = {operand for op in walk(body.ops) for operand in read_operands(op)}
    stores = [store for store in stores_in(body.ops) if defined_by(store.operands[0], "local")]
    if unread := {store for store in stores if store.operands[0] not in read}:
        remove_ops(body, unread)
        _remove_dead_stores(body)


def _move_locals_to_heap(body: Region, sites: dict[str, LaunchSite]) -> None:
    """Allocates each local whose address may come to a kernel, which cannot reach the host's stack."""
    passed, outputs = set[Operand](), set[Operand]()
    for op in walk(body.ops):
        if op.code in ("launch", "store"):
            passed.update(map(root_of, read_operands(op)))
        if op.code == "launch":
            outputs.update(sites[op.detail].outputs_among(op.operands))
    for region in regions_within(body):
        for at, op in reversed(list(enumerate(region.ops))):
            if op.code == "local" and op.result in passed - outputs:
                size = Constant(U64, op.attributes["content"].size)
                memory = Op("allocate", [size], [Value(Pointer(VOID))], detail="scoped", span=op.span)
                region.ops[at : at + 1] = memory, Op("cast", [memory.result], op.results, span=op.span)


def _free_scoped(region: Region, outer: list[tuple[Operand, int]], path: list[str]) -> None:
    """Frees each scoped allocation at the end of its block, and before each jump out of it.

    `outer` has those of the blocks around, each with its depth. `path` has the codes of what is around it.
    """
    live, ops = list(outer), []
    for op in region.ops:
        if op.code in JUMP_TARGETS:
            depth = max((at + 1 for at, code in enumerate(path) if code in JUMP_TARGETS[op.code]), default=0)
            ops += [Op("free", [memory], span=op.span) for memory, home in live if home >= depth]
            live = []
        for inner in op.regions:
            _free_scoped(inner, live, [*path, op.code])
        ops.append(op)
        if (op.code, op.detail) == ("allocate", "scoped"):
            live.append((op.result, len(path)))
    region.ops = ops + [Op("free", [memory]) for memory, home in live if home == len(path)]
