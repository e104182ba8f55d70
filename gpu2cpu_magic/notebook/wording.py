"""How summaries, captions and plots name the device and a shape."""

import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from ..runtime.cores import usable_cores


@cache
def _model() -> str:
    with suppress(OSError):
        if found := re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE):
            return " ".join(re.sub(r"\((R|TM)\)|(\d+-Core )?Processor|CPU|@.*", "", found[1]).split())
    return platform.machine()


def device_name() -> str:
    cores = usable_cores()
    return f"CPU ({_model()}, {cores} core{'s' * (cores != 1)})"


def shape_text(shape: Sequence[int]) -> str:
    """As one would write it in a launch: `256`, or `(16, 16)`."""
    x, y, z = (*shape, 1, 1)[:3]
    return str((x, y, z) if z > 1 else (x, y) if y > 1 else x)
