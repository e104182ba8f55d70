"""The passes in order. The pipeline can record what each one did, for an explorer to replay."""

import inspect
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, Literal

from ..analysis.counts import counts
from ..diagnostics import CompileError, Diagnostic, Reported
from ..ir.nodes import MOST_BLOCKS, Program, Shape, Vectors
from ..ir.printer import Line, to_lines, to_text
from ..ir.verifier import verify
from .barriers.fuse_loops import fuse_loops
from .barriers.interchange import interchange
from .barriers.order_threads import order_threads
from .barriers.remove_barriers import remove_barriers
from .barriers.resumable_threads import resumable_threads, why_resumable
from .barriers.split_barriers import split_barriers
from .lanes.guess_strides import guess_strides
from .lanes.jam import jam
from .lanes.same_row import same_row
from .lanes.vectorise import vectorise
from .memory.block_guards import block_guards
from .memory.check_alignment import check_alignment, doubtful_accesses
from .memory.combine_atomics import combine_atomics
from .memory.combine_gathers import combine_gathers
from .memory.forward import forward
from .memory.hoist_guards import hoist_guards
from .memory.join_stores import join_stores
from .memory.prefetch import prefetch
from .memory.promote import promote
from .normalise.fuse_operators import fuse_operators, has_fusable
from .normalise.inline import inline
from .normalise.lower_exits import lower_exits
from .normalise.specialise import specialise
from .normalise.ssa import ssa
from .remarks import Remark
from .scalar.hoist import hoist
from .scalar.one_counter import one_counter
from .scalar.simplify import simplify
from .scalar.unroll import unroll, unroll_filters
from .thread_loops import has_barrier, thread_loops
from .threads.hoist_parallel import hoist_parallel
from .threads.interior import interior
from .threads.narrow import narrow
from .threads.peel import peel
from .threads.stride_loops import stride_loops

MOST_UNROLLINGS = 10  # Each may make the start of another loop constant.
LONG_ENOUGH = 2000  # Operations.

Pass = Callable[..., list[Remark]]
Observer = Callable[[Pass, Program, list[Remark], float], None]
REQUIRED_PASSES = tuple(
    each.__name__
    for each in (
        lower_exits,
        inline,
        ssa,
        fuse_operators,
        check_alignment,
        resumable_threads,
        split_barriers,
        interchange,
    )
)
OPTIONAL_PASSES = tuple(
    each.__name__
    for group in (
        (specialise, simplify, unroll, hoist, one_counter, forward, join_stores, remove_barriers),
        (stride_loops, fuse_loops, order_threads, promote, interior, narrow, unroll_filters, peel),
        (hoist_parallel, same_row, vectorise, guess_strides, jam),
        (combine_gathers, combine_atomics, prefetch, hoist_guards, block_guards),
    )
    for each in group
)


@dataclass(frozen=True, slots=True)
class Options:
    """With no `block`, the code works for any block shape. `resumable` asks for resumable threads.

    With an `observer`, the code tells the checker or the profile what it does, and is not optimised.
    """

    block: Shape | None = None
    most_blocks: Shape = MOST_BLOCKS
    no_alias: bool = False
    disabled: frozenset[str] = frozenset()
    resumable: bool = False
    vectors: Vectors | None = None
    observer: Literal["", "check", "profile"] = ""


Pipeline = Callable[[Program, Options], Program]


def run_passes(source: Program, options: Options, observer: Observer | None = None) -> Program:
    """A copy of the front end's program, made ready for the CPU back end."""
    program = source.copy()
    program.vectors = options.vectors or program.vectors

    def run(a_pass: Pass, *arguments: Any) -> list[Remark]:
        return [] if a_pass.__name__ in options.disabled else run_pass(a_pass, program, arguments, observer)

    run(lower_exits)
    run(inline)
    run(ssa)
    if has_fusable(program):
        run(fuse_operators)
    if options.block:
        run(specialise, options.block, options.most_blocks, options.no_alias)
    run(simplify)
    for _ in range(MOST_UNROLLINGS):
        if not run(unroll):
            break
        run(simplify)
        run(ssa)
        run(simplify)
        if sum(1 for _ in program.walk()) > LONG_ENOUGH:
            break
    run(hoist)
    if any(doubtful_accesses(program)):
        run(check_alignment)

    reason = why_resumable(program, has_lanes="vectorise" not in options.disabled)
    if reason or options.resumable:
        run(resumable_threads, reason or Remark("they were asked for"))
        return program

    run(one_counter)
    run(forward)
    if run(join_stores):
        run(simplify)
    if run(remove_barriers):
        run(forward)
    split_at_every_barrier(program, run)
    run(stride_loops)
    split_at_every_barrier(program, run)
    run(fuse_loops)
    run(order_threads)
    if run(promote):
        run(simplify)
    decided = run(interior)
    run(narrow)
    run(simplify)
    if run(unroll_filters):
        run(simplify)
    if run(peel):
        run(simplify)
    if decided:
        run(forward)
    run(hoist_parallel)
    if "vectorise" not in options.disabled and run(same_row):
        run(simplify)
    run(vectorise)
    run(simplify)
    run(guess_strides)
    run(jam)
    run(combine_gathers)
    run(combine_atomics)
    run(prefetch)
    run(hoist_guards)
    run(block_guards)
    run(simplify)
    return program


