"""From a model's differential equations to CUDA that integrates an ensemble of its trajectories.

It is a small compiler of its own, whose output is the input of the large one. Read it in this order:

    expressions.py   the tree of a right-hand side, and the table of its operations
    equations.py     a model as it was written
    reading/         text or SBML -> `Equations`
    system.py        `Equations` -> `System`: checked, with its constants folded, and in order of evaluation
    codegen/         `System` -> CUDA text
    running/         launches that CUDA in batches, and gathers the statistics
    results.py       what a run gives back
    model.py         the object that users hold, which drives all of the above

docs/ensembles.md describes what users see. `notebook/ode_cell.py` is the magic, and `display/odes/` draws.
"""
