"""The pass that makes a thread's own unrolled work the lanes of a vector."""

from collections import defaultdict
from math import log2

from ...analysis.affine import lane_stride
from ...analysis.flow import condition_of
from ...analysis.runs import marked_runs
from ...analysis.same_work import Pack, SameWork, packs_behind
from ...analysis.slices import leading_to, sources_in
from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Program, Region, Value, walk
from ...ir.operations import is_pure
from ...ir.pointers import root_of
from ...ir.types import Lanes, Type, lane_count, scalar_of, target_of
from ..remarks import PassResult
from ..scalar.dead_code import swept
from ..thread_loops import thread_loops
from .costs import USUAL_ITERATIONS


def own_lanes(program: Program) -> PassResult:
    """Leaves the members of a `float4` in neighbouring lanes, if each gets the same work (SLP vectorisation).

    With threads as lanes, `v.x` of sixteen threads is one vector. Making it takes shuffles, and storing it
    takes more. But if the four members are treated alike, it does not matter which lane has which. A vector
    may hold all four members of four threads, just as memory does.

        lanes are threads:     x0 x1 x2 x3 | y0 y1 y2 y3 | ...       loads, shuffles, work, shuffles, stores
        lanes are members:     x0 y0 z0 w0 | x1 y1 z1 w1 | ...       loads, work, stores

    A value that differs by thread must then be repeated for each member, so a count of shuffles decides. The
    pass needs the runs that `combine_gathers` has marked.
    """
    result = PassResult()
    runs = {op: run for op, run in marked_runs(program).items() if _may_stay_unsorted(run)}
    for loop in thread_loops(program):
        stores = [runs[op] for op in walk([loop]) if op.code == "store" and op in runs and op is runs[op][0]]
        if not stores:
            continue
        work = SameWork(loop.regions[0], runs)
        shuffles = _Shuffles(loop, work)
        stores = [run for run in stores if shuffles.saved([run], is_alone=True) > 0]
        if stores and (saved := shuffles.saved(stores)) > 0:
            _Widener(work, lane_count(stores[0][0].operands[0].type)).run(stores)
            for run in stores:
                what = f"the lanes here are the {len(run)} members of each thread's own struct"
                result.did(f"{what}: that saves about {saved:,.0f} shuffles for each register", run[0].span)
    return swept(program, result.without_repeats())


def _may_stay_unsorted(run: list[Op]) -> bool:
    """Whether the lanes' runs have no gaps between them, or else each is a vector that the CPU can load."""
    pointer = run[0].operands[0]
    size = target_of(pointer.type).size
    if run[0].code == "atomic" or lane_count(root_of(pointer).type):
        return False
    return lane_stride(pointer) == len(run) * size or (size >= 4 and len(run).bit_count() == 1)


class _Shuffles:
    """Counts the instructions that packs would save. What is inside a loop counts many times."""

    def __init__(self, loop: Op, work: SameWork) -> None:
        self.loop, self.work = loop, work
        self.sources = sources_in([loop])
        self.weights: dict[Op | Operand, float] = defaultdict(lambda: 1)
        self._weigh(loop.regions[0], 1)

    def _weigh(self, region: Region, weight: float) -> None:
        self.weights.update(dict.fromkeys(region.parameters, weight))
        for op in region.ops:
            self.weights.update(dict.fromkeys((op, *op.results), weight))
            is_long = op.code == "while" and "rare" not in op.attributes
            for inner in op.regions:
                self._weigh(inner, weight * (USUAL_ITERATIONS if is_long else 1))

    def saved(self, stores: list[list[Op]], is_alone: bool = False) -> float:
        """The gain from these runs of stores. If one `is_alone`, nothing else wants its members apart."""
        packs = packs_behind(map(self.work.stored_by, stores))
        wanted = set() if is_alone else self._wanted_apart(stores, packs)
        total = sum(log2(len(run)) * self.weights[run[0]] for run in stores)
        for pack in packs:
            sorting, weight = log2(len(pack.values)), max(self.weights[value] for value in pack.values)
            varying = {value for value in pack.values if lane_count(value.type)}
            if pack.source == "loaded":
                total += sorting * weight if wanted.isdisjoint(varying) else 0
            elif pack.source == "given" and varying:
                total -= weight * (1 if len(set(pack.values)) == 1 else sorting)
            elif pack.source == "computed" and not wanted.isdisjoint(varying):
                total -= weight  # It will be computed both ways.
        return total

    def _wanted_apart(self, stores: list[list[Op]], packs: list[Pack]) -> set[Value]:
        """The values that something other than the packs needs."""
        needed = [value for pack in packs if pack.source == "given" for value in pack.values]
        members = {store for run in stores for store in run}
        for op in walk(self.loop.regions[0].ops):
            if op.regions:
                needed.append(condition_of(op))
            elif op in members:
                needed += filter(None, (op.operands[0], op.mask))
            elif not is_pure(op) and op.code != "yield":
                needed += op.inputs
        return leading_to(needed, self.sources)


