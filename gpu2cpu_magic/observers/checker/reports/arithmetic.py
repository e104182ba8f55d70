"""Puts into words an undefined result that a thread went on to use."""

from collections.abc import Iterator, Sequence

from ....diagnostics import Diagnostic
from ....ir.arithmetic import fit
from ....ir.types import I32, I64, SCALARS, U32, U64, Scalar
from ....ir.undefined import Undefined, exact_result, undefined_case
from ..evidence import Evidence, Finding, linked, times, use_of
from ..records import Found

SYMBOLS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%"}
TYPE_NAMES = {I32: "an int", U32: "an unsigned int", I64: "a long long", U64: "an unsigned long long"}
WARNINGS = (Undefined.SIGNED_OVERFLOW, Undefined.SHIFT_BY_WIDTH)


def arithmetic_reports(evidence: Evidence, faults: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """One for each line. A read that has gone wrong gives 0, so a division by that is no second mistake."""
    has_bad_read = bool(evidence.of(Found.UNSET_READ)) or any(
        access.action == "read" for fault in faults for access in fault.accesses
    )
    found = evidence.of(Found.GRAVE_ARITHMETIC) + evidence.of(Found.MILD_ARITHMETIC)
    if has_bad_read:
        found = [finding for finding in found if _case(finding) != Undefined.DIVISION_BY_ZERO]
    for group in linked(found, lambda finding: [finding.other.line]):
        first = group[0]
        message, cure = _explained(first)
        notes = (cure,) if "needed" in first.deed.site.marks else (use_of(first.deed), cure)
        yield Diagnostic(
            f"{first.other.who} {message}",
            first.other.span,
            "arithmetic",
            "warning" if _case(first) in WARNINGS else "error",
            notes,
            times(group),
            (first.other.access,),
        )


def _operation(finding: Finding) -> tuple[str, Scalar, list[int]]:
    """The code, the type and the operands of the undefined operation."""
    _, code, type_name = finding.other.site.marks
    type = SCALARS[type_name]
    return code, type, [int(fit(type, operand)) for operand in finding.operands]


def _case(finding: Finding) -> Undefined | None:
    return undefined_case(*_operation(finding))


def _explained(finding: Finding) -> tuple[str, str]:
    """What the thread did, and the cure."""
    code, type, (left, right) = _operation(finding)
    type_name = TYPE_NAMES.get(type, "its type")
    shown_right = f"({right})" if right < 0 else str(right)
    formula = f"{left} {SYMBOLS[code]} {shown_right}" if code in SYMBOLS else f"-({left})"
    case = _case(finding)
    if case == Undefined.DIVISION_BY_ZERO:
        return (
            f"divides by zero, in {formula}",
            "a GPU does not stop at this, but goes on with a meaningless number; test the divisor first",
        )
    if case == Undefined.QUOTIENT_OVERFLOW:
        return (
            f"computes {formula}, whose quotient does not fit in {type_name}",
            "treat a divisor of -1 apart",
        )
    if case == Undefined.SIGNED_OVERFLOW:
        message = f"computes {formula}, but {exact_result(code, [left, right])} does not fit in {type_name}"
        wider = "convert an operand to long long" if type.size < I64.size else "use a double"
        return message, f"{wider}; if it is meant to wrap, as in a hash, use an unsigned type"

    count = int(
        fit(I64 if type.size == I64.size else I32, right)
    )  # It has been converted to the left's type.
    message = f"shifts {type_name} by {count} bits, where the count must be from 0 to {type.bits - 1}"
    if count < 0:
        return message, "a negative count does not shift the other way; test it first"
    if case == Undefined.SHIFT_BY_WIDTH:
        return message, "a GPU shifts every bit out, but C++ does not promise that; treat this count apart"
    if count < I64.bits:
        return message, "for more bits, shift a wider value, as in 1ull << n"
    return message, f"is the count right? For a bit within a word, use n % {type.bits}"
