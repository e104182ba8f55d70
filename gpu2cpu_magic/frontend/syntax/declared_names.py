"""Finds the names that a declaration declares, from the tokens around each and without knowing any type.

struct Point { ... } origin, *all[4];      types: Point     values: origin, all
enum { red, green };                                        values: red, green
using real = float;                        types: real
const int Grid::size = 8;                  the member `size` of `Grid`
"""

from collections.abc import Iterator
from itertools import pairwise

from ..text.tokens import CLOSERS, Token, Tokens, after, value_at
from ..text.vocabulary import TYPE_KEYWORDS
from .declaration import INHERITED_CONSTRUCTORS, TAGS, Declaration, QualifiedMember
from .names import LongName, Part, angles_opened, any_name, is_name, name_in, parts_of, read_name


class NameFinder:
    """Reads the declarations of one file or class.

    `partner` gives the position of each opening bracket's partner among `tokens`, and `known` lists the
    declarations so far by their names.
    """

    def __init__(
        self, tokens: Tokens, partner: dict[int, int], known: dict[str, list[Declaration]], is_in_class: bool
    ) -> None:
        self._tokens = tokens
        self._partner = partner
        self._known = known
        self._is_in_class = is_in_class

    def find(self, declaration: Declaration, level: list[int]) -> None:
        """Note its types and values. `level` has the positions of its tokens outside all brackets."""
        self._find_declarators(declaration, level)
        _find_enumerators(declaration)
        _find_member_pointers(declaration, declaration.tokens[declaration.start :])

    def _find_declarators(self, declaration: Declaration, level: list[int]) -> None:
        """A declarator's name follows a type, and precedes one of `( [ { = , ;`."""
        tokens = [self._tokens[at] for at in level]
        values = [token.value for token in tokens] + [";"]
        names = declaration.types if "typedef" in declaration.words else declaration.values
        has_type = in_initialiser = in_bases = False
        angles = 0
        for position, token in enumerate(tokens):
            value = token.value
            before = values[position - 1]
            following = values[position + 1]
            if in_initialiser:
                in_initialiser = value != "," or bool(declaration.templates)  # A template has only one name.
            elif angles or value == "<":
                angles = max(0, angles + angles_opened(value))
            elif value == "=":
                in_initialiser = True
            elif value == "(" and has_type and (at := self._name_in_brackets(level[position], following)):
                names.append(self._tokens[at])
                is_alone = self._tokens[at - 1].value == "("  # As in `(f)`, where we look past the `)`.
                is_function = self._tokens[at + 2 if is_alone else at + 1].value == "("
                declaration.is_function |= is_function and names is declaration.values
            elif value in (":", "{") and declaration.has_any(*TAGS):
                has_type, in_bases = True, value == ":"
            elif in_bases:
                continue
            elif not is_name(token):
                has_type = has_type or value in TYPE_KEYWORDS or value == "{"
            elif before in TAGS:
                has_type = True
                declaration.defines_tag |= following in ("{", ":", "final", "<") and "{" in values
                declaration.types.append(token)
            elif has_type and before not in ("::", ":") and following in ("(", "[", "{", "=", ",", ";", "<"):
                if following == "<" and not (declaration.templates and "=" in values):
                    continue
                names.append(token)
                if following == "(" and names is declaration.values:
                    declaration.is_function |= self._holds_parameters(level[position + 1])
            else:
                has_type = True

    def _name_in_brackets(self, opening: int, following: str) -> int | None:
        """The position of `f` in `int (*f)[4]`, or in `int (f)(int)`."""
        inside = range(opening + 1, self._partner[opening])
        if self._tokens[opening + 1].value in ("*", "&") or (len(inside) == 1 and following == "("):
            return next((at for at in inside if is_name(self._tokens[at])), None)
        return None

    def _holds_parameters(self, opening: int) -> bool:
        """Tells `int f(int n)` from `int n(4)`."""
        first = self._tokens[opening + 1]
        if self._is_in_class:
            return True
        if first.type != "name" or first.value in ("true", "false", "nullptr", "sizeof"):
            return first.value in (")", "::", "...", "[")
        known = self._known.get(first.value, ())
        return not any(declaration.declares_value(first.value) for declaration in known)


def _find_enumerators(declaration: Declaration) -> None:
    """Note the enumerators of an unscoped enum, which belong to the scope around it."""
    tokens = declaration.tokens
    if not declaration.words >= {"enum", "{"} or declaration.has_any("class", "struct"):
        return
    depth = 0
    for before, token in pairwise(tokens):
        depth += (before.value in CLOSERS) - (before.value in CLOSERS.values())
        if depth == 1 and before.value in ("{", ",") and is_name(token):
            declaration.values.append(token)
        elif depth == 1 and token.value == "}":
            return


def _find_member_pointers(declaration: Declaration, tokens: Tokens) -> None:
    """Note the `p` of `int (A::*p)()`."""
    if declaration.has_any("(") and not declaration.is_function:
        names = declaration.types if declaration.has_any("typedef") else declaration.values
        for colons, star, name in zip(tokens, tokens[1:], tokens[2:], strict=False):
            if (colons.value, star.value) == ("::", "*") and is_name(name):
                names.append(name)


def _leading_names(tokens: Tokens) -> Iterator[tuple[tuple[Part, ...], int, int]]:
    """The parts, the start and the end of each name before an initialiser, a body or a list of bases."""
    at = 0
    while at < len(tokens) and tokens[at].value not in ("=", "{", ":", ";"):
        if not is_name(tokens[at]):
            at = after(tokens, at)
            continue
        name, end = read_name(tokens, at, any_name, any_name)
        yield parts_of(name), at, end
        at = end


def qualified_specialisation(tokens: Tokens) -> tuple[LongName, Tokens] | None:
    """The `a` and the `B` of `struct a::B<int> { ... }` or of `constexpr int a::B<int> = 1`."""
    for (*owners, last), start, end in _leading_names(tokens):
        if owners and last.arguments is not None and value_at(tokens, end) in ("=", "{", ":", "final"):
            return LongName(owners), [Token("name", last.word, tokens[start].span)]
    return None


def qualified_member(tokens: Tokens, declaration: Declaration) -> QualifiedMember | None:
    """The static member, or the inner class, that is defined outside its class."""
    words = declaration.words
    if words.isdisjoint(("=", "{")):
        return None
    for (*owners, last), start, end in _leading_names(tokens):
        if owners and start and value_at(tokens, end) in ("=", "{", "[", ":", "final"):
            return QualifiedMember(owners, last.word, start, end)
    return None


def find_used(declaration: Declaration, tokens: Tokens) -> None:
    """Note the names in `using T = int;`, `using a::b;`, `using namespace a;` or `namespace b = a;`."""
    if value_at(tokens, 2) == "=":
        declaration.types = tokens[1:2]
        declaration.using_target = tokens[3:-1] if tokens[0].value == "namespace" else []
    elif tokens[0].value == "using":
        keywords = ("namespace", "typename")
        declaration.using_target = [token for token in tokens[1:-1] if token.value not in keywords]
        if value_at(tokens, 1) != "namespace" and declaration.using_target:
            *owners, last = parts_of(name_in(declaration.using_target))
            word = INHERITED_CONSTRUCTORS if owners and owners[-1].word == last.word else last.word
            declaration.types = [Token("name", word, declaration.using_target[-1].span)]
