"""`std::min`, `std::max` and `std::clamp` take and return references, as C++ says.

A choice of addresses would keep their arguments out of registers. So where only the result's value is wanted,
the call goes to a twin in `std::__by_value`.
"""

from ...semantics import c_types as c
from ...semantics import overloads, signatures
from ...semantics.routines import Routine
from ...syntax.vocabulary import STD

NAMES = ("min", "max", "clamp")
BY_VALUE = (*STD, "__by_value")


def by_value(routine: Routine) -> Routine:
    """The twin of one of these. Any other routine is given back."""
    home = routine.home
    if not (routine.name in NAMES and routine.is_library and home is home.top and home.top.path == STD):
        return routine
    assert routine.arguments
    has_comparator = len(routine.arguments) > 1
    if has_comparator or signatures.users_specialisations(routine):
        return routine
    (type,) = routine.arguments
    if not isinstance(type, c.CType) or c.keeps_its_address(type):
        return routine
    twins = home.top.inside(BY_VALUE)
    (declaration,) = twins.everywhere(routine.name)
    return overloads.instance_for(declaration, routine.name, twins, [type], [], routine.span)
