"""nvcc4jupyter's magics, so that its notebooks need only load this extension instead."""

import argparse
import re
from typing import NoReturn

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_cell_magic, line_magic, magics_class

from ..programs.defaults import Profiler, current_defaults
from .flags import read_flags, words_of
from .session import Session
from .showing import note

SHARED = "shared"  # The group whose files join every build.
GROUPS_INSTEAD = (
    "keep each file with %%cuda_group_save -n NAME -g GROUP, and run them with %cuda_group_run -g GROUP"
)
TAKE_FLAGS = {"-c": "--compiler-args", "-a": "--profiler-args"}  # Their values are other tools' flags.


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}")


def _read(magic: str, line: str, *required: str, runs: bool = False) -> argparse.Namespace:
    """Reads a magic's line, with its `required` flags, and with those of a run if it `runs` a program."""
    parser = _Parser(magic, add_help=False)
    for name in required:
        parser.add_argument(f"-{name[0]}", f"--{name}", required=True)
    if runs:
        parser.add_argument("-t", "--timeit", action="store_true")
        parser.add_argument("-p", "--profile", action="store_true")
        parser.add_argument("-l", "--profiler", choices=[profiler.value for profiler in Profiler])
        for short, long in TAKE_FLAGS.items():
            parser.add_argument(short, long)
        parser.set_defaults(**current_defaults())
    words: list[str] = []
    for word in words_of(line):  # argparse would take the value in `-c "-O3"` for a flag.
        if words and words[-1] in (*TAKE_FLAGS, *TAKE_FLAGS.values()):
            word = f"{TAKE_FLAGS.get(words[-1], words[-1])}={word}"
            words.pop()
        words.append(word)
    return parser.parse_args(words)


@magics_class
class NvccMagics(Magics):
    """nvcc4jupyter's magics. Each docstring is the help that `?` shows."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.shell)
        self.session = session

    @cell_magic
    def cuda(self, line: str, cell: str) -> None:
        """Build the cell with the group "shared", and run it: on a GPU if there is one, or else the CPU.

        -t, --timeit                 show how long the program takes, and not its output
        -c, --compiler-args "FLAGS"  nvcc's flags
        -p, --profile                show how its kernels would use a GPU's memory and warps
        -l, -a                       are for NVIDIA's profilers, and have no effect
        """
        if re.match(r"\s*(-n|--name|--compile)\b", line):
            raise UsageError(f"%%cuda --name is from nvcc4jupyter's first versions; {GROUPS_INSTEAD}")
        self._run(_read("%%cuda", line, runs=True), {"<cell>": "\n" + cell})

    @cell_magic
    def cu(self, line: str, cell: str) -> None:
        """The older name of %%cuda."""
        self._run(_read("%%cu", line, runs=True), {"<cell>": "\n" + cell})

    @line_cell_magic
    def cuda_run(self, line: str, cell: str = "") -> None:
        """What nvcc4jupyter's first versions had in place of %cuda_group_run."""
        raise UsageError(f"%%cuda_run is from nvcc4jupyter's first versions; {GROUPS_INSTEAD}")

    @cell_magic
    def cuda_group_save(self, line: str, cell: str) -> None:
        """Keep the cell as a file of a group: %%cuda_group_save -n main.cu -g NAME

        The group "shared" joins every build.
        """
        flags = _read("%%cuda_group_save", line, "name", "group")
        if not re.fullmatch(r"([^/.][^/]*/)*[^/]+\.(cu|h|cuh|hpp)", flags.name):
            raise UsageError(f"the name must be that of a .cu or .h file, not {flags.name!r}")
        self.session.groups.setdefault(flags.group, {})[flags.name] = "\n" + cell

    @line_magic
    def cuda_group_run(self, line: str) -> None:
        """Build a group's files as one program, and run it: %cuda_group_run -g NAME

        It also takes the flags of %%cuda.
        """
        flags = _read("%cuda_group_run", line, "group", runs=True)
        files = self.session.groups.get(flags.group)
        if files is None:
            known = ", ".join(self.session.groups) or "none; make one with %%cuda_group_save"
            raise UsageError(f"there is no group {flags.group!r}; the groups are: {known}")
        if not any(name.endswith(".cu") for name in files):
            raise UsageError(f"the group {flags.group!r} has no .cu file")
        self._run(flags, files)

    @line_magic
    def cuda_group_delete(self, line: str) -> None:
        """Forget a group's files: %cuda_group_delete -g NAME"""
        self.session.groups.pop(_read("%cuda_group_delete", line, "group").group, None)

    @line_magic
    def cuda_nvcc(self, line: str) -> None:
        """Make `!nvcc`, `!make` and `!cmake` in this notebook build programs that run on the CPU.

        `!compute-sanitizer`, `!nvprof`, `!ncu`, `!nsys` and `!nvidia-smi` then lead to gpu2cpu's own checker,
        profile and list of devices.
        """
        if line.strip():
            raise UsageError("%cuda_nvcc takes nothing; after it, write !nvcc FILE.cu -o PROGRAM")
        self.session.use_toolkit()
        print("In this notebook, nvcc now builds programs for the CPU")

    def _run(self, flags: argparse.Namespace, files: dict[str, str]) -> None:
        from ..programs.build.building import Input
        from ..programs.build.nvcc_flags import read_nvcc_flags
        from .cell import run_files

        try:
            command = read_nvcc_flags(flags.compiler_args.split())
        except ValueError as error:
            raise UsageError(str(error)) from None
        shared = self.session.groups.get(SHARED, {})
        command.settings.headers = {name: text for name, text in (shared | files).items() if name != "<cell>"}
        named = [*files.items(), *(shared.items() if shared is not files else ())]
        inputs = [Input(name, text) for name, text in named if name == "<cell>" or name.endswith(".cu")]
        is_profiled = flags.profile and not flags.timeit
        if is_profiled:
            note(f"this is not {flags.profiler} but gpu2cpu's own profile, from the CPU, with no timings")
        inputs += map(Input, command.files)
        own_flags = read_flags("--target auto --profile" if is_profiled else "--target auto")
        run_files(self.session, own_flags, inputs, command.settings, is_timed=flags.timeit)
