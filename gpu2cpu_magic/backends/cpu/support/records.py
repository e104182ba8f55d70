"""Where the routines find the running launch and its workers."""

from ..layout import LAUNCH_SYMBOL, MOST_ARGUMENT_WORDS, WORD, Launch, Stop
from .intrinsics import address_of, atomic_load, global_record
from .subset.language import Words, compiled, words_at

the_launch = global_record(LAUNCH_SYMBOL, Launch.ARGUMENTS + MOST_ARGUMENT_WORDS)


@compiled
def field_address(record: Words, field: int) -> int:
    return address_of(record) + field * WORD


@compiled
def divide_up(dividend: int, divisor: int) -> int:
    return (dividend + divisor - 1) // divisor


@compiled
def kernel_of(launch: Words) -> Words:
    return words_at(launch[Launch.CODE])


@compiled
def worker_of(launch: Words, number: int) -> Words:
    return words_at(launch[Launch.WORKERS] + number * launch[Launch.WORKER_BYTES])


@compiled
def scratch_of(launch: Words, number: int) -> int:
    return launch[Launch.SCRATCH] + number * launch[Launch.SCRATCH_BYTES]


@compiled
def is_running(launch: Words) -> bool:
    return atomic_load(launch, Launch.STOP) == Stop.NO
