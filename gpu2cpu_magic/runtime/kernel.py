"""Kernels and launches: what users hold and call.

Each has two audiences. A user sees what `Kernel` itself defines, and can only call a `Launch`. The rest of
the package uses what `KernelCore` defines, and the named members of `Launch`. Tab completion hides those.

A kernel is compiled at its first launch with each block shape, on the assumption that its arrays do not
alias. That lets the passes reorder accesses without making a second copy of each loop. A launch that writes
to overlapping arrays compiles another version, which assumes nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ..backends.cpu.layout import Version
from ..backends.cpu.machine import vectors
from ..diagnostics import CompileError
from ..ir.nodes import MOST_BLOCKS, Program
from ..ir.types import U64
from ..ir.written import DeviceText
from ..passes.options import Options, Samplers
from ..passes.pipeline import Pipeline, run_passes
from ..passes.snapshots import Snapshot, snapshots
from .arguments.binding import Binder, Bound
from .cpu.children import run_family
from .cpu.compiled import CompiledKernel, compile_kernel
from .cpu.executor import Family, Outcome, Plan, execute
from .numba_target import NUMBA, NumbaOptions, compile_with_numba
from .reporting import report
from .shapes import (
    MANY_BLOCKS,
    Configuration,
    block_shape,
    dynamic_shared_limit,
    grid_bounds,
    usual_dynamic_shared,
)
from .symbols import Symbols
from .textures import samplers_among

MOST_REMEMBERED_SHAPES = 256
NO_TEXT = DeviceText()


class KernelCore:
    """The side of a kernel that is for the package: its IR, and the ways to compile it.

    Only its own methods change its attributes. They write to `vars(self)`, as `Kernel` refuses assignments.
    """

    name: str
    program: Program  # The front end's IR.
    symbols: Symbols  # The memory of its module's variables.
    options: Options
    device_text: DeviceText  # Its module's device code as written, for NVRTC.
    target: str
    obstacle: CompileError | None  # Why our front end cannot run it.
    device_builds: dict[Any, Any]  # What each device has made of it.
    latest_shape: Configuration | None = None  # The explorer shows this one, unless it is given another.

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
        vars(self).update(name=name, program=program, symbols=symbols, options=options)
        vars(self).update(device_text=device_text, target=target, obstacle=obstacle, device_builds={})
        self._compiled: dict[Options, CompiledKernel] = {}
        self._launches: dict[Any, Launch] = {}  # By what stood between the square brackets.
        self._children: dict[int, Kernel] = {}
        self._opted_in_shared: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Pickles it without its machine code, which belongs to this process. The disk cache has a copy."""
        return vars(self) | {"_compiled": {}, "_launches": {}, "device_builds": {}}

    def remember_shape(self, shape: Configuration) -> None:
        """Records the shape of a launch, which may have run in another process."""
        self.__dict__["latest_shape"] = shape

    def update(self, program: Program) -> None:
        """Takes newer IR, whose calls through pointers have more functions to lead to."""
        if program is not self.program:
            vars(self).update(program=program, device_builds={}, _compiled={}, _children={})
            for launch in self._launches.values():
                launch.forget_plans()

    def without(self, disabled: frozenset[str]) -> Kernel:
        """The same kernel on the CPU, with just these passes disabled."""
        own = Options() if self.is_through_numba else self.options
        return self._twin(replace(own, disabled=disabled), "cpu")

    @property
    def is_through_numba(self) -> bool:
        return isinstance(self.options, NumbaOptions)

    def through_numba(self) -> Kernel:
        """The same kernel on the `numba` target."""
        return self._twin(NumbaOptions(disabled=self.options.disabled), NUMBA)

    def _twin(self, options: Options, target: str) -> Kernel:
        twin = Kernel(self.name, self.program, self.symbols, options, self.device_text, target, self.obstacle)
        vars(twin).update(latest_shape=self.latest_shape, _opted_in_shared=self._opted_in_shared)
        return twin

    def plan(self, shape: Configuration, disabled: frozenset[str] = frozenset()) -> Plan:
        """Prepares a launch. That compiles the kernel, unless it has had this block shape before."""
        if self.is_through_numba:  # Its one version serves for every launch.
            return self.plan_with(self.options, shape)
        return self.plan_with(self._options_for(shape, disabled), shape)

    def plan_with(self, options: Options, shape: Configuration, pipeline: Pipeline = run_passes) -> Plan:
        """Prepares a launch with other options or other passes, as the checker and the profiler do."""
        if self.obstacle:
            raise self.obstacle
        if options not in self._compiled and isinstance(options, NumbaOptions):
            self._compiled[options] = compile_with_numba(self.program)
        elif options not in self._compiled:
            self._compiled[options] = compile_kernel(self.program, options, pipeline)
        compiled = self._compiled[options]
        by_name = {variable.name: variable for variable in self.program.variables()}
        variables = [by_name[name] for name in compiled.manifest.variables]
        addresses = list(map(self.symbols.address, variables))
        may_alias = [
            (address, variable.content.size)
            for address, variable in zip(addresses, variables, strict=True)
            if variable.space == "device"
        ]
        binder = Binder(self.name, self.program.signature, compiled.manifest.written, may_alias)
        if not compiled.manifest.spawns or not self.program.children:
            return Plan(compiled, shape, binder, self.symbols, addresses)
        used = (variable for child in self.program.children.values() for variable in child.variables())
        theirs = [variable for variable in dict.fromkeys(used) if variable.space != "shared"]
        plan = Plan(compiled, shape, binder, self.symbols, [*addresses, *map(self.symbols.address, theirs)])
        plan.family = Family(partial(self._plan_child, options, pipeline), theirs)
        return plan

    def child(self, version: int) -> Kernel:
        """The kernel that a `layout.Version` names, of those that this one's launches may lead to."""
        number = version >> Version.KERNEL_SHIFT
        if number not in self._children:
            program = self.program.children[number]
            self._children[number] = Kernel(program.kernel.name, program, self.symbols, self.options)
        return self._children[number]

    def _plan_child(self, parents: Options, pipeline: Pipeline, version: int, shape: Configuration) -> Plan:
        options = replace(parents, block=None, most_blocks=MOST_BLOCKS, has_many_blocks=True)
        options = replace(options, no_alias=False, samplers=())
        if parents.block and version & Version.HAS_BLOCK:
            options = replace(options, block=shape.block, most_blocks=grid_bounds(shape.grid, shape.block))
        return self.child(version).plan_with(options, shape, pipeline)

    def options_to_show(self, block: Any) -> Options:
        """The options for this block shape, or else for that of the latest launch, or else for any."""
        if self.obstacle:
            raise self.obstacle
        if block is not None:
            return self._options_for(Configuration((1, 1, 1), block_shape(block, self.program), 0))
        return self._options_for(self.latest_shape)

    def _options_for(self, shape: Configuration | None, disabled: frozenset[str] = frozenset()) -> Options:
        """The kernel's own options, with what the passes may assume of this CPU and of the launch."""
        options = replace(
            self.options,
            disabled=self.options.disabled | disabled,
            vectors=self.options.vectors or vectors(),
            observer="",
        )
        if not shape:
            return options
        if "specialise" in options.disabled:
            return replace(options, block=None, most_blocks=MOST_BLOCKS)
        most_blocks = grid_bounds(shape.grid, shape.block)
        if shape.grid[0] < MANY_BLOCKS and self._has_shared_memory:  # No other kernel's code depends on this.
            options = replace(options, has_many_blocks=False)
        return replace(
            options,
            block=shape.block,
            most_blocks=most_blocks,
            no_alias=shape.no_alias,
            samplers=shape.samplers,
        )

    @cached_property
    def handle_positions(self) -> list[int]:
        """The positions of the parameters that may be textures or surfaces."""
        wide = [at for at, parameter in enumerate(self.program.signature) if parameter.type is U64]
        return wide if wide and any(op.code == "peek" for op in self.program.walk()) else []

    @property
    def _has_shared_memory(self) -> bool:
        return any(variable.space == "shared" for variable in self.program.variables())


