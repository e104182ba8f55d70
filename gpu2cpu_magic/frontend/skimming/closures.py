"""Closure conversion of *extended lambdas*: those that host code marks `__device__`, to give to kernels.

The front end never reads a host function, and only the host's compiler knows the types in one. So each such
lambda becomes a class template, whose arguments are all that the lambda takes from its function:

    template <class T> void fill(T *x, int k) {
        each<<<1, 32>>>([=] __device__ (int i) { x[i] = T(k); });
    }

    template <class T, class X, class K, ...> struct lambda_2 {
        ...
        X x;
        K k;
        __device__ auto operator()(int i) const { x[i] = T(k); }
    };

The class has the lambda's own tokens, so messages point at the user's lines. `programs/build/closures.py`
gives the host a class of the same name and layout. The host's compiler then names the kernel's instance,
as `each<lambda_2<float, float *, int, ...>>`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from zlib import crc32

from ...diagnostics import Diagnostic, Span
from .. import library
from ..syntax.declaration import Declaration
from ..syntax.heads import head_of
from ..syntax.outline import Outline
from ..text.tokens import Token, Tokens, joined, tokens_at, without_blanks
from ..text.vocabulary import DEVICE_SPACES, TYPEOF_WORDS
from .declarators import is_identifier, parameters_at
from .lambdas import BEFORE_TAIL, Lambda, lambda_at
from .scopes import DIRECTIVE, Class, Kind, Meaning, Scopes, classes_in, is_class

INTEGER = re.compile(r"bool|char|short|int|long|(un)?signed|s?size_t|ptrdiff_t|uint|u?int\d+_t")
UNEVALUATED = ("sizeof", "alignof", *TYPEOF_WORDS)
THIS = "gpu2cpu_this"  # The member that holds `this`, or the copy of `*this`.


@dataclass(slots=True)
class Closure:
    """An extended lambda's class, and what the host must give it, each as host code spells it.

    The template's arguments are the `types`, a type and a value for each of the `constants`, the type of each
    of the `captures`, and last the size and alignment of what only the host uses.
    """

    span: Span
    namespace: tuple[str, ...]
    is_for_host: bool  # Whether it is marked `__host__` too.
    name: str = ""
    types: list[str] = field(default_factory=list)
    constants: list[str] = field(default_factory=list)
    captures: list[str] = field(default_factory=list)
    # The whole name of each such variable that it names.
    globals: dict[str, str] = field(default_factory=dict)
    obstacle: Diagnostic | None = None  # Why it has no class.


def with_closures(tokens: Tokens, outline: Outline) -> tuple[Outline, list[Closure]]:
    """The file's outline with a class for each extended lambda, and those in the order of the text."""
    holders = [declaration for declaration in outline.declarations if _may_hold_lambdas(declaration)]
    classes = list(classes_in(outline)) if holders else []
    closures: list[Closure] = []
    additions: dict[Token, Tokens] = {}  # What goes after each token.
    for holder in holders:
        last = (holder.body or holder.tokens)[-1]
        for scopes, namespace in _host_functions(holder, (), outline, classes):
            for found in _extended_lambdas(scopes):
                conversion = _Conversion(found, scopes, namespace, outline)
                closures.append(conversion.closure)
                if conversion.closure.obstacle:
                    continue
                conversion.choose_name({closure.name for closure in closures})
                additions.setdefault(last, []).extend(conversion.definition(len(holder.namespace)))
                for owner in scopes.owners if conversion.uses_class else ():
                    additions.setdefault(owner.text.words[owner.brace], []).extend(conversion.friendship())
    if not additions:
        return outline, closures
    return Outline([new for token in tokens for new in (token, *additions.get(token, ()))]), closures


def _may_hold_lambdas(declaration: Declaration) -> bool:
    """A quick test, which spares nearly every file the rest of this module."""
    tokens = declaration.tokens + declaration.body
    markers = (at for at, token in enumerate(tokens) if token.value == "__device__" and at > 1)
    ends = ("]", ")", "mutable")
    return any(tokens[at - 1 - (tokens[at - 1].value == "__host__")].value in ends for at in markers)


