"""The file that the `numba` target runs, and the tests that let its launch stop.

    def k_block(blockIdx, blockDim, gridDim, block):     the translation's function for one block
    def run_blocks(launch, worker, scratch, ...):        what the runtime calls, on each core

The translation's `prange` is left out. An error cannot leave one, and an interrupt cannot end one.
"""

from collections.abc import Sequence
from dataclasses import replace

from .....analysis.points_to import PointsTo
from .....diagnostics import CompileError, Diagnostic
from .....ir.nodes import Constant, Program
from .....ir.printer import Line
from .....ir.types import BOOL, I8, U8, Array, Pointer, Scalar, Struct
from .....passes.normalise.fuse_operators import fuse_operators, has_fusable
from .....passes.pipeline import in_ssa_form
from ....cpu.generate import ENTRY
from ....cpu.layout import DEEPEST_RECURSION, MOST_PRINTED, Launch, Manifest, SiteKind
from ... import tree
from ...pointers import refuse_pointers_in_memory
from ...preparing import prepare
from ...tree import BODY, Expression, Name, Node, SourceFunction, Statement, names_in, nodes_in
from ...writer import Text, call
from ..expressions import held_as, type_name
from ..writer import FROM_NUMBA, RESERVED, NumbaWriter
from .memory import HERE, GuardedMemory

UNEXPECTED = "Numba raised an exception in this block"
SHORT_LOOP = 4096  # Iterations that need not look for an interrupt.
INTRINSICS = (
    "DIM3", "HERE", "address", "argument", "atomic", "deeper", "dynamic_shared", "enter_block", "fail",
    "fail_unless_stopped", "fence", "in_scratch", "null", "on_stack", "operation", "own", "passed",
    "pointer_slots", "poll", "printer", "read", "scratch_at", "step", "thread_of", "variable", "write",
)  # fmt: skip

OPENING = f"""import math

import numpy as np
from numba import {", ".join(FROM_NUMBA)}, carray, cfunc, void
from numba.extending import intrinsic
from numba.types import voidptr

from {__package__}.intrinsics import {", ".join(INTRINSICS)}

OPTIONS = dict(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
compiled = njit(**OPTIONS)"""

CLOSING = f"""@cfunc(void(voidptr, voidptr, voidptr, uint32, uint32, uint32, uint32), error_model="numpy")
def {ENTRY}(launch, worker, scratch, first, end, y, z):
    try:
        for x in range(int64(first), int64(end)):
            blockIdx, blockDim, gridDim, block = enter_block(launch, worker, scratch, x, y, z)
            poll(block)
            run_block(blockIdx, blockDim, gridDim, block)
    except Exception:  # Our own comes only once the launch has been stopped. Any other is Numba's.
        fail_unless_stopped(launch, worker, {{site}})"""

ROLL_CALL = '''@compiled
def roll_call(present, arrived, block, site):
    """Fails if a thread comes to this barrier after it has missed one. No thread at all may come."""
    if arrived.any():
        for thread in range(arrived.size):
            if arrived[thread] and not present[thread]:
                fail(thread_of(block, thread), site)
            present[thread] = arrived[thread]'''


