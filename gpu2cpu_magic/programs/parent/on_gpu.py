"""Builds a whole program with the real nvcc, for the GPU that is present, and runs it.

The program is linked with wrappers round its launches and its exit, which are in host/unchecked.cu. So a
launch that failed unnoticed is found with no change to the source.
"""

import os
import re
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from multiprocessing.connection import wait
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from ...diagnostics import CompileError, Diagnostic
from ...frontend.text.tokens import source_of
from ...runtime.devices.device import Unavailable
from ...runtime.devices.gpu import Gpu
from ...runtime.devices.gpu_launch import HOW_TO_FIND
from ...runtime.devices.nvrtc import errors_in
from ...runtime.devices.targets import hardware_named, settled
from ..build import toolkit
from ..build.building import Input, Settings, write_cell
from ..build.toolchain import HOST, run_tool
from .endings import QUIET_SIGNALS, UNCHECKED
from .running import PATIENCE, Relay, kill_group

WATCHER = HOST / "unchecked.cu"
WATCHED = ("main", "exit", "cudaDeviceReset", "cudaGetLastError", "cudaPeekAtLastError")
# `<<< >>>` becomes one of these, by CUDA's version and by --default-stream.
LAUNCHES = [f"{start}cudaLaunchKernel{end}" for start in ("", "__") for end in ("", "_ptsz")]
# By a header that declares each. On the CPU they need no `-l`, so they need none here.
LIBRARIES = {
    "cublas_api.h": "cublas",
    "cublasLt.h": "cublasLt",
    "curand.h": "curand",
    "cufft.h": "cufft",
    "cusparse.h": "cusparse",
    "cusolver_common.h": "cusolver",
}
NO_OPENCL = "OpenCL runs only kernels that are launched from Python; a whole program needs the cpu or a gpu"


def nvcc() -> str:
    """The path of the real nvcc."""
    if found := toolkit.real_tool("nvcc"):
        return found
    note = "install NVIDIA's CUDA Toolkit; kernels that are launched from Python need no nvcc"
    raise Unavailable.because("a whole program needs nvcc to run on a GPU, and none was found", note)


def target_of_program(asked: str, needs_cpu: str = "") -> str:
    target = settled(asked, needs_cpu, _prepare)
    if target.startswith("opencl"):
        raise ValueError(NO_OPENCL)
    if target != "cpu":
        _prepare(target)
    return target


def _prepare(target: str) -> None:
    """Raises Unavailable unless the card's driver and nvcc are here. A program needs nothing else."""
    hardware_named(target)
    nvcc()


@contextmanager
def built_by_nvcc(files: Sequence[Input], settings: Settings, target: str) -> Iterator["NativeProgram"]:
    gpu = hardware_named(target)
    assert isinstance(gpu, Gpu)
    with TemporaryDirectory(prefix="gpu2cpu-") as folder:
        yield NativeProgram(files, settings, Path(folder), gpu.architecture, gpu.number)


