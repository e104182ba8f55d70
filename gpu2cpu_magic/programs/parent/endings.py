"""What is said of a program's mistakes, and of its death by a signal."""

import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import replace
from tempfile import NamedTemporaryFile
from typing import Any

from ...diagnostics import Diagnostic, Span
from ..executable import Executable
from ..places import source_named, span_on_line
from ..protocol import Fetched, Mistake

MOST_MESSAGES = 10
UNCHECKED = "the program ignores this error; check each call's result, and cudaGetLastError() after a launch"

SIGNALS: dict[int, str] = {
    signal.SIGSEGV: "crashed: it used memory that is not its own",
    signal.SIGBUS: "crashed: it used memory that is not there",
    signal.SIGFPE: "crashed: it divided an integer by zero, or the lowest integer by -1",
    signal.SIGILL: "crashed: it reached code that must not run, as it does if a function lacks its `return`",
    signal.SIGABRT: "aborted, as it does after a failed assert, an uncaught exception or damage to the heap",
    signal.SIGKILL: "was killed, which usually means that the machine ran out of memory",
}
SIGNALS[signal.SIGTRAP] = SIGNALS[signal.SIGILL]
QUIET_SIGNALS = (signal.SIGINT, signal.SIGPIPE)  # The user has pressed Ctrl-C, or piped into `head`.

# These two go by the state of the memory that a crash touched. A misuse has a kind, a message and a cure.
CRASHES = {
    "null": "crashed: it used a null pointer",
    "stack": "crashed: its stack overflowed, from endless recursion or a very large local array",
}
COPY_FIRST = "copy it to the host with cudaMemcpy first, or allocate it with cudaMallocManaged"
FREE = "release it with cudaFree, and not with free or delete"
IS_IT_SHORT = "is the host's array as large as the copy?"
MISUSES = {
    "device": ("device-pointer", "host code uses {}, which is on the device", COPY_FIRST),
    "header": ("device-pointer", "host code frees device memory, or uses the bytes just before it", FREE),
    "copy": ("out-of-bounds", "this copy reaches host memory that is not the program's", IS_IT_SHORT),
    "freed": ("use-after-free", "host code uses {}, which has been freed"),
}


class Ledger:
    """Collects a program's mistakes, and decides at its end which to report.

    An error that the program fetches is its own business, so none can be reported before the program ends.
    A place is reported once, however often it goes wrong.
    """

    def __init__(self, warn: Callable[[Diagnostic], None]) -> None:
        self._warn = warn
        self._warned: set[object] = set()
        self._unseen: dict[object, Mistake] = {}
        self._seen: dict[object, Mistake] = {}
        self._crashes: list[Diagnostic] = []

    def record(self, event: Mistake | Fetched) -> None:
        if isinstance(event, Fetched):
            for place in [place for place, mistake in self._unseen.items() if mistake.code == event.code]:
                self._seen.setdefault(place, self._unseen.pop(place))
            return
        place = _place(event.diagnostic)
        if event.code or event.diagnostic.severity == "error":
            self._unseen.setdefault(place, event)
        elif place not in self._warned and len(self._warned) < MOST_MESSAGES:
            self._warned.add(place)
            self._warn(event.diagnostic)

    def add_crash(self, crash: Diagnostic | None) -> None:
        if crash:
            self._crashes.append(crash)

    def verdict(self, status: int) -> list[Diagnostic]:
        """As `settle`, for where nobody sees an exit status unless it is put into words."""
        errors = self.settle(has_failed=status != 0)
        if status and not self._crashes:
            how = f"with exit status {status}" if status > 0 else f"by a signal ({signal.strsignal(-status)})"
            errors.append(Diagnostic(f"the program ended {how}", None, "exit"))
        return errors

    def settle(self, has_failed: bool) -> list[Diagnostic]:
        """Gives the errors, and warns of the rest.

        What the program has fetched is still explained if the program then failed, or if a kernel was at
        fault: all that CUDA tells it is "an illegal memory access was encountered".
        """
        found = [
            mistake.diagnostic if has_failed else replace(mistake.diagnostic, severity="warning")
            for place, mistake in self._seen.items()
            if (has_failed or mistake.is_in_kernel) and place not in self._unseen
        ]
        first = next(filter(_is_refusal, self._unseen.values()), None)
        for mistake in self._unseen.values():
            found.append(_as_unchecked(mistake.diagnostic) if mistake is first else mistake.diagnostic)
        for warning in _first("warning", found):
            self._warn(warning)
        return _first("error", found) + self._crashes


def _place(diagnostic: Diagnostic) -> object:
    return str(diagnostic.span), diagnostic.kind, diagnostic.severity


def _is_refusal(mistake: Mistake) -> bool:
    """Whether a call of the API has failed, and has returned its error to the program."""
    return bool(mistake.code) and not mistake.is_in_kernel


def _as_unchecked(diagnostic: Diagnostic) -> Diagnostic:
    return replace(diagnostic, notes=(*diagnostic.notes, UNCHECKED))


