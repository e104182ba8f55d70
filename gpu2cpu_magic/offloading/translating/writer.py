"""A whole CUDA file: each function's kernels, its two versions, and its entry."""

import json
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

from ...backends.source.c.cuda import CudaWriter
from ...backends.source.c.expressions import OPERATORS, POSTFIX, PREFIX
from ...backends.source.tree import Name, Node, Routine, Statement, names_in, node_of, place_at
from ...backends.source.writer import Text
from ...ir.nodes import Program
from ...ir.printer import Line
from ...ir.types import Scalar, scalar_of, target_of
from ..analysis.polynomials import ALWAYS, all_of, at_least
from ..choices import Planned
from ..outline.reductions import MOST_PARTS
from .entry import Entry
from .formulas import HostSpeller
from .host import HostCode, Site

HELPERS = {
    re.findall(r"(\w+)\(", each.split("static ")[1])[0]: each.strip()
    for each in files(__package__).joinpath("helpers.cu").read_text(encoding="utf-8").split("\n\n")
}
HEADERS = ("assert.h", "math.h", "stdio.h", "stdlib.h", "string.h", "cuda_runtime.h")
OPENING = """// Translated by gpu2cpu from sequential C.
// Each function keeps its name, and takes the host's arrays.
// Build it with nvcc. With --fmad=false, its results are rounded as C's are.
"""


