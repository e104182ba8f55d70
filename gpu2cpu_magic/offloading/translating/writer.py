"""Writes a whole CUDA file: each function's kernels, its two versions, and its entry point."""

import json
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files

from ...backends.source.c.cuda import CudaWriter
from ...backends.source.c.expressions import OPERATORS, POSTFIX, PREFIX
from ...backends.source.tree import Name, Node, SourceFunction, Statement, names_in, node_of, place_at
from ...backends.source.writer import Text
from ...ir.nodes import Program
from ...ir.printer import Line
from ...ir.types import Scalar, scalar_of, target_of
from ..analysis.formulas import ALWAYS, all_of, at_least
from ..choices import Planned
from ..outline.reductions import MOST_PARTIAL_RESULTS
from .entry import EntryPoint
from .host import HostCode, LaunchSite
from .spelling import HostSpeller

HELPERS = {
    re.findall(r"(\w+)\(", text.split("static ")[1])[0]: text.strip()
    for text in files(__package__).joinpath("helpers.cu").read_text(encoding="utf-8").split("\n\n")
}
HEADERS = ("assert.h", "math.h", "stdio.h", "stdlib.h", "string.h", "cuda_runtime.h")
HOST_NAMES = "malloc|calloc|free|dim3|size_t|std(in|out|err)|errno"
OPENING = """// Translated by gpu2cpu from sequential C.
// Each function keeps its name, and takes the host's arrays.
// Build it with nvcc. With --fmad=false, its results are rounded as C's are.
"""


