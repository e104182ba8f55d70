"""Finds the members of a struct that all go through the same operations (isomorphic graphs).

    out[i].x = a[i].x * s + 1;
    out[i].y = a[i].y * s + 2;      is one graph:      add(mul(a[i], s), <1, 2, ...>)
    ...

This is the search of superword-level parallelism (Larsen and Amarasinghe, PLDI 2000). It starts from a run of
stores, and goes up through the operands of all its members together. It goes through branches and round loops
too, so the graph of a running total has a cycle.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from ..ir.nodes import Op, Operand, Region, Value, defined_by, regions_within, walk
from ..ir.operations import is_pure
from ..ir.types import F32, Scalar, one_lane, target_of
from .flow import phi_operands

MOST_PACKS = 500
LONE_OPERATIONS = ("ramp", "spread", "libm", "address")


@dataclass(slots=True, eq=False)
class Pack:
    """A value for each member.

    They are `loaded` by one run, `computed` alike from `operands`, or `merged` from those by one branch or
    loop. Any others are `given`.
    """

    values: tuple[Operand, ...]
    source: Literal["loaded", "computed", "merged", "given"]
    operands: list["Pack"] = field(default_factory=list)


def packs_behind(packs: Iterable[Pack]) -> list[Pack]:
    """These packs, and all that they are made from."""
    found: dict[Pack, None] = {}
    pending = list(packs)
    while pending:
        if (pack := pending.pop()) not in found:
            found[pack] = None
            pending += pack.operands
    return list(found)


class SameWork:
    """The packs of one region. `runs` has the run that each access is in.

    `owners` has the `if` or the `while` that merges a value, and `homes` the region of each operation.
    """

    def __init__(self, body: Region, runs: dict[Op, list[Op]]) -> None:
        self._runs = runs
        self._packs: dict[tuple[Operand, ...], Pack] = {}
        self._choices: dict[Operand, list[Operand]] = defaultdict(list)
        self.owners: dict[Operand, Op] = {}
        self.homes = {op: region for region in regions_within(body) for op in region.ops}
        for op in self.homes:
            for value, source in phi_operands(op):
                self._choices[value].append(source)
                self.owners[value] = op

    def stored_by(self, stores: Sequence[Op]) -> Pack:
        """The pack that a run stores, with all that lies behind it."""
        pending: list[Pack] = []
        stored = self._pack(tuple(store.operands[1] for store in stores), pending)
        while pending:
            pack = pending.pop()
            rows = [self._inputs(value, pack) for value in pack.values]
            pack.operands = [self._pack(column, pending) for column in zip(*rows, strict=True)]
        return stored

    def _inputs(self, value: Operand, pack: Pack) -> list[Operand]:
        assert isinstance(value, Value)
        return value.op.operands if pack.source == "computed" and value.op else self._choices[value]

    def _pack(self, values: tuple[Operand, ...], pending: list[Pack]) -> Pack:
        if values not in self._packs:
            source = self._source_of(values) if len(self._packs) < MOST_PACKS else "given"
            self._packs[values] = Pack(values, source)
            if source in ("computed", "merged"):
                pending.append(self._packs[values])
        return self._packs[values]

    def _source_of(self, values: tuple[Operand, ...]) -> Literal["loaded", "computed", "merged", "given"]:
        made = [value for value in dict.fromkeys(values) if isinstance(value, Value)]
        are_numbers = isinstance(one_lane(values[0].type), Scalar)
        if len(made) < len(values) or not are_numbers or len({value.type for value in made}) > 1:
            return "given"
        if values[0] in self.owners:
            owners = {(self.owners.get(value), value.op) for value in made}
            return "merged" if len(owners) == 1 else "given"
        ops = [value.op for value in made if value.op and value.op in self.homes]
        if len(ops) < len(values) or len({self._kind_of(op) for op in ops}) > 1:
            return "given"
        if ops[0].code == "load":
            return "loaded" if self._runs.get(ops[0]) == ops else "given"
        return "computed" if is_pure(ops[0]) and ops[0].code not in LONE_OPERATIONS else "given"

    def _kind_of(self, op: Op) -> tuple[object, ...]:
        return op.code, op.detail, self.homes[op], *(one_lane(operand.type) for operand in op.operands)


def _struct_of(op: Op) -> tuple[str, Operand] | None:
    """The kind of an access to a member of a struct, and the pointer to that struct."""
    member = defined_by(op.operands[0], "field") if op.code in ("load", "store") else None
    return (op.code, member.operands[0]) if member else None


def members_worked_alike(loop: Op) -> int:
    """The 4 of a thread loop that does all its floats' arithmetic alike on the members of `float4`s. Else 1.

    It reads the code of one thread, before there are lanes or marked runs.
    """
    runs: dict[Op, list[Op]] = {}
    for region in regions_within(loop.regions[0]):
        for struct, neighbours in groupby((op for op in region.ops if not is_pure(op)), _struct_of):
            run = list(neighbours)
            if (
                struct
                and sum(target_of(op.operands[0].type).size for op in run) == target_of(struct[1].type).size
            ):
                runs |= dict.fromkeys(run, run)
    stores = [run for first, run in runs.items() if first is run[0] and first.code == "store"]
    if len(set(map(len, stores))) != 1 or stores[0][0].operands[1].type is not F32:
        return 1
    work = SameWork(loop.regions[0], runs)
    packs = [pack for pack in packs_behind(map(work.stored_by, stores)) if pack.source != "given"]
    floats = {value for op in walk([loop]) for value in op.results if getattr(value.type, "is_float", False)}
    alone = floats.difference(*(pack.values for pack in packs))
    return len(stores[0]) if len(alone) <= len(packs) // 2 else 1
