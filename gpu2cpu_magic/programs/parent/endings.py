"""What is said of a program's mistakes, and of its death by a signal."""

import re
import shutil
import signal
import subprocess
from collections.abc import Callable
from dataclasses import replace
from tempfile import NamedTemporaryFile
from typing import Any

from ...diagnostics import Diagnostic, Span
from ..executable import Executable
from ..protocol import Fetched, Mistake, source_named, span_on_line

MOST_MESSAGES = 10
UNCHECKED = "the program ignores this error; check each call's result, and cudaGetLastError() after a launch"

SIGNALS = {
    signal.SIGSEGV: "crashed: it used memory that is not its own",
    signal.SIGBUS: "crashed: it used memory that is not there",
    signal.SIGFPE: "crashed: it divided an integer by zero, or the lowest integer by -1",
    signal.SIGILL: "crashed: it reached code that must not run, as it does if a function lacks its `return`",
    signal.SIGABRT: "aborted, as it does after a failed assert, an uncaught exception or damage to the heap",
    signal.SIGKILL: "was killed, which usually means that the machine ran out of memory",
}
SIGNALS[signal.SIGTRAP] = SIGNALS[signal.SIGILL]
QUIET_SIGNALS = (signal.SIGINT, signal.SIGPIPE)  # The user has pressed Ctrl-C, or piped into `head`.


class Ledger:
    """An error that the program fetches is its own business, so none is reported before the program ends."""

    def __init__(self, warn: Callable[[Diagnostic], None]) -> None:
        self._warn = warn
        self._warned: set[object] = set()
        self._unseen: dict[object, Mistake] = {}
        self._seen: dict[object, Mistake] = {}
        self._crashes: list[Diagnostic] = []

    def record(self, event: Mistake | Fetched) -> None:
        """A place is reported once, however often it goes wrong."""
        if isinstance(event, Fetched):
            for place in [place for place, each in self._unseen.items() if each.code == event.code]:
                self._seen.setdefault(place, self._unseen.pop(place))
            return
        place = _place(event.diagnostic)
        if event.code or event.diagnostic.severity == "error":
            self._unseen.setdefault(place, event)
        elif place not in self._warned and len(self._warned) < MOST_MESSAGES:
            self._warned.add(place)
            self._warn(event.diagnostic)

    def add_crash(self, crash: Diagnostic | None) -> None:
        self._crashes += [crash] if crash else []

    def verdict(self, status: int) -> list[Diagnostic]:
        """As `settle`, for where nobody sees an exit status unless it is put into words."""
        errors = self.settle(has_failed=status != 0)
        if status and not self._crashes:
            ending = (
                f"with exit status {status}" if status > 0 else f"by a signal ({signal.strsignal(-status)})"
            )
            errors.append(Diagnostic(f"the program ended {ending}", None, "exit"))
        return errors

    def settle(self, has_failed: bool) -> list[Diagnostic]:
        """Gives the errors, and warns of the rest.

        What the program has fetched is still explained if the program then failed, or if a kernel was at
        fault: all that CUDA tells it is "an illegal memory access was encountered".
        """
        found = [
            each.diagnostic if has_failed else replace(each.diagnostic, severity="warning")
            for place, each in self._seen.items()
            if (has_failed or each.is_in_kernel) and place not in self._unseen
        ]
        for each in self._unseen.values():
            is_first = (
                each.code and not each.is_in_kernel and all(UNCHECKED not in other.notes for other in found)
            )
            found.append(
                replace(each.diagnostic, notes=(*each.diagnostic.notes, *[UNCHECKED] * bool(is_first)))
            )
        for warning in [each for each in found if each.severity == "warning"][:MOST_MESSAGES]:
            self._warn(warning)
        return [each for each in found if each.severity == "error"][:MOST_MESSAGES] + self._crashes


def _place(mistake: Diagnostic) -> object:
    return str(mistake.span), mistake.kind, mistake.severity


class CheckedLedger(Ledger):
    """Under the checker, a kernel's mistake is an error whatever the program does, and repeats are counted.

    What follows from an earlier error is left out: a launch that failed leaves its output unwritten, and a
    program that gives up frees nothing.
    """

    def __init__(self, warn: Callable[[Diagnostic], None]) -> None:
        super().__init__(warn)
        self._found: dict[object, Mistake] = {}
        self._fetched: set[object] = set()
        self.findings: list[Diagnostic] = []

    def record(self, event: Mistake | Fetched) -> None:
        if isinstance(event, Fetched):
            self._fetched.update(place for place, each in self._found.items() if each.code == event.code)
        elif first := self._found.get(place := _place(event.diagnostic)):
            total = first.diagnostic.count + event.diagnostic.count
            self._found[place] = replace(first, diagnostic=replace(first.diagnostic, count=total))
        elif event.diagnostic.kind != "uninitialized" or not any(map(_loses_writes, self._found.values())):
            self._found[place] = event

    def settle(self, has_failed: bool) -> list[Diagnostic]:
        found = []
        for place, each in self._found.items():
            mistake, is_refusal = each.diagnostic, each.code and not each.is_in_kernel
            if is_refusal and place not in self._fetched:
                mistake = replace(mistake, notes=(*mistake.notes, UNCHECKED))
            elif is_refusal and not has_failed:
                mistake = replace(mistake, severity="warning")
            found.append(mistake)
        errors = [each for each in found if each.severity == "error"][:MOST_MESSAGES] + self._crashes
        warnings = [each for each in found if each.severity == "warning" and each.kind != "leak"]
        leaks = [each for each in found if each.kind == "leak" and not has_failed]
        warnings = warnings[:MOST_MESSAGES] + _as_one(leaks)
        for warning in warnings:
            self._warn(warning)
        self.findings = errors + warnings
        return errors


