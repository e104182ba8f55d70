"""CUDA, in which every kernel keeps its barriers, and calls CUDA's own library."""

import re

from ....ir.nodes import MOST_THREADS, Program
from ....ir.types import Array, Struct, Type
from ..preparing import SourceForm
from ..tree import Name, Node, SourceFunction
from ..writer import Text
from .writer import CWriter

CALLS = {
    "barrier": "__syncthreads",
    "fence": "__threadfence",
    "active_mask": "__activemask",
    "trap": "__trap",
}
HIGH_PRODUCTS = {"i32": "__mulhi", "u32": "__umulhi", "i64": "__mul64hi", "u64": "__umul64hi"}
VECTOR_TYPE = re.compile(r"u?(char|short|int|long|longlong|float|double)[1-4]|dim3")


def _space(name: Name) -> str:
    return f"__{name.kind}__" if name.type.size else f"extern __{name.kind}__"


class CudaWriter(CWriter):
    """Writes CUDA for nvcc and NVRTC."""

    form = SourceForm("cuda", has_warps=True, has_barriers=True)
    reserved = "warpSize"
    helper_prefix, function_prefix = "__device__ inline ", "__device__ "
    infinity, not_a_number = "(1.0f / 0.0f)", "(0.0f / 0.0f)"  # NVRTC has no <math.h>.

    def opening(self) -> str:
        needs = {"assert.h": self.uses("trap"), "stdio.h": self.uses("printf", "printf_with")}
        includes = [f"#include <{name}>" for name, is_needed in needs.items() if is_needed]
        guarded = ["", "#ifndef __CUDACC_RTC__", *includes, "#endif"] if includes else []
        return "\n".join(["// Translated by gpu2cpu. nvcc and NVRTC both compile it.", *guarded])

    def is_given(self, struct: Struct) -> bool:
        return bool(VECTOR_TYPE.fullmatch(struct.name))

    def aligned(self, size: int) -> str:
        return f"__align__({size})"

    def declared(self, type: Type, name: str = "", qualifiers: str = "") -> str:
        if isinstance(type, Array) and type.asked_alignment:
            qualifiers = f"{qualifiers} {self.aligned(type.asked_alignment)}".strip()
        return super().declared(type, name, qualifiers)

    def declaration(self, name: Name) -> str:
        if name.kind != "shared":
            return super().declaration(name)
        return self.declared(name.type, name.text, _space(name))

    def write_variable(self, name: Name) -> None:
        self.definition(name, _space(name))

    def write_kernel(self, kernel: SourceFunction, program: Program) -> None:
        bounds = f"__launch_bounds__({program.most_threads}) " if program.most_threads < MOST_THREADS else ""
        parameters = list(map(self.declaration, kernel.parameters))
        self.braced(self.head(f"__global__ void {bounds}{kernel.name}", parameters), kernel.body, kernel)

    def special(self, node: Node) -> Text:
        if node.code in CALLS:
            return Text(f"{CALLS[node.code]}()")
        if node.code in ("min", "max"):
            return self.called(node.code, node.operands)
        if node.code == "mul_high":
            return self.called(HIGH_PRODUCTS[str(node.type)], node.operands)
        if node.code == "bitcast":
            return self.by_helper(node, "{type} same;\nmemcpy(&same, &x, sizeof x);\nreturn same;")
        return self.form.refuse(f"`{node.code}` operations", node.span)
