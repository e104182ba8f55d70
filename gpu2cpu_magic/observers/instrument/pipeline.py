"""The passes for a checked kernel and for a profiled one, in order."""

from collections.abc import Callable
from typing import Any

from ...ir.nodes import Program
from ...passes.barriers.resumable_threads import resumable_threads
from ...passes.normalise.fuse_operators import fuse_operators
from ...passes.normalise.inline import inline
from ...passes.normalise.lower_exits import lower_exits
from ...passes.normalise.ssa import ssa
from ...passes.pipeline import Options, run_pass
from ...passes.remarks import Remark
from ...passes.thread_loops import thread_loops
from .arithmetic import spare_safe_arithmetic, watch_arithmetic
from .as_written import mark_as_written, mark_neighbouring_members
from .axes import note_next_rows
from .barriers import mark_barriers, note_returns
from .benign import mark_benign_races
from .extern_names import mark_extern_names
from .idioms import inline_with_calls, mark_idioms
from .intentions import mark_intentions, mark_waits
from .lifetimes import drop_needless_lifetimes, note_block_lifetimes, note_function_lifetimes
from .rows import note_subscripts
from .shadow_values import follow_doubts
from .slips import mark_slips
from .steps import count_accesses, count_lines, mark_spins, refuse_grid_barriers


def ssa_with_unset(program: Program) -> None:
    ssa(program, shows_unset=True)


def observed_threads(program: Program) -> None:
    for loop in thread_loops(program):
        loop.attributes["observed"] = 1
    resumable_threads(program, Remark("each is observed by itself"))


Passes = tuple[Callable[[Program], Any], ...]
FOR_THE_CHECKER: Passes = (
    mark_as_written,
    watch_arithmetic,
    note_subscripts,
    note_returns,
    note_block_lifetimes,
    lower_exits,
    note_function_lifetimes,
    inline_with_calls,
    mark_barriers,
    ssa_with_unset,
    drop_needless_lifetimes,
    fuse_operators,
    mark_neighbouring_members,
    mark_intentions,
    mark_idioms,
    mark_slips,
    mark_benign_races,
    mark_extern_names,
    note_next_rows,
    spare_safe_arithmetic,
    observed_threads,
    mark_waits,
    follow_doubts,
)
FOR_THE_PROFILE: Passes = (
    refuse_grid_barriers,
    mark_as_written,
    count_lines,
    lower_exits,
    inline,
    ssa,
    fuse_operators,
    count_accesses,
    observed_threads,
    mark_spins,
)


def instrument(source: Program, options: Options) -> Program:
    """A copy of the front end's program that tells `options.observer` what it does."""
    program = source.copy()
    program.no_alias = options.no_alias
    for a_pass in FOR_THE_CHECKER if options.observer == "check" else FOR_THE_PROFILE:
        run_pass(a_pass, program)
    return program
