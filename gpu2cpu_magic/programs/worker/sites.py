"""A call or a launch in host code, as the C++ runtime describes it."""

import ctypes
import os
from collections.abc import Mapping
from ctypes import c_bool, c_char_p, c_int

from ...diagnostics import Source, Span
from ..places import span_on_line


class CallSite(ctypes.Structure):
    """`Site` in gpu2cpu_stubs.h."""

    _fields_ = (
        ("file", c_char_p),
        ("line", c_int),
        ("word", c_char_p),
        ("label", c_char_p),
        ("is_ignored", c_bool),
    )

    @property
    def subject(self) -> str:
        """The name of the function that is called, or of the kernel that is launched."""
        is_call = self.word.startswith((b"cuda", b"cublas", b"cufft", b"curand"))
        return os.fsdecode(self.word if is_call else self.label or self.word)

    def span(self, sources: Mapping[str, Source]) -> Span | None:
        return span_on_line(sources.get(os.fsdecode(self.file)), self.line, os.fsdecode(self.word))
