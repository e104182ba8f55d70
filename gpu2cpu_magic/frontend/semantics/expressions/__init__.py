"""From an expression's syntax to its typed tree ([expr]).

`analyse.py` is the entry. `operators.py` chooses between an overloaded operator and one of `built_in.py`'s.
Then come `conditional.py`, `members.py`, `calls.py` with `intrinsics.py`, `casts.py`, and `allocation.py` for
`new` and `delete`. `constants.py` asks for the values of constant expressions, and `traits.py` answers
questions about types.
"""
