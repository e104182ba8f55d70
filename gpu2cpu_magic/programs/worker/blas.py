"""Finds the routines of SciPy's BLAS and LAPACK, which `host/blas/` then calls with no Python in between."""

import ctypes
import importlib
import importlib.machinery
import importlib.util
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

# Where a routine's name is not its type's letter and then the name in `build/blas_routines.py`.
IRREGULAR = {
    **{"cnrm2": "scnrm2", "znrm2": "dznrm2", "casum": "scasum", "zasum": "dzasum"},
    **{f"{letter}dotc": f"{letter}dot" for letter in "sd"},
    **{f"{letter}dot": f"{letter}dotu" for letter in "cz"},
    **{f"{letter}gemm3m": f"{letter}gemm" for letter in "cz"},
}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def routine_address(name: str) -> int:
    """The address of a Fortran routine, such as `sgemm`."""
    name = IRREGULAR.get(name, name)
    capsule = _exports("cython_blas").get(name) or _exports("cython_lapack")[name]
    return _capsule_pointer(capsule, _capsule_name(capsule))


@cache
def _exports(module_name: str) -> dict[str, Any]:
    """The functions of one of `scipy.linalg`'s modules. The package itself takes far longer to import."""
    name = f"scipy.linalg.{module_name}"
    with one_blas_thread():
        folders = [os.path.join(folder, "linalg") for folder in importlib.import_module("scipy").__path__]
        spec = importlib.machinery.PathFinder.find_spec(name, folders)
        if not spec or not spec.loader:
            return importlib.import_module(name).__pyx_capi__
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return module.__pyx_capi__


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keeps a BLAS that is loaded meanwhile from starting threads, as the runtime's own share out the work.

    The environment is the program's by now, so it is put back.
    """
    getenv = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_char_p)(("getenv", ctypes.CDLL(None)))
    earlier = {name: getenv(name) for name in (b"OPENBLAS_NUM_THREADS", b"MKL_NUM_THREADS")}
    for name in earlier:
        os.putenv(name, "1")
    try:
        yield
    finally:
        for name, value in earlier.items():
            if value is None:
                os.unsetenv(name)
            else:
                os.putenv(name, value)
