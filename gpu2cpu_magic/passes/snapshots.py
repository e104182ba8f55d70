"""Records the IR after each pass, for the explorer to replay. Each change is verified on the way."""

import inspect
from dataclasses import dataclass, field, replace

from ..analysis.counts import counts
from ..ir.nodes import Program
from ..ir.printer import Line, to_lines
from ..ir.verifier import verify
from .manager import Pass
from .options import Options
from .pipeline import run_passes
from .remarks import PassResult, Remark


@dataclass(frozen=True, slots=True, repr=False)
class Snapshot:
    """The IR after one pass. `lines` is the same text as `ir`, with the source of each line."""

    name: str
    explanation: str
    lines: tuple[Line, ...]
    remarks: tuple[Remark, ...]
    seconds: float
    counts: dict[str, int] = field(default_factory=dict, compare=False)

    @property
    def ir(self) -> str:
        return "".join(line.text + "\n" for line in self.lines)

    def __repr__(self) -> str:
        return f"<Snapshot {self.name}: {len(self.lines)} lines, {len(self.remarks)} remarks>"


FRONT_END = """Your kernel, as the front end read it.

A launch is a parallel loop over blocks, around a parallel loop over the threads of one block. Every variable
is still in memory, and every conversion that C makes silently is written out."""


def snapshots(source: Program, options: Options) -> list[Snapshot]:
    program = source.copy()
    found = [Snapshot("front_end", FRONT_END, tuple(to_lines(program)), (), 0.0, counts(program))]

    def record(a_pass: Pass, program: Program, result: PassResult, seconds: float) -> None:
        latest, lines = found[-1], tuple(to_lines(program))
        if lines != latest.lines:
            verify(program)
            latest = replace(latest, lines=lines, counts=counts(program))
        name, explanation = a_pass.__name__, inspect.getdoc(a_pass) or ""
        found.append(
            replace(
                latest, name=name, explanation=explanation, remarks=tuple(result.remarks), seconds=seconds
            )
        )

    run_passes(program, options, record)
    return found
