"""What running a `%%ode2gpu` cell does."""

from argparse import Namespace

from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell

from ..ensembles.model import Model
from ..ensembles.reading.sources import file_called, read_system
from ..frontend.text.tokens import source_of
from .explorer.output import show_explorer


def run_model_cell(shell: InteractiveShell, flags: Namespace, cell: str) -> None:
    """Binds the cell's model to its name. With `--sbml`, the cell's lines change that file's model."""
    if not flags.NAME:
        raise UsageError("give the model a name, as in %%ode2gpu model")
    own = source_of("<cell>", "\n" + cell.removeprefix("\ufeff"))  # The magic is line 1.
    model = Model(read_system(file_called(flags.sbml), own) if flags.sbml else read_system(own))
    shell.push({flags.NAME: model})
    if not flags.quiet:
        print(f"`{flags.NAME}` has {model.summary()}")
    if flags.passes or not flags.quiet:
        show_explorer(shell, model.as_kernels(), None, is_open=flags.passes, hinted=flags.NAME)
