"""Chooses the likely cure for an access outside an argument, by the tests that the kernel already makes."""

from functools import lru_cache

from ..analysis.bounds_tests import Subscript, subscript_at, unused_tests
from ..backends.cpu.layout import Site
from ..diagnostics import Span
from ..ir.nodes import THREAD_INDEX, Program
from ..passes.pipeline import in_ssa_form

LONGEST_QUOTE = 50


def bounds_cure(site: Site, array: str, index: int, count: int, threads: int) -> str | None:
    """A question that leads to the mistake, or None if there is no good guess.

    The access was to `array[index]`, which has `count` elements, in a grid of so many `threads`.
    """
    if not site.kernel or not site.span:
        return None
    subscript, unused = _study(site.kernel, site.span)
    if not subscript:
        return None
    if index < 0 or index >= 2**32 - threads > count:  # An unsigned subscript has wrapped around.
        return "the subscript went below 0; does the first element, or the first row, need a test of its own?"

    exact = [bound for bound in subscript.bounds if bound.is_of_subscript]
    inclusive = [bound for bound in exact or subscript.bounds if bound.is_inclusive]
    if inclusive and (index == count or not exact):
        return f"{_quoted(inclusive[-1].span)} lets the limit itself through; is it off by one?"
    if exact:
        return (
            f"{_quoted(exact[-1].span)} lets {index} through; is its limit more than the length of {array}?"
        )
    if subscript.other_tests:
        return f"{_quoted(subscript.other_tests[0])} does not protect this access; should it?"
    if subscript.bounds:
        return (
            f"{_quoted(subscript.bounds[-1].span)} tests only a part of this subscript; "
            f"how large can the whole become, and is {array} that long?"
        )
    if unused:
        return f"{_quoted(unused[0])} decides nothing; is there a stray semicolon after it?"
    if subscript.positions and subscript.positions.isdisjoint(THREAD_INDEX):
        return f"each block has its own part of {array}; is that long enough for the number of blocks?"
    has_rows = THREAD_INDEX[1] in subscript.positions
    if subscript.positions and (index < threads or has_rows):
        check = "if (x < width && y < height)" if has_rows else "if (i < n)"
        return f"the grid has {threads} threads; is a check such as `{check}` missing?"
    return None


@lru_cache(maxsize=32)  # Some programs read past an edge in each of their thousands of launches.
def _study(kernel: Program, access: Span) -> tuple[Subscript | None, list[Span]]:
    """What is known of an access's subscript, and the kernel's tests that decide nothing."""
    program = in_ssa_form(kernel)
    return subscript_at(program, access), unused_tests(kernel, program)


def _quoted(test: Span) -> str:
    text = " ".join(test.text.split())
    name = f"`{text}`" if len(text) <= LONGEST_QUOTE else "the test"
    return f"{name} on line {test.line}"
