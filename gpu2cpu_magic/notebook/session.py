"""What the magics of one shell remember from cell to cell."""

from __future__ import annotations

import os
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
        self._replaced: dict[str, str | None] = {}  # The variables that `%cuda_nvcc` has changed.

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

    def use_toolkit(self) -> None:
        """Makes `nvcc` and its kin lead to `gpu2cpu`, for this process and its children only."""
        from ..programs.build import toolkit

        toolkit.prepare()
        for name, value in toolkit.variables().items():
            self._replaced.setdefault(name, os.environ.get(name))
            os.environ[name] = value

    def _leave_toolkit(self) -> None:
        """Takes our folders out of each variable. The rest may have been added since, and stays."""
        from ..programs.build import toolkit

        for name, before in self._replaced.items():
            paths = os.environ.pop(name, "").split(os.pathsep)
            if value := os.pathsep.join(path for path in paths if not toolkit.is_ours(path)) or before:
                os.environ[name] = value
        self._replaced = {}

    def close(self) -> None:
        if self._replaced:
            self._leave_toolkit()
        if self._spare:
            self._spare.close()
