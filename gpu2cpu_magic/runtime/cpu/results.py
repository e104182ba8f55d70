"""What the latest launch has left in native memory: its faults and its text."""

import ctypes

import numpy as np

from ...backends.cpu.layout import MOST_PRINTED_BYTES, Launch, Manifest
from ..arguments.memory import bytes_at
from ..faults import Occurrence, occurrences
from .native import native

CUT_SHORT = f"the launch printed more than {MOST_PRINTED_BYTES >> 20} MB, and the rest was dropped"


def faults_of(manifest: Manifest) -> list[Occurrence]:
    launch = native().launch
    workers = launch[Launch.WORKER_COUNT]
    records = bytes_at(launch[Launch.WORKERS], workers * launch[Launch.WORKER_BYTES])
    return occurrences(manifest.sites, records.view(np.int64).reshape(workers, -1))


def output() -> bytes:
    """What it printed, block by block. It must have ended with `Ending.OUTPUT`."""
    launch = native().launch
    return ctypes.string_at(launch[Launch.OUTPUT], launch[Launch.OUTPUT_BYTES])


def is_cut_short() -> bool:
    return native().launch[Launch.PRINTED_BYTES] > MOST_PRINTED_BYTES
