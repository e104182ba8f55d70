"""Collects what a launch prints. Generated code calls back into Python for each `printf`."""

import ctypes
from collections.abc import Sequence

from ...backends.cpu.layout import Launch, Site, Worker
from ...ir.formatting import CONVERSION, LONGEST_STRING, Printed, format_printf
from .native import native

MOST_BYTES = 8 << 20  # A GPU keeps 1 MB unless it is asked for more.
CUT_SHORT = f"the launch printed more than {MOST_BYTES >> 20} MB, and the rest was dropped"


class PrintBuffer:
    """What one launch has printed so far. `address` is that of `print`, for generated code to call."""

    def __init__(self) -> None:
        self._callback = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_uint64), ctypes.c_int64)(self.print)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0
        self.start([])

    def start(self, sites: Sequence[Site]) -> None:
        self.sites, self._bytes = sites, 0
        self.pieces: list[tuple[list[int], bytes]] = []

    @property
    def is_cut_short(self) -> bool:
        return self._bytes > MOST_BYTES

    def content(self) -> bytes:
        """All of it, block by block, so that it does not depend on how the cores shared the work."""
        self.pieces.sort(key=lambda piece: piece[0])
        return b"".join(text for _, text in self.pieces)

    def print(self, worker: "ctypes._Pointer[ctypes.c_uint64]", number: int) -> None:
        """Formats the `printf` at the site with this number, whose arguments are in the worker's record."""
        if self.is_cut_short:
            return
        site = self.sites[number]
        words = worker[Worker.PRINTED : Worker.PRINTED + 2 * site.width]
        arguments = list(map(_argument, words[::2], words[1::2]))
        if site.text is None:  # The format is not a literal.
            template = arguments.pop(0).string or b""
        else:
            template = site.text.encode(errors="surrogateescape")
        if b"p" in template:
            _publish_pointers(template, arguments)
        if text := format_printf(template, arguments):
            self._bytes += max(len(text), 8)
            self.pieces.append((worker[Worker.BLOCK_INDEX : Worker.BLOCK_INDEX + 3][::-1], text))


def _argument(bits: int, room: int) -> Printed:
    """One argument. If it points to `room` bytes that may be read, it may be a string."""
    string = ctypes.string_at(bits, min(room, LONGEST_STRING)).partition(b"\0")[0] if room else None
    return Printed(bits, string)


def _publish_pointers(template: bytes, arguments: list[Printed]) -> None:
    """Makes each `%p` of a whole program show the address that its host code knows: see `Launch.HIDDEN`."""
    start, size = native().launch[Launch.HIDDEN], native().launch[Launch.HIDDEN_BYTES]
    uses: list[bytes] = []
    for _, width, precision, _, letter in CONVERSION.findall(template):
        uses += [b"*"] * [width, precision].count(b"*")
        if letter != b"%":
            uses.append(letter)
    for at, use in enumerate(uses[: len(arguments)]):
        if use == b"p" and 0 <= arguments[at].bits - size - start < size:
            arguments[at] = Printed(arguments[at].bits - size)
