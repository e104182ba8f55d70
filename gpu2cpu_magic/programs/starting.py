"""What a saved program runs. The arguments are its file, and then the program's own, from its name on."""

import sys
from pathlib import Path

from ..diagnostics import CompileError
from . import executable
from .parent.running import WorkerProcess, run_in_terminal

if __name__ == "__main__":
    try:
        if not (program := executable.load(Path(sys.argv[1]))):
            sys.exit(f"gpu2cpu: error: {sys.argv[1]} is not a program that gpu2cpu can run")
        sys.exit(run_in_terminal(WorkerProcess(is_relayed=False, warms_up=False), program, sys.argv[2:]))
    except CompileError as error:
        sys.exit(str(error))
