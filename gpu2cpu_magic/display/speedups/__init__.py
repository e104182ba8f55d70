"""How a benchmark is shown. `measure/` does the timing.

table.py     `Speedups`, which users get, and its text
plots.py     its plot, and the colours and style that all our plots share
figures.py   how a time is written, and how a plot becomes a PNG
progress.py  the bar that shows while a benchmark or an ensemble runs
"""
