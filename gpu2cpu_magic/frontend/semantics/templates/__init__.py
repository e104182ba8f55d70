"""Templates ([temp]).

Read `instantiation.py` first. `deduction.py` finds a template's arguments from a call, `specialisations.py`
chooses a class's definition, and `partial_ordering.py` breaks ties for both. `traits.py` answers the type
traits that need the compiler.
"""
