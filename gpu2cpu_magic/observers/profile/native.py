"""The two functions that a profiled launch calls: see `layout.Observer`. Numba compiles them.

Every site that is counted follows a pause. So between two of the scheduler's events, one group of lanes makes
one request.
"""

from typing import Annotated, Any

from ...backends.cpu.layout import Event, Launch, Stop
from ...backends.cpu.support.native_calls import compiled, record_viewer, words_at
from ...ir.nodes import WARP_SIZE
from .records import MOST_STEPS, RECORD, REGION, REQUEST, STEP, TALLY, Kind, Space
from .rules import Request, count, in_constant, in_global, in_shared

Record = Annotated[Any, RECORD]
Tally = Annotated[Any, TALLY]
_record_at, _request_at, _tally_at = map(record_viewer, (RECORD, REQUEST, TALLY))
_region_at, _step_at = map(record_viewer, (REGION, STEP))
TALLY_BYTES, REGION_BYTES, STEP_BYTES = TALLY.itemsize, REGION.itemsize, STEP.itemsize
GLOBAL, SHARED, CONSTANT, OWN = (each.value for each in Space)
ARRAYS_APART = 1 << 20  # In shared memory, where each array is taken to start at the first bank.


@compiled
def _tally(record: Record, site: int, space: int) -> Tally:
    return _tally_at(record.tallies + (site * OWN + space) * TALLY_BYTES)


@compiled
def _on_a_gpu(record: Record, address: int, base: int) -> tuple[int, int]:
    """The space, and an address with the alignment that it would have there."""
    place = base - words_at(record.launch)[Launch.SCRATCH.value]
    if 0 <= place < record.scratch_bytes:
        is_own = record.shared_end <= place < record.dynamic_start
        return OWN if is_own else SHARED, place * ARRAYS_APART + address - base
    low, high = 0, record.region_count
    while high - low > 1:
        middle = (low + high) // 2
        is_before = address < _region_at(record.regions + middle * REGION_BYTES).start
        low, high = (low, middle) if is_before else (middle, high)
    region = _region_at(record.regions + low * REGION_BYTES)
    return region.space, address - region.skew


@compiled
def _keep_if_worst(record: Record, tally: Tally, request: Request, lanes: int) -> None:
    excess = request.cost * tally.worst_ideal - tally.worst_cost * request.ideal
    if excess > 0 or (excess == 0 and count(lanes) > count(tally.worst_lanes)):
        tally.worst_cost, tally.worst_ideal = request.cost, request.ideal
        tally.worst_lanes, tally.worst_together = lanes, request.together
        tally.worst_warp, tally.worst_block = request.warp, record.block
        for lane in range(WARP_SIZE):
            tally.worst_addresses[lane] = request.addresses[lane]


@compiled
def _keep_step(record: Record, request: Request, lanes: int) -> None:
    taken = record.step_counts[request.warp]
    if taken < MOST_STEPS:
        step = _step_at(record.steps + (request.warp * MOST_STEPS + taken) * STEP_BYTES)
        step.barriers, step.site, step.lanes = record.barriers, request.site, lanes
        record.step_counts[request.warp] = taken + 1


@compiled
def _count(record: Record, request: Request, space: int, lanes: int) -> None:
    tally = _tally(record, request.site, space)
    request.together = lanes
    if tally.kind > Kind.ATOMIC:
        request.cost, request.ideal = 0 != request.taken != lanes, 0
    elif space == SHARED:
        in_shared(request, lanes, tally.unit, tally.kind)
    elif space == CONSTANT:
        in_constant(request, lanes)
    else:
        in_global(request, lanes, tally.unit)
    tally.requests, tally.lanes = tally.requests + 1, tally.lanes + count(lanes)
    tally.cost, tally.ideal = tally.cost + request.cost, tally.ideal + request.ideal
    if tally.kind <= Kind.ATOMIC:
        _keep_if_worst(record, tally, request, lanes)
    elif tally.kind == Kind.STATEMENT and not record.block:
        _keep_step(record, request, lanes)


@compiled
def on_site(at: int, site: int, rank: int, address: int, base: int, tag: int, value: int, _: int) -> int:
    record = _record_at(at)
    request, lane, space = _request_at(record.request), rank % WARP_SIZE, GLOBAL
    if _tally(record, site, GLOBAL).kind <= Kind.ATOMIC:
        space, request.addresses[lane] = _on_a_gpu(record, address, base)
    request.site, request.warp = site, rank // WARP_SIZE
    request.lanes[space] |= 1 << lane
    request.taken |= (value & 1) << lane
    return 0


@compiled
def on_event(at: int, event: int, one: int, other: int) -> int:
    record = _record_at(at)
    request = _request_at(record.request)
    for space in range(OWN):
        if request.lanes[space]:
            _count(record, request, space, request.lanes[space])
        request.lanes[space] = 0
    request.taken = 0
    record.barriers += event == Event.BARRIER
    record.work += 1
    if record.work > record.most_work:
        launch = words_at(record.launch)
        launch[Launch.STOP.value] = max(launch[Launch.STOP.value], Stop.FAULT.value)
    return 0
