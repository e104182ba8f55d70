"""Tells the checker what the functions of `cuda::atomic`, `cuda::barrier` and asynchronous copies mean.

The library makes a copy at once, and leaves empty the functions that would wait for it. Their calls become
notes, which `checker/native/async_copies.py` reads. The accesses of a few other functions get marks:

    asynchronous   a store that a GPU would make later, at any time until its wait
    scoped         an access of a `cuda::atomic` or a barrier, which acquires nothing without a fence
"""

from ...ir.nodes import Op, Program, defined_by, walk
from ...ir.operations import accesses_memory
from ...ir.pointers import root_of
from .marks import add_mark, library_name

NOTES = {
    "__pipeline_commit": "commit",
    "__pipeline_wait_prior": "wait_prior",
    "__copies_join_phase": "join_phase",
    "__phase_has_ended": "phase_ended",
}


def mark_libcudacxx(program: Program) -> None:
    for function in program.all_functions:
        name = library_name(function)
        for op in walk(function.body.ops):
            if op.code == "call" and (note := NOTES.get(library_name(program.functions[op.detail]))):
                op.code, op.detail = "note", note
            elif name.startswith(("__copy_async", "__clear_async")) and _reaches_outside(op):
                add_mark(op, "asynchronous", op.code == "store")
                add_mark(op, "copy")
            elif name.startswith("__scoped_") and (op.code == "fence" or _reaches_outside(op)):
                add_mark(op, "block_only", name.startswith("__scoped_block"))
                add_mark(op, "scoped", op.code != "fence")
                add_mark(op, "flag", op.detail == "volatile")


def _reaches_outside(op: Op) -> bool:
    """Whether it is an access of anything but its own function's variables."""
    return accesses_memory(op) and not defined_by(root_of(op.operands[0]), "local")
