"""OpenCL C 1.2, in which every pointer must say which memory it leads to.

A work-group is a block, so barriers stay. But every thread must come to each, where CUDA lets some leave
first; `preparing.py` gives such a kernel masks, which keep those threads idle. Two rewrites at the end of
this file, and a `volatile` on masks, work round kernels that PoCL 3.1 would miscompile.
"""

import re
from collections.abc import Sequence

from ....ir.arithmetic import integer_for_nan, saturating_type
from ....ir.nodes import Builtin, Constant, Program
from ....ir.types import F32, F64, I8, U8, U32, VOID, Array, Pointer, Scalar, holds_pointers, scalar_of
from .. import tree
from ..pointers import Source, refuse_pointers_in_memory, sources_of
from ..preparing import SourceForm
from ..tree import BODY, Expression, Name, Node, SourceFunction, Statement, node_of, nodes_in, string_in
from ..writer import Text, has_dynamic_shared
from .expressions import C_TYPES, loosened
from .writer import MATHS, REVERSE_BITS, UPDATES, CWriter

BUILTINS = {
    "threadIdx": "local_id",
    "blockIdx": "group_id",
    "blockDim": "local_size",
    "gridDim": "num_groups",
}
SPACES = {"shared": "__local", "device": "__global"}
FENCES = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
CALLS = {"min": "min", "max": "max", "mul_high": "mul_hi", "count_ones": "popcount", "leading_zeros": "clz"}
ATOMICS = {kind: kind for kind in ("add", "min", "max", "and", "or", "xor")}
ATOMICS |= {"exchange": "xchg", "compare_exchange": "cmpxchg"}
COMPARE_AND_SWAP = """{word} seen = *(volatile {space} {word} *)at, guess;
{type} old;
do {{
    old = as_{type}(guess = seen);
    seen = {swap}((volatile {space} {word} *)at, guess, as_{word}(({type})({update})));
}} while (seen != guess);
return old;"""
COUNT = """barrier(CLK_LOCAL_MEM_FENCE);
if (!get_local_id(0) && !get_local_id(1) && !get_local_id(2)) *total = 0;
barrier(CLK_LOCAL_MEM_FENCE);
atomic_add(total, vote);
barrier(CLK_LOCAL_MEM_FENCE);
return *total;"""
TYPES = C_TYPES | {"bool": "uchar", "i8": "char", "i64": "long"}
TYPES |= {"u8": "uchar", "u16": "ushort", "u32": "uint", "u64": "ulong"}
FIELD = re.compile(r"%%|(%[-+ #0\d.]*)([hlzjt]*)(\w)")
NO_FUSING = "#pragma OPENCL FP_CONTRACT OFF"
OPENING = "// Translated by gpu2cpu. A work-group is a block, and the global size is grid * block."
ABOUT_EXTRAS = "// A kernel's last parameters stand for the variables that it uses."


