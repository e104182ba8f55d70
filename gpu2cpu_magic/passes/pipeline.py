"""The passes in order. `PIPELINE` is the only list of them: the explorer and `--disable` read it too."""

from collections.abc import Callable, Iterable

from ..ir.nodes import Program
from ..wording import closest
from .barriers.block_barriers import block_barriers, has_split_barriers
from .barriers.fuse_loops import fuse_loops
from .barriers.interchange import interchange
from .barriers.order_threads import order_threads
from .barriers.remove_barriers import remove_barriers
from .barriers.resumable_threads import resumable_threads, why_resumable
from .barriers.safe_spins import safe_spins
from .barriers.split_barriers import split_barriers
from .barriers.split_counters import split_counters
from .calls.bind_references import bind_references
from .calls.lane_calls import lane_calls
from .lanes.full_rounds import full_rounds
from .lanes.guess_strides import guess_strides
from .lanes.jam import jam
from .lanes.narrow_types import narrow_types
from .lanes.same_row import same_row
from .lanes.vectorise import vectorise
from .manager import Listener, Repeat, Step, run_steps, steps_in
from .memory.atomic_runs import atomic_runs
from .memory.block_guards import block_guards
from .memory.check_alignment import check_alignment, doubtful_accesses
from .memory.combine_atomics import combine_atomics
from .memory.combine_gathers import combine_gathers
from .memory.forward import forward
from .memory.hoist_guards import hoist_guards
from .memory.join_stores import join_stores
from .memory.merge_guards import merge_guards
from .memory.prefetch import prefetch
from .memory.promote import promote
from .memory.read_only import read_only
from .memory.shared_addresses import shared_addresses
from .normalise.fuse_operators import fuse_operators, has_fusable
from .normalise.inline import inline
from .normalise.lower_exits import lower_exits
from .normalise.native_forms import native_forms
from .normalise.specialise import specialise
from .normalise.specialise_textures import specialise_textures
from .normalise.ssa import ssa
from .options import Options
from .planning.across_blocks import across_blocks, is_across_blocks
from .planning.choose_lanes import choose_lanes
from .planning.own_lanes import own_lanes
from .planning.split_warps import split_warps
from .planning.swap_axes import swap_axes
from .remarks import Remark
from .scalar.even_loops import even_loops
from .scalar.hoist import hoist
from .scalar.one_counter import one_counter
from .scalar.one_limit import one_limit
from .scalar.simplify import simplify
from .scalar.split_subscripts import split_subscripts
from .scalar.unroll import unroll, unroll_filters
from .thread_loops import has_barrier, thread_loops
from .threads.hoist_parallel import hoist_parallel
from .threads.interior import interior
from .threads.narrow import narrow
from .threads.peel import peel
from .threads.stride_loops import stride_loops
from .tiles.pack import pack
from .tiles.split_totals import split_totals
from .tiles.unroll_outer import unroll_outer

LONG_ENOUGH = 2000  # Operations. A kernel of this length is unrolled no further.
CLEARS_RESULTS = True  # The checker does not, as it must see when a function has returned no value.


def _is_long(program: Program) -> bool:
    return sum(1 for _ in program.walk()) > LONG_ENOUGH


def _has_functions(program: Program, options: Options) -> bool:
    return bool(program.functions)


def _has_barriers(program: Program, options: Options) -> bool:
    return any(map(has_barrier, thread_loops(program)))


def _has_lanes(program: Program, options: Options) -> bool:
    return "vectorise" not in options.disabled


def _threads_are_lanes(program: Program, options: Options) -> bool:
    return not is_across_blocks(program)


def _may_group_threads(program: Program, options: Options) -> bool:
    return _has_lanes(program, options) and not is_across_blocks(program)


def _why_resumable(program: Program, options: Options) -> Remark | None:
    asked_for = Remark("they were asked for") if options.resumable else None
    return why_resumable(program, _has_lanes(program, options)) or asked_for


TO_SSA_FORM = [
    Step(lower_exits, required=True, arguments=lambda program, options: (CLEARS_RESULTS,)),
    Step(inline, required=True),
    Step(ssa, required=True),
]

# Splitting leaves a barrier that is inside a loop or an `if`. Interchange brings it one level further out.
SPLIT_AT_EVERY_BARRIER = Repeat(
    [
        Step(split_barriers, required=True, only_if=_has_barriers),
        Step(interchange, required=True, only_if=_has_barriers),
    ]
)

# The analyses of memory see only the kernel's own accesses. These passes need not know of a callee's.
SAFE_WITH_CALLS = (
    resumable_threads,
    split_barriers,
    interchange,
    simplify,
    choose_lanes,
    vectorise,
    combine_gathers,
)

