"""Makes a kernel's IR ready for one form of source. It changes as little as it can, to keep the user's shape.

A function stays a function unless the form could not give it what it uses. Barriers are split only for a
form that has none, or that cannot have some threads miss one or leave early from a branch that has one.
"""

import re
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import NoReturn

from ...analysis.waiting import is_spin_loop
from ...diagnostics import CompileError, Diagnostic, Span
from ...ir.nodes import Builtin, Function, Op, Program, Region, Value, Variable, walk
from ...ir.operations import HEAP_OPERATIONS, OPERATIONS, Effect, effects, waits_for_grid
from ...ir.pointers import root_of
from ...ir.types import Array, Struct, is_pointer, target_of
from ...passes.normalise.inline import inline, is_library
from ...passes.normalise.lower_exits import lower_exits, lower_exits_of
from ...passes.normalise.ssa import ssa
from ...passes.pipeline import in_ssa_form, split_at_every_barrier
from ...passes.thread_loops import thread_loops
from .idioms import (
    chain_switches,
    copy_whole_structs,
    enter_masked_branches,
    plain_atomics,
    return_directly,
    sink_to_uses,
)
from .tree import is_string

SMALL = 4  # Operations of a library function that is written out where it is used.
# The functions of these headers have other names or types in the IR than in CUDA.
IN_CLASSES = re.compile(r"(async_copies|awbarrier|half\w*|fp8|tiles|random\w*|types|new|wide)\.cuh|\w+/.*")
C_MATHS = ("exp", "exp2", "log", "log2", "log10", "sin", "cos", "tanh", "erf", "erfc", "pow")


@dataclass(frozen=True, slots=True)
class SourceForm:
    """What the language of a translation can express."""

    name: str
    has_warps: bool = False  # And all else that only CUDA has.
    has_barriers: bool = False
    has_pointers: bool = True  # That can lead to any memory, and so can be passed to any function.
    is_guarded: bool = False  # Whether it checks each access: see `c/guarded.py` and `python/guarded/`.

    def refuse(self, feature: str, span: Span | None) -> NoReturn:
        """Raises the error for what the form lacks. `feature` is a plural."""
        raise CompileError(Diagnostic(f"{feature} cannot be translated to {self.name}", span, "unsupported"))


def prepare(source: Program, form: SourceForm) -> Program:
    """A copy of the program with only what the form can express. What cannot be made so is refused."""
    program = source.copy()
    if any(map(waits_for_grid, source.walk())):
        form.refuse("barriers across a grid", source.kernel.span)
    for op in source.walk():
        if (op.code, op.detail) == ("call", "__inline_ptx"):
            form.refuse("`asm` statements", op.span)
        if op.code == "product":
            form.refuse("products on the tensor cores", source.kernel.span)
        if op.code == "spawn":
            form.refuse("launches in device code", op.span)
        if op.code == "peek":
            form.refuse("textures and surfaces", source.kernel.span)
    if not form.has_warps:
        _refuse_what_only_cuda_has(source, form)
    _prepare_library(program, form)
    threads = thread_loops(program)[0].regions[0]
    inlined = set() if form.has_warps else _needing_context(program, form)
    for function in filterfalse(is_library, program.all_functions):
        body = threads if function is program.kernel else function.body
        has_switch = not chain_switches(body)
        # A thread's `return` will become the thread loop's `continue`, which cannot leave an inner loop.
        is_looped = function is program.kernel and not form.has_barriers and _returns_from_loop(body)
        if has_switch or is_looped or function.name in inlined:
            lower_exits_of(function, body)
            return_directly(body)

    def is_kept(callee: Function) -> bool:
        if not is_library(callee):
            return callee.name not in inlined
        return _is_kept(callee, form)

    inline(program, is_kept)
    for op in program.walk():
        if op.code == "call" and op.detail in inlined:
            feature = f"recursive or very large functions like `{op.detail}`, which would have to be inlined,"
            form.refuse(feature, op.span)

    if not form.has_warps and effects(program.kernel.body.ops) & Effect.BLOCK:
        # CUDA lets threads leave before a barrier, and OpenCL does not. There, a mask keeps them idle.
        split = _split(program)
        may_miss = any(op.mask or op.code == "count" for op in split.walk())
        is_in_branch = any(op.code == "if" and effects([op]) & Effect.BLOCK for op in program.walk())
        if may_miss or is_in_branch or not form.has_barriers:
            program = split
    if not form.has_barriers and not form.is_guarded:
        plain_atomics(program, lambda op: getattr(root_of(op.operands[0]), "space", "") == "shared")
    if form.name != "numba" and not form.is_guarded:  # Those two access one number at a time.
        copy_whole_structs(program)
    return program


def _refuse_what_only_cuda_has(source: Program, form: SourceForm) -> None:
    """Refuses what relies on a warp's lock-step, on threads that run at the same time, or on the heap."""
    for op in in_ssa_form(source).walk():
        if OPERATIONS[op.code].effect & Effect.WARP:
            name = op.span.text.partition("(")[0].strip() if op.span else op.code
            form.refuse(f"warp functions such as `{name}`", op.span)
        if op.code == "while" and is_spin_loop(op) and _can_signal(op):
            form.refuse("loops that wait for another thread", op.span)
        if op.detail == "volatile" and op.code == "store" and not _is_global(op):
            form.refuse("`volatile` accesses to shared memory, which rely on a warp's lock-step,", op.span)
        if op.code in ("address", "pointer") and op.detail == "shared":
            form.refuse("shared addresses, as inline PTX has them,", op.span)
        if op.code == "clock":
            form.refuse("`clock` and `clock64`", op.span)
        if op.code in HEAP_OPERATIONS:
            form.refuse("`malloc`, `free`, `new` and `delete` in device code", op.span)