class Kernel(KernelCore):
    """A `__global__` function. Launch it in either spelling; arrays change in place.

        kernel[grid, block](*arguments)      # or [grid, block, stream, shared_bytes]
        kernel(grid, block, arguments)       # and shared_mem=

    A grid or a block is a number, or a tuple of up to three.
    """

    preferred_shared_memory_carveout = -1  # CuPy's hint about a GPU's cache, which changes no result.

    def __repr__(self) -> str:
        parameters = ", ".join(parameter.spelling for parameter in self.program.signature)
        return f"<kernel {self.name}({parameters})>"

    def __dir__(self) -> list[str]:
        return list(filter(self._is_for_users, ["name", *dir(type(self))]))

    def __setattr__(self, name: str, value: Any) -> None:
        """Refuses all but a user's settings, as a misspelt one would otherwise be taken in silence."""
        if not (name.startswith("_") or self._is_for_users(name)):
            raise AttributeError(
                f"a kernel has no attribute {name!r} to set; for more shared memory, "
                "set max_dynamic_shared_size_bytes"
            )
        super().__setattr__(name, value)

    def _is_for_users(self, name: str) -> bool:
        is_added = hasattr(type(self), name) and name not in vars(KernelCore)
        return name == "name" or (is_added and not name.startswith("_"))

    @property
    def max_dynamic_shared_size_bytes(self) -> int:
        """The most dynamic shared memory that a launch may ask for. Set it to go past 48 KB, as in CuPy."""
        return usual_dynamic_shared(self.program) if self._opted_in_shared is None else self._opted_in_shared

    @max_dynamic_shared_size_bytes.setter
    def max_dynamic_shared_size_bytes(self, size: int) -> None:
        self._opted_in_shared = dynamic_shared_limit(size, self.program, self.target)
        self._launches.clear()

    def passes(self, block: Any = None) -> list[Snapshot]:
        """The IR after each pass: for this block shape, or else that of the latest launch, or else any."""
        return snapshots(self.program, self.options_to_show(block))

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
        """Checks what stood between the square brackets."""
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
        """A subclass overrides this to launch in its own way: on a device, or under the checker."""
        return Launch(self, shape)

    def __call__(
        self, *shape_and_arguments: Any, shared_mem: int = 0, stream: Any = None, **named: Any
    ) -> None:
        """Launches it in CuPy's spelling: `kernel(grid, block, arguments)`."""
        given = dict(zip(("grid", "block", "args"), shape_and_arguments, strict=False)) | named
        is_cupy = given.keys() == {"grid", "block", "args"} and len(shape_and_arguments) + len(named) == 3
        if not is_cupy or not isinstance(given["args"], tuple | list):
            raise TypeError(
                f"a kernel needs a grid and a block: write {self.name}[blocks, threads](...), "
                f"or {self.name}((blocks,), (threads,), (...))"
            )
        report(self[given["grid"], given["block"], stream, shared_mem].run(given["args"]))


