"""A cell or a file, from which each kernel's IR is made when it is first asked for."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

from ..diagnostics import CompileError, Diagnostic, Source, Span
from ..ir.nodes import Function, Parameter, Program, Region, Variable
from ..ir.types import Type
from ..ir.written import DeviceText
from . import library, linking
from .errors import fail, is_substitution_failure, room_to_recurse, unsupported
from .lowering import constants, functions
from .lowering.callees import dispatch
from .semantics import overloads, signatures
from .semantics.c_types import VOID
from .semantics.file_scope import File, FileScope
from .semantics.scopes import Compilation, Functions, Object
from .semantics.signatures import Routine
from .semantics.templates import instantiation
from .semantics.templates.deduction import Deducer
from .syntax.names import any_name, read_name, word_in
from .syntax.outline import Declaration, Outline
from .syntax.parser import parse_head
from .text.device_text import Inclusion, device_text
from .text.preprocessor import Preprocessor
from .text.tokens import BLANK, source_of, tokenise


def load(
    text: str,
    name: str = "<cell>",
    defines: Iterable[str] = (),
    include_dirs: Sequence[str | PathLike[str]] = (),
    headers: Mapping[str, str] | None = None,
    fuse_multiply_add: bool = True,
    forced_includes: Iterable[str] = (),
    is_in_program: bool | None = False,
    relaxes_constexpr: bool = False,
) -> Unit:
    """Preprocess CUDA source and find its declarations.

    Each of `defines` is `NAME` or `NAME=VALUE`, as after `-D`. `headers` maps names that can be included
    to their text. `forced_includes` are read first, as after `-include`.

    In a program, a header that is not found is left to the host's compiler. None means: if there is a `main`.
    A program is warned of its calls to the host's `constexpr` functions, unless it `relaxes_constexpr`.
    """
    source = source_of(name, text)
    with room_to_recurse(source):
        preprocessor = Preprocessor(library.macros(), include_dirs, headers)
        preamble = preamble_of(defines, forced_includes)
        try:
            outline = Outline(preprocessor.run(preamble) + preprocessor.run(source))
            compilation = Compilation(fuse_multiply_add, preprocessor.warnings)
            compilation.is_program = _has_main(outline) if is_in_program is None else is_in_program
            compilation.relaxes_constexpr = relaxes_constexpr
            unit = Unit(source, outline, compilation)
            unit._files, unit._inclusions = [preamble, source], preprocessor.inclusions
        except CompileError as error:
            raise CompileError(*preprocessor.missing[:1] or error.diagnostics) from None
    if preprocessor.missing and not compilation.is_program:
        raise CompileError(preprocessor.missing[0])
    return unit


def _has_main(outline: Outline) -> bool:
    return any(declaration.body for declaration in outline.by_name.get("main", ()))


def preamble_of(defines: Iterable[str], forced_includes: Iterable[str] = ()) -> Source:
    macros = (each.partition("=") for each in defines)
    lines = [f"#define {macro} {value if equals else 1}\n" for macro, equals, value in macros]
    return source_of("<command line>", "".join(lines + [f'#include "{each}"\n' for each in forced_includes]))


def link(units: Sequence[Unit]) -> Unit | None:
    """One unit for all of these, if any of them needs another's device functions or variables."""
    if len(units) < 2 or not any(linking.refers_outside(each.outline) for each in units):
        return None
    compilation = units[0]._scope.compilation.restarted()
    return Unit(units[0].source, linking.joined([each.outline for each in units]), compilation)


