"""Classes ([class]).

`records.py` makes one, and `layout.py` places its members. `special_members.py` says which constructors,
assignments and destructor it has, and `construction.py` what those do to its parts. `virtuals.py` has virtual
functions, and `lambdas.py` the class of a lambda.
"""
