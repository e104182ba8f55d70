"""Stands in for nvidia-smi: lists the device that programs see. With a GPU, the real one answers."""

import re
import subprocess
import sys

from ..programs.build import toolkit
from ..runtime.cores import device_memory_bytes, device_name
from ..wording import closest
from .tools import banner, hand_over, read_invocation
from .usage import UsageError

BANNER = banner("nvidia-smi", "list of devices. Programs run on the CPU")
NO_ANSWER = "[N/A]"  # What the real one gives for a field that a card lacks.
OF_HARDWARE = re.compile(
    r"(temperature|utilization|power|clocks|fan|pci|pcie|ecc|encoder|mig)\..*"
    r"|(gpu_)?(uuid|serial|bus_id)|pstate|driver_version|vbios_version|timestamp|persistence_mode"
)


def main(tool: str, words: list[str]) -> int:
    real = toolkit.real_tool(tool)
    if real and subprocess.run([real, "-L"], capture_output=True).returncode == 0:
        hand_over(tool, words)
    invocation = read_invocation(words, take_names=("query-gpu", "format", "i", "id", "d", "l"))
    if invocation.arguments:
        raise UsageError(f"our nvidia-smi has no `{invocation.arguments[0]}`; it only lists the device")
    if (number := invocation.value("i", "id")) not in ("", "0"):
        raise UsageError(f"there is no device {number}, but only device 0")

    fields = _fields()
    if query := invocation.value("query-gpu"):
        print(_csv(fields, query.replace(" ", "").split(","), invocation.value("format").split(",")))
        print(BANNER, file=sys.stderr)  # Scripts read the rest.
    elif invocation.flags.keys() & {"L", "list-gpus"}:
        print(f"GPU 0: {fields['name']}")
        print(BANNER, file=sys.stderr)
    else:
        print(BANNER, end="\n\n")
        print(f"Device 0: {fields['name']}")
        print(f"  Memory:             {fields['memory.total']}")
        print(f"  Compute capability: {fields['compute_cap']}")
        print(f"  CUDA Version:       {toolkit.RELEASE}")
    return 0


def _fields() -> dict[str, str]:
    """Each program has the device to itself, so none of its memory is ever in use."""
    memory = f"{device_memory_bytes() >> 20} MiB"
    return {
        **dict.fromkeys(("name", "gpu_name"), device_name()),
        **dict.fromkeys(("memory.total", "memory.free"), memory),
        "memory.used": "0 MiB",
        "compute_cap": "8.0",
        "compute_mode": "Default",
        "index": "0",
        "count": "1",
    }


def _csv(fields: dict[str, str], names: list[str], format: list[str]) -> str:
    for name in names:
        if name not in fields and not OF_HARDWARE.fullmatch(name):
            guess = closest(name, fields)
            raise UsageError(f"there is no field `{name}`" + (f"; did you mean {guess}?" if guess else ""))
    values = [fields.get(name, NO_ANSWER).replace(",", ";") for name in names]
    heads = [f"{name} [MiB]" if name.startswith("memory.") else name for name in names]
    if "nounits" in format:
        values = [value.removesuffix(" MiB") for value in values]
    rows = [values] if "noheader" in format else [heads, values]
    return "\n".join(map(", ".join, rows))
