"""Kernels whose launches from Python are checked."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...backends.cpu.layout import Named
from ...diagnostics import Diagnostic
from ...frontend import Unit
from ...passes.options import Options
from ...runtime.arguments.binding import Bound
from ...runtime.cpu.children import run_family
from ...runtime.cpu.executor import Outcome, Plan, execute, heap_for
from ...runtime.cpu.table import named_with
from ...runtime.heap_blocks import is_block, named_block
from ...runtime.kernel import Kernel, Launch
from ...runtime.module import Module
from ...runtime.shapes import Configuration
from .launch import Checker, checked_plan


def module_of(unit: Unit, options: Options, target: str = "cpu") -> Module:
    """The module whose kernels are of the right class for the options and the target, which is `settled`."""
    if target != "cpu":
        from ...runtime.devices.kernels import module_on

        return module_on(target, unit, options)
    return Module(unit, options, CheckedKernel if options.observer else Kernel)


class CheckedKernel(Kernel):
    """A `__global__` function whose launches are checked: `kernel[grid, block](*arguments)`.

    `findings` has the errors and warnings of the latest launch.
    """

    findings: Sequence[Diagnostic] = ()

    def _launch(self, shape: Configuration) -> Launch:
        return _CheckedLaunch(self, shape)


class _CheckedLaunch(Launch):
    kernel: CheckedKernel

    def new_plan(self, shape: Configuration) -> Plan:
        return checked_plan(self.kernel, shape)

    def run(self, arguments: Sequence[Any]) -> Outcome:
        self.kernel.findings = []
        plan, bound = self.bind(arguments)
        outcome = run_checked(plan, bound)
        self.kernel.findings = outcome.diagnostics
        return outcome


def run_checked(plan: Plan, bound: Bound) -> Outcome:
    """Runs a launch of a `checked_plan`. The findings are the diagnostics of its outcome."""
    return run_family(plan, bound, _check_grid)


def _check_grid(plan: Plan, bound: Bound) -> Outcome:
    manifest = plan.compiled.manifest
    checker = Checker(manifest, plan.shape)
    if manifest.needs_table:
        checker.watch(heap_for(plan))
    outcome = execute(plan, bound, observation=checker)

    def named(tag: int, _: int, width: int) -> Named:
        if is_block(tag):
            return named_block(tag, width)
        return named_with(manifest, bound.memory)[abs(tag) - 1] if tag else Named("memory", width)

    outcome.diagnostics = checker.findings(outcome.diagnostics, named)
    return outcome
