"""Scalar privatisation: classifies the variables that a loop changes, by where they are live.

    t = a[i]; b[i] = t * t;     private: each iteration sets `t` before it reads it
    the same, and `t` is used   last: private, but the last iteration's is kept (OpenMP's `lastprivate`)
    sum += a[i];                a reduction, which `reductions.py` recognises
    x = x * 2 + a[i];           an obstacle: each iteration needs the value from the one before

A variable that is live at the start of the body carries a dependence from one iteration to the next. A
directive's `private` and `reduction` clauses are taken at their word.
"""

from dataclasses import dataclass, field

from ...ir.nodes import Operand, Program
from ...ir.types import BOOL, Scalar, target_of
from .loops import Loop
from .reductions import flag_reduction_of, reduction_of
from .variables import Liveness, Variables, declared_in, name_of, touched


@dataclass(slots=True)
class ScalarRoles:
    """What becomes of each variable that a loop changes. `reductions` gives each one's operation."""

    private: list[Operand] = field(default_factory=list)
    last: list[Operand] = field(default_factory=list)  # Private too, but the last iteration's is wanted.
    reductions: dict[Operand, str] = field(default_factory=dict)
    flags: list[Operand] = field(default_factory=list)  # The reductions that only say whether any did.
    obstacles: list[str] = field(default_factory=list)


def classify_scalars(loop: Loop, program: Program, plain: Variables, liveness: Liveness) -> ScalarRoles:
    found, body, directive = ScalarRoles(), loop.op.regions[1].ops, loop.directive
    carried, own = liveness.needed_by(body), declared_in(body)
    for variable in (stored for stored in touched(body, "store", plain) if stored not in own):
        name = name_of(variable)
        if directive and name in directive.private:
            found.private.append(variable)
        elif directive and name in directive.reductions:
            found.reductions[variable] = directive.reductions[name]
        elif variable not in carried and variable not in liveness.after[loop.op]:
            found.private.append(variable)
        elif variable not in liveness.needed_by(body, frozenset([variable])):
            if isinstance(target_of(variable.type), Scalar):
                found.last.append(variable)
            else:
                found.obstacles.append(f"the pointer `{name}` is used afterwards")
        elif code := reduction_of(variable, loop, program):
            found.reductions[variable] = code
        elif code := flag_reduction_of(variable, loop, program):
            found.reductions[variable] = code
            found.flags.append(variable)
        elif variable in carried:
            found.obstacles.append(f"`{name}` needs its value from the iteration before")
        else:
            found.obstacles.append(f"`{name}` is used afterwards, but not every iteration sets it")
    for variable, code in found.reductions.items():
        type, is_bitwise = target_of(variable.type), code in ("and", "or", "xor")
        if not isinstance(type, Scalar) or (type.is_float if is_bitwise else type is BOOL):
            found.obstacles.append(f"`{name_of(variable)}` has a type that this reduction cannot be done on")
    return found
