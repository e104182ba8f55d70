"""The host's side of extended lambdas. `frontend/skimming/closures.py` explains the device's.

Each lambda becomes an object of a class template that has the name and the layout of the device's:

    [=] __device__ (int i) { x[i] = k; }        Closing<lambda_2>::of(OnlyOnDevice(), x, k)
    [=] __host__ __device__ (int i) { ... }     Closing<lambda_2>::of([=](int i) { ... }, x, k)

The class derives from that first argument, so host code can still call the second lambda.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import NoReturn

from ...diagnostics import CompileError, Span
from ...frontend.errors import fail
from ...frontend.skimming.closures import Closure
from ...frontend.skimming.lambdas import Lambda
from .host_messages import OPENER
from .host_text import HostText, Word

# The innermost of these, as the name of the host's own lambda may hold another.
HOST_PART = re.compile(r"gpu2cpu::HostPart<(\d+), (\d+), (?:(?!gpu2cpu::HostPart<).)*?gpu2cpu::EndOfPart>")


class Closures:
    """The classes of one file's extended lambdas."""

    def __init__(self, closures: Sequence[Closure], span_of: Callable[[Word], Span | None]) -> None:
        self._closures, self._span_of = closures, span_of
        self._by_name = {closure.name: closure for closure in closures if closure.name}

    def declarations(self) -> str:
        """C++ for all the classes, on one line. Each file's are its own."""
        classes = "".join(map(_class_for, self._by_name.values()))
        return f"namespace {{ {classes} }} " if classes else ""

    def rewrite(self, text: HostText, lambdas: Sequence[Lambda]) -> None:
        """Makes an object of each lambda. One for the host too that can have no class stays as it is."""
        for found, closure in zip(lambdas, self._matched(text, lambdas), strict=True):
            if closure and not closure.obstacle:
                _construct(text, found, closure)
            elif found.is_for_host:
                continue
            elif closure and closure.obstacle:
                raise CompileError(closure.obstacle)
            else:
                message = "the device does not see this lambda; does it depend on `__CUDA_ARCH__`?"
                fail("preprocessor", message, self._span_of(text.words[found.start]))

    def _matched(self, text: HostText, lambdas: Sequence[Lambda]) -> list[Closure | None]:
        """The device's view of each lambda. They come in the same order, unless an `#if` has hidden some."""
        if len(lambdas) == len(self._closures):
            return list(self._closures)
        by_place: dict[tuple[str, int], list[Closure]] = {}
        for closure in reversed(self._closures):
            place = PurePath(closure.span.source.name).name, closure.span.line
            by_place.setdefault(place, []).append(closure)
        words = (text.words[found.start] for found in lambdas)
        on_each_line = (by_place.get((PurePath(word.file).name, word.line)) for word in words)
        return [closures.pop() if closures else None for closures in on_each_line]

    def for_device(self, spelled: str) -> str:
        """Turns the host compiler's name for a type into the front end's."""
        while HOST_PART.search(spelled):
            spelled = HOST_PART.sub(r"\1, \2", spelled)
        return re.sub(r"\w+", lambda word: self._qualified(word[0]), spelled)

    def refuse_lambda(self, kernel: Span | None) -> NoReturn:
        """Explains why a kernel was given a lambda that has no class."""
        if obstacle := next((closure.obstacle for closure in self._closures if closure.obstacle), None):
            raise CompileError(obstacle)
        note = "mark the lambda, as in `[=] __device__ (int i) { ... }`"
        fail("type", "this kernel is given a lambda that only the host can run", kernel, note)

    def _qualified(self, name: str) -> str:
        closure = self._by_name.get(name)
        return "::".join((*closure.namespace, name)) if closure else name


def _class_for(closure: Closure) -> str:
    given = len(closure.types) + 2 * len(closure.constants)
    numbers = range(len(closure.captures))
    header = ", ".join([*["class"] * given, *(f"class Type{at}" for at in numbers), "class Host"])
    members = "".join(f"::gpu2cpu::Captured<Type{at}> gpu2cpu_{at}; " for at in numbers)
    parameters = "".join(f", const Type{at} &value{at}" for at in numbers)
    initialisers = "".join(f", gpu2cpu_{at}(value{at})" for at in numbers)
    return (
        f"template <{header}> struct {closure.name} : Host::Base {{ "
        f"typedef char gpu2cpu_{'for_both' if closure.is_for_host else 'for_device'}; "
        f"alignas(typename Host::Base) char gpu2cpu_end_of_base; {members}"
        f"{closure.name}(const typename Host::Base &base{parameters}) "
        f": Host::Base(base), gpu2cpu_end_of_base(){initialisers} {{}} }}; "
    )


def _construct(text: HostText, found: Lambda, closure: Closure) -> None:
    """Rewrites one lambda. What it has of its own text stays in its place, and so keeps its lines."""
    given = [f"::{closure.name}", *closure.types]
    for name in closure.constants:
        type = f"typename ::gpu2cpu::Unqualified<decltype({name})>::type"
        given += type, f"typename ::gpu2cpu::Argument<{type}>::template Of<{name}>::typed"
    before = f" {OPENER} ::gpu2cpu::Closing<{', '.join(given)}>::of("
    after = "".join(f", {name}" for name in closure.captures) + ")"

    if closure.globals:
        tests = ", ".join(f"&{name} == &{whole}" for name, whole in closure.globals.items())
        before, after = f" {OPENER} (::gpu2cpu::NamesTheGlobals<{tests}>(),{before}", f"{after})"

    # An initialiser is evaluated once, as the argument of a lambda that makes the object.
    initialised = [capture for capture in found.captures if capture.initialiser]
    if initialised:
        parameters = ", ".join(f"auto {capture.name}" for capture in initialised)
        values = ", ".join(_value_of(text, capture.initialiser) for capture in initialised)
        before, after = f" [&]({parameters}) {{ return {before}", f"{after}; }}({values})"

    start, end = text.words[found.start].start, text.words[found.end].end
    if found.is_for_host:
        text.insert(start, before)
        for capture in initialised:
            text.replace(text.words[capture.positions[0]].end, text.words[capture.positions[-1]].end, "")
        text.insert(end, after)
    elif found.arrow:  # As with nvcc, host code may ask what it returns only if that is written.
        head = [text[at] for at in range(text.after(found.start), found.body) if text[at] != "__device__"]
        text.replace(start, end, f"{before}[]{' '.join(head)} {{ __builtin_trap(); }}{after}")
    else:
        text.replace(start, end, f"{before}::gpu2cpu::OnlyOnDevice(){after}")


def _value_of(text: HostText, initialiser: range) -> str:
    """The expression in `[n = 2 * m]`, `[n(2 * m)]` or `[n{2 * m}]`."""
    first, last = initialiser[0], initialiser[-1]
    return text.spelling(first + 1, last - 1) if text[first] == "{" else text.spelling(first, last)
