"""Runs C as gcc builds it, for offloaded functions to be compared with."""

import ctypes
import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import gpu2cpu_magic

HERE = Path(__file__).parent
DEVICES = ["opencl", pytest.param("gpu", marks=pytest.mark.gpu)]


@cache
def by_gcc(source):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O1", "-ffp-contract=off", "-shared", "-fPIC", "-o", f"{folder}/c.so"]
        subprocess.run(["gcc", *flags, "-xc", "-", "-lm"], input=source, text=True, check=True)
        return ctypes.CDLL(f"{folder}/c.so")


def call_gcc(source, name, arguments, returns=None):
    def converted(argument):
        if isinstance(argument, np.ndarray):
            return ctypes.c_void_p(argument.ctypes.data)
        return (
            argument if isinstance(argument, int) else np.ctypeslib.as_ctypes_type(argument.dtype)(argument)
        )

    function = by_gcc(source)[name]
    function.restype = returns
    return function(*map(converted, arguments))


@cache
def offloaded(source, target="cpu"):
    return gpu2cpu_magic.offload(source, target)


def marks_in(source):
    """Whether each marked line's loop is to be parallel."""
    found = {
        number: re.search(r"// (parallel|serial)$", line) for number, line in enumerate(source.split("\n"), 1)
    }
    return {number: mark[1] == "parallel" for number, mark in found.items() if mark}


def kernels_of(function):
    """The lines of those that its latest call launched."""
    return [task.line for task in function.report.tasks if task.block]