def _can_signal(loop: Op) -> bool:
    """Whether another thread could end the loop, by an atomic or through `volatile` memory."""
    return any(op.code in ("atomic", "fence") or op.detail == "volatile" for op in walk([loop]))


def _is_global(access: Op) -> bool:
    root = root_of(access.operands[0])
    if isinstance(root, Variable):
        return root.space != "shared"
    return not isinstance(root, Value) or not root.op or root.op.code == "local"


def _only(functions: dict[str, Function]) -> Program:
    """A program of these functions and an empty kernel, so that a pass changes only these."""
    body = Region([Op("parallel", regions=[Region([Op("parallel", regions=[Region()])])])])
    return Program(Function("", body), functions)


def _prepare_library(program: Program, form: SourceForm) -> None:
    """Puts the library's functions in SSA form, and has the language's own maths functions called.

    Every form has C's maths functions, so our polynomials for them are left out.
    """
    for op in program.walk() if not form.has_warps else ():
        callee = program.functions.get(op.detail) if op.code == "call" else None
        name = op.detail.partition(".")[0].removeprefix("__")
        has_one_type = op.results and all(operand.type is op.results[0].type for operand in op.operands)
        is_in_c = name in C_MATHS or name.removesuffix("f") in C_MATHS
        if callee and is_library(callee) and has_one_type and is_in_c:
            op.code, op.detail = "libm", name
        elif op.code == "fma" and is_library(op):
            op.detail = "exact"  # The library counts on its single rounding, so it stays a call of `fma`.
    library = _only({name: callee for name, callee in program.functions.items() if is_library(callee)})
    lower_exits(library)
    ssa(library)


def _is_kept(function: Function, form: SourceForm) -> bool:
    """Whether a library function stays a call. CUDA has them all, but the IR passes structs its own way."""
    name, ops = function.name.partition(".")[0], list(walk(function.body.ops))
    targets = [target_of(value.type) for value in function.body.parameters if is_pointer(value.type)]
    if form.has_warps:
        is_removed = name != "__activemask" and any(op.code == "active_mask" for op in ops)
        is_ours = function.span is not None and IN_CLASSES.fullmatch(function.span.source.name)
        return not (is_removed or is_ours or any(isinstance(target, Struct) for target in targets))
    is_computation = not targets and not effects(ops) & (Effect.STRINGS | Effect.BLOCK | Effect.WARP)
    return is_computation and len(ops) > SMALL + 1 and not _uses_context(function, form)


def _uses_context(function: Function, form: SourceForm) -> bool:
    """Whether the function uses what only a kernel has in this form, such as a barrier or `threadIdx`."""
    ops = list(walk(function.body.ops))
    operands = [operand for op in ops for operand in op.operands]
    variables = [operand for operand in operands if isinstance(operand, Variable) and not is_string(operand)]
    if effects(ops) & Effect.BLOCK or any(variable.space == "shared" for variable in variables):
        return True
    if not form.has_barriers and any(isinstance(operand, Builtin) for operand in operands):
        return True
    types = [function.returns, *(parameter.type for parameter in function.body.parameters)]
    has_arrays = any(isinstance(op.attributes.get("content"), Array | Struct) for op in ops)
    has_memory = variables or any(map(is_pointer, types)) or (form.is_guarded and has_arrays)
    return not form.has_pointers and bool(has_memory or any(op.code == "trap" for op in ops))


def _needing_context(program: Program, form: SourceForm) -> set[str]:
    """The user's functions that use what only the kernel has, or that call one which does."""
    needy = {name for name, callee in program.functions.items() if _uses_context(callee, form)}
    needy -= {
        name for name in needy if is_library(program.functions[name]) and _is_self_contained(program, name)
    }
    calls = {name: {op.detail for op in walk(callee.body.ops)} for name, callee in program.functions.items()}
    while more := {name for name, callees in calls.items() if callees & needy} - needy:
        needy |= more
    return {name for name in needy if not is_library(program.functions[name])}


def _is_self_contained(program: Program, name: str) -> bool:
    """Whether a library function needs only what its caller gives it."""
    ops = program.functions[name].body.ops
    return not effects(ops) & Effect.BLOCK and not any(op.code == "trap" for op in walk(ops))


def _returns_from_loop(body: Region) -> bool:
    return any(inner.code == "return" for op in walk(body.ops) if op.code == "while" for inner in walk([op]))


def _split(program: Program) -> Program:
    """A copy whose kernel has been through the engine's barrier passes. Its callees stay as they are."""
    split = program.copy()
    functions, split.functions = split.functions, {}
    for name, function in functions.items():
        split.functions[name] = replace(function, body=Region([], function.body.parameters))
    lower_exits_of(split.kernel, thread_loops(split)[0].regions[0])
    ssa(split)
    split_at_every_barrier(split)
    enter_masked_branches(split)
    sink_to_uses(split)
    return replace(split, functions=functions)
