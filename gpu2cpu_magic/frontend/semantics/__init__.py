"""From syntax trees to typed trees, by C++'s own rules. Nothing here makes any IR.

Start with what is made:

    c_types.py          C++'s types
    entities.py         what a name can stand for, and `routines.py` for functions
    tree.py             the typed tree, which `tree_text.py` prints

and then with how:

    bodies.py           a function's body, with `statements.py` and `range_for.py`
    expressions/        its expressions
    conversions/        conversions, overload resolution and initialisation
    names/              lookup and access control
    declarations/       declarators, variables and signatures
    classes/            layout, special members, virtual functions and lambdas
    templates/          deduction and instantiation, with `substitution.py`
    checks/             nvcc's warnings

`compilation.py` has what is handed in from outside: the evaluator of constant expressions, and the dialect.

C++ is recursive: a type may need a constant, whose value needs a call, whose arguments have types. So the
modules of the second list import each other, and do so whole (`from . import calls`), as a name in one may
not exist yet.
"""
