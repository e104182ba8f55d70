"""A kernel's machine code for one set of options: from the disk cache, or else through the passes."""

import gc
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from ...backends.cpu import machine
from ...backends.cpu.generate import ENTRY, FINISH_WORKER, START_WORKER, generate
from ...backends.cpu.layout import PAGE, WORD, Code, Fault, Manifest, Named, Reachable, Site, Worker
from ...diagnostics import CompileError, Diagnostic, Span
from ...forks import compiling
from ...ir.nodes import Program
from ...ir.printer import to_text
from ...ir.types import round_up
from ...passes.options import Options
from ...passes.pipeline import Pipeline
from .. import disk_cache
from ..arguments.memory import Array
from ..heap_blocks import number_sites
from .native import from_python, load_allocator, load_printf, load_queue, native
from .table import scratch_table

MANY_GRAINS = 1 << 16


@dataclass(slots=True)
class CompiledKernel:
    """Machine code that is loaded into this process, and the manifest that says how to launch it."""

    manifest: Manifest
    record: Array  # Its `layout.Code`.
    loaded: machine.Loaded
    fingerprint: int  # Of the machine code.
    compile_seconds: float  # When it was made, even if it has come from the cache since.


def compile_kernel(source: Program, options: Options, pipeline: Pipeline) -> CompiledKernel:
    """Loads the kernel's machine code, which it first compiles unless the disk cache has it.

    An entry is a line of JSON, and then an object file. It refers to spans by number, so it stays good when
    only the source's comments or layout change.
    """
    spans = list(dict.fromkeys([None, source.kernel.span, *(op.span for op in source.walk())]))
    numbers = {span: number for number, span in enumerate(spans)}
    key = repr((
        to_text(source),
        [(numbers[op.span], op.span and op.span.source.is_library) for op in source.walk()],
        [(op.whole, op.blocks) for op in source.walk()],
        [variable.initial for variable in source.variables()],
        [parameter.name for parameter in source.signature],
        replace(options, disabled=frozenset()),
        sorted(options.disabled),
    ))  # fmt: skip
    with compiling:
        entry = disk_cache.fetch(key)
        if entry is None:
            with _without_collecting():
                entry = _build(source, options, pipeline, numbers)
            disk_cache.keep(key, entry)
        description, _, code = entry.partition(b"\n")
        seconds, fields = json.loads(description)
        manifest = _read_manifest(fields, spans, source)
        loaded, record = load_code(code, manifest)
    return CompiledKernel(manifest, record, loaded, hash(code), seconds)


def load_code(code: bytes, manifest: Manifest) -> tuple[machine.Loaded, Array]:
    """Loads machine code after the routines that it calls, and describes it for the routine that launches."""
    native()
    if manifest.uses_heap:
        load_allocator()
    if manifest.spawns:
        load_queue()
    gather_output = load_printf() if manifest.prints else 0
    scheduler = from_python("backends.cpu.support.scheduler", "run_block")[0] if manifest.is_resumable else 0
    loaded, table = machine.Loaded(code), scratch_table(manifest)
    fields = {
        Code.RUN_BLOCKS: loaded.address(ENTRY),
        Code.START_WORKER: loaded.address(START_WORKER),
        Code.FINISH_WORKER: loaded.address(FINISH_WORKER),
        Code.SCHEDULER: scheduler,
        Code.GATHER_OUTPUT: gather_output,
        Code.WORKER_BYTES: round_up(WORD * (Worker.FAULTS + Fault.WORDS * len(manifest.sites)), PAGE),
        Code.SCRATCH_BYTES: manifest.scratch_bytes,
        Code.BLOCK_GRAIN: manifest.block_grain,
        Code.IS_ORDERED: manifest.is_ordered,
        Code.BRIEF_GRAINS: 0 if manifest.may_run_long else MANY_GRAINS,  # A guess, for its first launch.
        Code.FIRST_SITE: number_sites(manifest) if manifest.uses_heap else 0,
        Code.TABLE_LENGTH: len(table),
    }
    return loaded, np.array([*(fields[field] for field in sorted(fields)), *table.flat], np.int64)


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Pauses the garbage collector, which would search a long kernel's many small objects again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _build(source: Program, options: Options, pipeline: Pipeline, numbers: dict[Span | None, int]) -> bytes:
    """Runs the passes and LLVM, and returns an entry for the disk cache."""
    started = perf_counter()
    try:
        module, manifest = generate(pipeline(source, options))
    except RecursionError:
        message = "with its functions inlined, this kernel's statements are nested too deeply"
        raise CompileError(Diagnostic(message, source.kernel.span, "limit")) from None
    sites = [
        (site.kind, numbers.get(site.span, 0), site.width, site.text, site.unit, site.marks)
        for site in manifest.sites
    ]
    description = asdict(replace(manifest, sites=[])) | {"sites": sites}
    code = machine.object_code(module)
    return json.dumps([perf_counter() - started, description]).encode() + b"\n" + code


def _read_manifest(fields: dict[str, Any], spans: list[Span | None], source: Program) -> Manifest:
    fields["sites"] = [
        Site(kind, spans[number], width, text, unit, marks, source)
        for kind, number, width, text, unit, marks in fields["sites"]
    ]
    fields["named"] = [Named(**array) for array in fields["named"]]
    fields["reachable"] = [Reachable(**local) for local in fields["reachable"]]
    return Manifest(**fields)