def _host_functions(
    declaration: Declaration, owners: tuple[Class, ...], outline: Outline, classes: list[Class]
) -> Iterator[tuple[Scopes, tuple[str, ...]]]:
    """The scopes and the namespace of each function, or initialiser, that the host's compiler will read."""
    if is_class(declaration):
        inside = next(found for found in classes if found.declaration is declaration)
        for member in filter(_may_hold_lambdas, inside.members.declarations):
            yield from _host_functions(member, (*owners, inside), outline, classes)
        return
    text = declaration.tokens[declaration.start :]
    head = declaration.head or (head_of(text, "") if declaration.body else None)
    words = {token.value for token in head.specifiers} if head else _words_before_value(declaration)
    if not words.isdisjoint(("__global__", *DEVICE_SPACES)) and words.isdisjoint(("__host__", "constexpr")):
        return
    namespace = owners[0].namespace if owners else declaration.namespace
    if head and head.qualifier:  # It is defined outside its class or its namespace.
        path = tuple(part.word for part in head.qualifier.parts if part.word)
        if owner := _class_named(path, head.name.value, namespace, classes):
            owners, namespace = (*owner.outer, owner), owner.namespace
        elif namespace + path in outline.namespaces:
            namespace += path
    yield Scopes(replace(declaration, head=head), owners, classes, outline), namespace


def _words_before_value(variable: Declaration) -> set[str]:
    values = [token.value for token in variable.tokens]
    return set(values[: values.index("[")] if "[" in values else values)


def _class_named(
    path: tuple[str, ...], member: str, namespace: tuple[str, ...], classes: list[Class]
) -> Class | None:
    """The class that `a::B::` names before this member. One that is in sight from `namespace` comes first."""

    def whole_path(found: Class) -> tuple[str, ...]:
        return (*found.namespace, *(outer.name for outer in found.outer), found.name)

    named = [found for found in classes if whole_path(found)[-len(path) :] == path]
    declaring = [found for found in named if member in found.members.by_name]
    return min(declaring, key=lambda found: whole_path(found) != namespace + path, default=None)


def _extended_lambdas(scopes: Scopes) -> Iterator[Lambda]:
    """The outermost lambdas that are marked `__device__`. One inside those is ordinary device code."""
    at = 0
    while scopes.text[at]:
        found = lambda_at(scopes.text, at)
        if found and found.is_for_device:
            yield found
            at = found.end
        at += 1