PIPELINE: list[Step | Repeat] = [
    # Normalise the front end's IR.
    Step(native_forms),
    Step(
        block_barriers,
        only_if=lambda program, options: options.block and has_split_barriers(program),
        arguments=lambda _, options: (options,),
    ),
    *TO_SSA_FORM,
    Step(fuse_operators, required=True, only_if=lambda program, _: has_fusable(program)),
    Step(specialise, only_if=lambda _, options: options.block, arguments=lambda _, options: (options,)),
    # Optimise it as the code of one thread. Unrolling one loop may give the next a constant start.
    Step(simplify),
    Step(
        specialise_textures,
        only_if=lambda _, options: options.samplers,
        arguments=lambda _, options: (options.samplers,),
    ),
    Step(simplify, if_changed_by=specialise_textures),
    Repeat(
        [
            Step(unroll),
            Step(simplify, if_changed_by=unroll),
            Step(ssa, required=True, if_changed_by=unroll),
            Step(simplify, if_changed_by=unroll),
        ],
        until=_is_long,
        at_most=10,
    ),
    Step(bind_references, only_if=_has_functions),
    Step(ssa, required=True, if_changed_by=bind_references),
    Step(simplify, if_changed_by=bind_references),
    Step(shared_addresses),
    Step(simplify, if_changed_by=shared_addresses),
    Step(split_subscripts),
    Step(hoist),
    Step(one_limit),
    Step(even_loops),
    Step(simplify, if_changed_by=even_loops),
    Step(hoist, if_changed_by=even_loops),
    Step(check_alignment, required=True, only_if=lambda program, _: any(doubtful_accesses(program))),
    Step(lane_calls, only_if=_has_functions, then_only=SAFE_WITH_CALLS),
    Step(safe_spins),
    # What loops and masks cannot express runs as state machines, which no later pass understands.
    Step(
        resumable_threads,
        required=True,
        only_if=_why_resumable,
        arguments=lambda program, options: (_why_resumable(program, options),),
        then_only=(),
    ),
    Step(swap_axes, only_if=_has_lanes),
    # Spare loads and stores, which may leave a barrier with nothing to order.
    Step(one_counter),
    Step(forward),
    Step(join_stores),
    Step(simplify, if_changed_by=join_stores),
    Step(remove_barriers),
    Step(forward, if_changed_by=remove_barriers),
    Step(read_only),
    # Turn the threads between two barriers into a loop. `stride_loops` adds barriers of its own.
    Step(split_counters, only_if=_has_barriers),
    SPLIT_AT_EVERY_BARRIER,
    Step(stride_loops),
    SPLIT_AT_EVERY_BARRIER,
    Step(fuse_loops),
    Step(order_threads),
    # Give each thread loop less to do.
    Step(promote),
    Step(simplify, if_changed_by=promote),
    Step(across_blocks, only_if=_has_lanes),
    Step(interior, only_if=_threads_are_lanes),
    Step(narrow),
    Step(simplify),
    Step(unroll_filters),
    Step(simplify, if_changed_by=unroll_filters),
    Step(forward, if_changed_by=unroll_filters),
    Step(peel, only_if=_threads_are_lanes),
    Step(simplify, if_changed_by=peel),
    Step(forward, if_changed_by=interior),
    Step(hoist_parallel),
    Step(pack, only_if=_may_group_threads),
    Step(unroll_outer),
    Step(simplify, if_changed_by=unroll_outer),
    Step(forward, if_changed_by=unroll_outer),
    # Run neighbouring threads as the lanes of vectors.
    Step(split_warps, only_if=_may_group_threads),
    Step(choose_lanes, only_if=_may_group_threads),
    Step(same_row, only_if=_may_group_threads),
    Step(simplify, if_changed_by=same_row),
    Step(full_rounds, only_if=_may_group_threads),
    Step(vectorise),
    Step(simplify),
    Step(guess_strides),
    Step(narrow_types),
    Step(jam),
    # Make the accesses and their guards cheaper.
    Step(combine_gathers),
    Step(combine_atomics),
    Step(atomic_runs),
    Step(prefetch),
    Step(hoist_guards),
    Step(split_totals),
    Step(block_guards),
    Step(merge_guards),
    Step(simplify),
    Step(own_lanes),
]

_IS_REQUIRED = {step.run.__name__: step.required for step in steps_in(PIPELINE)}
REQUIRED_PASSES = tuple(name for name, required in _IS_REQUIRED.items() if required)
OPTIONAL_PASSES = tuple(name for name, required in _IS_REQUIRED.items() if not required)

Pipeline = Callable[[Program, Options], Program]


def run_passes(source: Program, options: Options, listener: Listener | None = None) -> Program:
    """A copy of the front end's program, made ready for the CPU back end."""
    program = source.copy()
    program.vectors = options.vectors or program.vectors
    program.takes_dearer_plans = options.takes_dearer_plans
    run_steps(PIPELINE, program, options, listener)
    return program


def in_ssa_form(source: Program) -> Program:
    """A copy in which an analysis can see where each pointer comes from."""
    program = source.copy()
    run_steps(TO_SSA_FORM, program, Options())
    return program


def split_at_every_barrier(program: Program) -> None:
    run_steps([SPLIT_AT_EVERY_BARRIER], program, Options())


def optional_passes(names: str | Iterable[str]) -> frozenset[str]:
    """Checks the names of passes that are to be disabled."""
    chosen = frozenset([names] if isinstance(names, str) else names)
    for name in sorted(chosen - set(OPTIONAL_PASSES), key=str):
        message = f"cannot disable {name!r}: the optional passes are {', '.join(OPTIONAL_PASSES)}."
        if guess := closest(str(name), OPTIONAL_PASSES):
            message += f" Did you mean {guess!r}?"
        raise ValueError(message)
    return chosen
