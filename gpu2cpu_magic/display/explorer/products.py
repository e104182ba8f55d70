"""The explorer's steps after the last pass: what the kernel becomes for each target, and in each language.

LLVM IR and assembly find their source lines through debugging information, which follows an instruction
through LLVM's passes. Only the explorer asks for it.
"""

from textwrap import indent

from ...backends.cpu.listings import listings
from ...backends.cpu.machine import processor
from ...backends.forms import FORMS
from ...diagnostics import Reported
from ...ir.nodes import Program
from ...ir.written import DeviceText
from ...passes.options import Options
from ...passes.pipeline import run_passes
from ...passes.snapshots import Snapshot

LLVM, ASSEMBLY = MACHINE_STEPS = ("LLVM IR", "assembly")
PTX = "PTX"
PRODUCTS = (*MACHINE_STEPS, PTX, *FORMS)

ABOUT = {
    LLVM: """What the back end wrote for LLVM, after LLVM's own optimisations.

`run_blocks` runs one row of the grid's blocks. Loops have become jumps between labelled blocks, and a type
such as `<8 x float>` has a lane for each of 8 threads.

The calls of `gpu2cpu.stray` are for accesses outside their array. A correct kernel passes them by.""",
    ASSEMBLY: """The instructions that this computer ({}) runs.

On x86, the result goes to the last operand. `xmm`, `ymm` and `zmm` are vector registers of 4, 8 and 16
floats. A name that ends in `ps`, such as `vaddps`, works on every lane, and one that ends in `ss` on one.

The usual path comes first. What follows the first `ret` is mostly for accesses outside their array.""",
    PTX: """What NVIDIA's own compiler makes of the source, for a GPU of architecture `sm_{}`.

This is the code of one thread, and the result goes to the first operand. `%tid` is `threadIdx` and `%ctaid`
is `blockIdx`. `@%p1` makes an instruction depend on a test, and `bar.sync` is `__syncthreads()`.

PTX has as many registers as it likes. The counts above are of the machine code that is made from it. The
more registers and shared memory a block needs, the fewer blocks a GPU can hold at once.""",
    "numba": """A Python module that needs only NumPy and Numba.

One function runs a block, with a plain loop over its threads between each barrier and the next, and `prange`
shares the blocks among the cores.""",
    "openmp": """C with OpenMP.

The blocks are one parallel loop. A block's threads are a plain loop between each barrier and the next, so a
variable that crosses a barrier becomes an array.""",
    "opencl": """OpenCL C, for AMD's, Intel's and Apple's devices too.

A block is a work-group and shared memory is `__local`. Each pointer says which memory it leads to.""",
    "cuda": """CUDA again, written from the IR.

Macros are expanded and constants worked out, so this shows what the compiler understood.""",
}


def heading_of(name: str) -> str:
    return f"translated to {name}" if name in FORMS else name


def products(name: str, program: Program, options: Options, code: DeviceText, kernel: str) -> list[Snapshot]:
    """Makes the step of this name, and any that comes with it. One that cannot be made says why instead."""
    if name in MACHINE_STEPS:
        return _machine_code(program, options)
    try:
        return [_ptx(kernel, code) if name == PTX else _translation(program, name)]
    except Reported as error:
        details = indent(str(error).partition("\n")[2], "    ")
        why = f"is missing: {error.diagnostics[0].message}.\n\n{details}".rstrip()
        return [Snapshot(name, why, (), (), 0.0)]


def _machine_code(program: Program, options: Options) -> list[Snapshot]:
    snapshots = []
    for name, lines in zip(MACHINE_STEPS, listings(run_passes(program, options)), strict=True):
        # An instruction is indented, and so is a directive, which starts with a dot.
        counts = {"instructions": sum(line.text.startswith("  ") and line.text[2] != "." for line in lines)}
        snapshots.append(Snapshot(name, ABOUT[name].format(processor()[0]), tuple(lines), (), 0.0, counts))
    return snapshots


def _ptx(kernel: str, code: DeviceText) -> Snapshot:
    from ...runtime.devices.ptx import ptx_of

    ptx = ptx_of(code, kernel)
    return Snapshot(PTX, ABOUT[PTX].format(ptx.architecture), ptx.lines, (), 0.0, ptx.resources)


def _translation(program: Program, form: str) -> Snapshot:
    from ...backends.source import translate

    return Snapshot(form, ABOUT[form], tuple(translate([program], form)), (), 0.0)