class _Conversion:
    """Finds what one lambda takes from around it, and writes its class."""

    def __init__(self, found: Lambda, scopes: Scopes, namespace: tuple[str, ...], outline: Outline) -> None:
        self._position = (scopes.owners[0].declaration if scopes.owners else scopes.function).position
        self._lambda = found
        self._scopes = scopes
        self._text = scopes.text
        self._outline = outline
        first, last = self._text.words[found.start], self._text.words[self._text.partner[found.start]]
        self.closure = Closure(joined(first.span, last.span), namespace, found.is_for_host)
        self.uses_class = False
        self._listed = {capture.name: capture for capture in found.captures}
        self._respelled: dict[int, str] = {}  # What stands for the token at each position.
        self._copied: set[range] = set()  # Declarations from the function, which the body starts with.
        self._inner = [inner for at in range(found.body, found.end) if (inner := lambda_at(self._text, at))]
        self._named_by_inner: dict[str, None] = {}

        for capture in found.captures:
            self._take_listed(capture.name)
        self._read(range(self._text.after(found.start), found.end))
        for directive in scopes.locals_named(DIRECTIVE, found.start):
            if self._is_devices_namespace(self._text[directive.statement.stop - 1]):
                self._copy(directive)

    # ---- What it takes

    def _refuse(self, kind: str, message: str, *notes: str) -> None:
        if not self.closure.obstacle:
            self.closure.obstacle = Diagnostic(message, self.closure.span, kind, notes=notes)

    def _is_devices_namespace(self, name: str) -> bool:
        return name in library.NAMESPACES or any(path[-1] == name for path in self._outline.namespaces)

    def _take_listed(self, name: str) -> None:
        if not name:
            return
        meaning = None if self._listed[name].initialiser else self._scopes.meaning(name, self._lambda.start)
        if name in ("this", "*this"):
            self._capture_this()
        elif meaning and meaning.kind is Kind.PACK:
            self._take(meaning, self._lambda.start)
        elif not (meaning and self._is_constant(meaning)):
            self._capture(name)

    def _capture(self, name: str) -> None:
        how = self._listed.get(name) or self._listed.get("")
        if how and how.is_reference:
            note = "it would refer to the host's memory; capture by value, with `[=]`"
            self._refuse("type", f"a `__device__` lambda cannot capture `{name}` by reference", note)
        _add_once(self.closure.captures, name)

    def _capture_this(self) -> None:
        self.uses_class = True
        _add_once(self.closure.captures, "*this" if "*this" in self._listed else "this")

    @property
    def _this(self) -> str:
        return f"(&{THIS})" if "*this" in self._listed else THIS

    @property
    def _may_capture_this(self) -> bool:
        return not self._listed.keys().isdisjoint(("", "this", "*this"))

    def _read(self, positions: range) -> None:
        """Takes whatever these tokens name that was declared before them, and not in a namespace."""
        text = self._text
        for at in positions:
            if text[at] == "this" and self._scopes.owners and self._may_capture_this:
                self._take_this(at)
            elif self._is_looked_up(at) and (meaning := self._scopes.meaning(text[at], at)):
                is_own = meaning.visible and meaning.visible.start >= positions.start
                if not is_own:
                    self._take(meaning, at)
                if any(inner.start < at < inner.end for inner in self._inner):
                    self._named_by_inner[text[at]] = None
            elif self._is_looked_up(at):
                self._note_global(text[at])

    def _note_global(self, name: str) -> None:
        """The host's compiler checks these, in case we have missed a local or a member that hides one."""
        found = self._outline.by_name.get(name, [])
        for variable in found if len({declaration.namespace for declaration in found}) == 1 else ():
            is_in_sight = self.closure.namespace[: len(variable.namespace)] == variable.namespace
            is_variable = not variable.is_function and not variable.templates
            is_plain = is_variable and not variable.has_any("enum", "&", "__shared__")
            is_before = variable.position < self._position
            if is_in_sight and is_plain and is_before and variable.declares_value(name):
                self.closure.globals[name] = f"::{variable.qualified(name)}"

    def _is_looked_up(self, at: int) -> bool:
        text = self._text
        before = text[at - 2] if text[at - 1] in ("template", "~") else text[at - 1]
        return is_identifier(text, at) and before not in (".", "->", "::", "goto")

    def _take_this(self, at: int) -> None:
        """An inner lambda's `[this]` stays, as it reaches the object through our class's `this`."""
        self._capture_this()
        listed = (capture for inner in self._inner for capture in inner.captures if not capture.initialiser)
        capture = next((capture for capture in listed if at in capture.positions), None)
        if not capture:
            self._respelled[at] = self._this
        elif capture.name == "*this":
            self._refuse("unsupported", "captures of `*this` inside an extended lambda are not supported")

    def _take(self, meaning: Meaning, at: int) -> None:
        name, closure = meaning.name, self.closure
        match meaning.kind:
            case Kind.TYPE if "template" in meaning.words and self._text[at + 1] == "<":
                pass
            case Kind.TYPE:
                _add_once(closure.types, name)
                self.uses_class |= bool(meaning.owner)
            case Kind.VALUE:
                _add_once(closure.constants, name)
            case Kind.DEFINITION:
                self._copy(meaning)
            case Kind.VARIABLE:
                self._take_variable(meaning, at)
            case Kind.STATIC_MEMBER:
                self._take_static_member(meaning, at)
            case Kind.MEMBER if self._may_capture_this:
                self._capture_this()
                self._respelled[at] = f"{self._this}->{name}"
            case Kind.PACK | Kind.TEMPLATE:
                what = "parameter packs" if meaning.kind is Kind.PACK else "template template parameters"
                message = f"an extended lambda's uses of its function's {what} are not supported"
                self._refuse("unsupported", message, f"it uses `{name}`")

    def _take_variable(self, variable: Meaning, at: int) -> None:
        """Captures it, unless it is a constant, which the body may need while it is being compiled."""
        text, name = self._text, variable.name
        is_unevaluated = text[at - 1] in UNEVALUATED or text[at - 2] in UNEVALUATED
        if not self._is_constant(variable):
            if name in self._listed or "" in self._listed or "const" in variable.words or is_unevaluated:
                self._capture(name)
            if text[at - 2] in TYPEOF_WORDS and text[at + 1] == ")":
                self._respelled[at] = f"this->{name}" if at > self._lambda.body else name
        elif _is_integer(variable):
            _add_once(self.closure.constants, name)
        else:
            self._copy(variable)

    def _take_static_member(self, member: Meaning, at: int) -> None:
        is_const = not member.words.isdisjoint(("const", "constexpr"))
        if _is_integer(member) and "=" in member.words and is_const:
            _add_once(self.closure.constants, member.name)
        else:
            self.uses_class = True
            _add_once(self.closure.types, member.owner)
            self._respelled[at] = f"{member.owner}::{member.name}"

    def _copy(self, meaning: Meaning) -> None:
        if meaning.statement not in self._copied:
            self._copied.add(meaning.statement)
            self._read(meaning.statement)

    def _is_constant(self, local: Meaning) -> bool:
        """Whether a variable can be used in a constant expression ([expr.const])."""
        if "constexpr" in local.words:
            return True
        may_be_integer = _is_integer(local) or ("auto" in local.words and _is_plain(local))
        if not (may_be_integer and "const" in local.words and local.initialiser):
            return False
        text, at = self._text, local.initialiser.start
        while at < local.initialiser.stop:
            if text[at] in UNEVALUATED:
                at = text.after(at + 1)
            elif self._is_constant_token(at, local):
                at += 1
            else:
                return False
        return True

    def _is_constant_token(self, at: int, local: Meaning) -> bool:
        """Whether this token of a local's initialiser is surely known at compile time."""
        text = self._text
        if not is_identifier(text, at):
            return text[at] not in ("this", "new", "[", "->", ".")
        if text[at + 1] == "::" or INTEGER.fullmatch(text[at]):
            return True
        if text[at - 1] == "::" and text[at + 1] != "(" and not self._is_namespace_before(at):
            return text[at - 2] in (">", ">>") or self._is_type(at - 2)  # A trait's member.
        meaning = self._scopes.meaning(text[at], at) if self._is_looked_up(at) else None
        if not meaning:
            return _is_global_constant(text[at], self._outline, set())
        if meaning.kind is Kind.VARIABLE:
            return meaning is not local and self._is_constant(meaning)
        if meaning.kind is Kind.STATIC_MEMBER:
            return not meaning.words.isdisjoint(("constexpr", "enum")) or meaning.words >= {"const", "="}
        return meaning.kind is not Kind.MEMBER and "extern" not in meaning.words

    def _is_namespace_before(self, at: int) -> bool:
        return self._is_devices_namespace(self._text[at - 2])

    def _is_type(self, at: int) -> bool:
        meaning = self._scopes.meaning(self._text[at], at)
        return bool(meaning and meaning.kind is Kind.TYPE)

    # ---- Its class

    def choose_name(self, taken: set[str]) -> None:
        """Names it by its line and its text, so that no other file that is linked has another of the name."""
        text = self._text.spelling(0, len(self._text.words))
        while not self.closure.name or self.closure.name in taken:
            self.closure.name = f"lambda_{self.closure.span.line}_{crc32(text.encode()) % 0x10000:04x}"
            text += self.closure.name

    def friendship(self) -> Tokens:
        """The declaration that lets it use a class's private members, as the lambda could."""
        header = self._header("gpu2cpu_")  # A name may not hide one of the class's own template parameters.
        return self._made(f"{header} friend struct {self.closure.name};")

    def definition(self, depth: int) -> Tokens:
        """Its tokens, to stand where the first `depth` of its namespaces are open already."""
        closure = self.closure
        opened = closure.namespace[depth:]
        members = [f"gpu2cpu_type{at} {_member_for(name)};" for at, name in enumerate(closure.captures)]
        for_host = "alignas(gpu2cpu_alignment) char gpu2cpu_for_host[gpu2cpu_size];"
        return [
            *self._made("".join(f"namespace {name} {{" for name in opened)),
            *self._made(f"{self._header()} struct {closure.name} {{"),
            *self._made(f"{for_host} {' '.join(members)}"),
            *self._operator_head(),
            *self._operator_body(),
            *self._made("};" + "}" * len(opened)),
        ]

    def _header(self, prefix: str = "") -> str:
        closure = self.closure
        parameters = [f"class {prefix}{name}" for name in closure.types]
        parameters += [
            f"class gpu2cpu_of_{name}, gpu2cpu_of_{name} {prefix}{name}" for name in closure.constants
        ]
        parameters += [f"class gpu2cpu_type{at}" for at in range(len(closure.captures))]
        return f"template <{', '.join([*parameters, 'int gpu2cpu_size', 'int gpu2cpu_alignment'])}>"

    def _operator_head(self) -> Tokens:
        """`(auto x) mutable -> int` becomes `template <class auto1> auto operator()(auto1 x) -> int`."""
        text, found = self._text, self._lambda
        generic: list[str] = []
        parameters, tail = self._made("()"), text.after(found.start)
        if found.parameters:
            for parameter in parameters_at(text, found.parameters):
                words = {text[at]: at for at in parameter}
                if "auto" in words:
                    name = self._respelled[words["auto"]] = f"auto{len(generic) + 1}"
                    generic.append(f"class... {name}" if "..." in words else f"class {name}")
            tail = text.after(found.parameters)
            parameters = self._tokens(range(found.parameters, tail))
        header = f"template <{', '.join(generic)}>" if generic else ""
        dropped = (*BEFORE_TAIL, "mutable", "constexpr")
        rest = [token for token in self._tokens(range(tail, found.body)) if token.value not in dropped]
        const = "" if "mutable" in found.words else "const"
        return [*self._made(f"{header} __device__ auto operator()"), *parameters, *self._made(const), *rest]

    def _operator_body(self) -> Tokens:
        """The lambda's body, after the declarations that it needs.

        An inner lambda captures variables and not members, so each member that one names gets a reference.
        """
        found = self._lambda
        start = self._tokens(range(found.body, found.body + 1))
        for name in self._named_by_inner:
            if name in self.closure.captures:
                start += self._made(f"auto &{name} = this->{name};")
        for statement in sorted(self._copied, key=lambda statement: statement.start):
            start += [*self._tokens(statement), *self._made(";")]
        return [*start, *self._tokens(range(found.body, found.end + 1)), *self._made("}")]

    def _tokens(self, positions: range) -> Tokens:
        """Copies of the user's tokens, but with our spelling where a name has one."""
        tokens: Tokens = []
        for at in positions:
            token = self._text.words[at]
            if at in self._respelled:
                tokens += without_blanks(tokens_at(token.span, self._respelled[at]))
            else:
                tokens.append(replace(token))
        return tokens

    def _made(self, text: str) -> Tokens:
        return without_blanks(tokens_at(self.closure.span, text))