def _as_one(leaks: list[Diagnostic]) -> list[Diagnostic]:
    """Many a small program frees nothing, and a warning for each array would bury what matters."""
    if len(leaks) < 2:
        return leaks
    leaks = sorted(leaks, key=lambda each: each.line or 0)
    places = ", ".join(f"{each.span.source.name}:{each.line}" for each in leaks[1:] if each.span)
    cures = dict.fromkeys(note for each in leaks for note in each.notes)
    notes = (*[f"the same goes for {places}"] * bool(places), *cures)
    return [replace(leaks[0], notes=notes, count=sum(each.count for each in leaks))]


def _loses_writes(mistake: Mistake) -> bool:
    return bool(mistake.code) and mistake.diagnostic.severity == "error"


def ledger_for(options: Any, warn: Callable[[Diagnostic], None]) -> Ledger:
    """`options` are the pipeline's, or None."""
    return (CheckedLedger if options and options.observer else Ledger)(warn)


def explain_signal(number: int, last_words: str, executable: Executable) -> Diagnostic | None:
    """`crashes.cpp` writes the last words."""
    if number in QUIET_SIGNALS:
        return None
    state, name, made, freed, *frames = last_words.splitlines() if last_words.count("\n") >= 4 else [""] * 4
    span, name = _users_line(frames, executable), name or "an allocation"
    origin = [f"{name} was allocated on line {made}" + f", and freed on line {freed}" * (freed != "0")]
    origin *= made not in ("", "0")
    if state == "device":
        note = "copy it to the host with cudaMemcpy first, or allocate it with cudaMallocManaged"
        message = f"host code uses {name}, which is on the device"
        return Diagnostic(message, span, "device-pointer", notes=(*origin, note))
    if state == "header":
        note = "release it with cudaFree, and not with free or delete"
        message = "host code frees device memory, or uses the bytes just before it"
        return Diagnostic(message, span, "device-pointer", notes=(note,))
    if state == "copy":
        message = "this copy reaches host memory that is not the program's"
        return Diagnostic(
            message, span, "out-of-bounds", notes=("is the host's array as large as the copy?",)
        )
    if state == "freed":
        return Diagnostic(
            f"host code uses {name}, which has been freed", span, "use-after-free", notes=(*origin,)
        )
    causes = {
        "null": "crashed: it used a null pointer",
        "stack": "crashed: its stack overflowed, from endless recursion or a very large local array",
    }
    what = causes.get(state) or SIGNALS.get(number, "was ended by a signal")  # type: ignore[call-overload]
    return Diagnostic(f"the program {what} ({signal.strsignal(number)})", span, "signal")


def explain_interrupt(last_words: str, executable: Executable) -> str:
    """Says where an interrupted program was: in a kernel's loops, or on a line of host code."""
    state, _, details = last_words.partition("\n")
    if state == "interrupted kernel":
        return details
    frames = [line for line in details.splitlines() if line.startswith("0x")]
    span = _users_line(frames, executable) if state == "interrupted host" else None
    return (
        f"the program was interrupted\n{span}: note: host code was on this line\n{span.excerpt()}"
        if span
        else ""
    )


def located(mistake: Mistake, executable: Executable) -> Mistake:
    """Puts a mistake of host code on the line that its frames lead to."""
    span = _users_line(list(map(hex, mistake.frames)), executable)
    return replace(mistake, diagnostic=replace(mistake.diagnostic, span=span)) if span else mistake


def _users_line(frames: list[str], executable: Executable) -> Span | None:
    """The innermost one, where binutils is there to ask."""
    if not frames or not shutil.which("addr2line"):
        return None
    with NamedTemporaryFile(prefix="gpu2cpu-") as library:
        library.write(executable.library)
        library.flush()
        said = subprocess.run(["addr2line", "-i", "-e", library.name, *frames], capture_output=True).stdout
    places = re.findall(r"^(.+):(\d+)", said.decode(errors="surrogateescape"), re.MULTILINE)
    spans = (span_on_line(source_named(executable.sources, file), int(line)) for file, line in places)
    return next(filter(None, spans), None)
