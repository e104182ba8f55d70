"""Collects what a launch prints. Generated code calls back into Python for each `printf`."""

import ctypes
from collections.abc import Sequence

from ...backends.cpu.layout import Launch, Site, Worker
from ...ir.formatting import CONVERSION, LONGEST_STRING, Printed, format_printf
from .native import native

MOST_BYTES = 8 << 20  # A GPU keeps 1 MB unless it is asked for more.


class Output:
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

    def text(self) -> str:
        return self.content().decode(errors="replace")

    def content(self) -> bytes:
        """Block by block, so that it does not depend on how the cores shared the work."""
        self.pieces.sort(key=lambda piece: piece[0])
        return b"".join(text for _, text in self.pieces)

    def print(self, worker: "ctypes._Pointer[ctypes.c_uint64]", number: int) -> None:
        if self.is_cut_short:
            return
        site = self.sites[number]
        words = worker[Worker.PRINTED : Worker.PRINTED + 2 * site.width]
        arguments = [
            Printed(
                bits, ctypes.string_at(bits, min(room, LONGEST_STRING)).partition(b"\0")[0] if room else None
            )
            for bits, room in zip(words[::2], words[1::2], strict=True)
        ]
        template = (
            arguments.pop(0).string if site.text is None else site.text.encode(errors="surrogateescape")
        )
        if b"p" in (template or b""):
            _publish_pointers(template or b"", arguments)
        if text := format_printf(template or b"", arguments):
            self._bytes += max(len(text), 8)
            self.pieces.append((worker[Worker.BLOCK_INDEX : Worker.BLOCK_INDEX + 3][::-1], text))


def _publish_pointers(template: bytes, arguments: list[Printed]) -> None:
    """`%p` shows the address that the host knows; see `support.readable`."""
    start, size = native().launch[Launch.HIDDEN], native().launch[Launch.HIDDEN_BYTES]
    uses: list[bytes] = []
    for _, width, precision, _, letter in CONVERSION.findall(template):
        uses += [b"*"] * [width, precision].count(b"*") + [letter] * (letter != b"%")
    for at, use in enumerate(uses[: len(arguments)]):
        if use == b"p" and 0 <= arguments[at].bits - size - start < size:
            arguments[at] = Printed(arguments[at].bits - size)