class NativeProgram:
    """A program that nvcc has built. It has no PTX, which a driver older than nvcc could not read."""

    def __init__(
        self, files: Sequence[Input], settings: Settings, folder: Path, architecture: int, number: int = 0
    ) -> None:
        self._path, self._report, self._number = folder / "program", folder / "report", number
        self.seconds = 0.0
        for name, text in settings.headers.items():
            write_cell(folder / "cells" / name, name, text)
        paths = [file.path(folder / f"cell{at}.cu") for at, file in enumerate(files)]
        generation = _generation(architecture, settings)
        compiler = [nvcc(), "-gencode", f"arch=compute_{generation},code=sm_{generation}"]
        compiler += [f"-I{folder / 'cells'}", "-I.", *_flags(settings)]
        if len(files) > 1:
            compiler.append("-rdc=true")

        def run_nvcc(*words: str) -> str:
            succeeded, said = run_tool([*compiler, *words], folder)
            if not succeeded:
                texts = {file.name: file.read() for file in files} | dict(settings.headers)
                raise CompileError(*errors_in(said, [source_of(*pair) for pair in texts.items()], "nvcc"))
            return said

        libraries = _libraries(run_nvcc("-M", *paths))
        wrappers = ",".join(f"--wrap={name}" for name in (*WATCHED, *LAUNCHES))
        linking = [*settings.linker_flags, *libraries, "-Xlinker", wrappers]
        run_nvcc(*paths, str(WATCHER), *linking, "-o", str(self._path))

    def run(self, arguments: Sequence[str], relay: Relay | None) -> tuple[int, list[Diagnostic]]:
        """Returns its status, and what failed unnoticed. With no `relay`, it shares our terminal."""
        self._report.write_text("")
        visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
        environment = os.environ | {"GPU2CPU_REPORT": str(self._report)}
        if self._number:
            environment["CUDA_VISIBLE_DEVICES"] = visible[self._number] if visible[0] else str(self._number)
        output = subprocess.PIPE if relay else None
        started = perf_counter()
        with subprocess.Popen(
            arguments,
            executable=self._path,
            stdin=subprocess.DEVNULL if relay else None,
            stdout=output,
            stderr=output,
            start_new_session=bool(relay),
            env=environment,
        ) as process:
            try:
                if relay:
                    _pass_on(process, relay)
                status = process.wait()
            finally:
                if relay:
                    kill_group(process)
                process.kill()
        self.seconds = perf_counter() - started
        failures = list(map(_failure, dict.fromkeys(self._report.read_text().splitlines())))
        if status < 0 and -status not in QUIET_SIGNALS:
            message = f"the program was ended by a signal ({signal.strsignal(-status)})"
            failures.append(Diagnostic(message, None, "signal", notes=(HOW_TO_FIND,)))
        return status, failures


def _flags(settings: Settings) -> list[str]:
    return [
        *(f"-D{define}".replace(",", r"\,") for define in settings.defines),
        *(f"-I{folder}" for folder in settings.folders),
        *(word for header in settings.forced_includes for word in ("-include", header)),
        *(word for flag in settings.compiler_flags for word in ("-Xcompiler", flag.replace(",", r"\,"))),
        *(["-x", settings.language] if settings.language else []),
        f"-std={settings.standard.replace('gnu', 'c')}",
        "--extended-lambda",  # The CPU needs no flag for them.
        f"-fmad={str(settings.fuse_multiply_add).lower()}",
        *filter(None, [settings.optimisation]),
        *(flag for flag in settings.gpu_flags if not flag.startswith("-arch=")),
    ]


def _generation(architecture: int, settings: Settings) -> str:
    """The card's generation, with the `a` or `f` that `-arch` asked for if that suits the card."""
    asked = re.findall(r"-arch=sm_(\d+)([af])", " ".join(settings.gpu_flags))
    if (str(architecture), "a") in asked:
        return f"{architecture}a"
    for number, suffix in asked:
        if suffix == "f" and int(number) // 10 == architecture // 10 and int(number) <= architecture:
            return f"{number}f"
    return str(architecture)


def _libraries(dependencies: str) -> list[str]:
    """The flags that link the libraries whose headers are in this output of `nvcc -M`."""
    headers = {Path(word).name for word in dependencies.split()}
    return [f"-l{library}" for header, library in LIBRARIES.items() if header in headers]


def _pass_on(process: "subprocess.Popen[bytes]", relay: Relay) -> None:
    """Relays the program's output until it ends. A child of its own may hold its pipes open after that."""
    pipes: dict[Any, str] = {process.stdout: "stdout", process.stderr: "stderr"}
    while pipes:
        ready = wait(list(pipes), PATIENCE)
        if not ready and process.poll() is not None:
            break
        relay.read(pipes, ready)
    relay.end_line()


def _failure(line: str) -> Diagnostic:
    """The error for a line of the report that unchecked.cu writes."""
    kind, _, words = line.partition(" ")
    if kind == "refused":
        return Diagnostic(f"a launch failed: {words}", None, "launch", notes=(UNCHECKED,))
    return Diagnostic(f"a kernel failed on the GPU: {words}", None, "launch", notes=(HOW_TO_FIND,))
