"""The magics and the widgets: all that needs IPython, and nothing that a script or the command needs.

    magics.py        the magics, and loading them; nvcc4jupyter.py has those that stand in for nvcc4jupyter's
    session.py       what they remember from cell to cell
    flags.py         reads the first line of a cell magic
    cell.py          runs `%%cuda2cpu`, with program.py for a cell that has `main`
    c_cell.py        runs `%%c2gpu`, and ode_cell.py runs `%%ode2gpu`
    expressions.py   reads and runs the Python that follows a line magic
    showing.py       puts notes, results and progress into a cell's output
    messages.py      shortens tracebacks and warnings
    explorer/        the pass explorer's widgets

Whatever is slow to import is imported by the magic that needs it, so that `%load_ext` is quick. An interrupt
waits for those imports, as half an import of Numba breaks it until Python restarts.
"""