class Launch:
    """`kernel[grid, block]`. Calling it runs the kernel, and returns when that is done."""

    def __init__(self, kernel: Kernel, shape: Configuration) -> None:
        self.kernel, self.shape = kernel, shape
        self._plans: dict[tuple[bool, Samplers], Plan] = {}  # By `no_alias` and `samplers`.
        self._handles = kernel.handle_positions

    def __repr__(self) -> str:
        return f"<launch {self.kernel.name}[{self.shape.grid}, {self.shape.block}]>"

    def __dir__(self) -> list[str]:
        return []

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_plans": {}}

    def __call__(self, *arguments: Any, **named: Any) -> None:
        if named:
            raise TypeError(f"give `{next(iter(named))}` by position, in the order of {self.kernel!r}")
        report(self.run(arguments))

    # ---- For the package

    def chosen_by(self, arguments: Sequence[Any]) -> Launch:
        """The launch that these arguments would run. It is another only if the kernel is overloaded."""
        return self

    def run(self, arguments: Sequence[Any]) -> Outcome:
        """Runs the kernel, and leaves it to the caller to report what it printed and what went wrong."""
        plan, bound = self.bind(arguments)
        return run_family(plan, bound) if plan.family else execute(plan, bound)

    def bind(self, arguments: Sequence[Any]) -> tuple[Plan, Bound]:
        """Converts the arguments, and chooses the version of the kernel that is right for them."""
        samplers = samplers_among(arguments, self._handles) if self._handles else ()
        plan = self._plans.get((True, samplers)) or self._plan(True, samplers)
        bound = plan.binder.bind(arguments)
        if not bound.no_alias:
            plan = self._plan(False, samplers)
        self.kernel.remember_shape(plan.shape)
        return plan, bound

    def new_plan(self, shape: Configuration) -> Plan:
        """A subclass overrides this to compile the kernel in its own way."""
        return self.kernel.plan(shape)

    def forget_plans(self) -> None:
        self._plans.clear()

    def _plan(self, no_alias: bool, samplers: Samplers) -> Plan:
        if (no_alias, samplers) not in self._plans:
            shape = replace(self.shape, no_alias=no_alias, samplers=samplers)
            self._plans[no_alias, samplers] = self.new_plan(shape)
        return self._plans[no_alias, samplers]