class OpenCLWriter(CWriter):
    """Writes the OpenCL that users read, which checks no access."""

    form = SourceForm("opencl", has_barriers=True, has_pointers=False)
    type_names, long_suffix = TYPES, "l"
    reserved = (
        r"(u?(char|short|int|long)|float|double|half|bool|quad)(2|3|4|8|16)?|global|local|constant|private"
        r"|generic|kernel|read_only|write_only|read_write|uniform|pipe|complex|imaginary|vec_step|\w+_t"
        r"|barrier|mem_fence|(as|convert|atomic|atom|get)_\w+|CL\w*_\w+|M_\w+|MAXFLOAT|mul_hi|popcount|clz"
        r"|votes|dynamic_shared"
    )
    library = (
        r"main|dot|cross|length|distance|normalize|clamp|mix|step|smoothstep|sign|degrees|radians|select"
        r"|bitselect|any|all|shuffle2?|rotate|upsample|mad(24|_hi|_sat)?|mul24|r?hadd|(add|sub)_sat|abs_diff"
        r"|fract|prefetch|round|nan|ldexp|frexp|modf|fdim|ilogb|remquo|rsqrt|sincos|exp10|pow[nr]|rootn"
        r"|m(ax|in)mag|signbit|(a?(sin|cos|tan)|atan2)pi|is(nan|inf|finite|normal|equal)"
        r"|(native|half|fast|vload|vstore)_?\w+"
    )
    helper_prefix = function_prefix = ""

    def opening(self) -> str:
        parts = [part for routine in self.routines for part in tree.parts_in(routine.body)]
        parts += [parameter for routine in self.routines for parameter in routine.parameters]
        extensions = ["fp64"] if any(part.type is F64 for part in parts) else []
        if any(node_of(part, "atomic") and part.type.size == 8 for part in parts):
            extensions += ["int64_base_atomics", "int64_extended_atomics"]
        text = f"{OPENING}\n{ABOUT_EXTRAS}" if any(map(self.extras, self.kernels)) else OPENING
        pragmas = "".join(f"\n#pragma OPENCL EXTENSION cl_khr_{name} : enable" for name in extensions)
        return f"{text}\n{pragmas}" if pragmas else text

    def adjust(self, routine: SourceFunction) -> None:
        refuse_pointers_in_memory(routine, self.form)
        order = list(self.functions.values())
        for call in nodes_in(routine.body, "call") if routine in order else ():
            if order.index(self.functions[call.detail]) >= order.index(routine):
                self.form.refuse("recursive functions", call.span)
        for parameter in routine.parameters:
            if holds_pointers(parameter.unit):
                self.form.refuse(f"parameters that hold pointers, as `{parameter.text}` does,", routine.span)
        _close_branches(routine.body)
        _close_loops(routine.body)

    # ---- Memories

    def is_fixed(self, name: Name) -> bool:
        """Whether it is written out in the file. Any other of the module's variables is a parameter."""
        is_given = name.kind == "constant" and name.variable is not None and any(name.variable.initial)
        return is_given or string_in(name) is not None

    def extras(self, kernel: SourceFunction) -> list[Name]:
        """The module's variables that the kernel takes as parameters, as OpenCL 1.2 has no global ones."""
        return list(filter(self._is_passed, tree.names_in(kernel.body)))

    def _is_passed(self, name: Name) -> bool:
        return name.kind in ("device", "constant") and not self.is_fixed(name)

    def space_of_root(self, root: Source) -> str:
        assert root
        if root.kind == "constant":
            return "__constant"
        is_argument = root.kind == "parameter" and isinstance(root.type, Pointer)
        return "__global" if is_argument else SPACES.get(root.kind, "")

    def space_of(self, pointer: Expression) -> str:
        spaces = set(map(self.space_of_root, self.pointers.roots(sources_of(pointer)))) or {"__global"}
        if len(spaces) > 1:
            span = pointer.span if isinstance(pointer, Name | Node) else None
            self.form.refuse("pointers that may lead to more than one kind of memory", span)
        return spaces.pop()

    def variable(self, name: Name) -> str:
        is_boxed = self._is_passed(name) and not isinstance(name.type, Array)
        return f"{name.text}[0]" if is_boxed else name.text

    def declaration(self, name: Name) -> str:
        if name.kind == "shared" and isinstance(name.type, Array) and not name.type.count:
            pointer = Pointer(name.type.element)
            start = self.cast(pointer, Text("dynamic_shared"), "__local")
            return f"{self.declared(pointer, name.text, '__local')} = {start.text}"
        if name.kind == "shared":
            text, casts = self.declared(name.type, name.text, "__local"), nodes_in(self.routine.body, "cast")
            is_recast = any(name in self.pointers.roots(sources_of(cast)) for cast in casts)
            return f"{text} {self.aligned(16)}" if is_recast else text
        # Unless a mask is volatile, PoCL 3.1 can take it to be the same for all threads.
        is_mask = any(name in count.operands for count in nodes_in(self.routine.body, "count"))
        return f"volatile {super().declaration(name)}" if is_mask else super().declaration(name)

    def write_variable(self, name: Name) -> None:
        if self.is_fixed(name):
            self.definition(name, "__constant")
        elif name.variable and any(name.variable.initial):
            self.put("\n/* The host must give this parameter its first value:")
            self.definition(name, "")
            self.put("*/")

    # ---- Kernels

    def parameters(self, kernel: SourceFunction) -> list[str]:
        parameters = list(map(self.declaration, kernel.parameters))
        for extra in self.extras(kernel):
            parameters.append(self.declared(Pointer(extra.unit), extra.text, self.space_of_root(extra)))
        if has_dynamic_shared(kernel):
            parameters.append("__local uint4 *dynamic_shared")
        return parameters

    def write_kernel(self, kernel: SourceFunction, program: Program) -> None:
        self.braced(self.head(f"__kernel void {kernel.name}", self.parameters(kernel)), kernel.body, kernel)

    def block(self, block: list[Statement]) -> None:
        if block is self.routine.body:
            used = {part.name for part in tree.parts_in(block) if isinstance(part, Builtin)}
            for name, function in BUILTINS.items():
                axes = [axis for axis in "xyz" if f"{name}.{axis}" in used]
                if reads := [f"{name}_{axis} = get_{function}({'xyz'.index(axis)})" for axis in axes]:
                    self.put(f"const uint {', '.join(reads)};")
            if nodes_in(block, "count"):
                self.put("__local uint votes;")
        super().block(block)

    def builtin(self, builtin: Builtin) -> str:
        return builtin.name.replace(".", "_")

    # ---- Operations

    def assertion(self, holds: Expression) -> None:
        """OpenCL has no `assert`."""
        return None

    def maths(self, name: str, node: Node) -> Text:
        if name not in MATHS:
            self.form.refuse(f"functions that need `{name}`", node.span)
        return self.called(name, node.operands)

    def saturated(self, operand: Expression, source: Scalar, target: Scalar) -> Text:
        wide = saturating_type(target)
        function = f"convert_{self.declared(wide)}_sat"
        if of_nan := integer_for_nan(source, target):  # OpenCL's own function gives 0.
            body = f"return isnan(x) ? {self.text(Constant(target, of_nan)).text} : {function}(x);"
            function = self.helper(f"{source}_to_{target}", target, f"{self.declared(source)} x", body)
        converted = self.called(function, [operand])
        return converted if wide is target else self.cast(target, converted)

    def spell_printf(self, node: Node) -> Text:
        strings = [operand for operand in node.operands if operand.type in (Pointer(I8), Pointer(U8))]
        if None in map(string_in, strings):
            self.form.refuse("strings other than literals in a `printf`", node.span)
        if re.search(r"%[-+ #0\d.]*\*", node.detail.replace("%%", "")):
            self.form.refuse("`printf` widths that are given by `*`", node.span)
        return self.printed(node, _with_opencl_sizes(node.detail, node.operands))

    def spell_printf_with(self, node: Node) -> Text:
        return self.form.refuse("`printf` formats that are not literals", node.span)

    def special(self, node: Node) -> Text:
        match node.code:
            case "barrier":
                return Text(f"barrier({FENCES})")
            case "fence":
                return Text(f"mem_fence({FENCES})")
            case "trap":
                return self.printed(node, node.detail.replace("%", "%%") + "\n")
            case "count":
                name = self.helper("count_true", U32, "uchar vote, __local uint *total", COUNT)
                return Text(f"{name}({self.text(node.operands[0]).text}, &votes)")
            case "bitcast":
                return self.called(f"as_{self.declared(node.type)}", node.operands)
            case "abs":
                return self.cast(node.type, self.called("abs", node.operands))
            case "reverse_bits":
                return self.by_helper(node, REVERSE_BITS)
            case "atomic":
                return self._atomic_update(node)
        return self.called(CALLS[node.code], node.operands)

    def pointer_for_atomic(self, pointer: Expression) -> Expression:
        """The guarded dialect adds its check here."""
        return pointer

    def _atomic_update(self, node: Node) -> Text:
        """One of OpenCL's atomics, or else a compare-and-swap loop."""
        kind, type, space = node.detail, scalar_of(node.type), self.space_of(node.operands[0])
        prefix = "atom" if type.size == 8 else "atomic"
        operands = [self.pointer_for_atomic(node.operands[0]), *node.operands[1:]]
        if type.size < 4 or not space:
            self.form.refuse("atomics on 16 bits, or on a thread's own variable,", node.span)
        if kind in ATOMICS and (type.is_integer or (kind, type) == ("exchange", F32)):
            return self.called(f"{prefix}_{ATOMICS[kind]}", operands)
        name, word = self.declared(type), "ulong" if type.size == 8 else "uint"
        body = COMPARE_AND_SWAP.format(
            type=name, word=word, space=space, swap=f"{prefix}_cmpxchg", update=UPDATES[kind]
        )
        helper = self.helper(f"{space[2:]}_{kind}_{name}", type, f"{space} {name} *at, {name} value", body)
        return self.called(helper, operands)


