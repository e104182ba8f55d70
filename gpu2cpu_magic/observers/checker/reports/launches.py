"""Puts into words a launch that cannot finish its work: it waits for ever, or is too flat for its kernel."""

from collections.abc import Iterator

from ....diagnostics import Diagnostic
from ..evidence import Evidence
from ..records import Problem


def stuck_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """Reports a loop that waits for ever. Unless it is the last block's, it may wait for a later block."""
    for finding in evidence.of(Problem.STUCK):
        event = finding.event
        message = f"{event.who} waits in this loop for something that no running thread will do"
        note = "blocks are checked one by one, so none can wait for a later one; nor does a GPU promise that"
        if event.access.block == tuple(size - 1 for size in evidence.shape.grid):
            note = "is a lock never released?"
            if any(site.kind == "note" and "phase_ended" in site.marks for site in evidence.sites):
                note = "does a barrier expect more arrivals than it gets, or is a stage never released?"
        yield Diagnostic(message, event.span, "launch", notes=(note,), accesses=(event.access,))


def flat_launch_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """At most one warning for each axis, which a site has as its `width`. See `instrument/flat_launches.py`.

    One guard that has no use for more rows outweighs the others.
    """
    grid, block = evidence.shape.grid, evidence.shape.block
    reported = {finding.event.site.width for finding in evidence.of(Problem.ROW_UNWANTED)}
    for finding in evidence.of(Problem.ROW_WANTED):
        axis = finding.event.site.width
        if axis in reported:
            continue
        reported.add(axis)
        name = "xyz"[axis]
        threads = "one thread" if block[axis] == 1 else f"one block of {block[axis]} threads"
        if grid[axis] > 1:
            threads = f"{grid[axis]} blocks of one thread"
        message = (
            f"the launch has only {threads} along {name}, but the kernel compares its {name} with "
            f"{finding.address} here, so the rest is left undone"
        )
        notes = (
            f"the grid is {grid} and the block is {block}; a plain number gives a size along x only",
            f"give the launch a size along {name} too, with dim3 in CUDA or a tuple in Python",
        )
        yield Diagnostic(message, finding.event.span, "launch", "warning", notes)
