"""Finds host code that reads or writes a `__device__` or `__constant__` variable as if it were its own.

    __device__ int gain;
    int main() { gain = 3; }        // Changes only the host's shadow of `gain`. No kernel sees the 3.

C++ is not parsed here, so this errs toward silence. Whatever might declare the name again hides the variable.
Whatever might take its address or bind a reference to it is let pass, as the symbol calls must do that.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from ...diagnostics import Diagnostic, Span
from ...frontend.syntax.names import angles_opened
from .heads import head_of
from .host_text import HostText, Word
from .rewriting import BEFORE_EXPRESSION, CONTROL, is_operand, namespaces_at

SPACES = ("__device__", "__constant__")
ON_DEVICE = (*SPACES, "__global__", "__managed__", "__shared__")
UNEVALUATED = ("sizeof", "decltype", "alignof", "__alignof__", "typeof", "__typeof__", "typeid", "noexcept")
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--")
TAKE_VALUES = ("printf", "fprintf", "sprintf", "snprintf", "malloc", "cudaFree", "cudaMemcpy", "cudaMemset")
# These write through their first argument, and read through any other that is a pointer.
FOLLOW_POINTERS = ("memcpy", "memmove", "memset", "strcpy", "fread", "cudaMalloc", "cudaMallocManaged")
BEFORE_BLOCK = (";", "{", "}", "else", "do")
CURES = {"writes": "cudaMemcpyToSymbol", "reads": "cudaMemcpyFromSymbol"}


@dataclass(frozen=True, slots=True)
class DeviceVariable:
    """A variable's declaration. `position` is that of its name, and only an array has `dimensions`."""

    space: str
    position: int
    dimensions: int


def direct_uses(text: HostText, span_of: Callable[[Word], Span | None]) -> Iterator[Diagnostic]:
    """A warning for the first read of each variable, and one for its first write."""
    if not any(word.value in SPACES for word in text.words):
        return
    search = _Search(text)
    for name, variable in search.variables.items():
        first_uses: dict[str, int] = {}
        for at in search.uses_of(name):
            if verb := search.access_at(at, variable):
                first_uses.setdefault(verb, at)
        for verb, at in first_uses.items():
            message = f"host code {verb} the {variable.space} variable `{name}` directly"
            note = f"kernels do not share the host's copy; use {CURES[verb]}, or make it __managed__"
            yield Diagnostic(message, span_of(text.words[at]), "device-pointer", "warning", notes=(note,))


