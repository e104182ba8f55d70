"""Stands in for compute-sanitizer, and for cuda-memcheck before it: runs a program under the checker."""

from functools import partial

from ..passes.options import Options
from ..programs.build.runtime_library import ready_for_checker
from ..programs.parent.endings import CheckedLedger
from ..programs.parent.running import WorkerProcess, exit_status, watch_in_terminal
from ..wording import counted
from .tools import banner, log_file, read_invocation, without_a_program
from .usage import UsageError

CHECKS = ("memcheck", "racecheck", "initcheck", "synccheck")
WHAT = "checker, on the CPU. It makes all four tools' checks in one run"
FLAGS = "[--log-file FILE] [--error-exitcode N] [other flags, which change nothing]"
PREFIX = "========="


def main(tool: str, words: list[str]) -> int:
    invocation = read_invocation(words, take_names=("log-file", "save", "kernel-name"))
    if not invocation.program:
        usage = f"usage: {tool} {FLAGS} PROGRAM [ARGUMENTS]\n\n{banner(tool, WHAT)}"
        without_a_program(tool, words, invocation, usage)
    if (check := invocation.value("tool")) not in ("", *CHECKS):
        raise UsageError(f"--tool takes one of {', '.join(CHECKS)}, not {check!r}")
    if not (failure := invocation.value("error-exitcode") or "1").isdecimal():
        raise UsageError(f"--error-exitcode takes a number, not {failure!r}")

    with log_file(invocation.value("log-file")) as log:
        say = partial(print, file=log, flush=True)
        say(PREFIX, banner(tool, WHAT))
        program, ledger = ready_for_checker(invocation.program), CheckedLedger(say)
        worker = WorkerProcess(is_relayed=False, warms_up=False)
        status = watch_in_terminal(worker, program, invocation.arguments, Options(observer="check"), ledger)
        errors = ledger.settle(has_failed=status != 0)
        for error in errors:
            say(error)
        say(PREFIX, "ERROR SUMMARY:", counted(len(errors), "error"))
    return exit_status(status) or (int(failure) if errors else 0)
