import io
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

from gpu2cpu_magic.programs.build.building import Input, Settings, builder
from gpu2cpu_magic.programs.parent.endings import ledger_for
from gpu2cpu_magic.programs.parent.running import Relay, WorkerProcess

ROOT = Path(__file__).parents[2]


@dataclass
class Ran:
    status: int
    stdout: str
    errors: list
    warnings: list

    @property
    def error(self):
        (only,) = self.errors
        return only


@pytest.fixture(scope="session")
def build():
    """Source text, as the file `main.cu`, to an executable and the warnings."""

    @cache
    def build(source, is_checked=False, needs_main=True):
        warnings = []
        with builder(Settings(), warnings.append, is_checked) as tools:
            executable = tools.build([Input("main.cu", source)], needs_main)
        return executable, tuple(warnings)

    return build


@pytest.fixture
def run_program(build):
    def run_program(source, options=None):
        worker = WorkerProcess(is_relayed=True)
        executable, (*warnings,) = build(source, is_checked=bool(options and options.observer))
        ledger = ledger_for(options, warnings.append)
        worker.load(executable, ["main"], options)
        with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
            status = worker.watch(ledger, Relay())
        return Ran(status, output.getvalue(), ledger.settle(status != 0), warnings)

    return run_program


@pytest.fixture
def command(tmp_path):
    """Runs `gpu2cpu`, or else a `program`, where paths have spaces. It must leave no temporary file."""
    folder, temporary = tmp_path / "my work", tmp_path / "temporary files"
    folder.mkdir()
    temporary.mkdir()

    def command(*words, files=None, stdin="", program=None, **variables):
        for name, content in (files or {}).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        start = [program] if program else [sys.executable, "-m", "gpu2cpu_magic"]
        environment = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(temporary)} | variables
        ran = subprocess.run(
            [*start, *words],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not list(temporary.iterdir())
        assert "Traceback" not in ran.stderr, ran.stderr
        return ran

    command.folder = folder
    return command