class GuardedWriter(GuardedMemory):
    """Writes one kernel. Once `lines` has returned, `manifest` says how to launch it."""

    form = replace(NumbaWriter.form, is_guarded=True)
    reserved = "|".join([RESERVED, *INTRINSICS]) + (
        rf"|{ENTRY}|run_block|roll_call|carray|cfunc|void(ptr)?|here|present|everyone|given|Exception|dict"
        r"|printf_\d+|OPTIONS|DYNAMIC_START|\w+_[iuf](8|16|32|64)"
    )

    def __init__(self, program: Program) -> None:
        self.source, self.spellings, self.sites = program, {}, {}
        self.manifest = Manifest(
            may_run_long=any(op.code in ("while", "call", "printf") for op in program.walk())
        )
        self._loop_sites: list[Text] = []
        super().__init__([program])

    def prepared(self, program: Program) -> Program:
        """The program with exactly the CPU target's multiply-adds."""
        if has_fusable(program):
            program = in_ssa_form(program)
            fuse_operators(program)
        program = prepare(program, self.form)
        for op in program.walk():
            if op.code == "fma":
                op.detail = "exact"
        return program

    def adjust(self, routine: SourceFunction) -> None:
        refuse_pointers_in_memory(routine, self.form)
        self.keep_apart(routine)
        super().adjust(routine)
        for name in (*routine.parameters, *names_in(routine.body)):
            name.text = name.text or self.names.take("text")  # A string has no name.
            spelling = name.variable.name if name.variable else name.text.removesuffix("_each")
            self.spellings[name] = spelling.partition(".")[0]

    # ---- The file

    def lines(self) -> list[Line]:
        arguments = self._arguments()
        for function in self.visiting(self.functions.values()):
            self.refuse_mutual_recursion(function)
            types = ", ".join([*(held_as(parameter.type) for parameter in function.parameters), "HERE"])
            names = [*(parameter.text for parameter in function.parameters), "here"]
            self.define(f"@njit({held_as(function.returns)}({types}), **OPTIONS)", function.name, names)
            self._write_routine([])
        (self.routine,) = self.kernels
        decorator = "@njit(void(DIM3, DIM3, DIM3, HERE), **OPTIONS)"
        self.define(decorator, "run_block", ["blockIdx", "blockDim", "gridDim", "block"])
        self._write_routine(["here = block", "threads = blockDim.x * blockDim.y * blockDim.z", *arguments])
        self.put("\n\n" + CLOSING.format(site=self.site("trap", self.routine.span, 0, UNEXPECTED).text))
        routines = self.taken_lines()

        dynamic = [name.type.alignment for name in names_in(self.routine.body) if name.is_dynamic]
        self.put(f"{OPENING}\nDYNAMIC_START = {self.reserve(0, max(dynamic, default=1))}")
        for text in self.helpers.values():
            self.put("\n\n" + text)
        self.manifest.sites = [replace(site, kernel=self.source) for site in self.sites]
        return self.taken_lines() + routines

    def _arguments(self) -> list[str]:
        """The statements that fetch the kernel's arguments from the launch record."""
        program = in_ssa_form(self.source)
        written = PointsTo(program).written
        self.manifest.written = [
            at for at, value in enumerate(program.kernel.body.parameters) if value in written
        ]
        statements, word = [], int(Launch.ARGUMENTS)
        for declared, name in zip(program.signature, self.kernels[0].parameters, strict=True):
            type = declared.type
            content = type if isinstance(type, Struct) else Array(getattr(type, "target", type), 0)
            tag = self.tag(declared.name, content, "global", is_argument=True)
            if isinstance(type, Scalar):
                statements.append(f"{name.text} = {held_as(type)}(argument(here, {type_name(type)}, {word}))")
            else:
                statements.append(f"{name.text} = passed(here, {word}, {tag})")
            word += 1 if isinstance(type, Scalar) else 2
        self.first_variable = word
        return statements

    def _write_routine(self, opening: Sequence[str]) -> None:
        """Writes these statements, then the routine's memory, and then its own statements."""
        routine = self.routine
        with self.indented():
            for statement in opening:
                self.put(statement)
            for name in {name.text: name for name in names_in(routine.body)}.values():
                self._allocate(name)
            if self._has_roll_calls():
                for flags in "present", "everyone":
                    self.put(f"{flags} = {self.slots(BOOL).text}\n{flags}[:] = True")
        self.write_statements(routine)

    def _allocate(self, name: Name) -> None:
        if name.kind == "parameter":
            if name in self.address_taken and isinstance(name.type, Scalar):
                self.put(f"given, {name.text} = {name.text}, {self.allocation(name).text}")
                self.put(self.assignment(name, Name("given", name.type, "value"), is_new=False))
        elif self.is_in_memory(name):
            self.put(f"{name.text} = {self.allocation(name).text}", name.span)
        elif name.kind == "slot":
            self.put(f"{name.text} = {self.slots(name.type).text}", name.span)

    # ---- Statements

    def shape(self, name: Name) -> list[str]:
        """Only whether there is one matters here, as a pointer has no dimensions."""
        return ["..."] if self.is_in_memory(name) or name.kind == "slot" else []

    def write_threads(self, loop: Statement) -> None:
        """Loops over all three axes, as a launch may have any block."""
        for depth, axis in enumerate("zyx"):
            self.put("    " * depth + f"for threadIdx_{axis} in range(blockDim.{axis}):")
        rank = "(threadIdx_z * blockDim.y + threadIdx_y) * blockDim.x + threadIdx_x"
        with self.indented(2):
            self.block(loop.blocks[0], f"thread = {rank}\nhere = thread_of(block, thread)")
        self.put("here = block")

    def loop_body(self, loop: Statement) -> None:
        """Each iteration first looks whether the launch has been stopped, unless the loop is short."""
        if self._is_short(loop):
            self.block(loop.blocks[BODY])
            return
        self._loop_sites.append(self.site("loop", loop.span))
        self.block(loop.blocks[BODY], call("poll", HERE, *self._loop_sites).text)
        self._loop_sites.pop()

    def _is_short(self, loop: Statement) -> bool:
        counted = self.as_range(loop)
        if not counted or any(tree.statements_in(loop.blocks[BODY], "loop")):
            return False
        start, limit = counted.start, counted.test.operands[1]
        if not (isinstance(start, Constant) and isinstance(limit, Constant)):
            return False
        return abs(limit.value - start.value) <= SHORT_LOOP

    def special(self, node: Node) -> Text:
        match node.code:
            case "call":
                callee, here = self.functions[node.detail], HERE
                if callee is self.routine:
                    here = call("deeper", HERE, self.site("recursion", node.span, 0, str(DEEPEST_RECURSION)))
                return call(callee.name, *map(self.text, node.operands), here)
            case "trap":
                kind: SiteKind = "assert" if node.is_assertion else "trap"
                return call("fail", HERE, self.site(kind, node.span, 0, node.detail))
            case "fence":
                return Text("fence()")
            case "barrier" if self._has_roll_calls():
                self.helpers["roll_call"] = ROLL_CALL
                (mask,) = node.operands or [Name("everyone", BOOL, "slot")]
                assert isinstance(mask, Name)
                return Text(f"roll_call(present, {mask.text}, block, {self.site('barrier', node.span).text})")
            case "printf" | "printf_with":
                return self._print(node)
        return super().special(node)

    def _has_roll_calls(self) -> bool:
        """Whether some threads may miss a barrier."""
        return any(barrier.operands for barrier in nodes_in(self.routine.body, "barrier"))

    def _print(self, node: Node) -> Text:
        if len(node.operands) > MOST_PRINTED:
            raise CompileError(
                Diagnostic(f"printf takes at most {MOST_PRINTED} arguments", node.span, "limit")
            )
        self.manifest.prints = True
        name, format = f"printf_{len(self.helpers)}", node.detail if node.code == "printf" else None
        self.helpers[name] = f"{name} = printer({format!r})"
        return call(name, HERE, *map(self._field, node.operands))

    def _field(self, operand: Expression) -> Text:
        """An argument of `printf`, in its own type. A pointer comes with whether it leads to characters."""
        if isinstance(operand.type, Pointer):
            return Text(f"({self.text(operand).text}, {operand.type.target in (I8, U8)})")
        return call(type_name(operand.type), self.text(operand))
