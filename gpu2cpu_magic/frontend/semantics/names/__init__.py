"""Name lookup ([basic.lookup]) and access control.

`scopes.py` has blocks. `lazy_scope.py` is a scope whose declarations are parsed on demand: a namespace
(`file_scope.py`) or a class (`class_scope.py`). `lookup.py` finds qualified names and those that a call's
arguments bring, and `access.py` says who may use what is found.
"""