def _with_opencl_sizes(format: str, operands: Sequence[Expression]) -> str:
    """A `printf` format with the sizes that OpenCL wants.

    Its `long` has 64 bits. Without an `l`, PoCL rounds a double to a float.
    """
    given = iter(operands)

    def field(found: re.Match[str]) -> str:
        if not found[1]:
            return "%%"
        operand = next(given, None)
        is_double = operand is not None and loosened(operand).type is F64 and found[3] in "aAeEfFgG"
        return found[1] + ("l" if is_double or found[2] in ("ll", "z", "j", "t") else found[2]) + found[3]

    return FIELD.sub(field, format)


def _close_branches(body: list[Statement]) -> None:
    """Ends each branch that has a barrier with another.

    After a barrier in a branch, PoCL can send all threads the first one's way until the branch ends.
    """
    for side in (side for branch in tree.statements_in(body, "if") for side in branch.blocks):
        if nodes_in(side, "barrier", "count") and not node_of(side[-1].value, "barrier"):
            side.append(Statement("do", Node("barrier", VOID)))


def _close_loops(body: list[Statement]) -> None:
    """Adds a barrier after the last `if` of a loop that has barriers.

    PoCL can loop for ever if threads diverge between one iteration's last barrier and the next one's first.
    """
    for loop in tree.statements_in(body, "loop"):
        steps = loop.blocks[BODY]
        may_leave = any(tree.statements_in(steps, "break", "continue", "return"))
        if may_leave or not nodes_in([loop], "barrier", "count"):
            continue
        branches = [position for position, statement in enumerate(steps) if statement.code == "if"]
        if branches and not nodes_in(steps[branches[-1] :], "barrier", "count"):
            steps.insert(branches[-1] + 1, Statement("do", Node("barrier", VOID)))