class _Search:
    """One pass over the file finds its device variables, and each mention of a name outside device code."""

    def __init__(self, text: HostText) -> None:
        self._text = text
        self.variables: dict[str, DeviceVariable] = {}
        self._mentions: dict[str, list[int]] = {}  # Of each name, outside device code.
        self._brackets: dict[int, tuple[int, ...]] = {}  # Those open at each mention, outermost first.
        self._read()

    # ---- Reading the file

    def _read(self) -> None:
        text, at = self._text, 0
        brackets: tuple[int, ...] = ()  # Without the braces of namespaces.
        while at < len(text.words):
            if text[at] in ON_DEVICE:
                at = self._skip_device_code(at, is_global=not brackets)
                continue
            if text.is_name(at):
                self._mentions.setdefault(text[at], []).append(at)
                self._brackets[at] = brackets
            elif text[at] in ("(", "[") or (text[at] == "{" and namespaces_at(text, at) is None):
                brackets = (*brackets, at)
            elif brackets and at == text.partner[brackets[-1]]:
                brackets = brackets[:-1]
            at += 1

    def _skip_device_code(self, marker: int, is_global: bool) -> int:
        """Gives the position after a function, or after a declaration of variables, which it notes."""
        text = self._text
        parameters, end = head_of(text, marker)
        if parameters and text[end] != "=":
            return text.after(end) if text[end] == "{" else end
        end = text.find(end, ";", ")", "}")
        if is_global:
            self._note_variables(marker, end)
        return end

    def _note_variables(self, marker: int, end: int) -> None:
        text = self._text
        positions = list(text.top_level(text.first_name(marker), end))
        words = {text[at] for at in positions}
        if not words.isdisjoint(("__managed__", "__shared__", "constexpr")):
            return
        space = "__constant__" if "__constant__" in words else "__device__"
        is_in_value, angles = False, 0
        for at in positions:
            angles += 0 if is_in_value else angles_opened(text[at])
            is_in_value = text[at] == "=" or (is_in_value and text[at] != ",")
            is_declarator = text.is_name(at) and text[at + 1] in ("[", "=", ",", ";") and not angles
            if is_declarator and not is_in_value:
                dimensions = self._subscripts(at)[0]
                if dimensions or "const" not in words:  # nvcc lets the host read a constant number.
                    self.variables.setdefault(text[at], DeviceVariable(space, at, dimensions))

    def _subscripts(self, name: int) -> tuple[int, int]:
        """How many subscripts follow the name, and the position after them."""
        count, at = 0, name + 1
        while self._text[at] == "[":
            count, at = count + 1, self._text.after(at)
        return count, at

    # ---- Which mentions mean the variable

    def uses_of(self, name: str) -> Iterator[int]:
        """The mentions in host functions' bodies, where no other declaration of the name is in sight."""
        text = self._text
        mentions = [at for at in self._mentions.get(name, ()) if text[at - 1] not in (".", "->")]
        declared = self.variables[name].position
        hidden = [self._scope_of(at) for at in mentions if self._may_declare(at)]
        for at in mentions:
            is_other_name = text[at + 1] in ("(", "::") or (text[at - 1] == "::" and self._is_foreign(at - 2))
            is_hidden = any(at in scope for scope in hidden)
            if at > declared and self._is_in_body(at) and not (is_other_name or is_hidden):
                yield at

    @cached_property
    def _namespaces(self) -> set[str]:
        return {self._text[at + 1] for at in self._mentions.get("namespace", ()) if self._text[at + 2] == "{"}

    def _is_foreign(self, qualifier: int) -> bool:
        """Whether what stands before a `::` is a class, or a namespace that the user's code does not open."""
        text = self._text
        is_unknown = is_operand(text, qualifier) and text[qualifier] not in self._namespaces
        return text[qualifier] == ">" or is_unknown

    def _is_in_body(self, mention: int) -> bool:
        return any(map(self._opens_body, self._brackets[mention]))

    def _opens_body(self, bracket: int) -> bool:
        """Whether it is a `{` after a `)`, as that of a function's body is."""
        text, before = self._text, bracket - 1
        while text[before] in ("const", "noexcept", "override", "final", "mutable", "try"):
            before -= 1
        return text[bracket] == "{" and text[before] == ")"

    def _scope_of(self, declared: int) -> range:
        """Where a declaration may be in force. A member or a global may be named from anywhere."""
        text, brackets = self._text, self._brackets[declared]
        is_local = self._is_in_body(declared)
        if brackets and text[brackets[-1]] == "(" and (not is_local or self._holds_parameters(brackets[-1])):
            end = brackets[-1]
            while text[end] not in ("", ";", "{") or text[text.after(end)] == "else":
                end = text.after(end)
            return range(declared, text.after(end))
        if not is_local:
            return range(len(text.words))
        blocks = [at for at in brackets if self._opens_body(at) or text[at - 1] in BEFORE_BLOCK]
        return range(declared, text.partner[blocks[-1]])

    def _may_declare(self, name: int) -> bool:
        """Whether this mention might declare the name again."""
        text, brackets = self._text, self._brackets[name]
        if not self._is_in_body(name):
            is_subscripted = bool(brackets) and text[brackets[-1]] == "["
            return not is_subscripted and text[name - 1] not in ("=", "::")
        before = name - 1
        while text[before] in ("*", "&", "&&", "const", "__restrict__", "__restrict"):
            before -= 1
        if text[before] in (",", "[", "{"):  # A later declarator, a structured binding or an enumerator.
            return self._lists_names(brackets[-1], text[before])
        if text[before] == "(":  # As in `float (*rows)[4]`.
            return before < name - 1 and text[name + 1] == ")" and text[name + 2] in ("[", "(")
        start = self._start_of_type(before)
        if start is None:
            return False
        is_product = text[name - 1] in ("*", "&", "&&") and text[name + 1] != "="
        if not is_product:
            return True
        return text[start - 1] in (";", "{", "}", ":") or self._holds_parameters(brackets[-1])

    def _lists_names(self, bracket: int, previous: str) -> bool:
        """Whether these brackets may hold a list of new names, as those of an `enum` or of captures do."""
        text = self._text
        if text[bracket] == "[":
            return text[bracket - 1] in ("auto", "&", "&&") or not is_operand(text, bracket - 1)
        if text[bracket] == "{":
            return previous == "," or "enum" in (text[bracket - 1], text[bracket - 2])
        return text[bracket - 1] == "for"

    def _holds_parameters(self, bracket: int) -> bool:
        text = self._text
        is_head = text[text.after(bracket)] in ("{", "const") and text[bracket - 1] not in CONTROL
        return text[bracket] == "(" and (is_head or text[bracket - 1] in ("]", "for"))

    def _start_of_type(self, last: int) -> int | None:
        """Reads a type such as `unsigned int` or `std::vector<float>` backwards. None if none ends here."""
        text, at = self._text, last
        if text[at] == ")":
            at = text.partner[at] - 1
            return at if text[at] in UNEVALUATED[1:] else None
        angles = angles_opened(text[at])
        while angles < 0 and text[at] not in ("", ";", "{", "}", "("):
            at = text.partner[at - 1] if text[at - 1] in (")", "]") else at - 1
            angles += angles_opened(text[at])
            if text[at] == "(" and text.partner[at] < last:
                at -= 1
        if text[at] == "<" and at < last:
            at -= 1
        if not text.is_name(at) or text[at] in (*BEFORE_EXPRESSION, "sizeof", "delete"):
            return None
        while text[at - 1] == "::" or (text.is_name(at - 1) and text[at - 1] not in BEFORE_EXPRESSION):
            at -= 1
        return at

    # ---- What is done with it

    def access_at(self, name: int, variable: DeviceVariable) -> str | None:
        """Either "reads" or "writes". None if it is only named, or if we cannot tell."""
        text = self._text
        callees = [text[bracket - 1] for bracket in self._brackets[name]]
        if any(callee in UNEVALUATED or "Symbol" in callee for callee in callees):
            return None
        first, end = self._extent(name)
        before, after = text[first - 1], text[end]
        is_unary = before in ("*", "&") and (text[first - 2] == ")" or not is_operand(text, first - 2))
        if "sizeof" in (before, text[first - 2]):
            return None
        is_array = self._subscripts(name)[0] + int(is_unary and before == "*") < variable.dimensions
        if is_array or (is_unary and before == "&"):
            return self._access_through_pointer(name)
        if after in ASSIGNMENTS or before in ("++", "--") or (before, text[first - 2]) == (">>", "cin"):
            return "writes"
        return None if self._may_be_bound(first, end, name) else "reads"

    def _extent(self, name: int) -> tuple[int, int]:
        """The first position of an expression such as `(ns::table[i].x)`, and the one after its last."""
        text, first, end = self._text, name, name + 1
        while text[first - 1] == "::":
            first -= 2 if is_operand(text, first - 2) else 1
        while True:
            if text[end] == "[":
                end = text.after(end)
            elif text[end] == ".":
                end += 2
            elif text[first - 1] == "(" and text[end] == ")" and self._only_groups(first - 1):
                first, end = first - 1, end + 1
            else:
                return first, end

    def _only_groups(self, bracket: int) -> bool:
        """Whether this `(` groups an expression, and does not start a call's arguments."""
        before = self._text[bracket - 1]
        return before not in (">", ">>", "]") and not self._text.is_name(bracket - 1)

    def _access_through_pointer(self, name: int) -> str | None:
        """What a function such as `memcpy` does with the variable's address.

        The runtime itself reports an address that is given to a kernel or to a copy.
        """
        text, bracket = self._text, self._brackets[name][-1]
        if text[bracket - 1] not in FOLLOW_POINTERS:
            return None
        is_first = all(text[at] != "," for at in text.top_level(bracket + 1, name))
        return "writes" if is_first else "reads"

    def _may_be_bound(self, first: int, end: int, name: int) -> bool:
        """Whether a reference may be bound to the expression, or its value be thrown away."""
        text, bracket = self._text, self._brackets[name][-1]
        before, after = text[first - 1], text[end]
        if (before, after) in (("<", ">"), ("?", ":")) or (text[first - 2], before) == ("void", ")"):
            return True
        if before == ":" and after in (";", ",", ")"):
            return True
        if before == "=" and after in (";", ","):
            return text[first - 3] in ("&", "&&", "*")
        if before == "return" and after == ";":
            return self._returns_reference(name)
        if before not in ("(", ",", "{") or after not in (")", ",", "}"):
            return False
        return text[bracket] == "{" or not self._takes_values(bracket)

    def _returns_reference(self, name: int) -> bool:
        text = self._text
        body = next(bracket for bracket in self._brackets[name] if self._opens_body(bracket))
        while text[body] != ")":
            body -= 1
        return text[text.partner[body] - 2] in ("&", "*", "::")

    def _takes_values(self, bracket: int) -> bool:
        """Whether these brackets are surely a condition, a launch, or a call with no reference parameter."""
        text, callee = self._text, self._text[bracket - 1]
        is_launch = text.spelling(bracket - 3, bracket - 1).replace(" ", "").endswith(">>>")
        if is_launch or callee in (*CONTROL, *TAKE_VALUES):
            return True
        mentions = self._mentions.get(callee, ())
        heads = [at + 1 for at in mentions if not self._brackets[at] and text[at + 1] == "("]
        return bool(heads) and not any("&" in text.spelling(head, text.partner[head]) for head in heads)