def _add_once(names: list[str], name: str) -> None:
    if name not in names:
        names.append(name)


def _member_for(capture: str) -> str:
    return THIS if capture in ("this", "*this") else capture


def _is_plain(variable: Meaning) -> bool:
    """Whether it is no pointer, reference, array or function."""
    return variable.words.isdisjoint(("*", "&", "&&", "[", "(", "volatile"))


def _is_integer(variable: Meaning) -> bool:
    """Whether it is plainly declared as one integer."""
    has_other_type = not variable.words.isdisjoint(("double", "<"))
    return _is_plain(variable) and not has_other_type and any(map(INTEGER.fullmatch, variable.words))


def _is_global_constant(name: str, outline: Outline, seen: set[str]) -> bool:
    """Whether all that a namespace has of this name are types, or are known at compile time."""
    declarations = outline.by_name.get(name, [])
    if name in seen:
        return True
    seen.add(name)
    for declaration in declarations:
        if declaration.has_any("constexpr", "enum") or not declaration.declares_value(name):
            continue
        is_integer = any(map(INTEGER.fullmatch, declaration.words)) and not declaration.has_any("*", "[", "(")
        if not (is_integer and declaration.words >= {"const", "="}) or declaration.has_any(*DEVICE_SPACES):
            return False
        named = {token.value for token in declaration.tokens if token.type == "name"}
        if not all(_is_global_constant(other, outline, seen) for other in named if other in outline.by_name):
            return False
    return bool(declarations)
