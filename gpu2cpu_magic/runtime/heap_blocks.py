"""What a message can say of a block of the device heap: its name, and where it was allocated and freed.

A block outlives the launch that made it, so its tag has the numbers of those two sites among the sites of all
kernels: see `layout.BlockTag`.
"""

import zlib
from dataclasses import replace

from ..backends.cpu.layout import SITE_NUMBER_BITS, BlockTag, Manifest, Named, Site

UNNAMED = "allocation"
SITE_NUMBERS = 1 << SITE_NUMBER_BITS

_sites: dict[int, Site] = {}  # Each `malloc` and `free` that this process has loaded, by its number.


def number_sites(manifest: Manifest) -> int:
    """Remembers a kernel's calls of `malloc` and `free`, and gives the number of its first site.

    That number is a hash. So a kernel that is loaded again takes no more room, and the blocks of a heap that
    was copied from another process are not taken for those of another kernel.
    """
    found = {at: site for at, site in enumerate(manifest.sites) if site.kind in ("allocate", "free")}
    words = [(at, str(site.span), site.text, site.width) for at, site in found.items()]
    first = zlib.crc32(ascii(words).encode()) % (SITE_NUMBERS - len(manifest.sites))
    for at, site in found.items():
        _sites[first + at] = replace(site, kernel=None)
    return first


def is_block(tag: int) -> bool:
    return tag >= BlockTag.IS_BLOCK


def is_freed(tag: int) -> bool:
    return is_block(tag) and bool(tag & BlockTag.IS_FREED)


def named_block(tag: int, width: int) -> Named:
    """The block as an array. Its elements are as wide as the access, unless it was cast to a type."""
    made = _sites.get(tag % SITE_NUMBERS)
    name, element_size = (made.text, made.width) if made else (None, 0)
    return Named(name or UNNAMED, element_size or width or 1, is_on_heap=True)


def history(tag: int) -> tuple[str, ...]:
    """Notes that point at where the block was allocated, and at where it was freed if it has been."""
    numbers = {"allocated": tag % SITE_NUMBERS}
    if is_freed(tag):
        numbers["freed"] = tag // SITE_NUMBERS % SITE_NUMBERS
    spans = {verb: _sites[number].span for verb, number in numbers.items() if number in _sites}
    return tuple(f"it was {verb} at {span}\n{span.excerpt()}" for verb, span in spans.items() if span)
