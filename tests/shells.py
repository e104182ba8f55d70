"""Fixtures that run cells: in an IPython shell of this process, or in a real Jupyter kernel."""

import sys
from dataclasses import dataclass
from types import ModuleType

import pytest
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from traitlets.config import Config


@dataclass
class Ran:
    error: BaseException | None
    result: object
    stdout: str
    stderr: str
    displays: list[dict]


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """An IPython shell in this process, with the extension loaded and NumPy imported."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    settings = Config(HistoryManager={"enabled": False})
    shell = InteractiveShell.instance(config=settings, user_module=ModuleType("users_notebook"))
    shell.run_cell("%colors nocolor\n%load_ext gpu2cpu_magic\nimport numpy as np").raise_error()
    yield shell
    shell.extension_manager.unload_extension("gpu2cpu_magic")
    shell.cleanup()
    InteractiveShell.clear_instance()


@pytest.fixture
def run(shell):
    """Runs a cell, which must succeed unless it `fails`. Tracebacks go to `stdout`."""

    def run(cell, fails=False):
        hook = sys.displayhook
        with capture_output() as captured:
            sys.displayhook = hook
            outcome = shell.run_cell(cell, store_history=True)
        assert outcome.success != fails, captured.stdout + captured.stderr
        displays = [output.data for output in captured.outputs]
        return Ran(outcome.error_in_exec, outcome.result, captured.stdout, captured.stderr, displays)

    return run


@pytest.fixture
def kernel_manager(tmp_path, monkeypatch):
    """For a real Jupyter kernel on this Python, whatever kernels the user has installed."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    manager = KernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    yield manager
    if manager.has_kernel:
        manager.shutdown_kernel(now=True)
