"""Starts a worker, gives it a program, and watches over it until nothing of it is left."""

import codecs
import os
import signal
import socket
import subprocess
import sys
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import Pipe, wait
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from ...diagnostics import Diagnostic
from ..executable import PROGRAM_FILE, RUNTIME_FILE, Executable, python_command, write_anew
from ..protocol import CallResult, HostCall, Launched, Mistake, ProgramJob, Recording, Started
from . import native
from .endings import Ledger, explain_interrupt, explain_signal, located

MOST_OUTPUT_BYTES = 1 << 20
PATIENCE = 0.1  # Seconds between looks at a worker whose sockets a child of its own may be holding open.
LAST_WORDS_SECONDS = 2


class Relay:
    """Passes what a program prints to Python's streams, which are a notebook's, up to a limit."""

    def __init__(self, is_silent: bool = False) -> None:
        self._left = -1 if is_silent else MOST_OUTPUT_BYTES
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {"stdout": decoder("replace"), "stderr": decoder("replace")}
        self._is_line_open = False

    def write(self, stream: str, content: bytes) -> None:
        if self._left < 0:
            return
        if text := self._decoders[stream].decode(content[: self._left]):
            print(text, end="", file=getattr(sys, stream), flush=True)
            if stream == "stdout":
                self._is_line_open = not text.endswith("\n")
        self._left -= len(content)
        if self._left < 0:
            self.end_line()
            message = f"the output is cut off after {MOST_OUTPUT_BYTES >> 20} MB; the program goes on running"
            print(f"note: {message}", file=sys.stderr, flush=True)

    def read(self, pipes: dict[Any, str], ready: list[Any]) -> None:
        """Relays from the pipes that are ready. `pipes` names their streams, and loses those that end."""
        for pipe in [pipe for pipe in pipes if pipe in ready]:
            if content := os.read(pipe.fileno(), 1 << 16):
                self.write(pipes[pipe], content)
            else:
                del pipes[pipe]

    def end_line(self) -> None:
        if self._is_line_open:
            print(flush=True)
        self._is_line_open = False


class WorkerProcess:
    """The parent's handle on a worker process. Making one starts the process, which warms up by itself.
    Without `warms_up`, it waits to learn whether the program is native, and so its own worker.

    A `relayed` one has pipes for output, no input, and a process group that ends with it. Any other
    shares our terminal, as a program started from a shell would.
    """

    def __init__(self, is_relayed: bool, warms_up: bool = True) -> None:
        self._is_relayed, self._has_started = is_relayed, False
        self.latest_launches: dict[str, Launched] = {}
        self.recordings: dict[str, Recording] = {}
        self.seconds = 0.0
        if warms_up:
            self._start()

    def _start(self, native_program: str = "", arguments: Sequence[str] = ()) -> None:
        self._connection, theirs = Pipe()
        self._lifeline, their_lifeline = socket.socketpair()
        is_relayed = self._is_relayed
        output = subprocess.PIPE if is_relayed else None
        files = [theirs.fileno(), their_lifeline.fileno()]
        sockets = list(map(str, files))
        environment = os.environ | {"PYTHONPATH": _python_path(), "OPENBLAS_NUM_THREADS": "1"}
        with theirs, their_lifeline:
            if native_program:
                environment |= native.environment_for(sockets)
            self._process = subprocess.Popen(
                arguments or python_command("-m", "gpu2cpu_magic.programs.worker.main", *sockets),
                executable=native_program or None,
                stdin=subprocess.DEVNULL if is_relayed else None,
                stdout=output,
                stderr=output,
                pass_fds=files,
                start_new_session=is_relayed,
                env=environment,
            )
        pipes = {"stdout": self._process.stdout, "stderr": self._process.stderr}
        self._pipes: dict[Any, str] = {pipe: name for name, pipe in pipes.items() if pipe}
        self._held = ExitStack()
        for close in (self._connection.close, self._lifeline.close, *(pipe.close for pipe in self._pipes)):
            self._held.callback(close)
        self.close = weakref.finalize(self, _end, os.getpid(), self._process, is_relayed, self._held)
        self._has_started, self._started = True, perf_counter()

    @property
    def is_alive(self) -> bool:
        return self.close.alive and self._process.poll() is None

    def load(
        self,
        executable: Executable,
        arguments: Sequence[str] | None,
        options: Any = None,
        recordings: str | None = None,
    ) -> None:
        """With `arguments`, starting with its name, the program runs. Without, it waits for calls."""
        folder = TemporaryDirectory(prefix="gpu2cpu-", ignore_cleanup_errors=True)
        program = executable.path or os.path.join(folder.name, PROGRAM_FILE)
        if not executable.path:
            write_anew(Path(program), executable.library, 0o777)
        if executable.is_native:
            if self._has_started:
                self.close()
            self._start(program, arguments or ())
        else:
            (Path(folder.name) / RUNTIME_FILE).write_bytes(executable.runtime)
            if not self._has_started:
                self._start()
        self._held.callback(folder.cleanup)
        self._executable = executable
        words = None if arguments is None else list(arguments)
        code, sources = executable.device_code, executable.sources
        self.send(
            ProgramJob(folder.name, code, sources, words, os.getcwd(), dict(os.environb), options, recordings)
        )

    def send(self, message: ProgramJob | HostCall) -> None:
        with suppress(ConnectionError):  # `watch` will find that it has ended.
            self._connection.send(message)

    def watch(self, ledger: Ledger, relay: Relay | None = None) -> CallResult | int:
        """Waits until a call returns or the process ends. A negative status is a signal."""
        try:
            returned = self._listen(ledger, relay)
            if returned is None:
                status = self._process.wait()
                self.seconds = perf_counter() - self._started
                if self._is_relayed:
                    kill_group(self._process)
            while relay and (ready := wait(list(self._pipes), 0)):
                relay.read(self._pipes, ready)
            if returned:
                return returned
            if status < 0:
                ledger.add_crash(explain_signal(-status, self._last_words(), self._executable))
        except KeyboardInterrupt as interrupt:
            try:
                interrupt.args = tuple(filter(None, [self._where_it_was()]))
            finally:
                self.close()
            raise
        except BaseException:
            self.close()
            raise
        finally:
            if relay:
                relay.end_line()
        self.close()
        return status

    def _listen(self, ledger: Ledger, relay: Relay | None) -> CallResult | None:
        """Takes the worker's messages and output, until a call returns or there can be no more.

        The program may close the connection and go on printing, as it does if it calls `exec`.
        """
        while self._pipes or not self._connection.closed:
            has_ended = self._process.poll() is not None
            connections = [] if self._connection.closed else [self._connection]
            ready = wait([*connections, *self._pipes], 0 if has_ended else PATIENCE)
            if relay:
                relay.read(self._pipes, ready)
            if self._connection not in ready:
                if has_ended:
                    return None
                continue
            try:
                message = self._connection.recv()
            except (EOFError, OSError):
                self._connection.close()
                continue
            match message:
                case CallResult():
                    return message
                case Started():
                    self._started = perf_counter()
                case Launched():
                    self.latest_launches[message.kernel] = message
                case Recording():
                    self.recordings[message.launched.kernel] = message
                case Mistake():
                    ledger.record(located(message, self._executable))
                case _:
                    ledger.record(message)
        return None

    def _where_it_was(self) -> str:
        """Passes an interrupt on to the program, which says where it was as it ends."""
        self._process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(LAST_WORDS_SECONDS)
        if self._is_relayed:
            kill_group(self._process)
        return explain_interrupt(self._last_words(), self._executable)

    def _last_words(self) -> str:
        return self._lifeline.recv(1 << 16).decode(errors="replace") if wait([self._lifeline], 0) else ""


