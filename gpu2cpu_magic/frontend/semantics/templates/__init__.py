"""Templates ([temp]).

Read `instantiation.py` first, and `packs.py` for what `...` does. `patterns.py` has the types that depend on
a template's parameters, and `deduction.py` matches those with real types. On that, `functions.py` finds a
call's instance, `specialisations.py` a class's definition, and `guides.py` a class's arguments from its
initialiser.
"""
