"""Calls an offloaded function. Read it in this order:

    function        a call from start to end. `shapes`, `arrays` and `survey` look at its arguments first
    interpreter     runs the code between the tasks
    memory          keeps track of which devices have each array; `keeping` lets that outlast a call
    run             decides how to run each task that the interpreter comes to
    launch_tests    tests what the analysis left open, and sizes the grid
    launching       launches one of a task's `kernels`

The target `auto` tunes the first call of each size. `trials` chooses what to time, `stopwatch` times it, and
`placing` picks the best. `record` is what the report shows, and `shortcut` makes small calls quick.
"""
