"""A folder that is laid out as NVIDIA's CUDA Toolkit is, for CMake, Makefiles and the system's own compiler.

    bin/       nvcc and the other tools, as scripts that run `gpu2cpu`
    include/   our headers
    lib64/     the whole runtime as one library, and a linker script that leads to it for each of CUDA's

Build folders and programs remember these paths, so the folder stays where it is, in the disk cache.
"""

import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from ...diagnostics import CompileError, Diagnostic
from ...runtime import disk_cache
from ...system import IS_MAC
from ..executable import RUNTIME_FILE, STARTER, python_script
from . import headers, refusals, toolchain
from .host_text import c_string
from .runtime_library import PARTS, RuntimeLibrary

RELEASE = "13.0"
TOOLS = ("compute-sanitizer", "cuda-memcheck", "nvprof", "ncu", "nv-nsight-cu-cli", "nsys", "nvidia-smi")
IN_TOOLKIT = "--in-toolkit"  # The flag by which our nvcc knows that another linker may follow it.
# A build may name any of these. Those that we lack add nothing, as their calls are refused before the link.
LIBRARIES = """
    cuda cudart cudadevrt culibos cublas cublasLt cufft cufftw curand cusparse cusolver cudnn cutensor nccl
    nvToolsExt nvrtc nvJitLink nvjpeg nvidia-ml nppc nppial nppicc nppidei nppif nppig nppim nppist nppisu
    nppitc npps"""
NOT_BUILT = 'ASSERT(0, "gpu2cpu has yet to build its CUDA runtime: run `nvcc -v` once")\n'
ONLY_LINUX = "only nvcc can link CUDA on this system, and only from objects that are compiled with -fPIC"


def folder() -> Path:
    """Each Python has its own, as does each copy of this package."""
    owner = sha256(os.fsencode(sys.executable + __file__)).hexdigest()[:12]
    return disk_cache.folder().absolute() / f"gpu2cpu-toolkit-{owner}"


def is_ours(path: str) -> bool:
    """Whether a path is inside one of these folders."""
    return any(part.startswith("gpu2cpu-toolkit-") for part in Path(path).parts)


def real_tool(name: str) -> str | None:
    """The path of NVIDIA's own tool. Our stand-in may be ahead of it on the PATH."""
    homes = (os.environ.get("CUDA_HOME"), "/usr/local/cuda")
    folders = [*os.get_exec_path(), *(os.path.join(home, "bin") for home in homes if home)]
    return shutil.which(name, path=os.pathsep.join(path for path in folders if not is_ours(path)))


def variables() -> dict[str, str]:
    """The environment in which builds find it. With a GPU, other packages need the real one's headers."""
    top = folder()

    def in_front(name: str, part: str) -> str:
        others = [path for path in os.environ.get(name, "").split(os.pathsep) if path and not is_ours(path)]
        return os.pathsep.join([str(top / part), *others])

    found = {"PATH": in_front("PATH", "bin"), "CUDACXX": str(top / "bin/nvcc")}
    if not real_tool("nvidia-smi"):  # It comes with the driver.
        found |= dict.fromkeys(("CUDA_HOME", "CUDA_PATH"), str(top))
        found |= {"CPATH": in_front("CPATH", "include"), "LIBRARY_PATH": in_front("LIBRARY_PATH", "lib64")}
    return found


def prepare() -> None:
    """Writes all but the runtime, which takes long and which a program that nvcc links does not need."""
    with _locked() as top:
        _write_files(top)


def complete() -> Path:
    """Brings the whole folder up to date, and gives the runtime's path."""
    if IS_MAC:
        raise CompileError(Diagnostic(ONLY_LINUX, None, "link"))
    with _locked() as top, TemporaryDirectory(prefix="gpu2cpu-") as scratch, ExitStack() as held:
        library, stamp = top / "lib64" / RUNTIME_FILE, top / "lib64/stamp"
        runtime = RuntimeLibrary(Path(scratch), held)
        version = disk_cache.fingerprint(runtime.version).encode()
        if not (library.exists() and stamp.exists() and stamp.read_bytes() == version):
            runtime.start(PARTS)
            _update(library, runtime.finish_for_native_programs(_embedding_flags(library)), 0o777)
            _write_files(top)
            _update(stamp, version)
        return library


def _embedding_flags(library: Path) -> list[str]:
    """A program finds a library whose name is a whole path with no LD_LIBRARY_PATH.

    `nodlopen` keeps it out of a process that is running, which embedding.cpp would replace.
    """
    macros = [f"-DPYTHON={c_string(sys.executable)}", f"-DSTARTER={c_string(STARTER)}"]
    return [*macros, "-Xlinker", f"-soname={library}", "-Wl,-z,nodlopen"]


@contextmanager
def _locked() -> Iterator[Path]:
    """`make -j` starts several compilers at once."""
    top = folder()
    try:
        top.mkdir(parents=True, exist_ok=True)
        with open(top / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield top
    except OSError as error:
        message, note = f"cannot write {top}: {error.strerror}", "set GPU2CPU_CACHE_DIR to another folder"
        raise CompileError(Diagnostic(message, None, "file", notes=(note,))) from None


def _write_files(top: Path) -> None:
    for tool, words in {"nvcc": ["nvcc", IN_TOOLKIT], **{tool: [tool] for tool in TOOLS}}.items():
        script = python_script("-m", "gpu2cpu_magic", *words) + ' "$@"\n'
        _update(top / "bin" / tool, os.fsencode(script), 0o777)

    for name, text in headers.stand_ins().items():
        if not refusals.is_the_systems(name):
            _update(top / "include" / name, text.encode())
    for header in filter(Path.is_file, toolchain.INCLUDE.rglob("*")):
        _update(top / "include" / header.relative_to(toolchain.INCLUDE), header.read_bytes())

    runtime = top / "lib64" / RUNTIME_FILE
    script = f'INPUT("{runtime}")\n' if runtime.exists() else NOT_BUILT
    for name in LIBRARIES.split():
        for file in (f"lib{name}.so", f"lib{name}_static.a"):
            _update(top / "lib64" / file, os.fsencode(script))
    if not (top / "lib").exists():
        (top / "lib").symlink_to("lib64")

    (top / "nvvm/libdevice").mkdir(parents=True, exist_ok=True)  # CMake knows a toolkit by this folder.
    _update(top / "version.txt", f"CUDA Version {RELEASE}.0, as gpu2cpu stands in for it\n".encode())


def _update(path: Path, content: bytes, mode: int = 0o666) -> None:
    """Replaces a file in one step. One that is right keeps its date, so that nothing is built again."""
    if path.is_file() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.new")
    draft.touch(mode)
    draft.write_bytes(content)
    draft.replace(path)
