"""Lets an instruction remember its line of source, through LLVM's debugging information.

LLVM carries that information through its own passes, so it still holds in the assembly. Only the explorer
asks for it. LLVM is told of a single file, whose line N stands for `MarkedModule.spans[N]`.
"""

from llvmlite import ir

from ....diagnostics import Source, Span


class MarkedModule(ir.Module):
    """A module in which `CodeBuilder` marks each instruction with its source."""

    def __init__(self) -> None:
        super().__init__()
        self.spans: list[Span | None] = [None]  # To LLVM, line 0 is nowhere.
        self._numbers: dict[tuple[Source, int], int] = {}
        self._file = self.add_debug_info("DIFile", {"filename": "kernel.cu", "directory": "."})
        unit = {"language": ir.DIToken("DW_LANG_C"), "emissionKind": ir.DIToken("LineTablesOnly")}
        self._unit = self.add_debug_info("DICompileUnit", unit | {"file": self._file}, is_distinct=True)
        self.add_named_metadata("llvm.dbg.cu", self._unit)
        number = ir.IntType(32)
        self.add_named_metadata("llvm.module.flags", [number(2), "Debug Info Version", number(3)])

    def position(self, function: ir.Function, span: Span | None) -> ir.DIValue:
        """The metadata for an instruction of this function that comes from this span."""
        if "dbg" not in function.metadata:
            type = self.add_debug_info("DISubroutineType", {"types": self.add_metadata([])})
            fields = {"name": function.name, "file": self._file, "type": type, "unit": self._unit}
            scope = self.add_debug_info("DISubprogram", fields | {"isDefinition": True}, is_distinct=True)
            function.set_metadata("dbg", scope)
        location = {"line": self._number(span), "scope": function.metadata["dbg"]}
        return self.add_debug_info("DILocation", location)

    def _number(self, span: Span | None) -> int:
        if not span:
            return 0
        if (span.source, span.line) not in self._numbers:
            self._numbers[span.source, span.line] = len(self.spans)
            self.spans.append(span)
        return self._numbers[span.source, span.line]
