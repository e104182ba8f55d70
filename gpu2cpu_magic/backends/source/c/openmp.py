"""C with OpenMP: the blocks are one parallel loop, and a block's threads are plain loops."""

from ....ir.arithmetic import integer_for_nan, saturating_type
from ....ir.nodes import Builtin, Constant, Program
from ....ir.types import U32, Array, Pointer, Scalar, scalar_of
from ..preparing import SourceForm
from ..tree import Expression, Name, Node, SourceFunction, Statement, node_of, place_at
from ..writer import Text, axes_of, has_dynamic_shared, has_slots, rank_in, slot_of
from .writer import REVERSE_BITS, UPDATES, CWriter

OPENING = """// Translated from CUDA by gpu2cpu. Each kernel takes its grid and its block first.
// Build it with: cc -O2 -march=native -fopenmp -fwrapv -fno-strict-aliasing -c FILE.c

#include <assert.h>
#include <math.h>
#include <stdbool.h>
{}
typedef struct {{ unsigned x, y, z; }} dim3;"""

BY_HELPER = {
    "min": "return x < y ? x : y;",
    "max": "return x > y ? x : y;",
    "abs": "return x < 0 ? -x : x;",
    "mul_high": "return (unsigned __int128)x * y >> {bits};",
    "count_ones": "return __builtin_popcountll((unsigned long long)x << (64 - {bits}));",
    "leading_zeros": "return x ? __builtin_clzll((unsigned long long)x << (64 - {bits})) : {bits};",
    "reverse_bits": REVERSE_BITS,
    "bitcast": "{type} same;\n__builtin_memcpy(&same, &x, sizeof x);\nreturn same;",
}
COMPARE_AND_SWAP = """{type} old, updated;
__atomic_load(at, &old, __ATOMIC_RELAXED);
do updated = {update};
while (!__atomic_compare_exchange(at, &old, &updated, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
return old;"""
COUNT = "unsigned total = 0;\nfor (unsigned k = 0; k < count; k++) total += votes[k];\nreturn total;"
SATURATE = """// As on a GPU, what does not fit becomes the nearest `{type}`.
return x != x ? {of_nan} : x <= {least} ? {lowest} : x >= {past} ? {highest} : ({type})x;"""
COMMUTING = {"add": "+", "and": "&", "or": "|", "xor": "^"}


