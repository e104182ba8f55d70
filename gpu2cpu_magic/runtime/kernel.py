"""A kernel, and a kernel with a launch shape: what users hold and call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..backends.cpu.machine import vectors
from ..diagnostics import CompileError
from ..ir.nodes import MOST_BLOCKS, Program
from ..ir.written import DeviceText
from ..passes.pipeline import Options, Pipeline, Snapshot, run_passes, snapshots
from .arguments.binding import Binder, Bound
from .cpu.compiled import Compiled, compile_kernel
from .cpu.executor import Outcome, Plan, execute
from .reporting import report
from .shapes import Configuration, block_shape, dynamic_shared_limit, grid_bounds, usual_dynamic_shared
from .symbols import Symbols

MOST_REMEMBERED_SHAPES = 256
NO_TEXT = DeviceText()


class Kernel:
    """A `__global__` function. Launch it in either spelling; arrays change in place.

        kernel[grid, block](*arguments)      # or [grid, block, stream, shared_bytes]
        kernel(grid, block, arguments)       # and shared_mem=

    A grid or a block is a number, or a tuple of up to three.
    """

    # The rest of the package reads these. They are set once, by `__init__`.
    program: Program  # The front end's IR.
    symbols: Symbols  # The memory of its module's variables.
    options: Options
    device_text: DeviceText  # Its module's device code as written, for NVRTC.
    target: str
    obstacle: CompileError | None  # Why our front end cannot run it.
    device_builds: dict[Any, Any]  # What each device has made of it.

    preferred_shared_memory_carveout = -1  # CuPy's hint about a GPU's cache, which changes no result.

    def __init__(
        self,
        name: str,
        program: Program,
        symbols: Symbols,
        options: Options,
        device_text: DeviceText = NO_TEXT,
        target: str = "cpu",
        obstacle: CompileError | None = None,
    ) -> None:
        if program.obstacle and not obstacle:
            obstacle = CompileError(program.obstacle)
        self.name = name
        vars(self).update(program=program, symbols=symbols, options=options, device_text=device_text)
        vars(self).update(target=target, obstacle=obstacle, device_builds={})
        self._compiled: dict[Options, Compiled] = {}
        self._launches: dict[Any, Launch] = {}
        self._latest_shape: Configuration | None = None
        self._opted_in_shared: int | None = None

    def __repr__(self) -> str:
        return f"<kernel {self.name}({', '.join(each.spelling for each in self.program.signature)})>"

    def __setattr__(self, name: str, value: Any) -> None:
        """A misspelt setting would otherwise be taken in silence."""
        if not (name.startswith("_") or name == "name" or hasattr(type(self), name)):
            raise AttributeError(
                f"a kernel has no attribute {name!r} to set; for more shared memory, "
                "set max_dynamic_shared_size_bytes"
            )
        super().__setattr__(name, value)

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        """The most dynamic shared memory that a launch may ask for. Set it to go past 48 KB, as in CuPy."""
        return usual_dynamic_shared(self.program) if self._opted_in_shared is None else self._opted_in_shared

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size: int) -> None:
        self._opted_in_shared = dynamic_shared_limit(size, self.program, self.target)
        self._launches.clear()

    @property
    def latest_shape(self) -> Configuration | None:
        """The shape that the explorer shows unless it is given another."""
        return self._latest_shape

    def remember_shape(self, shape: Configuration) -> None:
        """Record the shape of a launch, which may have run in another process."""
        self._latest_shape = shape

    def __getstate__(self) -> dict[str, Any]:
        """Machine code belongs to its process. A copy finds it again in the disk cache."""
        return self.__dict__ | {"_compiled": {}, "_launches": {}, "device_builds": {}}

    def update(self, program: Program) -> None:
        """Take newer IR, whose calls through pointers have more functions to lead to."""
        if program is not self.program:
            vars(self).update(program=program, device_builds={}, _compiled={})
            for launch in self._launches.values():
                launch.forget_plans()

    def __getitem__(self, shape: Any) -> Launch:
        try:
            return self._launches[shape]
        except KeyError:
            if len(self._launches) >= MOST_REMEMBERED_SHAPES:
                self._launches.clear()
            return self._launches.setdefault(shape, self._configure(shape))
        except TypeError:  # A list cannot be a key.
            return self._configure(shape)

    def _configure(self, shape: Any) -> Launch:
        if not isinstance(shape, tuple) or not 2 <= len(shape) <= 4:
            raise TypeError(
                f"give both a grid and a block, as in {self.name}[blocks, threads](...)"
            ) from None
        grid, block, stream, shared_bytes = (*shape, 0, 0)[:4]
        try:
            if isinstance(stream, int) and stream:
                raise ValueError(
                    f"the third item is the stream, but got {stream}; "
                    f"for shared memory, write {self.name}[grid, block, 0, {stream}]"
                )
            most_shared = self.max_dynamic_shared_size_bytes
            return self._launch(Configuration.checked(self.program, grid, block, shared_bytes, most_shared))
        except (TypeError, ValueError) as error:
            raise type(error)(f"cannot launch {self.name}: {error}") from None

    def _launch(self, shape: Configuration) -> Launch:
        return Launch(self, shape)

    def __call__(
        self, *shape_and_arguments: Any, shared_mem: int = 0, stream: Any = None, **named: Any
    ) -> None:
        given = dict(zip(("grid", "block", "args"), shape_and_arguments, strict=False)) | named
        is_cupy = given.keys() == {"grid", "block", "args"} and len(shape_and_arguments) + len(named) == 3
        if not is_cupy or not isinstance(given["args"], tuple | list):
            raise TypeError(
                f"a kernel needs a grid and a block: write {self.name}[blocks, threads](...), "
                f"or {self.name}((blocks,), (threads,), (...))"
            )
        report(self[given["grid"], given["block"], stream, shared_mem].run(given["args"]))

    def passes(self, block: Any = None) -> list[Snapshot]:
        """The IR after each pass: for this block shape, or else that of the latest launch, or else any."""
        return snapshots(self.program, self.options_to_show(block))

    def options_to_show(self, block: Any) -> Options:
        if self.obstacle:
            raise self.obstacle
        if block is not None:
            return self._options_for(Configuration((1, 1, 1), block_shape(block, self.program), 0))
        if self.latest_shape:
            return self._options_for(self.latest_shape)
        return replace(self.options, vectors=self.options.vectors or vectors(), observer="")

    def without(self, disabled: frozenset[str]) -> Kernel:
        """The same kernel, with just these passes disabled."""
        options = replace(self.options, disabled=disabled)
        other = Kernel(self.name, self.program, self.symbols, options, self.device_text, "cpu", self.obstacle)
        other._latest_shape = self._latest_shape
        other._opted_in_shared = self._opted_in_shared
        return other

    def _options_for(self, shape: Configuration, disabled: frozenset[str] = frozenset()) -> Options:
        options = replace(
            self.options,
            disabled=self.options.disabled | disabled,
            vectors=self.options.vectors or vectors(),
            observer="",
        )
        if "specialise" in options.disabled:
            return replace(options, block=None, most_blocks=MOST_BLOCKS)
        return replace(
            options,
            block=shape.block,
            most_blocks=grid_bounds(shape.grid, shape.block),
            no_alias=shape.no_alias,
        )

    def plan(self, shape: Configuration, disabled: frozenset[str] = frozenset()) -> Plan:
        """Compiles the kernel, unless it has been compiled for this block shape before."""
        return self.plan_with(self._options_for(shape, disabled), shape)

    def plan_with(self, options: Options, shape: Configuration, pipeline: Pipeline = run_passes) -> Plan:
        """The same, for other options or other passes: an observer has its own."""
        if self.obstacle:
            raise self.obstacle
        if options not in self._compiled:
            self._compiled[options] = compile_kernel(self.program, options, pipeline)
        compiled = self._compiled[options]
        variables = {each.name: each for each in self.program.variables()}
        used = [variables[name] for name in compiled.manifest.variables]
        addresses = [self.symbols.address(each) for each in used]
        rivals = [
            (at, each.content.size)
            for at, each in zip(addresses, used, strict=True)
            if each.space == "device"
        ]
        binder = Binder(self.name, self.program.signature, compiled.manifest.written, rivals)
        return Plan(compiled, shape, binder, self.symbols, addresses)


class Launch:
    """`kernel[grid, block]`. Calling it runs the kernel, and returns when that is done."""

    def __init__(self, kernel: Kernel, shape: Configuration) -> None:
        self.kernel, self.shape = kernel, shape
        self._plans: dict[bool, Plan] = {}  # By whether the arrays are apart.

    def __repr__(self) -> str:
        return f"<launch {self.kernel.name}[{self.shape.grid}, {self.shape.block}]>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_plans": {}}

    def __call__(self, *arguments: Any, **named: Any) -> None:
        if named:
            raise TypeError(f"give `{next(iter(named))}` by position, in the order of {self.kernel!r}")
        report(self.run(arguments))

    def forget_plans(self) -> None:
        self._plans.clear()

    def _plan(self, no_alias: bool) -> Plan:
        if no_alias not in self._plans:
            self._plans[no_alias] = self.kernel.plan(replace(self.shape, no_alias=no_alias))
        return self._plans[no_alias]

    def bind(self, arguments: Sequence[Any]) -> tuple[Plan, Bound]:
        plan = self._plan(True)
        bound = plan.binder.bind(arguments)
        if not bound.no_alias:
            plan = self._plan(False)
        self.kernel.remember_shape(plan.shape)
        return plan, bound

    def run(self, arguments: Sequence[Any]) -> Outcome:
        plan, bound = self.bind(arguments)
        return execute(plan, bound)
