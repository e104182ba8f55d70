"""One kernel on an NVIDIA GPU: what it may touch there, and the driver's calls that launch it.

Our front end reads the source as for `__CUDA_ARCH__` 800, and NVRTC reads it for the card. So our IR says
what to copy only if the two cannot differ. Whether the kernel prints, or waits for its grid, is read from
its PTX.
"""

from contextlib import ExitStack
from time import perf_counter
from typing import Any

import numpy as np

from ...analysis.alignment import WIDEST_ACCESS
from ...diagnostics import CompileError, Diagnostic
from ...ir.nodes import Parameter, Variable
from ...ir.types import Pointer, Scalar, holds_pointers
from ..arguments.binding import Passed
from ..arguments.dtypes import dtype_of
from ..arguments.memory import Array, Moves, bytes_at, bytes_of
from ..cpu.executor import Outcome
from ..kernel import Kernel
from ..shapes import Configuration
from ..symbols import Symbols
from . import driver, ptx_facts
from .device import BuiltKernel, Resident, Staging, printing_into, wait_until
from .driver import DriverError
from .gpu_context import GpuContext
from .nvrtc import NvrtcOutput
from .signatures import describing, differing_parameter

RESTART = "CUDA refuses all work in this process from now on: restart Python, or Jupyter's kernel"
HOW_TO_FIND = "to find the line, run the same code with --target cpu --check"
SAME_EVERYWHERE = "Python and the GPU must agree on it, so CUDA does not let it depend on __CUDA_ARCH__"


class GpuKernel(BuiltKernel):
    """A kernel that NVRTC has compiled. A *home* is the card's address for something of the host's."""

    def __init__(self, gpu: GpuContext, kernel: Kernel) -> None:
        self._gpu, self._name, self._symbols = gpu, kernel.name, kernel.symbols
        self._output = gpu.compile(kernel.device_text, kernel.name)
        self.compile_seconds = self._output.seconds
        program, signature = kernel.program, kernel.program.signature
        if kernel.obstacle:
            self.written = [at for at, parameter in enumerate(signature) if _may_be_written(parameter)]
        else:
            self.study(program)
            if kernel.device_text.depends_on_compiler:
                self._check_signature(kernel)
                self.reaches_anywhere = self.writes_anywhere = True

        self._homes = _homes_of_variables(gpu, self._output, self._symbols)
        named = [variable for variable in program.variables() if variable in self._homes]
        self.variables = _with_pointees(list(self._homes) if self.reaches_anywhere else named)

        ptx = ptx_facts.code_of(self._output.ptx, self._output.symbols[self._name].decode())
        self.prints = ptx_facts.prints(ptx)
        self._is_cooperative = ptx_facts.waits_for_grid(ptx)

    def _check_signature(self, kernel: Kernel) -> None:
        mangled = self._output.symbols[describing(self._name)]
        if difference := differing_parameter(kernel.program.signature, mangled):
            message = f"{difference} of {self._name} is different on the {self._gpu.name}"
            span = kernel.program.kernel.span
            raise CompileError(Diagnostic(message, span, "target", notes=(SAME_EVERYWHERE,)))

    def run(self, shape: Configuration, staging: Staging) -> Outcome:
        outcome = Outcome()
        module = self._gpu.load(self._output.cubin, self._symbols)
        with ExitStack() as context:
            try:
                context.enter_context(self._gpu.current())
                with ExitStack() as cleanup:
                    self._run(module, shape, staging, outcome, cleanup)
            except DriverError as error:
                message = f"{self._name} failed on the {self._gpu.name}: {error}"
                notes = (RESTART, HOW_TO_FIND) if _is_broken() else ()
                outcome.diagnostics.append(Diagnostic(message, None, "launch", notes=notes))
        return outcome

    def _run(
        self, module: Any, shape: Configuration, staging: Staging, outcome: Outcome, cleanup: ExitStack
    ) -> None:
        function = driver.call("cuModuleGetFunction", module, self._output.symbols[self._name])
        _allow_shared_memory(function, shape.shared_bytes)
        driver.call("cuCtxSynchronize")  # Another library's streams may still be writing to its arrays.

        started = perf_counter()
        moves = self._upload(staging, cleanup)
        outcome.copy_seconds = perf_counter() - started

        values = [_argument(*argument, moves) for argument in staging.arguments]
        with printing_into(outcome, self.prints):
            outcome.seconds = self._launch(function, shape, values, cleanup)

        started = perf_counter()
        if self.writes_anywhere and (name := _changed_read_only_array(staging, moves)):
            message = f"{self._name} wrote to `{name}`, which is a read-only array; pass a .copy() of it"
            outcome.diagnostics.append(Diagnostic(message, None, "launch"))
        else:
            for passed in staging.outputs:
                _fetch(passed, bytes_of(passed.array), moves)
        outcome.copy_seconds += perf_counter() - started

    def _upload(self, staging: Staging, cleanup: ExitStack) -> Moves:
        """Copies each stretch to the card, and gives the map from the host's addresses to the card's."""
        homes: dict[int, int] = {}  # Of each stretch. A variable with a name has its place already.
        for variable, address in staging.variables.items():
            if variable in self._homes:
                place, offset = staging.find(address)
                homes[place] = self._homes[variable] - offset
        for place, content in enumerate(staging.stretches):
            if place not in homes:
                start = driver.call("cuMemAlloc", content.nbytes + WIDEST_ACCESS)
                cleanup.callback(driver.bindings().cuMemFree, start)
                homes[place] = int(start) + content.ctypes.data % WIDEST_ACCESS
            driver.call("cuMemcpyHtoD", homes[place], content.ctypes.data, content.nbytes)
        moves = Moves(
            (content.ctypes.data, content.nbytes, homes[place])
            for place, content in enumerate(staging.stretches)
        )
        for passed in staging.memory:
            if holds_pointers(passed.target):
                address = passed.array.ctypes.data
                content = _with_pointers_moved(address, passed.array.nbytes, moves)
                driver.call("cuMemcpyHtoD", moves(address), content.ctypes.data, content.nbytes)
        driver.call("cuCtxSynchronize")  # A copy may return before its last bytes have arrived.
        return moves

    def _launch(self, function: Any, shape: Configuration, values: list[Array], cleanup: ExitStack) -> float:
        """Runs the kernel to its end, and gives its seconds by the card's own clock."""
        api = driver.bindings()
        pointers = np.array([*(value.ctypes.data for value in values), 0], np.uint64)
        start, end = driver.call("cuEventCreate", 0), driver.call("cuEventCreate", 0)
        cleanup.callback(api.cuEventDestroy, start)
        cleanup.callback(api.cuEventDestroy, end)

        sizes = (*shape.grid, *shape.block, shape.shared_bytes)
        driver.call("cuEventRecord", start, 0)
        if self._is_cooperative:
            driver.call("cuLaunchCooperativeKernel", function, *sizes, 0, pointers.ctypes.data)
        else:
            driver.call("cuLaunchKernel", function, *sizes, 0, pointers.ctypes.data, 0)
        driver.call("cuEventRecord", end, 0)

        held = cleanup.pop_all()  # After an interrupt, freeing its memory would wait for the kernel.
        wait_until(lambda: api.cuEventQuery(end)[0] != api.CUresult.CUDA_ERROR_NOT_READY)
        cleanup.push(held)
        driver.call("cuCtxSynchronize")  # This is what makes the driver print.
        return float(driver.call("cuEventElapsedTime", start, end)) / 1000


