"""Puts into words the misuse of local memory, and of `extern __shared__` arrays."""

from collections.abc import Iterator

from ....diagnostics import Diagnostic
from ..evidence import Evidence, Finding, shown
from ..records import Problem
from .fixes import ONE_EXTERN
from .grouping import grouped, same_for_lines, times


def local_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """One report for each variable and kind of mistake."""
    found = evidence.of(Problem.FOREIGN_LOCAL, Problem.EXPIRED_LOCAL, Problem.LOCAL_ATOMIC)
    for group in grouped(found, lambda finding: [(finding.problem, finding.event.access.array)]):
        event = group[0].event
        what, fix = _explained(group[0])
        notes = (*same_for_lines([finding.event for finding in group], event), fix)
        message = f"{event.who} {event.verb} {event.element}{what}"
        yield Diagnostic(message, event.span, "local-pointer", "error", notes, times(group), (event.access,))


def _explained(finding: Finding) -> tuple[str, str]:
    """The end of the message, and the fix."""
    if finding.problem == Problem.FOREIGN_LOCAL:
        fix = "on a GPU, only its own thread can reach a local variable; share it through __shared__ memory"
        return f", which is a local variable of {finding.other.thread}", fix
    if finding.problem == Problem.EXPIRED_LOCAL:
        fix = "return or copy the value and not its address, or declare the variable further out"
        return ", a local variable whose function or block has ended", fix
    why = "a GPU's atomics work only on shared and global memory; each thread has its own local variables"
    fix = f"{why}, so make it __shared__, or else use a plain assignment"
    return " with an atomic, but it is a local variable", fix


def extern_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """At most one report, as all the arrays have one fix. It warns, as they may be meant to overlap."""
    if not (found := evidence.of(Problem.EXTERN_OVERLAP)):
        return
    read, write = found[0].events
    message = f"{write.who} {write.verb} {write.element}, which overwrites {read.element} before that is read"
    notes = (shown(f"{read.element} is read", read.span), ONE_EXTERN)
    yield Diagnostic(message, write.span, "race", "warning", notes, times(found), (write.access, read.access))
