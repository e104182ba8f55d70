"""Puts into words a launch that is too flat for its kernel. See `observers/instrument/axes.py`."""

from collections.abc import Iterator

from ....diagnostics import Diagnostic
from ..evidence import Evidence
from ..records import Found


def flat_launch_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """One guard that has no use for more rows outweighs the others."""
    grid, block = evidence.shape.grid, evidence.shape.block
    reported = {finding.deed.site.width for finding in evidence.of(Found.ROW_UNWANTED)}
    for finding in evidence.of(Found.ROW_WANTED):
        axis = finding.deed.site.width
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
        yield Diagnostic(message, finding.deed.span, "launch", "warning", notes)
