"""Joins the device code of several files, as `nvcc -rdc=true` does. Each has been preprocessed by itself."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .syntax.outline import Declaration, Outline

ON_DEVICE = frozenset(("__device__", "__constant__", "__managed__"))
CLASH = "names that two linked files define differently"


def refers_outside(outline: Outline) -> bool:
    """Whether it declares a device function or variable that it does not define."""
    on_device = [each for each in outline.declarations if each.words & ON_DEVICE]
    declared = {name.value for each in on_device for name in each.values}
    return bool(declared - {name.value for each in on_device if _is_definition(each) for name in each.values})


def joined(outlines: Sequence[Outline]) -> Outline:
    """What two files both have, from a header that they share, is kept once.

    A type or a variable that differs between them cannot be used, as there is now one scope for both.
    """
    kept: dict[object, Declaration] = {}
    for number, outline in enumerate(outlines):
        for each in outline.declarations:
            is_own = bool(each.words & ON_DEVICE) and _is_definition(each) and not each.is_function
            text = tuple(token.value for token in each.tokens + each.body)
            kept.setdefault(
                (text, each.namespace, is_own and number), replace(each, position=len(kept), trees={})
            )

    whole, definitions = Outline([]), defaultdict(list)
    for outline in outlines:
        whole.namespaces |= outline.namespaces
        whole.template_names |= outline.template_names
        whole.qualifiers |= outline.qualifiers
    for each in kept.values():
        whole.record(each)
        if _is_definition(each) and not (each.is_function or each.templates or each.brings):
            # `struct S *p` only mentions its tag, and `typedef struct S S` is not a second definition of it.
            names = each.types[-1:] if each.is_alias else each.values
            for key in {(False, name.value) for name in names} | {
                (True, name.value) for name in each.types[: each.defines_tag]
            }:
                definitions[each.namespace, key].append(each)
    for rivals in definitions.values():
        for each in rivals if len(rivals) > 1 else ():
            each.obstacle = CLASH
    return whole


def _is_definition(declaration: Declaration) -> bool:
    return bool(declaration.body) if declaration.is_function else "extern" not in declaration.words
