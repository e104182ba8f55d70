"""What sequential C can say about a loop: `forall`, `#pragma omp parallel for` and `#pragma gpu2cpu kernel`.

Each becomes one token before a plain `for`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...diagnostics import Span
from ..errors import fail, unsupported
from ..syntax.names import split_at_commas
from ..syntax.nodes import DirectiveText
from ..text.tokens import Token, Tokens, after, find_token, joined, value_at, without_blanks

REDUCTIONS = {
    "+": "add",
    "-": "add",
    "*": "mul",
    "min": "min",
    "max": "max",
    "&": "and",
    "|": "or",
    "^": "xor",
}
LOGICAL = ("&&", "||")  # These are left for the analysis to find.
FORALL_CLAUSES = ("reduce", "block")
# These change no result.
HINTS = (
    "schedule", "num_threads", "default", "shared", "simd", "nowait", "proc_bind", "if", "order", "ordered",
    "simdlen", "aligned", "map", "num_teams", "thread_limit",
)  # fmt: skip
OPENMP = "#pragma omp"
# With one of these in a file, its `parallel for` no longer says that iterations are independent.
SYNCHRONISING = ("atomic", "critical", "ordered", "threadprivate")
OPENMP_LOOPS = ("parallel for", "parallel loop", "target teams distribute parallel for", "target teams loop")


@dataclass(eq=False)
class Directive:
    """The user's demand that a loop become a kernel. With `is_promise`, its independence needs no proof."""

    span: Span
    is_promise: bool = True
    reductions: dict[str, str] = field(default_factory=dict)  # The IR's operation for each variable.
    private: list[str] = field(default_factory=list)
    block: tuple[int, ...] = ()
    depth: int = 1  # How many nested loops it speaks for.
    names: Tokens = field(default_factory=list)  # Each mention of a variable.


def _token(directive: Directive, spelling: str = "#pragma") -> Token:
    text = DirectiveText(spelling)
    text.directive = directive
    return Token("directive", text, directive.span)


def from_pragma(words: Tokens, span: Span) -> Token:
    """The token for a pragma that starts with `omp` or `gpu2cpu`."""
    words = without_blanks(words)
    text = " ".join(word.value for word in words[1:]) + " "
    if words[0].value == "gpu2cpu":
        if not text.startswith("kernel "):
            fail("preprocessor", "the only such directive is `#pragma gpu2cpu kernel`", span)
        return _token(_with_clauses(Directive(span, is_promise=False), words[2:], ("block",)))
    kind = next((loop for loop in OPENMP_LOOPS if text.startswith(f"{loop} ")), None)
    if kind is None:  # One thread may do all the work of the others.
        return Token("space", " ", span)
    allowed = ("reduction", "private", "firstprivate", "lastprivate", "collapse", "block", *HINTS)
    return _token(_with_clauses(Directive(span), words[1 + len(kind.split()) :], allowed), OPENMP)


# forall : 'forall' '(' ... ')' (('reduce' | 'block') '(' ... ')')* statement
def with_foralls(tokens: Tokens) -> Iterator[Token]:
    """The tokens, with each `forall` replaced by a directive and a plain `for`."""
    clauses: dict[int, int] = {}  # Where each loop's clauses end, by where they start.
    at = 0
    while at < len(tokens):
        token = tokens[at]
        if token.value == "forall" and value_at(tokens, at + 1) == "(":
            start = end = after(tokens, at + 1)
            if find_token(tokens[at:start], ";"):
                while _is_clause(tokens, end):
                    end = after(tokens, end + 1)
                clauses[start] = end
                yield _token(_with_clauses(Directive(token.span), tokens[start:end], FORALL_CLAUSES))
                token = Token("name", "for", token.span)
        yield token
        at = clauses.get(at + 1, at + 1)


def _is_clause(tokens: Tokens, at: int) -> bool:
    """Whether a clause of a `forall` starts here. `block(i);` is a call, and no clause."""
    is_named = value_at(tokens, at) in FORALL_CLAUSES and value_at(tokens, at + 1) == "("
    return is_named and value_at(tokens, after(tokens, at + 1)) != ";"


def _with_clauses(directive: Directive, tokens: Tokens, allowed: tuple[str, ...]) -> Directive:
    """Fill in the directive from clauses such as `reduction(+: sum)`."""
    at = 0
    while at < len(tokens):
        word = tokens[at]
        end = after(tokens, at + 1) if value_at(tokens, at + 1) == "(" else at + 1
        inside = tokens[at + 2 : end - 1]
        span = joined(word.span, tokens[min(end, len(tokens)) - 1].span)
        if word.value != "," and word.value not in allowed:
            unsupported(f"`{word.value}` clauses", span)
        match word.value:
            case "reduce" | "reduction":
                if value_at(inside, 0) not in (*REDUCTIONS, *LOGICAL) or value_at(inside, 1) != ":":
                    note = f"the operations are {', '.join((*REDUCTIONS, *LOGICAL))}"
                    fail("syntax", f"expected a clause such as `{word.value}(+: sum)`", span, note)
                names = _names(inside[2:], span, directive)
                if inside[0].value in REDUCTIONS:
                    directive.reductions |= dict.fromkeys(names, REDUCTIONS[inside[0].value])
            case "firstprivate" | "lastprivate":  # A first value is copied in anyway, and a last one is kept.
                _names(inside, span, directive)
            case "private":
                directive.private += _names(inside, span, directive)
            case "block":
                directive.block = _sizes(inside, span, 3)
            case "collapse":
                (directive.depth,) = _sizes(inside, span, 1)
        at = end
    return directive


def _names(tokens: Tokens, span: Span, directive: Directive) -> list[str]:
    """The variables that a clause lists. They are noted in the directive too."""
    items = split_at_commas(tokens)
    if any(len(variable) > 1 and variable[1].value == "[" for variable in items):
        unsupported("reductions into arrays", span)
    if not items or any(len(variable) != 1 or variable[0].type != "name" for variable in items):
        fail("syntax", "expected the names of variables, with commas between them", span)
    directive.names += [variable[0] for variable in items]
    return [variable[0].value for variable in items]


def _sizes(tokens: Tokens, span: Span, most: int) -> tuple[int, ...]:
    """The numbers in a clause such as `block(16, 16)`."""
    texts = ["".join(token.value for token in size).strip("()") for size in split_at_commas(tokens)]
    if not 1 <= len(texts) <= most or not all(text.isdecimal() and int(text[:9]) > 0 for text in texts):
        fail("syntax", f"expected {'one to three numbers' if most > 1 else 'a number'} above 0", span)
    return tuple(int(text[:9]) for text in texts)