class FileWriter(CudaWriter):
    """The writer of CUDA kernels, which here writes the host's functions and their launches too."""

    function_prefix = "static __host__ __device__ "
    helper_prefix = "__host__ __device__ inline "
    reserved = "|".join([CudaWriter.reserved, *HELPERS, HOST_NAMES])
    library = (
        r"exit|mem(set|cpy)|fprintf|[jy][01n]|gamma|index|div|rand|random|time|remove|rename|select|signal"
    )

    def __init__(self, functions: Sequence[Planned]) -> None:
        self._hosts = list(map(HostCode, functions))
        self._sites = {key: site for host in self._hosts for key, site in host.sites.items()}
        self._host_of = {program: host for host in self._hosts for program in host.programs()}
        super().__init__(list(self._host_of))
        self._routines = dict(zip(self._host_of, self.kernels, strict=True))
        self._is_on_device = False

    def name_ahead(self) -> None:
        self._entries = {host: self.names.take(host.tasks.name) for host in self._hosts}

    def lines(self) -> list[Line]:
        """The file, which starts with the helpers that it uses."""
        lines = super().lines()
        text, wanted = "".join(line.text for line in lines), list[str]()
        for name, helper in reversed(HELPERS.items()):
            if re.search(rf"\b{name}\b", text + "".join(wanted)):
                wanted.insert(0, helper)
        self.put("\n\n".join([OPENING + "".join(f"\n#include <{header}>" for header in HEADERS), *wanted]))
        return self.taken_lines() + lines[1:]

    def opening(self) -> str:
        return ""

    def write_variable(self, name: Name) -> None:
        self.definition(name, "__managed__")

    def write_kernel(self, kernel: SourceFunction, program: Program) -> None:
        """Writes a kernel, or one of the host's versions. The entry point follows the last of those."""
        source = next(original for original, routine in self._routines.items() if routine is kernel)
        host = self._host_of[source]
        if source in host.kernels:
            return super().write_kernel(kernel, program)
        self._is_on_device = source is host.on_device
        if self._is_on_device:
            self.put(f"// {host.planned.origin}")
        storage = "" if self._is_on_device and host.reason else "static "  # The user may have to call it.
        start = storage + self.declared(kernel.returns, kernel.name)
        self.braced(self.head(start, list(map(self.declaration, kernel.parameters))), kernel.body, kernel)
        if source is (host.on_device or host.sequential):
            entry = EntryPoint(self, host, self._entries[host])
            self.put(f"\n{entry.head()} {{", kernel.span)
            with self.indented():
                for line in entry.body(self._routines[host.sequential], kernel if host.on_device else None):
                    self.put(line)
            self.put("}")
        return None

    # ---- What only the host does

    def special(self, node: Node) -> Text:
        texts = [self.text(operand) for operand in node.operands]
        if node.code == "allocate":
            size, is_zeroed = texts[0].text, node.detail == "zeroed"
            if self._is_on_device:
                return Text(f"managed_zeros({size})" if is_zeroed else f"managed_memory({size})")
            return Text(f"calloc(1, {size})" if is_zeroed else f"malloc({size})")
        if node.code == "free":
            return Text(f"{'cudaFree' if self._is_on_device else 'free'}({texts[0].text})")
        if node.code == "trap":  # The host has no `__trap`, and a device no `exit`.
            return Text(f"assert(!{json.dumps(node.detail)})")
        if node.code == "launch":
            site = self._sites[node.detail]
            return Text(self._speller(site, texts).truth(site.condition or ALWAYS), 0)
        return super().special(node)

    def _speller(self, site: LaunchSite, leaves: Sequence[Text]) -> HostSpeller:
        names = {leaf: text.within(PREFIX) for leaf, text in zip(site.leaves, leaves, strict=False)}
        return HostSpeller(names.__getitem__, self.declared)

    def needs_own_line(self, statement: Statement) -> bool:
        return bool(node_of(statement.value, "launch")) or super().needs_own_line(statement)

    def block(self, block: list[Statement]) -> None:
        for statement in block:
            launch = node_of(statement.value, "launch") if statement.code == "do" else None
            if not launch:
                super().block([statement])
                continue
            site = self._sites[launch.detail]
            speller = self._speller(site, list(map(self.text, launch.operands[len(site.outline.inputs) :])))
            has_work = all_of(*(at_least(count, 1) for count in site.trip_counts))
            self.put("{" if has_work == ALWAYS else f"if ({speller.truth(has_work)}) {{", statement.span)
            with self.indented():
                for line in self._lines_of(launch, site, speller):
                    self.put(line, statement.span)
            self.put("}")

    def _lines_of(self, launch: Node, site: LaunchSite, speller: HostSpeller) -> Iterator[str]:
        """The statements of one launch: its grid, memory for its outputs, the launch, and its results."""
        outline, reductions = site.outline, site.nest.scalars.reductions
        kernel = self._routines[outline.program]
        taken = {name.text for name in (*names_in(self.routine.body), *self.routine.parameters)}
        block, grid, part = (self.names.free(name, taken) for name in ("block", "grid", "part"))
        axes = dict(zip("xyz", site.trip_counts, strict=False))
        sizes = ", ".join(map(str, site.choice.block[: len(axes)]))
        counts = (f"blocks_for({speller.number(count)}, {block}.{axis})" for axis, count in axes.items())
        yield f"dim3 {block}({sizes}), {grid}({', '.join(counts)});"
        blocks = " * ".join(f"{grid}.{axis}" for axis in axes)
        if reductions:
            most = MOST_PARTIAL_RESULTS if len(axes) == 1 else 1
            yield f"{grid}.x = smaller_of({grid}.x, {most});  // The threads stride over the rest."

        results = [self.text(place_at(node)).within(POSTFIX) for node in site.outputs_among(launch.operands)]
        parameters = site.outputs_among(kernel.parameters)
        arrays = [self.names.free(parameter.text, taken) for parameter in parameters]
        outputs = list(zip(outline.outputs, results, parameters, arrays, strict=True))
        for variable, _, parameter, array in outputs:
            element = f"sizeof({self.declared(target_of(parameter.type))})"
            size = f"{blocks} * {element}" if variable in reductions else element
            memory = self.cast(parameter.type, Text(f"managed_memory({size})"))
            yield f"{self.declared(parameter.type, array)} = {memory.text};"
        given = [self.text(node).text for node in launch.operands[: len(outline.inputs)]]
        arguments = ", ".join([*given, *map(speller.number, outline.numbers), *arrays])
        yield f"{kernel.name}<<<{grid}, {block}>>>({arguments});"
        yield f'finish_launch("{kernel.name}");'
        for variable, result, parameter, array in outputs:
            if operation := reductions.get(variable):
                update = _update(operation, scalar_of(target_of(parameter.type)), result, f"{array}[{part}]")
                yield f"for (unsigned {part} = 0; {part} < {blocks}; {part}++) {update};"
            else:
                yield f"{result} = *{array};"
            yield f"cudaFree({array});"


def _update(operation: str, type: Scalar, total: str, part: str) -> str:
    """The statement that combines one block's part into the total."""
    if operation in OPERATORS:
        return f"{total} {OPERATORS[operation][0]}= {part}"
    if type.is_float:
        return f"{total} = f{operation}({total}, {part})"
    return f"if ({part} {'<' if operation == 'min' else '>'} {total}) {total} = {part}"
