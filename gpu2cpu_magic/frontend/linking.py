"""Joins the device code of several files, as `nvcc -rdc=true` does. Each has been preprocessed by itself."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .skimming.kernel_names import parameters_of
from .syntax.declaration import Declaration
from .syntax.outline import Outline
from .text.vocabulary import DEVICE_SPACES

CLASH = "names that two linked files define differently"

Text = tuple[str, ...]  # A declaration's words.


def refers_outside(outline: Outline) -> bool:
    """Whether it declares a device function or variable, or launches a kernel, that it does not define."""
    return _lacks_a_definition(outline.declarations) or _launches_outside(outline.declarations)


def _launches_outside(declarations: Sequence[Declaration]) -> bool:
    kernels = [found for found in declarations if found.has_any("__global__") and found.values]
    missing = {kernel.name.value for kernel in kernels} - {
        kernel.name.value for kernel in kernels if kernel.body
    }
    bodies = (found.body for found in declarations if found.has_any("__global__", "__device__"))
    return bool(missing) and any(token.value in missing for body in bodies for token in body)


def has_outside_variables(outline: Outline) -> bool:
    return _lacks_a_definition([found for found in outline.declarations if not found.is_function])


def _lacks_a_definition(declarations: Sequence[Declaration]) -> bool:
    on_device = [declaration for declaration in declarations if declaration.has_any(*DEVICE_SPACES)]
    declared = {name.value for declaration in on_device for name in declaration.values}
    defined = {name.value for definition in filter(_is_definition, on_device) for name in definition.values}
    return bool(declared - defined)


def joined(outlines: Sequence[Outline]) -> Outline:
    """One outline for all the files. What two have from a header that they share is kept once.

    A type or a device variable that differs between them cannot be used, as they now share one scope.
    """
    whole = Outline([])
    kept: dict[object, Declaration] = {}
    for outline in _with_private_names(outlines):
        whole.namespaces |= outline.namespaces
        whole.template_names |= outline.template_names
        whole.qualifiers |= outline.qualifiers
        for declaration in outline.declarations:
            is_variable = declaration.has_any(*DEVICE_SPACES) and not declaration.is_function
            # A file's device variable is its own, even if another file defines one in the same words.
            owner = outline if is_variable and _is_definition(declaration) else None
            copy = replace(declaration, position=len(kept), trees={})
            kept.setdefault((_text(declaration), declaration.namespace, owner), copy)

    definitions: dict[object, Declaration] = {}
    for declaration in kept.values():
        whole.record(declaration)
        for name in _defined_names(declaration):
            first = definitions.setdefault((declaration.namespace, name), declaration)
            if first is not declaration:
                first.obstacle = declaration.obstacle = CLASH
    return whole


def _text(declaration: Declaration) -> Text:
    return tuple(token.value for token in declaration.tokens + declaration.body)


def _with_private_names(outlines: Sequence[Outline]) -> Iterator[Outline]:
    """Gives each file its own name for a `static` function or a constant that the files define differently.

    A private declaration that two files share, and that uses such a name, is renamed in its turn. If a public
    one does, nothing is renamed, and the clash is reported where it is used.
    """
    definitions: dict[tuple[str, object], set[Text]] = defaultdict(set)
    files_with: Counter[Text] = Counter()
    private: dict[Text, list[str]] = {}  # The names that each declares.
    for outline in outlines:
        files_with.update(set(map(_text, outline.declarations)))
        for declaration in filter(_is_private, outline.declarations):
            private[_text(declaration)] = names = [name.value for name in declaration.values]
            for name in names if _is_definition(declaration) else ():
                definitions[name, (declaration.namespace, parameters_of(declaration))].add(_text(declaration))
    clashing = {name for (name, _), texts in definitions.items() if len(texts) > 1}
    shared = [text for text, count in files_with.items() if count > 1]
    while users := [text for text in shared if not clashing.isdisjoint(text)]:
        if not all(text in private for text in users):
            yield from outlines
            return
        clashing.update(name for text in users for name in private[text])
        shared = [text for text in shared if text not in users]
    for number, outline in enumerate(outlines):
        own = [name for name in clashing if any(map(_is_private, outline.by_name.get(name, ())))]
        yield outline.renamed({name: f"{name}__{number}" for name in own}) if own and number else outline


def _is_private(declaration: Declaration) -> bool:
    """Whether it declares something with internal linkage that the host does not reach by its name."""
    if declaration.is_function:
        is_named = declaration.name.value.isidentifier() and not declaration.has_any("__global__")
        return is_named and declaration.has_any("static")
    is_constant = declaration.has_any("const", "constexpr") and not declaration.has_any("typedef", "using")
    return is_constant and not declaration.has_any("extern", *DEVICE_SPACES)


def _defined_names(declaration: Declaration) -> list[str]:
    """The types and variables that it defines. A tag is spelled `struct S`, apart from a typedef's `S`."""
    is_object_or_type = not (declaration.is_function or declaration.templates or declaration.using_target)
    if not is_object_or_type or "extern" in declaration.words:
        return []
    names = [name.value for name in (declaration.types[-1:] if declaration.is_alias else declaration.values)]
    if declaration.defines_tag:  # `struct S *p` only mentions its tag.
        names.append(f"struct {declaration.types[0].value}")
    return names


def _is_definition(declaration: Declaration) -> bool:
    return bool(declaration.body) if declaration.is_function else "extern" not in declaration.words
