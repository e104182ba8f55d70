"""Which operations a thread may come to after a `free`, with pointers that it got before.

p = malloc(n);
p[0] = 1;           the bounds that came with `p` still hold
free(q);
p[1] = 2;           `q` may have been `p`, so the guard must look at the block again
"""

from ..ir.nodes import Op, Program
from .flow import contains


def after_free(program: Program) -> set[Op]:
    """Those that follow a `free`, or share a loop with one. Calls and resumable threads have no order."""
    ops = list(program.walk())
    if not any(op.code == "free" for op in ops):
        return set()
    if program.functions or any("resumable" in op.attributes for op in ops):
        return set(ops)
    first = next(at for at, op in enumerate(ops) if op.code in ("free", "while") and contains([op], "free"))
    return set(ops[first:])