def _first(severity: str, diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    return [diagnostic for diagnostic in diagnostics if diagnostic.severity == severity][:MOST_MESSAGES]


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
            self._fetched.update(place for place, known in self._found.items() if known.code == event.code)
        elif first := self._found.get(place := _place(event.diagnostic)):
            total = first.diagnostic.count + event.diagnostic.count
            self._found[place] = replace(first, diagnostic=replace(first.diagnostic, count=total))
        elif event.diagnostic.kind != "uninitialized" or not any(map(_loses_writes, self._found.values())):
            self._found[place] = event

    def settle(self, has_failed: bool) -> list[Diagnostic]:
        found = []
        for place, mistake in self._found.items():
            diagnostic = mistake.diagnostic
            if _is_refusal(mistake) and place not in self._fetched:
                diagnostic = _as_unchecked(diagnostic)
            elif _is_refusal(mistake) and not has_failed:
                diagnostic = replace(diagnostic, severity="warning")
            found.append(diagnostic)
        errors = _first("error", found) + self._crashes
        warnings = _first("warning", (diagnostic for diagnostic in found if diagnostic.kind != "leak"))
        warnings += _as_one([leak for leak in found if leak.kind == "leak" and not has_failed])
        for warning in warnings:
            self._warn(warning)
        self.findings = errors + warnings
        return errors


def _as_one(leaks: list[Diagnostic]) -> list[Diagnostic]:
    """Merges the leaks. Many a small program frees nothing, and a warning for each would bury the rest."""
    if len(leaks) < 2:
        return leaks
    leaks = sorted(leaks, key=lambda leak: leak.line or 0)
    places = ", ".join(f"{leak.span.source.name}:{leak.line}" for leak in leaks[1:] if leak.span)
    cures = tuple(dict.fromkeys(note for leak in leaks for note in leak.notes))
    notes = (f"the same goes for {places}", *cures) if places else cures
    return [replace(leaks[0], notes=notes, count=sum(leak.count for leak in leaks))]


def _loses_writes(mistake: Mistake) -> bool:
    return bool(mistake.code) and mistake.diagnostic.severity == "error"


def ledger_for(options: Any, warn: Callable[[Diagnostic], None]) -> Ledger:
    """The ledger for a run with these options, which are the pipeline's or None."""
    return CheckedLedger(warn) if options and options.observer else Ledger(warn)


def explain_signal(number: int, last_words: str, executable: Executable) -> Diagnostic | None:
    """Says why a program died, from the last words that crashes.cpp wrote.

    Those are a line each for the state of the memory that it touched, that memory's name, and the lines on
    which it was allocated and freed. The frames follow.
    """
    if number in QUIET_SIGNALS:
        return None
    state, name, made, freed, *frames = last_words.splitlines() if last_words.count("\n") >= 4 else [""] * 4
    span = _users_line(frames, executable)
    if state not in MISUSES:
        what = CRASHES.get(state) or SIGNALS.get(number, "was ended by a signal")
        return Diagnostic(f"the program {what} ({signal.strsignal(number)})", span, "signal")
    name = name or "an allocation"
    kind, message, *notes = MISUSES[state]
    if state in ("device", "freed") and made not in ("", "0"):
        history = f"{name} was allocated on line {made}"
        notes.insert(0, history if freed == "0" else f"{history}, and freed on line {freed}")
    return Diagnostic(message.format(name), span, kind, notes=tuple(notes))


def explain_interrupt(last_words: str, executable: Executable) -> str:
    """Says where an interrupted program was: in a kernel's loops, or on a line of host code."""
    state, _, details = last_words.partition("\n")
    if state == "interrupted kernel":
        return details
    frames = [line for line in details.splitlines() if line.startswith("0x")]
    if state == "interrupted host" and (span := _users_line(frames, executable)):
        return f"the program was interrupted\n{span}: note: host code was on this line\n{span.excerpt()}"
    return ""


def located(mistake: Mistake, executable: Executable) -> Mistake:
    """Puts a mistake of host code on the line that its frames lead to."""
    span = _users_line(list(map(hex, mistake.frames)), executable)
    return replace(mistake, diagnostic=replace(mistake.diagnostic, span=span)) if span else mistake


def _users_line(frames: list[str], executable: Executable) -> Span | None:
    """The innermost line of the user's among these frames, if binutils is there to ask."""
    if not frames or not shutil.which("addr2line"):
        return None
    with NamedTemporaryFile(prefix="gpu2cpu-") as library:
        library.write(executable.library)
        library.flush()
        said = subprocess.run(["addr2line", "-i", "-e", library.name, *frames], capture_output=True).stdout
    places = re.findall(r"^(.+):(\d+)", said.decode(errors="surrogateescape"), re.MULTILINE)
    spans = (span_on_line(source_named(executable.sources, file), int(line)) for file, line in places)
    return next(filter(None, spans), None)
