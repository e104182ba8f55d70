"""Puts into words an undefined result that a thread went on to use."""

from collections.abc import Iterator, Sequence

from ....diagnostics import Diagnostic
from ....ir.arithmetic import fit
from ....ir.types import I32, I64, SCALARS, U32, U64, Scalar
from ....ir.undefined import Undefined, exact_result, undefined_case
from ..evidence import Evidence, Finding
from ..records import Problem
from .grouping import Severity, grouped, times, use_of

SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}
TYPE_NAMES = {I32: "an int", U32: "an unsigned int", I64: "a long long", U64: "an unsigned long long"}
WARNINGS = (Undefined.SIGNED_OVERFLOW, Undefined.SHIFT_BY_WIDTH)


def arithmetic_reports(evidence: Evidence, faults: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """One report for each line. A read that went wrong gives 0, so dividing by it is no second mistake."""
    has_stray_read = any(access.action == "read" for fault in faults for access in fault.accesses)
    found = evidence.of(Problem.GRAVE_ARITHMETIC) + evidence.of(Problem.MILD_ARITHMETIC)
    if has_stray_read or evidence.of(Problem.UNWRITTEN_READ):
        found = [finding for finding in found if _case(finding) != Undefined.DIVISION_BY_ZERO]
    for group in grouped(found, lambda finding: [finding.other.line]):
        use, operation = group[0].events
        message, fix = _explained(group[0])
        message = f"{operation.who} {message}"
        severity: Severity = "warning" if _case(group[0]) in WARNINGS else "error"
        notes = (fix,) if "needed" in use.site.marks else (use_of(use), fix)
        accesses = (operation.access,)
        yield Diagnostic(message, operation.span, "arithmetic", severity, notes, times(group), accesses)


def _operation(finding: Finding) -> tuple[str, Scalar, list[int]]:
    """The code, the type and the operands of the undefined operation."""
    _, code, type_name = finding.other.site.marks
    type = SCALARS[type_name]
    return code, type, [int(fit(type, operand)) for operand in finding.operands]


def _case(finding: Finding) -> Undefined | None:
    return undefined_case(*_operation(finding))


def _explained(finding: Finding) -> tuple[str, str]:
    """What the thread did, and the fix."""
    code, type, (left, right) = _operation(finding)
    type_name = TYPE_NAMES.get(type, "its type")
    shown_right = f"({right})" if right < 0 else str(right)
    formula = f"{left} {SYMBOLS[code]} {shown_right}" if code in SYMBOLS else f"-({left})"
    case = _case(finding)
    if case == Undefined.DIVISION_BY_ZERO:
        fix = "a GPU does not stop at this, but goes on with a meaningless number; test the divisor first"
        return f"divides by zero, in {formula}", fix
    if case == Undefined.QUOTIENT_OVERFLOW:
        message = f"computes {formula}, whose quotient does not fit in {type_name}"
        return message, "handle a divisor of -1 as a special case"
    if case == Undefined.SIGNED_OVERFLOW:
        message = f"computes {formula}, but {exact_result(code, [left, right])} does not fit in {type_name}"
        wider = "convert an operand to long long" if type.size < I64.size else "use a double"
        return message, f"{wider}; if it is meant to wrap, as in a hash, use an unsigned type"

    # The count has been converted to the type of what is shifted, which may have lost its sign.
    count = int(fit(I64 if type.size == I64.size else I32, right))
    message = f"shifts {type_name} by {count} bits, where the count must be from 0 to {type.bits - 1}"
    if count < 0:
        return message, "a negative count does not shift the other way; test it first"
    if case == Undefined.SHIFT_BY_WIDTH:
        return message, "a GPU shifts every bit out, but C++ does not promise that; test for this count"
    if count < I64.bits:
        return message, "for more bits, shift a wider value, as in 1ull << n"
    return message, f"is the count right? For a bit within a word, use n % {type.bits}"
