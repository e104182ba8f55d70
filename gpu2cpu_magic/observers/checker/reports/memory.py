"""Puts into words the misuse of local memory, and of `extern __shared__` arrays."""

from collections.abc import Iterator

from ....diagnostics import Diagnostic
from ..evidence import Evidence, Finding, linked, same_for_lines, shown, times
from ..records import Found
from .cures import ONE_EXTERN


def local_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """One for each variable and kind of mistake."""
    found = evidence.of(Found.FOREIGN_LOCAL, Found.EXPIRED_LOCAL, Found.LOCAL_ATOMIC)
    for group in linked(found, lambda finding: [(finding.kind, finding.deed.access.array)]):
        deed = group[0].deed
        what, cure = _explained(group[0])
        notes = (*same_for_lines([finding.deed for finding in group], deed), cure)
        message = f"{deed.who} {deed.verb} {deed.element}{what}"
        yield Diagnostic(message, deed.span, "local-pointer", "error", notes, times(group), (deed.access,))


def _explained(finding: Finding) -> tuple[str, str]:
    if finding.kind == Found.FOREIGN_LOCAL:
        return (
            f", which is a local variable of {finding.other.thread}",
            "on a GPU, only its own thread can reach a local variable; share it through __shared__ memory",
        )
    if finding.kind == Found.EXPIRED_LOCAL:
        return (
            ", a local variable whose function or block has ended",
            "return or copy the value and not its address, or declare the variable further out",
        )
    return (
        " with an atomic, but it is a local variable",
        "a GPU's atomics work only on shared and global memory; each thread has its own local variables, "
        "so make it __shared__, or else use a plain assignment",
    )


def extern_reports(evidence: Evidence) -> Iterator[Diagnostic]:
    """At most one, as all the arrays have one cure. A warning, as a program may mean them to overlap."""
    if not (found := evidence.of(Found.EXTERN_OVERLAP)):
        return
    read, write = found[0].deed, found[0].other
    message = f"{write.who} {write.verb} {write.element}, which overwrites {read.element} before that is read"
    notes = (shown(f"{read.element} is read", read.span), ONE_EXTERN)
    yield Diagnostic(message, write.span, "race", "warning", notes, times(found), (write.access, read.access))
