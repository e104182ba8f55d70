"""The classic optimisations, which would suit a program of one thread too.

`hoist` is the shortest, and a good first pass to read. `simplify` uses `algebra` and `dead_code`.
"""
