"""The names by which kernels are asked for.

    scale                       the only kernel of that name
    scale(float *, int)         one of its overloads
    sum<float, 256>             an instance of a template
    sum<float>(T *, int)        an instance of one of several templates

An overload's parameters are spelled as in its definition, but with no names or default arguments.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ...diagnostics import Source
from ..syntax.declaration import Declaration
from ..text.tokens import Tokens, tokenise, without_blanks
from .brackets import Bracketed
from .declarators import parameter_name, parameters_at

IGNORED = ("__restrict__", "__restrict", "__grid_constant__")


class KernelName(NamedTuple):
    """A name's three parts. Each of the last two has its brackets, or is empty."""

    stem: str
    arguments: str
    parameters: str

    @classmethod
    def of(cls, name: str) -> "KernelName":
        tokens = without_blanks(tokenise(Source("<name>", name)))
        text = Bracketed(tokens)
        last = len(tokens) - 1
        opening = text.partner[last] if text[last] == ")" else len(tokens)
        if opening < last:
            name = name[: tokens[opening].span.start]
        stem, bracket, arguments = name.partition("<")
        parameters = parameter_list(tokens[opening:]) if opening < last else ""
        return cls(stem.strip(), bracket + arguments, parameters)

    @property
    def word(self) -> str:
        """The stem without its namespace."""
        return self.stem.rpartition("::")[2]

    def __str__(self) -> str:
        return "".join(self)


def parameter_list(bracketed: Tokens) -> str:
    """`(const int n, float* __restrict__ x = 0)` as `(int, float *)`."""
    text = Bracketed(bracketed)
    spelled = []
    for parameter in parameters_at(text, 0):
        end = min(text.find(parameter.start, "="), parameter.stop)
        name = parameter_name(text, parameter)
        words = [text[at] for at in range(parameter.start, end) if at != name and text[at] not in IGNORED]
        if words[-1:] == ["const"]:
            words.pop()
        elif words[:1] == ["const"] and {"*", "&", "["}.isdisjoint(words):
            words.pop(0)
        spelled.append(re.sub(r" (?=::|[<>,)\]\[]|\.\.\.)|(?<=[:<(\[*]) ", "", " ".join(words)))
    return f"({', '.join(spelled)})"


def overloads_among(kernels: Iterable[Declaration]) -> dict[str, Declaration]:
    """The kernels by their parameters, or nothing if those are all alike."""
    found = {parameters_of(kernel): kernel for kernel in kernels}
    return found if len(found) > 1 else {}


def parameters_of(kernel: Declaration) -> str:
    return parameter_list(kernel.head.parameters) if kernel.head else ""
