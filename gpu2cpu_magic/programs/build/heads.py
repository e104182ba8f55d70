"""Finds the parts of a declaration in host code."""

from ...frontend.syntax.heads import NOT_FUNCTIONS
from .host_text import HostText


def head_of(text: HostText, at: int) -> tuple[int, int]:
    """Where the parameters open (0 for a variable), and where the body, the initialiser or the `;` is."""
    parameters, has_initialisers = 0, False
    while text[at] not in ("", ";", ")", "}") and (text[at] != "=" or text[at - 1] == "operator"):
        is_member_value = has_initialisers and text[at - 1] not in (")", "}", "...")
        if text[at] == "{" and not is_member_value:
            break
        if text[at] == "(" and not parameters and text[at - 1] not in NOT_FUNCTIONS:
            parameters = at
        has_initialisers |= bool(parameters) and text[at] == ":"
        at = text.after(at)
    return parameters, at
