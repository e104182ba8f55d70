"""What a program built by `gpu2cpu nvcc` runs. The arguments are that file, and then the program's own."""

import sys
from pathlib import Path

from ..diagnostics import CompileError
from . import executable
from .parent.running import WorkerProcess, run_in_terminal

if __name__ == "__main__":
    try:
        sys.exit(
            run_in_terminal(WorkerProcess(is_relayed=False), executable.load(Path(sys.argv[1])), sys.argv[1:])
        )
    except CompileError as error:
        sys.exit(str(error))
