"""What a native program needs to be a worker: see host/embedding.cpp."""

import sys
import sysconfig
from pathlib import Path

from ...diagnostics import CompileError, Diagnostic

NO_LIBRARY = "a program that g++ has linked needs Python's shared library, and this Python has none"


def python_library() -> Path:
    """The path of libpython. Debian and conda have one too, though their `python` does not use it."""
    name = f"libpython{sysconfig.get_config_var('LDVERSION')}.so.1.0"
    configured = Path(sysconfig.get_config_var("LIBDIR") or "")
    folders = [
        Path(sys.base_prefix, "lib"),
        configured / (sysconfig.get_config_var("MULTIARCH") or ""),
        configured,
    ]
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    package = f"libpython{sysconfig.get_python_version()}"
    notes = (
        f"on Debian or Ubuntu, run `sudo apt install {package}`",
        "or compile and link every file with nvcc",
    )
    raise CompileError(Diagnostic(NO_LIBRARY, None, "link", notes=notes))


def environment_for(sockets: list[str]) -> dict[str, str]:
    """The variables with which its Python starts as this one did. The program never sees them."""
    return {
        "GPU2CPU_LIBPYTHON": str(python_library()),
        "GPU2CPU_SOCKETS": " ".join(sockets),
        "PYTHONHOME": f"{sys.base_prefix}:{sys.base_exec_prefix}",
        "PYTHONEXECUTABLE": sys.executable,
        "LC_ALL": "C.UTF-8",
    }
