"""The function that keeps the original's name: it measures the arrays, copies them, and calls a version."""

import re
from collections.abc import Iterator
from itertools import combinations

from ...backends.source.c.cuda import CudaWriter
from ...backends.source.tree import SourceFunction
from ...ir.nodes import Operand, Variable
from ...ir.types import VOID, Array, Pointer, element_of, target_of
from ..analysis.formulas import ALWAYS, all_of, conjuncts, negated
from ..analysis.polynomials import Symbol
from .host import HostCode
from .spelling import HostSpeller

C_WORD = re.compile("const|volatile|(un)?signed|void|bool|char|short|int|long|float|double")


class EntryPoint:
    """Writes one entry point. It falls back on the sequential version if a test of its arguments fails."""

    def __init__(self, writer: CudaWriter, host: HostCode, name: str) -> None:
        self._writer, self._host, self._name = writer, host, name
        program, taken = host.tasks.program, set[str]()

        def fresh(text: str) -> str:
            taken.add(word := writer.names.free(text, taken))
            return word

        parameters: list[Operand] = [*program.kernel.body.parameters]
        self._parameters = dict(zip(parameters, program.signature, strict=False))
        self._names = {operand: fresh(parameter.name) for operand, parameter in self._parameters.items()}
        self._counts = host.sizes.counts if host.sizes else {}
        stems = {array: name.rstrip("_") for array, name in self._names.items() if array in self._counts}
        self._bytes = {array: fresh(f"{stems[array]}_bytes") for array in self._counts}
        self._copies = {array: fresh(f"{stem}_device") for array, stem in stems.items()}
        self._result, self._speller = fresh("result"), HostSpeller(self._leaf, writer.declared)
        self._written = host.arrays.written

    def _leaf(self, symbol: Symbol) -> str:
        assert symbol.source
        if symbol.code == "given":
            return self._start(symbol.source)
        return f"{symbol.code}({self._stretch(symbol.source)})"

    def _start(self, array: Operand) -> str:
        if not isinstance(array, Variable):
            return self._names[array]
        name = self._writer.variables[array].text
        return name if isinstance(array.content, Array) else f"&{name}"

    def _declaration(self, operand: Operand) -> str:
        """A parameter as it was written, if the file knows its words, so that callers' prototypes agree."""
        parameter, name = self._parameters[operand], self._names[operand]
        words = set(re.findall(r"[A-Za-z_]\w*", parameter.spelling)) - {*self._writer.structs.values()}
        if {word for word in words if not C_WORD.fullmatch(word)} == {name}:
            return parameter.spelling
        qualifier = "const" if parameter.spelling.startswith("const") else ""
        return self._writer.declared(parameter.type, name, qualifier)

    def _call(self, routine: SourceFunction, arguments: dict[Operand, str]) -> str:
        """A call of one version. What is not in `arguments` is passed on, with a cast if it needs one."""
        texts, declared = [], self._writer.declared
        for operand, taken in zip(self._parameters, routine.parameters, strict=True):
            name, given = self._names[operand], self._declaration(operand)
            if self._writer.qualifiers_of(taken):
                given = given.removeprefix("const ")
            is_cast = isinstance(taken.type, Pointer) and given != declared(taken.type, name)
            texts.append(arguments.get(operand, f"({declared(taken.type)}){name}" if is_cast else name))
        return f"{routine.name}({', '.join(texts)})"

    def head(self) -> str:
        start = f'extern "C" {self._writer.declared(self._host.tasks.program.kernel.returns, self._name)}'
        return self._writer.head(start, list(map(self._declaration, self._parameters)))

    def body(self, sequential: SourceFunction, on_device: SourceFunction | None) -> Iterator[str]:
        has_result, plainly = sequential.returns is not VOID, self._call(sequential, {})
        if not on_device or not self._host.sizes:
            if on_device:
                yield f"// The arrays cannot be copied, as {self._host.reason}."
                yield f"// If yours are in managed memory, call {on_device.name} yourself."
            yield f"return {plainly};" if has_result else f"{plainly};"
            return
        yield from self._sizes()
        if tests := self._obstacles():
            yield "// In these cases the kernels would be wrong, or their grids too large."
            condition = " ||\n    ".join(tests)
            gap = " " if len(tests) == 1 and len(condition + plainly) < 80 else "\n    "
            yield f"if ({condition}){gap}return {plainly};"
        if self._copies:
            yield ""
        yield from map(self._upload, self._copies)
        keep = f"{self._writer.declared(sequential.returns, self._result)} = " if has_result else ""
        yield f"{keep}{self._call(on_device, self._copies)};"
        for array, copy in self._copies.items():
            if array in self._written:
                cast = "(void *)" if self._declaration(array).startswith("const") else ""
                yield f"to_host({cast}{self._names[array]}, {copy}, {self._bytes[array]});"
        yield from (f"cudaFree({copy});" for copy in self._copies.values())
        if has_result:
            yield f"return {self._result};"

    def _sizes(self) -> Iterator[str]:
        """The statements that work out each array's bytes."""
        for array, counts in self._counts.items():
            name, unit = self._bytes[array], element_of(target_of(array.type))
            size = f"sizeof({self._writer.declared(unit)})" if unit is not VOID else "1"
            if not counts:
                yield f"size_t {name} = 0;"
            for at, count in enumerate(counts):
                is_product = len(count.elements.terms) == 1
                elements = (self._speller.number if is_product else self._speller.term)(count.elements)
                text = size if elements == "1" else f"{elements} * {size}"
                when = "" if count.when == ALWAYS else self._speller.truth(count.when)
                if at:
                    update = f"{name} = larger_of({name}, {text});"
                    yield f"if ({when}) {update}" if when else update
                else:
                    yield f"size_t {name} = {when} ? {text} : 0;" if when else f"size_t {name} = {text};"

    def _obstacles(self) -> list[str]:
        """The tests, any of which sends the call to the sequential version."""
        needs = conjuncts(all_of(*self._host.needs))
        tests = [self._speller.truth(negated(need), is_nested=True) for need in needs]
        known = {*self._bytes, *self._writer.variables}
        for pair in combinations([array for array in self._host.arrays.accesses if array in known], 2):
            if not self._written.isdisjoint(pair) and not self._bytes.keys().isdisjoint(pair):
                tests.append(f"arrays_overlap({', '.join(map(self._stretch, pair))})")
        return tests

    def _stretch(self, array: Operand) -> str:
        """An array's start and its bytes, as two arguments."""
        return f"{self._start(array)}, {self._bytes.get(array) or 'sizeof ' + self._start(array).lstrip('&')}"

    def _upload(self, array: Operand) -> str:
        """The statement that declares an array's copy on the device, and fills it."""
        assert self._host.sizes
        memory = "managed_memory" if self._host.is_touched_by_host(array) else "device_memory"
        made, note = f"to_device({memory}, {self._names[array]}, {self._bytes[array]})", ""
        if self._host.sizes.is_overwritten(array):
            made, note = f"{memory}({self._bytes[array]})", "  // All of it is overwritten."
        declared = self._writer.declared
        return f"{declared(array.type, self._copies[array])} = ({declared(array.type)}){made};{note}"