class FileWriter(CudaWriter):
    function_prefix = "static __host__ __device__ "
    helper_prefix = "__host__ __device__ inline "
    reserved = "|".join(
        [CudaWriter.reserved, *HELPERS, "malloc|calloc|free|dim3|size_t|std(in|out|err)|errno"]
    )
    library = (
        r"exit|mem(set|cpy)|fprintf|[jy][01n]|gamma|index|div|rand|random|time|remove|rename|select|signal"
    )

    def __init__(self, functions: Sequence[Planned]) -> None:
        self._hosts = list(map(HostCode, functions))
        self._sites = {key: site for each in self._hosts for key, site in each.sites.items()}
        programs = [
            one for each in self._hosts for one in (*each.kernels, each.sequential, each.on_device) if one
        ]
        super().__init__(programs)
        self._routines = dict(zip(programs, self.kernels, strict=True))
        self._is_on_device = False

    def name_ahead(self) -> None:
        self._entries = {each: self.names.take(each.tasks.name) for each in self._hosts}

    def lines(self) -> list[Line]:
        lines = super().lines()
        text, wanted = "".join(each.text for each in lines), list[str]()
        for name, helper in reversed(HELPERS.items()):
            if re.search(rf"\b{name}\b", text + "".join(wanted)):
                wanted.insert(0, helper)
        self.put("\n\n".join([OPENING + "".join(f"\n#include <{each}>" for each in HEADERS), *wanted]))
        return self.taken_lines() + lines[1:]

    def opening(self) -> str:
        return ""

    def write_variable(self, name: Name) -> None:
        self.definition(name, "__managed__")

    def write_kernel(self, kernel: Routine, program: Program) -> None:
        source = next(each for each, routine in self._routines.items() if routine is kernel)
        host = next(
            each for each in self._hosts if source in (*each.kernels, each.sequential, each.on_device)
        )
        if source in host.kernels:
            return super().write_kernel(kernel, program)
        self._is_on_device = source is host.on_device
        if self._is_on_device:
            self.put(f"// {host.planned.origin}")
        is_private = not (self._is_on_device and host.reason)
        start = "static " * is_private + self.declared(kernel.returns, kernel.name)
        self.braced(self.head(start, list(map(self.declaration, kernel.parameters))), kernel.body, kernel)
        if source is (host.on_device or host.sequential):
            entry = Entry(self, host, self._entries[host])
            self.put(f"\n{entry.head()} {{", kernel.span)
            with self.indented():
                for each in entry.body(self._routines[host.sequential], kernel if host.on_device else None):
                    self.put(each)
            self.put("}")
        return None

    # ---- What only the host does

    def special(self, node: Node) -> Text:
        texts = [self.text(each) for each in node.operands]
        if node.code == "allocate":
            names = ("managed_memory(", "managed_zeros(") if self._is_on_device else ("malloc(", "calloc(1, ")
            return Text(f"{names[node.detail == 'zeroed']}{texts[0].text})")
        if node.code == "free":
            return Text(f"{'cudaFree' if self._is_on_device else 'free'}({texts[0].text})")
        if node.code == "trap":  # The host has no `__trap`, and a device no `exit`.
            return Text(f"assert(!{json.dumps(node.detail)})")
        if node.code == "launch":
            site = self._sites[node.detail]
            return Text(self._speller(site, texts).truth(site.condition or ALWAYS), 0)
        return super().special(node)

    def _speller(self, site: Site, leaves: Sequence[Text]) -> HostSpeller:
        names = {each: text.within(PREFIX) for each, text in zip(site.leaves, leaves, strict=False)}
        return HostSpeller(names.__getitem__, self.declared)

    def needs_own_line(self, statement: Statement) -> bool:
        return bool(node_of(statement.value, "launch")) or super().needs_own_line(statement)

    def block(self, block: list[Statement]) -> None:
        for each in block:
            if each.code != "do" or not (launch := node_of(each.value, "launch")):
                super().block([each])
                continue
            site = self._sites[launch.detail]
            speller = self._speller(site, list(map(self.text, launch.operands[len(site.outline.inputs) :])))
            has_rounds = all_of(*(at_least(one, 1) for one in site.rounds))
            self.put("{" if has_rounds == ALWAYS else f"if ({speller.truth(has_rounds)}) {{", each.span)
            with self.indented():
                for line in self._lines_of(launch, site, speller):
                    self.put(line, each.span)
            self.put("}")

    def _lines_of(self, launch: Node, site: Site, speller: HostSpeller) -> Iterator[str]:
        outline, reductions, kernel = (
            site.outline,
            site.nest.scalars.reductions,
            self._routines[site.outline.program],
        )
        taken = {each.text for each in (*names_in(self.routine.body), *self.routine.parameters)}
        block, grid, part = (self.names.free(each, taken) for each in ("block", "grid", "part"))
        sizes = site.choice.block[: len(site.rounds)]
        counts = [
            f"blocks_for({speller.number(each)}, {block}.{axis})"
            for each, axis in zip(site.rounds, "xyz", strict=False)
        ]
        yield f"dim3 {block}({', '.join(map(str, sizes))}), {grid}({', '.join(counts)});"
        blocks = " * ".join(f"{grid}.{axis}" for axis in "xyz"[: len(sizes)])
        if reductions:
            most = MOST_PARTS if len(sizes) == 1 else 1
            yield f"{grid}.x = smaller_of({grid}.x, {most});  // The threads stride over the rest."

        results = [
            self.text(place_at(each)).within(POSTFIX)
            for each in launch.operands[len(launch.operands) - len(outline.outputs) :]
        ]
        outputs = list(
            zip(
                outline.outputs,
                results,
                kernel.parameters[len(kernel.parameters) - len(results) :],
                strict=True,
            )
        )
        arrays = [self.names.free(parameter.text, taken) for _, _, parameter in outputs]
        for (variable, _, parameter), array in zip(outputs, arrays, strict=True):
            size = (
                f"{blocks} * " * (variable in reductions)
                + f"sizeof({self.declared(target_of(parameter.type))})"
            )
            memory = self.cast(parameter.type, Text(f"managed_memory({size})"))
            yield f"{self.declared(parameter.type, array)} = {memory.text};"
        given = [self.text(each).text for each in launch.operands[: len(outline.inputs)]]
        arguments = ", ".join([*given, *map(speller.number, outline.numbers), *arrays])
        yield f"{kernel.name}<<<{grid}, {block}>>>({arguments});"
        yield f'finish_launch("{kernel.name}");'
        for (variable, result, parameter), array in zip(outputs, arrays, strict=True):
            if operation := reductions.get(variable):
                update = _update(operation, scalar_of(target_of(parameter.type)), result, f"{array}[{part}]")
                yield f"for (unsigned {part} = 0; {part} < {blocks}; {part}++) {update};"
            else:
                yield f"{result} = *{array};"
            yield f"cudaFree({array});"


def _update(operation: str, type: Scalar, total: str, part: str) -> str:
    if operation in OPERATORS:
        return f"{total} {OPERATORS[operation][0]}= {part}"
    if type.is_float:
        return f"{total} = f{operation}({total}, {part})"
    return f"if ({part} {'<' if operation == 'min' else '>'} {total}) {total} = {part}"
