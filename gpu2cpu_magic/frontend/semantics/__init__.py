"""What the syntax means: types, scopes, name lookup, overloads and classes.

Read them in this order:

    c_types.py                 C++'s types
    scopes.py                  what a name can stand for, and block scopes
    lazy_scope.py              a scope whose declarations are parsed on demand:
    file_scope.py                  a namespace
    class_scope.py                 a class
    lookup.py                  qualified names
    declarators.py             from a declaration's syntax to its type
    records.py                 the layout of structs, and enums
    routines.py                functions as their callers see them, made by `signatures.py`
    overloads.py               overload resolution, by `conversion_ranks.py`
    templates/                 deduction, ordering and instantiation
    access.py                  what makes a substitution fail, with `special_members.py`
    static_members.py          members that are defined outside their class
    checks/                    warnings, and more rules that make a substitution fail
"""
