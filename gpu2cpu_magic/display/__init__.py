"""Results as text, HTML and plots. Nothing here imports IPython, so scripts and the command use it too.

A result shows itself in a notebook through a method such as `_repr_html_`, and prints through `__repr__`.

    html.py       the escaping, tables and colours that all the HTML is made of
    explorer/     a kernel after each pass of the compiler
    arguments.py  reads what `benchmark()` and `profile()` are given into a `Benchmark`
    measuring.py  times or profiles a `Benchmark`, which gives one of the next two
    speedups/     a benchmark's table and plot
    profile/      a profile's annotated source and pictures
    offloaded/    the verdicts on the loops of sequential C, and the report of a call
    odes/         the plots of an ensemble of ODEs
"""
