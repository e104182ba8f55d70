"""The two functions that a profiled launch calls: see `layout.Observer`.

Every site that is counted follows a pause. So between two of the scheduler's events, one group of lanes makes
one request.
"""

from typing import Annotated, Any

from ...backends.cpu.layout import Event, Launch, Stop
from ...backends.cpu.support.subset.language import Viewer, compiled, words_at
from ...ir.nodes import WARP_SIZE
from .records import MOST_STEPS, PROFILER_STATE, REGION, REQUEST, STEP, TALLY, MemorySpace, TallyKind
from .rules import OpenRequest, price_constant, price_global, price_shared

ProfilerState = Annotated[Any, PROFILER_STATE]
Tally = Annotated[Any, TALLY]
_state_at, _request_at, _tally_at = map(Viewer, (PROFILER_STATE, REQUEST, TALLY))
_region_at, _step_at = map(Viewer, (REGION, STEP))
TALLY_BYTES, REGION_BYTES, STEP_BYTES = TALLY.itemsize, REGION.itemsize, STEP.itemsize
GLOBAL, SHARED, CONSTANT, OWN = MemorySpace
ARRAYS_APART = 1 << 20  # In shared memory, where each array is taken to start at the first bank.


@compiled
def _tally(state: ProfilerState, site: int, space: int) -> Tally:
    return _tally_at(state.tallies + (site * OWN + space) * TALLY_BYTES)


@compiled
def _on_a_gpu(state: ProfilerState, address: int, base: int) -> tuple[int, int]:
    """The space that this would be in on a GPU, and an address with its alignment there."""
    place = base - words_at(state.launch)[Launch.SCRATCH]
    if 0 <= place < state.scratch_bytes:
        is_own = state.shared_end <= place < state.dynamic_start
        return OWN if is_own else SHARED, place * ARRAYS_APART + address - base
    low, high = 0, state.region_count
    while high - low > 1:
        middle = (low + high) // 2
        is_before = address < _region_at(state.regions + middle * REGION_BYTES).start
        low, high = (low, middle) if is_before else (middle, high)
    region = _region_at(state.regions + low * REGION_BYTES)
    return region.space, address - region.skew


@compiled
def _keep_if_worst(state: ProfilerState, tally: Tally, request: OpenRequest, lanes: int) -> None:
    """Keeps the request that costs most against its ideal, for the picture. A tie goes to more lanes."""
    excess = request.cost * tally.worst_ideal - tally.worst_cost * request.ideal
    if excess > 0 or (excess == 0 and lanes.bit_count() > tally.worst_lanes.bit_count()):
        tally.worst_cost, tally.worst_ideal = request.cost, request.ideal
        tally.worst_lanes, tally.worst_together = lanes, request.together
        tally.worst_warp, tally.worst_block = request.warp, state.block
        for lane in range(WARP_SIZE):
            tally.worst_addresses[lane] = request.addresses[lane]


@compiled
def _keep_step(state: ProfilerState, request: OpenRequest, lanes: int) -> None:
    """Adds to the list of statements that this warp of the first block has run."""
    taken = state.step_counts[request.warp]
    if taken < MOST_STEPS:
        step = _step_at(state.steps + (request.warp * MOST_STEPS + taken) * STEP_BYTES)
        step.barriers, step.site, step.lanes = state.barriers, request.site, lanes
        state.step_counts[request.warp] = taken + 1


@compiled
def _count(state: ProfilerState, request: OpenRequest, space: int, lanes: int) -> None:
    """Prices a finished request, and adds it to its site's tally."""
    tally = _tally(state, request.site, space)
    request.together = lanes
    if tally.kind > TallyKind.ATOMIC:
        has_diverged = request.taken != 0 and request.taken != lanes
        request.cost, request.ideal = int(has_diverged), 0
    elif space == SHARED:
        price_shared(request, lanes, tally.unit, tally.kind)
    elif space == CONSTANT:
        price_constant(request, lanes)
    else:
        price_global(request, lanes, tally.unit)
    tally.requests += 1
    tally.lanes += lanes.bit_count()
    tally.cost += request.cost
    tally.ideal += request.ideal
    if tally.kind <= TallyKind.ATOMIC:
        _keep_if_worst(state, tally, request, lanes)
    elif tally.kind == TallyKind.STATEMENT and not state.block:
        _keep_step(state, request, lanes)


@compiled
def on_site(
    observer: int, site: int, rank: int, address: int, base: int, tag: int, value: int, _: int
) -> int:
    """Adds one lane to the open request. For a branch, `value` is the way that it goes."""
    state = _state_at(observer)
    request = _request_at(state.request)
    lane, space = rank % WARP_SIZE, GLOBAL
    if _tally(state, site, GLOBAL).kind <= TallyKind.ATOMIC:
        space, request.addresses[lane] = _on_a_gpu(state, address, base)
    request.site, request.warp = site, rank // WARP_SIZE
    request.lanes[space] |= 1 << lane
    request.taken |= (value & 1) << lane
    return 0


@compiled
def on_event(observer: int, event: int, first: int, second: int) -> int:
    """Closes the open request, whatever the event. One whose lanes reach several spaces counts in each."""
    state = _state_at(observer)
    request = _request_at(state.request)
    for space in range(OWN):
        if request.lanes[space]:
            _count(state, request, space, request.lanes[space])
        request.lanes[space] = 0
    request.taken = 0
    if event == Event.BARRIER:
        state.barriers += 1
    state.work += 1
    if state.work > state.most_work:
        launch = words_at(state.launch)
        launch[Launch.STOP] = max(launch[Launch.STOP], Stop.FAULT)
    return 0
