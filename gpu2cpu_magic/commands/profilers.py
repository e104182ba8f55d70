"""Stands in for nvprof, ncu and nsys: runs a program, and profiles each kernel's largest launch."""

import pickle
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from ..diagnostics import KernelError
from ..display.arguments import labelled
from ..display.measuring import profile_of
from ..measure.benchmarks import Benchmark
from ..passes.options import Options
from ..programs.executable import Executable
from ..programs.parent.recorded import replay
from ..programs.parent.running import WorkerProcess, run_in_terminal
from ..programs.protocol import Recording
from ..runtime.kernel import Kernel
from ..runtime.symbols import Symbols
from .tools import Invocation, banner, hand_over, log_file, read_invocation, without_a_program
from .usage import UsageError

WHAT = "profile, from a run on the CPU. It counts what a GPU would do, and has no timings"
FLAGS = "[-k KERNEL] [-o REPORT] [--log-file FILE] [other flags, which change nothing]"
OUTPUT = ("o", "output", "export", "export-profile", "output-profile")
IMPORT = ("i", "import", "import-profile")
KERNELS = ("k", "kernel-name", "kernels", "kernel-regex")
REPORT_SUFFIX = re.compile(r"\.(nsys-rep|qdrep|sqlite|ncu-rep|nvvp|nvprof|prof|txt)$")
NSYS_REPORT = "report1"  # What `nsys profile` writes without `-o`.


def main(tool: str, words: list[str]) -> int:
    action = words[0] if tool == "nsys" and words and not words[0].startswith("-") else ""
    invocation = read_invocation(words[bool(action) :], (*OUTPUT, *IMPORT, *KERNELS, "log-file"))
    if action in ("stats", "analyze") and len(words) > 1:
        return _show_saved(tool, words, next(filter(REPORT_SUFFIX.search, words), words[-1]))
    if saved := invocation.value(*IMPORT):
        return _show_saved(tool, words, saved)
    if action not in ("", "profile", "nvprof"):
        hand_over(tool, words)
        raise UsageError(f"our nsys has `nsys profile PROGRAM` and `nsys stats REPORT`, but no `{action}`")
    if not invocation.program:
        usage = f"usage: {tool}{' profile' if tool == 'nsys' else ''} {FLAGS} PROGRAM [ARGUMENTS]"
        without_a_program(tool, words, invocation, f"{usage}\n\n{banner(tool, WHAT)}")

    wanted = _kernel_pattern(invocation)
    output = invocation.value(*OUTPUT) or (NSYS_REPORT if action == "profile" else "")
    with log_file(invocation.value("log-file")) as log, TemporaryDirectory(prefix="gpu2cpu-") as folder:
        worker = WorkerProcess(is_relayed=False, warms_up=False)
        status = run_in_terminal(worker, invocation.program, invocation.arguments, recordings=folder)
        profiles = list(_profiles(invocation.program, worker.recordings.values(), wanted))
        text = "\n\n".join([banner(tool, WHAT), *(profiles or ["No kernel was profiled."])])
        print(text, file=log)
    if output:
        with log_file(_report_name(output)) as report:
            print(text, file=report)
        print(f"\nThis report is in {_report_name(output)}")
    return status


def _report_name(name: str) -> str:
    """Our reports are text, so they do not take the names that NVIDIA's viewers open."""
    return REPORT_SUFFIX.sub("", name) + ".txt"


def _show_saved(tool: str, words: list[str], name: str) -> int:
    report = Path(_report_name(name))
    if not report.is_file():
        hand_over(tool, words)
        raise UsageError(f"there is no {report}; our {tool} reads only the reports that it has written")
    print(report.read_text(errors="replace"), end="")
    return 0


def _kernel_pattern(invocation: Invocation) -> re.Pattern[str]:
    """`-k` takes a kernel's name, or `regex:` and a part of one."""
    asked = invocation.value(*KERNELS)
    is_pattern = not asked or asked.startswith("regex:") or "kernel-regex" in invocation.flags
    try:
        return re.compile(asked.removeprefix("regex:") if is_pattern else rf"(^|::){re.escape(asked)}\b")
    except re.error as error:
        raise UsageError(f"{asked!r} is no regular expression: {error}") from None


def _profiles(program: Executable, recordings: Iterable[Recording], wanted: re.Pattern[str]) -> Iterator[str]:
    pickled = {key: code for keys, code in program.device_code.items() for key in keys.split()}
    unpickled = cache(pickle.loads)
    for recording in recordings:
        key, _, name = recording.launched.kernel.partition(":")
        if not wanted.search(name):
            continue
        if recording.problem:
            yield f"{name} is left out, as {recording.problem}"
            continue
        programs, variables = unpickled(pickled[key])
        kernel = Kernel(name, programs[name], Symbols(variables), Options())
        try:
            yield str(profile_of(Benchmark(*labelled(replay(recording, kernel)))))
        except KernelError as error:
            yield f"{name} is left out, as running it again gave an error:\n{error}"