def _python_path() -> str:
    """A search path on which the worker finds this package, but nothing through the working folder."""
    folders = [folder for folder in sys.path if folder and folder != os.getcwd()]
    return os.pathsep.join([*folders, str(Path(__file__).parents[3])])


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _end(owner: int, process: "subprocess.Popen[bytes]", has_group: bool, held: ExitStack) -> None:
    """Kills a worker, and closes all that was held for it."""
    if os.getpid() != owner:  # A forked copy of the notebook is ending.
        return
    if has_group and process.returncode is None:
        kill_group(process)
    process.kill()
    process.wait()
    held.close()


def run_in_terminal(
    worker: WorkerProcess,
    executable: Executable,
    arguments: Sequence[str],
    options: Any = None,
    ledger: Ledger | None = None,
    recordings: str | None = None,
) -> int:
    """Runs a program as a shell would, and returns the status to exit with."""
    ledger = ledger or Ledger(show)
    status = watch_in_terminal(worker, executable, arguments, options, ledger, recordings)
    return ending(status, ledger.settle(has_failed=status != 0))


def watch_in_terminal(
    worker: WorkerProcess,
    executable: Executable,
    arguments: Sequence[str],
    options: Any,
    ledger: Ledger,
    recordings: str | None = None,
) -> int:
    """Gives the program's own status, and leaves its mistakes in the ledger."""
    try:
        worker.load(executable, arguments, options, recordings)
        status = worker.watch(ledger)
    except KeyboardInterrupt as interrupt:
        if interrupt.args:
            print(interrupt, file=sys.stderr)
        status = -signal.SIGINT
    assert isinstance(status, int)
    return status


def ending(status: int, errors: Sequence[Diagnostic]) -> int:
    """Shows the errors. The status is the program's, or 1 for 0 with an error."""
    for error in errors:
        show(error)
    return exit_status(status) or int(bool(errors))


def exit_status(status: int) -> int:
    """As a shell gives it, with 128 + N for signal N."""
    return 128 - status if status < 0 else status


def show(diagnostic: Diagnostic) -> None:
    print(str(diagnostic).encode(errors="replace").decode(), file=sys.stderr, flush=True)