def in_ssa_form(source: Program) -> Program:
    """A copy in which an analysis can see where each pointer comes from."""
    program = source.copy()
    for each in (lower_exits, inline, ssa):
        run_pass(each, program)
    return program


def split_at_every_barrier(program: Program, run: Callable[[Pass], object]) -> None:
    while any(map(has_barrier, thread_loops(program))):
        run(split_barriers)
        if any(map(has_barrier, thread_loops(program))):
            run(interchange)


class InternalError(Exception):
    """A fault in the compiler. It names the pass and carries the IR."""


def run_pass(
    a_pass: Pass, program: Program, arguments: tuple[Any, ...] = (), observer: Observer | None = None
) -> list[Remark]:
    try:
        started = time.perf_counter()
        remarks = a_pass(program, *arguments)
        seconds = time.perf_counter() - started
        if observer:
            observer(a_pass, program, remarks, seconds)
    except RecursionError:
        message = "with its functions inlined, this kernel's statements are nested too deeply"
        raise CompileError(Diagnostic(message, program.kernel.span, "limit")) from None
    except Reported:
        raise
    except Exception as error:
        raise InternalError(
            f"the pass `{a_pass.__name__}` failed: {error}\n{_text_if_any(program)}"
        ) from error
    return remarks


def _text_if_any(program: Program) -> str:
    try:
        return to_text(program)
    except Exception:
        return "(the IR is too broken to print)"


def optional_passes(names: str | Iterable[str]) -> frozenset[str]:
    """Check the names of passes that are to be disabled."""
    chosen = frozenset([names] if isinstance(names, str) else names)
    for name in sorted(chosen - set(OPTIONAL_PASSES), key=str):
        guess = "".join(
            f" Did you mean {each!r}?" for each in get_close_matches(str(name), OPTIONAL_PASSES, 1)
        )
        raise ValueError(
            f"cannot disable {name!r}: the optional passes are {', '.join(OPTIONAL_PASSES)}.{guess}"
        )
    return chosen


@dataclass(frozen=True, slots=True, repr=False)
class Snapshot:
    """The IR after one pass. `lines` is the same text as `ir`, with the source of each line."""

    name: str
    explanation: str
    lines: tuple[Line, ...]
    remarks: tuple[Remark, ...]
    seconds: float
    counts: dict[str, int] = field(default_factory=dict, compare=False)

    @property
    def ir(self) -> str:
        return "".join(line.text + "\n" for line in self.lines)

    def __repr__(self) -> str:
        return f"<Snapshot {self.name}: {len(self.lines)} lines, {len(self.remarks)} remarks>"


FRONT_END = """Your kernel, as the front end read it.

A launch is a parallel loop over blocks, around a parallel loop over the threads of one block. Every variable
is still in memory, and every conversion that C makes silently is written out."""


def snapshots(source: Program, options: Options) -> list[Snapshot]:
    program = source.copy()
    found = [Snapshot("front_end", FRONT_END, tuple(to_lines(program)), (), 0.0, counts(program))]

    def record(a_pass: Pass, program: Program, remarks: list[Remark], seconds: float) -> None:
        latest, lines = found[-1], tuple(to_lines(program))
        if lines != latest.lines:
            verify(program)
            latest = replace(latest, lines=lines, counts=counts(program))
        name, explanation = a_pass.__name__, inspect.getdoc(a_pass) or ""
        found.append(
            replace(latest, name=name, explanation=explanation, remarks=tuple(remarks), seconds=seconds)
        )

    run_passes(program, options, record)
    return found
