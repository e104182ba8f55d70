"""The profile's passes: they have each warp keep in step, and report each line, branch and access.

An operation that is `in_step` makes its thread pause first. The scheduler resumes the earliest lanes of a
warp together, so those that then report are one request, and the profile need keep no trace.
"""

from itertools import groupby

from ...analysis.points_to import PointsTo
from ...diagnostics import CompileError, Diagnostic
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Program, Region, Value, walk
from ...ir.operations import Effect, accesses_memory, effects, waits_for_grid
from ...ir.products import QUAD, Product
from ...ir.types import Scalar, Type
from ...passes.barriers.block_barriers import has_split_barriers, is_barrier_step
from ...passes.normalise.inline import inline
from .marks import add_mark, library_name

FLOATING_POINT = {"add": 1, "sub": 1, "mul": 1, "div": 1, "fma": 2}
ONE_BLOCK_AT_A_TIME = "the profile runs a sample, one block at a time, so it cannot wait at `grid.sync()`"


def refuse_launches(program: Program) -> None:
    if program.children:
        message = "a kernel that launches kernels cannot be profiled; profile its children by themselves"
        raise CompileError(Diagnostic(message, program.kernel.span, "unsupported"))


def refuse_grid_barriers(program: Program) -> None:
    if any(map(waits_for_grid, program.walk())):
        raise CompileError(Diagnostic(ONE_BLOCK_AT_A_TIME, program.kernel.span, "unsupported"))


def count_lines(program: Program) -> None:
    """Puts a note before each line and each branch of the user's code.

    It runs before inlining, so that a function of CUDA's is one operation, and its branches are not counted.
    """
    for function in program.functions.values():
        if not library_name(function):
            _count(program, function.body, is_statement=True)
    _count(program, program.block_body.ops[-1].regions[0], is_statement=True)


def _count(program: Program, region: Region, is_statement: bool, is_test: bool = False) -> None:
    """Adds the notes to one region. `is_test` if it is a loop's test.

    The sides of `?:`, `&&` and `||` are not statements: a GPU seldom branches for them.
    """
    builder, yielded = Builder(), region.yielded
    for _, on_one_line in groupby(region.statements, _line):
        ops = list(on_one_line)
        builder.span = ops[0].span
        operations = sum(_operations(program, op) for op in ops)
        if operations or (is_statement and _line(ops[0])):
            marks = ("statement",) if is_statement else ()
            builder.emit("note", detail="line", width=operations, marks=marks, in_step=1)
        for op in ops:
            holds_statements = is_statement and not op.results
            for inner in op.regions:
                is_loop_test = op.code == "while" and inner is op.regions[0]
                _count(program, inner, holds_statements, is_loop_test)
            if op.code == "if" and holds_statements:
                builder.span = op.span
                builder.emit("note", op.operands[0], detail="branch", in_step=1)
            builder.ops.append(op)
    if is_test and not isinstance(yielded[0], Constant):
        builder.span = region.ops[-1].span
        builder.emit("note", yielded[0], detail="branch", in_step=1)
    region.set(builder.ops, yielded)


def _line(op: Op) -> object:
    """The line that an operation counts towards, if any.

    A function's variables and parameters all come first, and a loop's own regions speak for its line.
    """
    is_parameter = op.code == "store" and isinstance(op.operands[1], Value) and not op.operands[1].op
    is_run = op.code not in ("local", "while", "scope", "label") and not is_parameter
    return (op.span.source, op.span.line) if op.span and is_run else None


def _is_float(type: Type) -> bool:
    return isinstance(type, Scalar) and type.is_float


def _operations(program: Program, op: Op) -> int:
    """How many floating-point operations it counts as. A call of CUDA's, such as `expf`, is one."""
    if op.code == "call" and not op.results and library_name(program.functions[op.detail]):
        return _in_products(program, op)
    if not (op.results and _is_float(op.result.type)):
        return 0
    if op.code != "call":
        return FLOATING_POINT.get(op.code, 0)
    callee = program.functions[op.detail]
    name = library_name(callee)
    takes_floats = any(_is_float(operand.type) for operand in op.operands)
    if not name or not takes_floats or name.startswith("__shfl") or effects(callee.body.ops) & Effect.WARP:
        return 0
    return 2 if name.lstrip("_").startswith("fma") and "max" not in name else 1


def _in_products(program: Program, op: Op) -> int:
    """The multiplications and additions that one thread's share of a call like `mma_sync` comes to."""
    if op.code == "product":
        return 2 * QUAD * Product(op, op.operands[1:]).slices * len(op.results)
    is_ours = op.code == "call" and op.detail.startswith(("mma_sync", "__warp_product"))
    return (
        sum(_in_products(program, inner) for inner in program.functions[op.detail].body.ops) if is_ours else 0
    )


def leave_out_split_barriers(program: Program) -> None:
    """Has no request counted for the words of a `cuda::barrier`, which a GPU updates by its own means."""
    if not has_split_barriers(program):
        return
    inline(program, is_kept=is_barrier_step)
    for function in filter(is_barrier_step, program.functions.values()):
        for op in filter(accesses_memory, walk(function.body.ops)):
            op.attributes["unit"] = 0


def count_accesses(program: Program) -> None:
    """Reports only the accesses that a GPU would make a request for.

    That leaves out those to a thread's own arrays, and the later parts of a wide access.
    """
    points_to = PointsTo(program)
    for op in filter(accesses_memory, program.walk()):
        is_own = all(isinstance(array, Value) and array.op for array in points_to.of(op.operands[0]))
        if op.attributes.get("unit") and not is_own:
            op.attributes["in_step"] = 1
        else:
            op.attributes.pop("marks", None)


def mark_spins(program: Program) -> None:
    """Marks the spin loops. One may wait for an earlier block, which a sample must then not leave out."""
    for op in program.walk():
        if (op.code, op.detail) == ("pause", "spin"):
            add_mark(op, "spin")