class OpenMPWriter(CWriter):
    """Writes C for GCC. Its barriers have been split, and its slots are variable-length arrays."""

    form = SourceForm("openmp")
    reserved = (
        r"dim3|threads?|shared_bytes|dynamic_shared|linux|unix|EOF|std(in|out|err)|is(nan|inf|finite)|signbit"
    )
    library = (
        r"main|[jy][01n]f?|remove|rename|puts|[fs]n?printf|f(open|close|read|write|flush)|FILE"
        r"|(gamma|round|nan|ldexp|frexp|modf|fdim|ilogb|scalbl?n|remquo|nearbyint"
        r"|l?lr(int|ound)|drem|finite|significand)[fl]?"
    )

    def opening(self) -> str:
        return OPENING.format("#include <stdio.h>\n" if self.uses("printf", "printf_with") else "")

    def builtin(self, builtin: Builtin) -> str:
        return builtin.name.replace("Idx.", "Idx_")

    def variable(self, name: Name) -> str:
        return f"{name.text}[{slot_of(self.routine)}]" if name.kind == "slot" else name.text

    def declaration(self, name: Name) -> str:
        if name.kind == "slot":
            return self.declared(name.type, f"{name.text}[threads]", self.qualifiers_of(name))
        if isinstance(name.type, Array) and not name.type.count:
            return f"{self.declared(Pointer(name.type.element), name.text)} = (void *)dynamic_shared"
        return super().declaration(name)

    def write_variable(self, name: Name) -> None:
        self.definition(name, "")

    def write_kernel(self, kernel: SourceFunction, program: Program) -> None:
        grid, block = axes_of(kernel, is_grid=True), axes_of(kernel, is_grid=False)
        parameters, dynamic = ["dim3 gridDim", "dim3 blockDim"], ""
        if has_dynamic_shared(kernel):
            parameters.append("unsigned shared_bytes")
            dynamic = "_Alignas(16) char dynamic_shared[shared_bytes + 1];"
        parameters += map(self.declaration, kernel.parameters)
        self.put(self.head(f"void {kernel.name}", parameters) + " {", kernel.span)
        with self.indented():
            unused = [f"gridDim.{axis} == 1" for axis in "xyz" if axis not in grid]
            unused += [f"blockDim.{axis} == 1" for axis in "xyz" if axis not in block]
            if unused:
                self.put(f"assert({' && '.join(unused)});")
            if has_slots(kernel.body):
                self.put(f"const unsigned threads = {' * '.join(f'blockDim.{axis}' for axis in block)};")
            collapse = f" collapse({len(grid)})" if len(grid) > 1 else ""
            self.put(f"#pragma omp parallel for{collapse}")
            self._write_nest("blockIdx", "gridDim", grid, dynamic, kernel.body)
        self.put("}")

    def write_threads(self, loop: Statement) -> None:
        axes, rank = axes_of(self.routine, is_grid=False), rank_in(self.routine, loop)
        self._write_nest("threadIdx", "blockDim", axes, rank and f"unsigned thread = {rank};", loop.blocks[0])

    def _write_nest(self, index: str, size: str, axes: str, opening: str, body: list[Statement]) -> None:
        counters = [(f"{index}_{axis}", f"{size}.{axis}") for axis in reversed(axes)]
        heads = (f"for (unsigned {counter} = 0; {counter} < {end}; {counter}++)" for counter, end in counters)
        self.put("\n".join(heads) + " {")
        with self.indented():
            if opening:
                self.put(opening)
            self.block(body)
        self.put("}")

    def needs_own_line(self, statement: Statement) -> bool:
        return super().needs_own_line(statement) or bool(node_of(statement.value, "atomic"))

    def block(self, block: list[Statement]) -> None:
        for statement in block:
            done = node_of(statement.value, "barrier", "atomic") if statement.code == "do" else None
            if done and done.code == "barrier":
                self.put("// __syncthreads()", statement.span)
            elif done and done.detail in COMMUTING:
                place = self.text(place_at(done.operands[0])).text
                value = self.text(done.operands[1]).text
                self.put(f"#pragma omp atomic\n{place} {COMMUTING[done.detail]}= {value};", statement.span)
            else:
                super().block([statement])

    def saturated(self, operand: Expression, source: Scalar, target: Scalar) -> Text:
        type = saturating_type(target)
        results = {"lowest": type.lowest, "highest": type.highest, "of_nan": integer_for_nan(source, type)}
        texts = {name: self.text(Constant(type, number)).text for name, number in results.items()}
        least, past = float(type.lowest), type.highest + 1.0
        body = SATURATE.format(type=self.declared(type), least=least, past=past, **texts)
        helper = self.helper(f"{source}_to_{target}", target, f"{self.declared(source)} x", body)
        return self.called(helper, [operand])

    def special(self, node: Node) -> Text:
        match node.code, node.operands:
            case "atomic", (pointer, *values):
                type = self.declared(node.type)
                names = ("*at", "expected", "value") if len(values) > 1 else ("*at", "value")
                parameters = ", ".join(f"{type} {name}" for name in names)
                body = COMPARE_AND_SWAP.format(type=type, update=UPDATES[node.detail])
                name = self.helper(f"atomic_{node.detail}_{node.type}", node.type, parameters, body)
                return self.called(name, [pointer, *values])
            case "count", (Name(text=votes),):
                name = self.helper("count_true", U32, "const bool *votes, unsigned count", COUNT)
                return Text(f"{name}({votes}, threads)")
            case "fence", _:
                return Text("__atomic_thread_fence(__ATOMIC_SEQ_CST)")
            case "trap", _:
                return Text("__builtin_trap()")
            case "mul_high", _ if scalar_of(node.type).is_signed:
                return self.by_helper(node, BY_HELPER[node.code].replace("unsigned ", ""))
        return self.by_helper(node, BY_HELPER[node.code])
