"""Runs LLVM: optimises a module, makes machine code of it, and loads that into this process.

Some of LLVM's work takes more than linear time, and unrolled kernels can be very long. To keep the wait about
linear, a very long kernel gets fewer optimisations, and one with many loops is cut into functions.
"""

import os
import platform
from dataclasses import replace
from functools import cache

from llvmlite import binding, ir

from ...ir.vectors import AVX2, AVX512, NEON, Vectors

MOST_LOOPS = 80  # In one function.
DEEPEST_OUTLINE = 5
MOST_INSTRUCTIONS = 15_000


@cache
def processor() -> tuple[str, str]:
    """The CPU's name and features. Numba's variables override them, as they do for Numba."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name = os.environ.get("NUMBA_CPU_NAME")
    features = "" if name else binding.get_host_cpu_features().flatten()
    return name or binding.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features)


def vectors() -> Vectors:
    """Describes this CPU's vector unit. AMD's gather instruction is slower than single loads."""
    name, features = processor()
    if "+avx512f" in features:
        return replace(AVX512, has_gathers=not name.startswith("znver"), features=features)
    return replace(NEON if platform.machine() in ("arm64", "aarch64") else AVX2, features=features)


def _new_machine() -> binding.TargetMachine:
    name, features = processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(
        name, features, opt=2, reloc=relocation, codemodel="jitdefault", jit=True
    )


def optimised(module: ir.Module, machine: binding.TargetMachine | None = None) -> binding.ModuleRef:
    """The module after LLVM's optimisations.

    LLVM's vectorisers stay off. Our passes make the lanes, and a kernel that they left alone should stay
    plain loops, so that a user can measure what they gain.
    """
    machine = machine or _new_machine()
    module.triple, module.data_layout = binding.get_process_triple(), str(machine.target_data)
    context = binding.create_context()
    parsed = binding.parse_assembly(str(module), context)
    parsed.verify()
    length = sum(len(block.instructions) for function in module.functions for block in function.blocks)
    options = binding.create_pipeline_tuning_options(speed_level=1 if length > MOST_INSTRUCTIONS else 2)
    options.loop_vectorization = options.slp_vectorization = options.loop_interleaving = False
    passes = binding.create_pass_builder(machine, options)
    _outline_loops(parsed, passes)
    passes.getModulePassManager().run(parsed, passes)
    return parsed


def _outline_loops(module: binding.ModuleRef, passes: binding.PassBuilder) -> None:
    """Moves each outer loop into a function of its own, until no function has over `MOST_LOOPS`.

    LLVM's time grows with the cube of the number of loops in one function.
    """
    for _ in range(DEEPEST_OUTLINE):
        if max(map(_loops_in, module.functions)) <= MOST_LOOPS:
            return
        _extract_outer_loops(module, passes)
        for function in module.functions:
            if function.linkage is binding.Linkage.internal:
                function.add_function_attribute("noinline")


def _extract_outer_loops(module: binding.ModuleRef, passes: binding.PassBuilder) -> None:
    manager = binding.create_new_module_pass_manager()
    if hasattr(manager, "add_loop_extract_pass"):
        manager.add_sroa_pass()
        manager.add_loop_simplify_pass()
        manager.add_loop_extract_pass()
        manager.run(module, passes)
    else:  # Numba 0.61's llvmlite has these only in the pass manager that later ones lack.
        legacy = binding.create_module_pass_manager()
        legacy.add_sroa_pass()
        legacy.add_loop_simplification_pass()
        legacy.add_loop_extractor_pass()
        legacy.run(module)


def _loops_in(function: binding.ValueRef) -> int:
    """Counts a function's loops, by the labels that `CodeBuilder` gives to their heads."""
    return sum(block.name.rstrip(".0123456789") in ("while", "counting") for block in function.blocks)


def object_code(module: ir.Module) -> bytes:
    machine = _new_machine()
    return machine.emit_object(optimised(module, machine))


def llvm_and_assembly(module: ir.Module) -> tuple[str, str]:
    """The module after LLVM's optimisations, and what that becomes."""
    machine = _new_machine()
    parsed = optimised(module, machine)
    return str(parsed), machine.emit_assembly(parsed)


class Loaded:
    """Machine code, which stays in memory for as long as this object does."""

    def __init__(self, code: bytes) -> None:
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _new_machine())
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        return self._engine.get_global_value_address(name)


def provide(name: str, address: int) -> None:
    """Let code that is loaded later call this function."""
    binding.add_symbol(name, address)
