"""Has each warp keep in step, and say what it does: each line, each branch and each access."""

from itertools import groupby

from ...analysis.points_to import PointsTo
from ...diagnostics import CompileError, Diagnostic
from ...ir.builder import Builder
from ...ir.nodes import Constant, Op, Program, Region, Value
from ...ir.operations import Effect, accesses_memory, effects, waits_for_grid
from ...ir.types import Scalar, Type
from .as_written import add_mark, library_name

FLOATING_POINT = {"add": 1, "sub": 1, "mul": 1, "div": 1, "fma": 2}
ONE_BLOCK_AT_A_TIME = "the profile runs a sample, one block at a time, so it cannot wait at `grid.sync()`"


def refuse_grid_barriers(program: Program) -> None:
    if any(map(waits_for_grid, program.walk())):
        raise CompileError(Diagnostic(ONE_BLOCK_AT_A_TIME, program.kernel.span, "unsupported"))


def count_lines(program: Program) -> None:
    """Before inlining, so that a function of CUDA's is one operation, and its branches are not the user's."""
    for function in program.functions.values():
        if not library_name(function):
            _count(program, function.body, is_statement=True)
    _count(program, program.block_body.ops[-1].regions[0], is_statement=True)


def _count(program: Program, region: Region, is_statement: bool, loop: Op | None = None) -> None:
    """The sides of `?:`, `&&` and `||` are not statements: a GPU seldom branches for them."""
    builder, yielded = Builder(), region.yielded
    for _, on_one_line in groupby(region.statements, _line):
        ops = list(on_one_line)
        builder.span = ops[0].span
        operations = sum(_operations(program, op) for op in ops)
        if operations or (is_statement and _line(ops[0])):
            marks = ("statement",) * is_statement
            builder.emit("note", detail="line", width=operations, marks=marks, in_step=1)
        for op in ops:
            for position, inner in enumerate(op.regions):
                is_test = op.code == "while" and not position
                _count(program, inner, is_statement and not op.results, op if is_test else None)
            if op.code == "if" and is_statement and not op.results:
                builder.span = op.span
                builder.emit("note", op.operands[0], detail="branch", in_step=1)
            builder.ops.append(op)
    if loop and not isinstance(yielded[0], Constant):
        builder.span = region.ops[-1].span
        builder.emit("note", yielded[0], detail="branch", in_step=1)
    region.set(builder.ops, yielded)


def _line(op: Op) -> object:
    """A function's variables and parameters all come first, and a loop's own regions speak for its line."""
    is_parameter = op.code == "store" and isinstance(op.operands[1], Value) and not op.operands[1].op
    is_run = op.code not in ("local", "while", "scope", "label") and not is_parameter
    return (op.span.source, op.span.line) if op.span and is_run else None


def _is_float(type: Type) -> bool:
    return isinstance(type, Scalar) and type.is_float


def _operations(program: Program, op: Op) -> int:
    if not (op.results and _is_float(op.result.type)):
        return 0
    if op.code != "call":
        return FLOATING_POINT.get(op.code, 0)
    callee = program.functions[op.detail]
    name, takes_floats = library_name(callee), any(_is_float(each.type) for each in op.operands)
    if not name or not takes_floats or name.startswith("__shfl") or effects(callee.body.ops) & Effect.WARP:
        return 0
    return 2 if name.lstrip("_").startswith("fma") and "max" not in name else 1


def count_accesses(program: Program) -> None:
    """Those that a GPU would make a request for: not a thread's own arrays, nor the rest of a wide access."""
    origins = PointsTo(program)
    for op in filter(accesses_memory, program.walk()):
        is_own = all(isinstance(each, Value) and each.op for each in origins.of(op.operands[0]))
        if op.attributes.get("unit") and not is_own:
            op.attributes["in_step"] = 1
        else:
            op.attributes.pop("marks", None)


def mark_spins(program: Program) -> None:
    """A kernel that has one may wait for an earlier block, which a sample must then not leave out."""
    for op in program.walk():
        if (op.code, op.detail) == ("pause", "spin"):
            add_mark(op, "spin")
