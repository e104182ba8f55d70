"""Has a functor of Thrust or CUB, which runs as host code, take the device's side of `#if __CUDA_ARCH__`.

The file is preprocessed for both. A function that then has two bodies keeps both, and chooses as it runs:

    { if (an algorithm is running) { the device's body } else { the host's body } }
"""

from .functors import Function, Functors, device_functions
from .host_text import HostText

IS_ON_DEVICE = "!__builtin_is_constant_evaluated() && ::gpu2cpu::is_in_algorithm"


def with_device_branches(host: HostText, device: HostText) -> str:
    """The host's text, with the device's bodies added."""
    ours, theirs = _by_place(host), _by_place(device)
    usable = Functors(device)
    only_on_device = {function.name for place, function in theirs.items() if place not in ours}
    for place in ours.keys() & theirs.keys():
        body, other = ours[place].body, theirs[place].body
        written = device.spelling(other, device.partner[other])
        if written == host.spelling(body, host.partner[body]):
            continue
        missing = only_on_device.intersection(written.split())
        if lacking := usable.lacks.get(other) or min(missing, default=""):
            written = f'{{ ::gpu2cpu::refuse_in_functor("{lacking}"); __builtin_trap(); }}'
        host.insert(host.words[body].start, f"{{ if ({IS_ON_DEVICE}) {written} else ")
        host.insert(host.words[host.partner[body]].end, " }")
    return host.edited()


def _by_place(text: HostText) -> dict[tuple[str, int, int], Function]:
    """Each function by the file and the line where it starts, and by how many start there before it."""
    found: dict[tuple[str, int, int], Function] = {}
    for function in device_functions(text):
        first = text.words[function.positions[0]]
        earlier = sum(place[:2] == (first.file, first.line) for place in found)
        found[first.file, first.line, earlier] = function
    return found