class Unit:
    def __init__(self, source: Source, outline: Outline, compilation: Compilation) -> None:
        self.source, self.outline = source, outline
        self._files, self._inclusions = [source], list[Inclusion]()
        self.warnings: list[Diagnostic] = compilation.warnings
        self._scope, by_name = scope_of(outline, compilation), outline.by_name
        self._programs: dict[str, Program] = {}
        self._addressed = self._warnings_taken = 0
        self._kernels: dict[str, list[Declaration]] = {}
        variables: dict[str, None] = {}
        for each in outline.declarations:
            self._check_early(each)
            if "__global__" in each.words and each.values and each in by_name.get(each.values[-1].value, ()):
                self._kernels.setdefault(each.qualified(each.values[-1].value), []).append(each)
            elif _defines_device_variables(each):
                variables |= dict.fromkeys(each.qualified(token.value) for token in each.values)
        self.template_names = [
            name for name, found in self._kernels.items() if any(each.templates for each in found)
        ]
        self.kernel_names = [
            name
            for name, found in self._kernels.items()
            if any(
                each.body and not each.templates for each in [*found, *by_name.get(f"::{word_in(name)}", ())]
            )
        ]
        self.variable_names = list(variables)
        self.has_main = _has_main(outline)
        self.managed_names = [
            name for name in variables if any("__managed__" in each.words for each in by_name[word_in(name)])
        ]
        exports = {name: _export(name, found) for name, found in by_name.items()}
        self._exports = {name: found for name, found in exports.items() if found}
        self.export_names = list(self._exports)
        # So that no function's variable takes one of these names first.
        for name in (each for each in self.variable_names if "::" not in each):
            compilation.symbols.add(compilation.unique("variable", name))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts again from the outline, as its scopes are tied to this process's library."""
        state = {name: getattr(self, name) for name in ("_files", "_inclusions", "kernel_names")}
        return type(self), (self.source, self.outline, self._scope.compilation.restarted()), state

    def _check_early(self, declaration: Declaration) -> None:
        """Look for the mistakes that no kernel would lead us to."""
        scope, tokens = self._scope.at(declaration), declaration.tokens
        if "__global__" in declaration.words and not declaration.start and not declaration.is_function:
            parse_head(declaration, scope)
            fail("syntax", "only a function can be `__global__`", tokens[0].span)
        if (
            len(tokens) > 1
            and tokens[1].value == "void"
            and re.fullmatch("_?_?global_?|_?global__", tokens[0].value)
        ):
            fail(
                "syntax", "a kernel is marked `__global__`, with two underscores on each side", tokens[0].span
            )
        if tokens and tokens[0].value == "static_assert":
            try:
                assertion = parse_head(declaration, scope)[0]
                constants.integer(assertion.cond, scope, "a static assertion")
            except CompileError:  # If we cannot work it out, it is the host compiler's to check.
                return
            constants.check_assertion(assertion, scope)

    def take_warnings(self) -> list[Diagnostic]:
        """Those that have come since this was last called. A kernel's come when it is lowered."""
        new, self._warnings_taken = self.warnings[self._warnings_taken :], len(self.warnings)
        return new

    def program(self, name: str) -> Program:
        """A kernel and all that it calls. Programs share functions, so copy one before changing it.

        A template's instance is named as in C++: `reduce<float, 256>`.
        """
        self._forget_what_is_outdated()
        if name not in self._programs:
            with room_to_recurse(self.declaration(name).values[-1].span):
                found = self._instances(name) if "<" in name else self._overloads(name)
                if len(found) > 1:
                    unsupported("overloaded kernels", found[1].span)
                self._programs[name] = functions.program_of(found[0])
        return self._programs[name]

    def program_or_stand_in(self, name: str) -> Program:
        """A mistake is an error at once, but CUDA that we lack is one only when its kernel is launched."""
        try:
            return self.add_instance(name) if "<" in name else self.program(name)
        except CompileError as error:
            self.kernel_names += [name] * (name not in self.kernel_names)
            return stand_in(name, error)

    def _forget_what_is_outdated(self) -> None:
        """A template's new instance may point to a function that the other kernels could not call."""
        if len(addressed := self._scope.compilation.addressed) != self._addressed:
            self._addressed = len(addressed)
            self._programs = {name: each for name, each in self._programs.items() if not dispatch.is_in(each)}

    def add_instance(self, name: str) -> Program:
        """It becomes one of `kernel_names`."""
        try:
            program = self.program(name)
        except CompileError as error:
            first, *others = error.diagnostics
            raise CompileError(
                replace(first, notes=(*first.notes, f"in the kernel `{name}`")), *others
            ) from None
        self.kernel_names += [name] * (name not in self.kernel_names)
        return program

    def template(self, name: str, line: int) -> tuple[list[instantiation.Parameter], list[str | None]]:
        """Of the kernel template that is defined nearest that line: its parameters, and its function's."""
        defined = [each for each in self._kernels[name] if each.body and any(each.templates)]
        found = min(defined, key=lambda each: abs(each.values[-1].span.line - line))
        parameters = instantiation.parameters_of(found.templates[-1])
        with room_to_recurse(self.source):
            (head,) = parse_head(found, Deducer(parameters, self._scope.at(found)).scope)
        return parameters, [each.name for each in signatures.parameters_of(head)]

    def declaration(self, kernel: str) -> Declaration:
        return self._kernels[kernel.partition("<")[0].strip()][0]

    def _overloads(self, name: str) -> list[Routine]:
        plain = [each for each in self._kernels[name] if not each.templates]
        found = {signatures.routine_of(each, word_in(name), self._scope.at(each)): None for each in plain}
        return [each for each in found if any(one.declaration.body for one in each.sightings)] or list(found)

    def _instances(self, text: str) -> list[Routine]:
        name, span = self._name(text), self.declaration(text).values[-1].span
        found = self._scope.find(name)
        if not isinstance(found, Functions) or found.arguments is None:
            fail("syntax", f"`{text}` is not an instance of a template, such as `f<float, 256>`", span)
        given = [instantiation.argument_from(each, self._scope) for each in found.arguments]
        routines, errors = dict[Routine, None](), []
        for each in self._kernels[text.partition("<")[0].strip()]:
            try:
                if each.templates and each.templates != [[]]:
                    routines[overloads.instance_for(each, found.name, found.homes[0], given, [], span)] = None
            except CompileError as error:
                if not is_substitution_failure(error):
                    raise
                errors.append(error)
        if not routines:
            raise errors[0]
        return list(routines)

    def _name(self, text: str) -> str:
        tokens = [each for each in tokenise(source_of(f"<{text}>", text)) if each.type not in BLANK]
        name, end = read_name(tokens, 0, any_name, any_name)
        return name if end >= len(tokens) else fail("syntax", "this is no part of a name", tokens[end].span)

    @cached_property
    def device_text(self) -> DeviceText:
        plain = [
            name
            for name in self.variable_names
            if not any(each.obstacle for each in self.outline.by_name[word_in(name)])
        ]
        return device_text(self.outline, self._files, self._inclusions, plain, self._scope.compilation.fuses)

    def export(self, name: str) -> tuple[Type, tuple[Parameter, ...]]:
        """What an `extern "C"` host function returns, and its parameters. Its body is not read."""
        with room_to_recurse(self.source):
            routine = signatures.routine_of(self._exports[name], name, self._scope.at(self._exports[name]))
            return (routine.returns or VOID).ir, functions.signature_of(routine, routine.sightings[-1])

    def variable(self, name: str) -> Variable:
        """A `__device__` or `__constant__` variable: the same object that every program uses."""
        with room_to_recurse(self.source):
            found = self._scope.find(self._name(name)) if name in self.variable_names else None
        if not isinstance(found, Object) or not isinstance(found.address, Variable):
            fail("undeclared", f"there is no device variable called `{name}`", Span(self.source, 0, 0))
        return found.address


