"""What the C++ runtime, the worker and the worker's parent agree on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

from ..diagnostics import Diagnostic, Source

HEAP_TAG = 1 << 40  # Of every allocation in a program's table; see `layout.Named`.


class Prepared(IntEnum):
    """A kernel's code for one block shape, as `launch.cpp` reads it."""

    CODE = 0  # The address of its `layout.Code`.
    IS_CHECKED = 1
    NARROWEST_STORE = 2  # This and the next two are of `stores.StoreSummary`.
    MAY_SIGNAL = 3
    FLAG_PARAMETERS = 4
    USES_HEAP = 5
    NEXT_CHILD = 6  # The address of that routine, if the kernel launches kernels.
    VARIABLES = 7  # How many addresses follow.
    WORDS = 8


# ---- To the worker


@dataclass(frozen=True, slots=True)
class ProgramJob:
    """The program to load. With no `arguments`, it has no `main`, and waits for a `HostCall`."""

    libraries: str  # A folder with the executable's two.
    device_code: dict[str, bytes]
    sources: dict[str, Source]
    arguments: list[str] | None
    folder: str
    environment: dict[bytes, bytes]
    options: Any  # The pipeline's, or None for the usual ones.
    recordings: str | None = None  # A folder, if each kernel's largest launch is to be saved.


@dataclass(frozen=True, slots=True)
class HostCall:
    """A call from Python of an `extern "C"` function.

    Types are NumPy's letters. A pointer's is "P", and its value is (buffer, offset) or None.
    """

    name: str
    result: str | None
    arguments: list[tuple[str, Any]]
    buffers: list[tuple[str, bytes]]  # Each with a name, for messages.


# ---- From the worker


@dataclass(frozen=True, slots=True)
class Mistake:
    """Something that the program did wrong. `code` is the CUDA error that tells it so, or 0 if none does."""

    code: int
    diagnostic: Diagnostic
    is_in_kernel: bool = False
    # Offsets in the program's code. If they lead to a line, the mistake is there.
    frames: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Fetched:
    """The program has been given this error code, and has not ignored it."""

    code: int


@dataclass(frozen=True, slots=True)
class Launched:
    """A kernel has been launched with this shape, which the explorer will show."""

    kernel: str  # The file's key, a colon, and the name.
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    shared_bytes: int
    no_alias: bool
    samplers: tuple[tuple[int, ...], ...] = ()


class Saved(NamedTuple):
    """An allocation, or a struct that is an argument, and where its bytes are in a recording's file."""

    name: str
    address: int
    size: int
    is_writable: bool
    offset: int


class SavedHeap(NamedTuple):
    """The device heap. Each part of its `HeapImage` is an offset in a recording's file, and a size."""

    limit: int
    address: int
    parts: Sequence[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Recording:
    """A launch and its memory, or else the `problem` that kept it from being saved."""

    launched: Launched
    path: str = ""
    values: Sequence[Any] = ()
    saved: Sequence[Saved] = ()
    variables: Mapping[str, int] = field(default_factory=dict)  # Their addresses.
    hidden: tuple[int, int] = (0, 0)  # `Launch.HIDDEN` and `HIDDEN_BYTES`.
    problem: str = ""
    heap: SavedHeap | None = None


@dataclass(frozen=True, slots=True)
class Started:
    """The worker has finished warming up, and is about to load the program."""


@dataclass(frozen=True, slots=True)
class CallResult:
    """The result of a `HostCall`, with its buffers as it left them."""

    value: Any
    buffers: list[bytes]
    is_device_stuck: bool