class _Widener:
    """Gives each pack one *whole* value, with a lane for each member of each thread.

    The members' own operations stay, for dead-code removal to take if nothing else needs them.
    """

    def __init__(self, work: SameWork, lanes: int) -> None:
        self.work, self.lanes = work, lanes
        self.wholes: dict[Pack, Value] = {}
        self.before: dict[Op, list[Op]] = defaultdict(list)
        self.after: dict[Op, list[Op]] = defaultdict(list)
        self.positions = {op: position for position, op in enumerate(work.homes)}

    def run(self, stores: list[list[Op]]) -> None:
        stored = [self.work.stored_by(run) for run in stores]
        packs = [pack for pack in packs_behind(stored) if pack.source != "given"]
        self.wholes = {pack: Value(self._type_of(pack)) for pack in packs}
        for pack in packs:
            (self._merge if pack.source == "merged" else self._compute)(pack)
        for run, pack in zip(stores, stored, strict=True):
            builder = Builder(self.before[run[0]], run[0].span)
            whole = self._whole(pack, builder)
            type = Lanes(scalar_of(whole.type), self.lanes)
            for place, store in enumerate(run):
                store.operands[1] = builder.value("member", type, whole, place=place)
            run[0].attributes = run[0].attributes | {"unsorted": 1}
        for region in set(self.work.homes.values()):
            region.ops = [new for op in region.ops for new in (*self.before[op], op, *self.after[op])]

    def _type_of(self, pack: Pack) -> Type:
        return Lanes(scalar_of(pack.values[0].type), self.lanes * len(pack.values))

    def _whole(self, pack: Pack, builder: Builder) -> Operand:
        """A pack's whole value. That of a given one is put together where it is wanted."""
        return self.wholes.get(pack) or builder.value("interleave", self._type_of(pack), *pack.values)

    def _compute(self, pack: Pack) -> None:
        """Emits the whole value after the last of the members."""
        ops = [value.op for value in pack.values if isinstance(value, Value) and value.op]
        first = ops[0]
        builder = Builder(self.after[max(ops, key=self.positions.__getitem__)], first.span)
        if pack.source == "loaded":
            first.attributes = first.attributes | {"unsorted": 1}
            whole = Op("interleave", list(pack.values), [self.wholes[pack]], span=first.span)
        else:
            operands = [self._whole(operand, builder) for operand in pack.operands]
            whole = Op(first.code, operands, [self.wholes[pack]], [], first.detail, span=first.span)
        builder.ops.append(whole)

    def _merge(self, pack: Pack) -> None:
        """Has an `if` or a loop hand on the whole value too."""
        first, whole = pack.values[0], self.wholes[pack]
        owner = self.work.owners[first]
        yields = [region.ops[-1] for region in owner.regions if region.yielded]
        if first in owner.results:
            whole.op = owner
            owner.results.append(whole)
            givers = yields if owner.code == "if" else yields[:1]
        else:
            owner.regions[0].parameters.append(whole)
            givers = [owner, yields[1]]
        for giver, operand in zip(givers, pack.operands, strict=True):
            giver.operands.append(self._whole(operand, Builder(self.before[giver], owner.span)))