def fetch_first_values(gpu: GpuContext, output: NvrtcOutput, symbols: Symbols) -> None:
    """Gives a new module's variables the values that NVRTC worked out, as for `int n = __CUDA_ARCH__`."""
    for variable, home in _homes_of_variables(gpu, output, symbols).items():
        if not holds_pointers(variable.content):
            gpu.call("cuMemcpyDtoH", symbols.address(variable), home, variable.content.size)


def _homes_of_variables(gpu: GpuContext, output: NvrtcOutput, symbols: Symbols) -> dict[Variable, int]:
    """The card's address of each of the module's variables that Python keeps the value of."""
    module = gpu.load(output.cubin, symbols)
    homes = {}
    for name, variable in symbols.variables.items():
        if f"&{name}" in output.symbols and not variable.names_functions:
            address, size = gpu.call("cuModuleGetGlobal", module, output.symbols[f"&{name}"])
            if size != variable.content.size:
                message = f"`{name}` has {size:,} bytes on the {gpu.name}, but {variable.content.size:,} here"
                raise CompileError(Diagnostic(message, variable.span, "target", notes=(SAME_EVERYWHERE,)))
            homes[variable] = int(address)
    return homes


def _with_pointees(variables: list[Variable]) -> list[Variable]:
    """These variables, and all that their first values lead to: `data`, after `__device__ int *p = data;`."""
    found = list(variables)
    for variable in found:
        for _, pointee, _ in variable.links:
            if pointee not in found:
                found.append(pointee)
    return found


def _allow_shared_memory(function: Any, dynamic_bytes: int) -> None:
    """Raises the function's limit on shared memory if need be, as over 48 KB must be asked for."""
    limit = driver.bindings().CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
    if dynamic_bytes and dynamic_bytes > driver.call("cuFuncGetAttribute", limit, function):
        try:
            driver.call("cuFuncSetAttribute", function, limit, dynamic_bytes)
        except DriverError as error:
            problem = f"a block cannot have {dynamic_bytes:,} bytes of dynamic shared memory there"
            raise DriverError(f"{problem}: {error}") from None


def _changed_read_only_array(staging: Staging, moves: Moves) -> str | None:
    """The name of a read-only array that the kernel has changed, if there is one."""
    for passed in staging.read_only:
        content = np.empty(passed.array.nbytes, np.uint8)
        _fetch(passed, content, moves)
        if not np.array_equal(content, bytes_of(passed.array)):
            return passed.name
    return None


def _fetch(passed: Passed, content: Array, moves: Moves) -> None:
    """Fills `content` from the card's copy of an array. Its pointers lead to the host's arrays again."""
    driver.call("cuMemcpyDtoH", content.ctypes.data, moves(passed.array.ctypes.data), content.nbytes)
    if holds_pointers(passed.target):
        moves.inverse().apply_within(content)


def _may_be_written(parameter: Parameter) -> bool:
    return isinstance(parameter.type, Pointer) and not parameter.spelling.startswith("const")


def _with_pointers_moved(address: int, size: int, moves: Moves) -> Array:
    content = bytes_at(address, size).copy()
    moves.apply_within(content)
    return content


def _argument(parameter: Parameter, value: Any, size: int, moves: Moves) -> Array:
    """An argument's bytes. An array that is on the GPU already has no size, and keeps its address."""
    type = parameter.type
    if isinstance(type, Scalar):
        return np.array(value, dtype_of(type))
    if isinstance(value, Resident):
        return np.array(value.buffer.handle + value.offset, np.uint64)
    if isinstance(type, Pointer):
        return np.array(moves(value) if size else value, np.uint64)
    return _with_pointers_moved(value, size, moves) if holds_pointers(type) else bytes_at(value, size)


def _is_broken() -> bool:
    """Whether the context has a sticky error: a kernel's fault, which every later call reports."""
    try:
        driver.call("cuCtxSynchronize")
    except DriverError:
        return True
    return False
