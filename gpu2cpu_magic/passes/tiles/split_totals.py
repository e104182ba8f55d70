"""The pass that makes a loop's running totals fit in the registers."""

from collections import Counter as Tally
from typing import Any

from ...analysis.points_to import PointsTo
from ...analysis.ranges import Ranges
from ...analysis.slices import leading_to, sources_in
from ...analysis.subscripts import is_proved_inside
from ...ir.loops import counter_of
from ...ir.nodes import Op, Operand, Program, Region, Value, clone, defined_by, substitute, walk
from ...ir.operations import is_pure
from ...ir.types import is_pointer, lane_count, one_lane
from ...ir.vectors import Vectors
from ..remarks import PassResult
from ..scalar.dead_code import swept

LARGEST_LOOP = 600  # Operations.
MOST_GROWTH = 2.0  # In the operations that are run, as each new loop loads its own operands.


def split_totals(program: Program) -> PassResult:
    """Cuts a loop with more totals than registers into loops with a tile of them each (register tiling).

    A GPU's thread may keep 64 sums in registers. Sixteen such threads would need 64 vector registers, so
    every step would load a sum and store it again. The sums do not depend on each other, so each loop can
    finish some.

        for (k ...)                            for (k ...) sum[0..3][0..3] += a[k][0..3] * b[k][0..3];
            sum[0..7][0..7] +=           =>    for (k ...) sum[0..3][4..7] += a[k][0..3] * b[k][4..7];
                a[k][0..7] * b[k][0..7];       ...

    Each tile is as square as it can be, which needs the fewest loads. The loop must only read, and need no
    guards. The pass needs lanes.
    """
    result = PassResult()
    vectors = program.vectors
    crowded = [
        op
        for op in program.walk()
        if op.code == "while" and _registers_carried(op, vectors) > vectors.registers * 3 // 4
    ]
    if not crowded:
        return result

    ranges, points_to = Ranges(program), PointsTo(program)
    for region in program.regions():
        for loop in [op for op in region.ops if op in crowded and _is_plain(op, ranges, points_to)]:
            if tiles := _tiles(loop, vectors):
                _split(region, loop, tiles)
                result.did(
                    f"this loop runs {len(tiles)} times, each for totals that fit in the registers", loop.span
                )
    return swept(program, result.without_repeats())


def _registers(value: Value, vectors: Vectors) -> int:
    return vectors.registers_for(lane_count(value.type), one_lane(value.type).size)


def _registers_carried(loop: Op, vectors: Vectors) -> int:
    return sum(_registers(value, vectors) for value in loop.regions[0].parameters)


def _is_plain(loop: Op, ranges: Ranges, points_to: PointsTo) -> bool:
    """Whether it is a counted loop that can be run again with no effect, not even a second warning."""
    body = loop.regions[1].statements
    if not counter_of(loop) or len(body) > LARGEST_LOOP:
        return False
    loads = [op for op in body if not is_pure(op) and op.code != "prefetch"]
    return all(
        op.code == "load"
        and not op.detail
        and "aligned" not in op.attributes
        and (op.attributes.get("guarded") == 0 or is_proved_inside(op.operands[0], points_to, ranges))
        for op in loads
    )


def _tiles(loop: Op, vectors: Vectors) -> list[list[Value]]:
    """Sorts the loop's results into tiles. There are none if too much would be computed more than once."""
    test = loop.regions[0]
    sources = sources_in([loop])
    needs = {
        result: leading_to([value], sources)
        for result, value in zip(loop.results, test.yielded[1:], strict=True)
    }
    costly = {value for value in sources if lane_count(value.type) or defined_by(value, "load")}
    needs = {
        result: {value for value in needed & costly if value.op and not is_pointer(value.type)}
        for result, needed in needs.items()
    }
    users = Tally(value for needed in needs.values() for value in needed)
    shared = {result: {value for value in needed if users[value] > 1} for result, needed in needs.items()}

    waiting = list(loop.results)
    tiles: list[list[Value]] = []
    while waiting:
        tile: list[Value] = []
        loaded: set[Value] = set()
        while waiting and sum(_registers(total, vectors) for total in tile) < vectors.registers // 2:
            tile.append(_best_next(waiting, loaded, shared))
            waiting.remove(tile[-1])
            loaded |= shared[tile[-1]]
        tiles.append(tile)
    work = sum(len(set().union(*map(needs.__getitem__, tile))) for tile in tiles)
    return tiles if len(tiles) > 1 and work <= MOST_GROWTH * len(users) else []


def _best_next(waiting: list[Value], loaded: set[Value], shared: dict[Value, set[Value]]) -> Value:
    """The total that needs the fewest new operands. Of several, that which completes most others."""
    lacking = {total: frozenset(shared[total] - loaded) for total in waiting}
    alike = Tally(lacking.values())
    return min(waiting, key=lambda total: (len(lacking[total]), -alike[lacking[total]]))


def _split(region: Region, loop: Op, tiles: list[list[Value]]) -> None:
    """Makes a copy of the loop for each tile. Dead-code removal will leave each with only its own totals.

    A total that lives in a slot is fetched just before its loop, and put back just after.
    """
    uses = Tally(operand for op in walk(region.ops) for operand in op.inputs)
    test = loop.regions[0]
    starts: dict[Operand, Operand] = dict(zip(test.parameters, loop.operands, strict=True))
    puts = {op.operands[1]: op for op in region.ops if op.code == "put"}
    new: list[Op] = []
    moved: set[Op] = set()
    replacements: dict[Any, Operand] = {}
    for tile in tiles:
        copies: dict[Any, Operand] = {}
        after = []
        for total in tile:
            get = defined_by(starts.get(test.yielded[1 + loop.results.index(total)]), "get")
            put = puts.get(total)
            if (
                get
                and put
                and get in region.ops
                and get.operands[0] is put.operands[0]
                and uses[get.operands[0]] == 2
            ):
                new.append(clone(get, copies))
                after.append(put)
        new.append(clone(loop, copies))
        if tile is not tiles[0]:
            new[-1].regions[1].ops = [op for op in new[-1].regions[1].ops if op.code != "prefetch"]
        replacements |= {total: copies[total] for total in tile}
        new += after
        moved.update(after)

    position = region.ops.index(loop)
    region.ops[position:] = new + [op for op in region.ops[position + 1 :] if op not in moved]
    substitute(region.ops, replacements)
