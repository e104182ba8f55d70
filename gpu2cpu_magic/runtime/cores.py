"""How many cores and how much memory a launch may use, and what to call the device."""

import math
import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..wording import counted

_importer = os.getpid()
# A child of `multiprocessing` may import us after its parent has started Numba's pool.
_pool_came_first = getattr(sys.modules.get("numba.np.ufunc.parallel"), "_is_initialized", False)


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


def _is_forked() -> bool:
    multiprocessing = sys.modules.get("multiprocessing")
    return os.getpid() != _importer or bool(
        _pool_came_first and multiprocessing and multiprocessing.parent_process()
    )


def usable_cores() -> int:
    """How many cores a launch may use. After a fork it is one, as GNU OpenMP would abort the process."""
    return 1 if _is_forked() else _granted()


@cache
def memory_bytes() -> int:
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total


@cache
def _model() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return " ".join(re.sub(r"\((R|TM)\)|(\d+-Core )?Processor|CPU|@.*", "", found[1]).split())
    return platform.machine()


def device_name() -> str:
    return f"CPU ({_model()}, {counted(usable_cores(), 'core')})"
