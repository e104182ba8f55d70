"""What the magics of one shell remember from cell to cell."""

from __future__ import annotations

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from IPython.core.interactiveshell import InteractiveShell

if TYPE_CHECKING:
    from ..programs.parent.running import WorkerProcess


class Session:
    """The named cells, nvcc4jupyter's groups of files, and a spare worker."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.named_cells: dict[str, str] = {}
        self.groups: dict[str, dict[str, str]] = {}  # nvcc4jupyter's: the text of each file of each group.
        self._spare: WorkerProcess | None = None
        self._scripts: TemporaryDirectory[str] | None = None  # The folder of our `nvcc`.

    def warm_up(self) -> WorkerProcess:
        """Starts the next program's worker ahead of time, as one takes half a second to start."""
        from ..programs.parent.running import WorkerProcess

        if not self._spare or not self._spare.is_alive:
            self._spare = WorkerProcess(is_relayed=True)
        return self._spare

    def take_worker(self) -> WorkerProcess:
        """Hands over the spare worker. A worker runs only one program."""
        worker, self._spare = self.warm_up(), None
        return worker

    def put_nvcc_on_path(self) -> None:
        """Makes `nvcc` run `gpu2cpu nvcc`, for this process and its children only."""
        from ..programs.executable import python_script

        self._take_nvcc_off_path()
        self._scripts = TemporaryDirectory(prefix="gpu2cpu-")
        script = Path(self._scripts.name, "nvcc")
        script.write_text(python_script("-m", "gpu2cpu_magic", "nvcc") + ' "$@"\n')
        script.chmod(0o700)
        os.environ["PATH"] = self._scripts.name + os.pathsep + os.environ.get("PATH", os.defpath)

    def _take_nvcc_off_path(self) -> None:
        if self._scripts:
            paths = os.environ.get("PATH", "").split(os.pathsep)
            os.environ["PATH"] = os.pathsep.join(path for path in paths if path != self._scripts.name)
            self._scripts.cleanup()
        self._scripts = None

    def close(self) -> None:
        self._take_nvcc_off_path()
        if self._spare:
            self._spare.close()
