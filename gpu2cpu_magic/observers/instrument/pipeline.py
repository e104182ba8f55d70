"""The passes for a checked kernel and for a profiled one, in order."""

from collections.abc import Callable

from ...ir.nodes import Program
from ...passes.barriers.resumable_threads import resumable_threads
from ...passes.manager import run_pass
from ...passes.normalise.fuse_operators import fuse_operators
from ...passes.normalise.inline import inline
from ...passes.normalise.lower_exits import lower_exits
from ...passes.normalise.ssa import ssa
from ...passes.options import Options
from ...passes.remarks import Remark
from ...passes.thread_loops import thread_loops
from .arithmetic import spare_safe_arithmetic, watch_arithmetic
from .as_written import mark_as_written, mark_heap_calls, mark_neighbouring_members
from .barriers import mark_barriers, note_returns
from .benign import mark_benign_races
from .extern_names import mark_extern_names
from .flat_launches import note_next_rows
from .for_profile import (
    count_accesses,
    count_lines,
    leave_out_split_barriers,
    mark_spins,
    refuse_grid_barriers,
    refuse_launches,
)
from .libcudacxx import mark_libcudacxx
from .lifetimes import drop_needless_lifetimes, note_block_lifetimes, note_function_lifetimes
from .race_patterns import inline_with_calls, mark_race_patterns
from .shadow_values import add_shadow_values
from .subscripts import note_subscripts
from .synchronisation import mark_synchronisation, mark_waits


def ssa_with_unset(program: Program) -> None:
    """Runs `ssa`, leaving an `unset` for a missing value, and a `recall` where one may be read."""
    ssa(program, shows_unset=True)


def observed_threads(program: Program) -> None:
    """Makes the threads resumable, so that each runs by itself and can call the observer."""
    for loop in thread_loops(program):
        loop.attributes["observed"] = 1
    resumable_threads(program, Remark("each is observed by itself"))


Passes = tuple[Callable[[Program], object], ...]
FOR_THE_CHECKER: Passes = (
    mark_as_written,
    mark_libcudacxx,
    mark_heap_calls,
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
    mark_synchronisation,
    mark_race_patterns,
    mark_benign_races,
    mark_extern_names,
    note_next_rows,
    spare_safe_arithmetic,
    observed_threads,
    mark_waits,
    add_shadow_values,
)
FOR_THE_PROFILE: Passes = (
    refuse_grid_barriers,
    refuse_launches,
    mark_as_written,
    count_lines,
    lower_exits,
    leave_out_split_barriers,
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
