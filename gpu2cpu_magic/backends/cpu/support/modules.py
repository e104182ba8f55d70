"""Puts the routines that every launch needs into one LLVM module."""

from llvmlite import ir

from .launching import begin, conclude, interruptibly, run, run_alone
from .pool import share
from .routines import write_slow_paths
from .sharing import meet
from .subset.functions import module_of
from .system_calls import now


def launch_module() -> ir.Module:
    """It holds the process's one launch record, and its one pool."""
    module = module_of([run, begin, run_alone, conclude, interruptibly, share, meet, now])
    write_slow_paths(module)
    return module
