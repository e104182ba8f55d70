"""How many cores and how much memory a launch may use, and what to call the device."""

import math
import os
import platform
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..wording import counted

_importer = os.getpid()


def quota(cgroup: Path = Path("/sys/fs/cgroup")) -> float:
    """The cores' worth of time that either version of cgroups grants. A container may show many more."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):
            granted, period = map(int, " ".join((cgroup / name).read_text() for name in names).split())
            return granted / period if granted > 0 else math.inf
    return math.inf


@cache
def _granted() -> int:
    """The cores that this process may run on, or else NUMBA_NUM_THREADS, but no more than its quota."""
    shown = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(1, math.ceil(min(quota(), int(asked) if asked.isdigit() else shown)))


def usable_cores() -> int:
    """How many cores a launch may use. A forked child gets one, as its siblings usually have the others."""
    return _granted() if os.getpid() == _importer else 1


@cache
def memory_bytes() -> int:
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


@cache
def device_memory_bytes() -> int:
    """How much a program's device has. One that fills it often keeps a host copy of it all."""
    return memory_bytes() * 2 // 5


def _model() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return " ".join(re.sub(r"\((R|TM)\)|(\d+-Core )?Processor|CPU|@.*", "", found[1]).split())
    return platform.machine()


def device_name() -> str:
    return f"CPU ({_model()}, {counted(usable_cores(), 'core')})"