def stand_in(name: str, error: CompileError) -> Program:
    """For a kernel that needs what we lack. Any other error is raised again."""
    if error.diagnostics[0].kind != "unsupported":
        raise error
    return Program(Function(name, Region()), obstacle=error.diagnostics[0])


def scope_of(outline: Outline, compilation: Compilation) -> FileScope:
    def declarations(name: str) -> list[Declaration]:
        return outline.by_name.get(name, [])

    behind = File(library.find, library.all_names, compilation)
    known = outline.namespaces, outline.template_names, outline.qualifiers
    behind.user = File(declarations, outline.by_name.keys, compilation, behind, *known)
    return FileScope(behind.user)


def _export(name: str, mentions: list[Declaration]) -> Declaration | None:
    """The definition, if these declare an `extern "C"` function that the host can call."""
    declarations = [each for each in mentions if each.declares_value(name)]
    if not any(each.has_c_linkage for each in declarations) or any(
        "static" in each.words for each in declarations
    ):
        return None
    on_host = [
        each
        for each in declarations
        if "__host__" in each.words or each.words.isdisjoint(("__global__", "__device__", "inline"))
    ]
    return next((each for each in on_host if each.body and each.is_function), None)


def _defines_device_variables(declaration: Declaration) -> bool:
    words = declaration.words
    is_on_device = not words.isdisjoint(("__device__", "__constant__", "__managed__"))
    is_something_else = (
        declaration.is_function
        or declaration.obstacle
        or declaration.start  # A template, or its explicit instantiation.
        or words & {"__shared__", "extern"}
    )
    return is_on_device and not is_something_else
