"""From an expression and a wanted type to an initialiser, and the choice among overloads that rests on that.

values.py           reading an object, making a temporary, finding a member
standard.py         the standard conversions
ranking.py          which of two implicit conversions is the better
sequences.py        whether there is an implicit conversion, with those that a class defines
candidates.py       which of two viable functions is the better
overloads.py        overload resolution, and `overload_sets.py` for a function that is not called
call_errors.py      why no overload suits a call, or why several do
initialisation.py   an object's initialisation, with `initialisers.py`, `references.py` and `lists.py`
"""
