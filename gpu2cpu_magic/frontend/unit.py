"""The front end's entry: `load` reads a cell or a file, and gives a translation unit.

Loading only preprocesses the text and outlines it. A kernel is parsed and lowered when its `program` is first
asked for, together with all that it calls.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, NamedTuple

from ..diagnostics import CompileError, Diagnostic, Source, Span
from ..ir.nodes import Function, Parameter, Program, Region, Variable
from ..ir.types import Type
from ..ir.written import DeviceText
from . import library, linking
from .device_text import Inclusion, device_text
from .errors import fail, room_to_recurse, unsupported, with_note
from .lowering import dispatch
from .lowering.functions import Lowering
from .semantics import entities
from .semantics.c_types import VOID
from .semantics.compilation import Compilation
from .semantics.declarations import kernels, signatures
from .semantics.expressions import constants
from .semantics.names.file_scope import File, FileScope
from .semantics.routines import Routine
from .semantics.substitution import SubstitutionFailure
from .semantics.templates import functions, instantiation
from .skimming.closures import Closure, with_closures
from .skimming.kernel_names import KernelName, overloads_among, parameters_of
from .syntax.declaration import Declaration
from .syntax.names import any_name, read_name, word_in
from .syntax.outline import Outline
from .syntax.parser import parse_head
from .text.preprocessor import Preprocessor
from .text.tokens import source_of, tokenise, value_at, without_blanks
from .text.vocabulary import DEVICE_SPACES


class Settings(NamedTuple):
    fuses: bool  # Whether `a * b + c` becomes one `fma`.
    is_program: bool  # Whether nvcc would build it, with flags, and not NVRTC.
    relaxes_constexpr: bool  # As `--expt-relaxed-constexpr` does.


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

    In a whole program, a header that is not found is left to the host's compiler. If `is_in_program` is
    None, the source is a program if it has a `main`.

    A program is warned of its calls to the host's `constexpr` functions, unless it `relaxes_constexpr`.
    """
    source = source_of(name, text)
    with room_to_recurse(source):
        preprocessor = Preprocessor(library.macros(), include_dirs, headers)
        preamble = preamble_of(defines, forced_includes)
        try:
            tokens = preprocessor.run(preamble) + preprocessor.run(source)
            outline, closures = with_closures(tokens, Outline(tokens))
            is_program = _has_main(outline) if is_in_program is None else is_in_program
            settings = Settings(fuse_multiply_add, is_program, relaxes_constexpr)
            unit = Unit(source, outline, settings, preprocessor.warnings)
            unit.closures = closures
            unit._files = [preamble, source]
            unit._inclusions = preprocessor.inclusions
        except CompileError as error:
            # A missing header is the likelier cause of whatever went wrong after it.
            raise CompileError(*preprocessor.missing[:1] or error.diagnostics) from None
    if preprocessor.missing and not is_program:
        raise CompileError(preprocessor.missing[0])
    return unit


def _has_main(outline: Outline) -> bool:
    return any(declaration.body for declaration in outline.by_name.get("main", ()))


def preamble_of(defines: Iterable[str], forced_includes: Iterable[str] = ()) -> Source:
    """The directives that the flags `-D` and `-include` stand for."""
    macros = (define.partition("=") for define in defines)
    lines = [f"#define {macro} {value if equals else 1}\n" for macro, equals, value in macros]
    lines += [f'#include "{header}"\n' for header in forced_includes]
    return source_of("<command line>", "".join(lines))


def link(units: Sequence[Unit]) -> Unit | None:
    """One unit for all of these, if any of them needs another's device functions or variables."""
    if len(units) < 2 or not any(linking.refers_outside(unit.outline) for unit in units):
        return None
    return joined(units)


def joined(units: Sequence[Unit]) -> Unit:
    return Unit(units[0].source, linking.joined([unit.outline for unit in units]), units[0]._settings)


class Unit:
    """A translation unit: the names of its kernels and variables, and their IR on request."""

    def __init__(
        self, source: Source, outline: Outline, settings: Settings, warnings: Iterable[Diagnostic] = ()
    ) -> None:
        self.source = source
        self.outline = outline
        self._settings = settings
        compilation = Compilation(
            list(warnings), is_program=settings.is_program, relaxes_constexpr=settings.relaxes_constexpr
        )
        self._files, self._inclusions = [source], list[Inclusion]()
        self.closures: list[Closure] = []  # Of the extended lambdas in its host code.
        self.warnings: list[Diagnostic] = compilation.warnings
        self._scope = scope_of(outline, compilation)
        self._lowering = Lowering(self._scope, settings.fuses)
        self._programs: dict[str, Program] = {}
        self._targets = self._warnings_taken = 0
        self._kernels: dict[str, list[Declaration]] = {}
        variables: dict[str, None] = {}
        for declaration in outline.declarations:
            self._check_early(declaration)
            is_kernel = "__global__" in declaration.words and declaration.values
            if is_kernel and declaration in outline.by_name.get(declaration.name.value, ()):
                name = declaration.qualified(declaration.name.value)
                self._kernels.setdefault(name, []).append(declaration)
            elif _defines_device_variables(declaration):
                names = (declaration.qualified(token.value) for token in declaration.variables)
                variables |= dict.fromkeys(names)
        self.template_names = list(filter(self._is_template, self._kernels))
        defined = filter(self._has_plain_definition, self._kernels)
        self.kernel_names: list[str] = []
        for name in defined:
            self.kernel_names += [name + parameters for parameters in self.overloads(name) or [""]]
        self.variable_names = list(variables)
        self.managed_names = list(filter(outline.is_managed, variables))
        self.has_main = _has_main(outline)
        exports = {name: _export(name, found) for name, found in outline.by_name.items()}
        self._exports = {name: found for name, found in exports.items() if found}
        self.export_names = list(self._exports)
        for name in variables:
            if "::" not in name:  # So that no function's variable takes this name first.
                self._lowering.symbols.add(compilation.unique("variable", name))

    def _is_template(self, kernel: str) -> bool:
        return any(declaration.templates for declaration in self._kernels[kernel])

    def _has_plain_definition(self, kernel: str) -> bool:
        """Whether it has a body, inside its namespace or outside, that is no template's."""
        declarations = self._kernels[kernel] + self.outline.by_name.get(f"::{word_in(kernel)}", [])
        return any(declaration.body and not declaration.templates for declaration in declarations)

    def overloads(self, kernel: str, of_templates: bool = False) -> dict[str, Declaration]:
        """The definitions of an overloaded kernel, by their parameters. It is empty if there is only one.

        A prototype stands for a definition that is outside its namespace.
        """
        has_prototypes = f"::{word_in(kernel)}" in self.outline.by_name
        defined = [found for found in self._kernels[kernel] if found.body or has_prototypes]
        if of_templates:
            return overloads_among(found for found in defined if any(found.templates))
        return overloads_among(found for found in defined if not found.templates)

    def _declarations(self, name: KernelName) -> list[Declaration]:
        """The declarations that a kernel's name may mean."""
        declarations = self._kernels[name.stem]
        return [found for found in declarations if name.parameters in ("", parameters_of(found))]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts again from the outline, as its scopes are tied to this process's library."""
        state = {name: getattr(self, name) for name in ("_files", "_inclusions", "kernel_names")}
        return type(self), (self.source, self.outline, self._settings), state

    def _check_early(self, declaration: Declaration) -> None:
        """Look for the mistakes that no kernel would lead us to."""
        scope, tokens = self._scope.at(declaration), declaration.tokens
        if "__global__" in declaration.words and not declaration.start and not declaration.is_function:
            parse_head(declaration, scope)
            fail("syntax", "only a function can be `__global__`", tokens[0].span)
        if value_at(tokens, 1) == "void" and re.fullmatch("_?_?global_?|_?global__", tokens[0].value):
            message = "a kernel is marked `__global__`, with two underscores on each side"
            fail("syntax", message, tokens[0].span)
        if tokens and tokens[0].value == "static_assert":
            try:
                assertion = parse_head(declaration, scope)[0]
                constants.holds(assertion.cond, scope, "a static assertion")
            except CompileError:  # If we cannot work it out, it is the host compiler's to check.
                return
            constants.check_assertion(assertion, scope)

    def allow_undefined(self) -> None:
        """Lets kernels call functions that another file is to define, as `nvcc -dc` does."""
        self._lowering.allows_undefined = True

    def is_incomplete(self) -> bool:
        """Whether the kernels that have been lowered cannot run until they are linked with another file."""
        return self._lowering.has_undefined or linking.has_outside_variables(self.outline)

    def header_names(self) -> list[str]:
        return list(dict.fromkeys(header.name for _, header in self._inclusions if header))

    def take_warnings(self) -> list[Diagnostic]:
        """The warnings that have come since this was last called. A kernel's come when it is lowered."""
        new = self.warnings[self._warnings_taken :]
        self._warnings_taken = len(self.warnings)
        return new

    def program(self, name: str) -> Program:
        """A kernel and all that it calls. Programs share functions, so copy one before changing it.

        A template's instance is named as in C++: `reduce<float, 256>`. An overload's name ends with its
        parameters: `scale(float *, int)`.
        """
        self._forget_what_is_outdated()
        if name not in self._programs:
            with room_to_recurse(self.declaration(name).name.span):
                parts = KernelName.of(name)
                found = self._instances(parts) if parts.arguments else self._overloads(parts)
                if len(found) > 1:
                    unsupported("overloads that their names and parameters do not tell apart", found[1].span)
                self._programs[name] = self._lowering.program_of(found[0])
        return self._programs[name]

    def program_or_stand_in(self, name: str) -> Program:
        """As `program`, but a kernel that needs a feature which we lack is an error only at its launch."""
        try:
            return self.add_instance(name) if KernelName.of(name).arguments else self.program(name)
        except CompileError as error:
            self._list_kernel(name)
            return stand_in(name, error)

    def _list_kernel(self, name: str) -> None:
        if name not in self.kernel_names:
            self.kernel_names.append(name)

    def _forget_what_is_outdated(self) -> None:
        """Drop the programs that choose among functions, if there may now be more to choose from.

        A template's new instance may take a function's address, or bring a class, that other kernels did not
        know.
        """
        compilation = self._scope.compilation
        targets = len(compilation.addressed) + len(compilation.dynamic_classes)
        if targets != self._targets:
            self._targets = targets
            self._programs = {name: made for name, made in self._programs.items() if not dispatch.is_in(made)}

    def add_instance(self, name: str) -> Program:
        """Compile an instance of a kernel template, and list it among `kernel_names`."""
        try:
            program = self.program(name)
        except CompileError as error:
            raise with_note(error, f"in the kernel `{name}`") from None
        self._list_kernel(name)
        return program

    def declaration(self, kernel: str) -> Declaration:
        return self._kernels[KernelName.of(kernel).stem][0]

    def _overloads(self, name: KernelName) -> list[Routine]:
        """The kernels of this name that are no templates: those with bodies, if any has one."""
        word = name.word
        plain = [kernel for kernel in self._declarations(name) if not kernel.templates]
        found = {signatures.routine_of(kernel, word, self._scope.at(kernel)): None for kernel in plain}
        defined = [routine for routine in found if routine.is_declared_with_body]
        return defined or list(found)

    def _instances(self, whole: KernelName) -> list[Routine]:
        """The instance of each kernel template that accepts the arguments in `reduce<float, 256>`."""
        text = whole.stem + whole.arguments
        name, span = self._name(text), self.declaration(text).name.span
        found = self._scope.find(name)
        if not isinstance(found, entities.Functions) or found.arguments is None:
            fail("syntax", f"`{text}` is not an instance of a template, such as `f<float, 256>`", span)
        given = instantiation.arguments_from(found.arguments, self._scope)
        general = (
            kernel
            for kernel in self._declarations(whole)
            if kernel.templates and not kernel.is_explicit_specialisation
        )
        instances = [
            functions.template_of(kernel, found.name, found.homes[0]).for_type(given, None, span)
            for kernel in general
        ]
        failures = [instance for instance in instances if isinstance(instance, SubstitutionFailure)]
        if failures == instances:
            raise failures[0].error
        return list(dict.fromkeys(instance for instance in instances if isinstance(instance, Routine)))

    def _name(self, text: str) -> str:
        tokens = without_blanks(tokenise(source_of(f"<{text}>", text)))
        name, end = read_name(tokens, 0, any_name, any_name)
        if end < len(tokens):
            message = "expected a name, with any template arguments between `<` and `>`"
            fail("syntax", message, tokens[end].span)
        return name

    @cached_property
    def device_text(self) -> DeviceText:
        """The device code as the user wrote it, for NVRTC."""

        def is_usable(name: str) -> bool:
            return not any(declaration.obstacle for declaration in self.outline.by_name[word_in(name)])

        usable = list(filter(is_usable, self.variable_names))
        return device_text(self.outline, self._files, self._inclusions, usable, self._settings.fuses)

    def export(self, name: str) -> tuple[Type, tuple[Parameter, ...]]:
        """What an `extern "C"` host function returns, and its parameters. Its body is not read."""
        with room_to_recurse(self.source):
            routine = signatures.routine_of(self._exports[name], name, self._scope.at(self._exports[name]))
            return (routine.returns or VOID).ir, kernels.signature_of(routine)

    def variable(self, name: str) -> Variable:
        """A `__device__` or `__constant__` variable: the same object that every program uses."""
        with room_to_recurse(self.source):
            found = self._scope.find(self._name(name)) if name in self.variable_names else None
            if not isinstance(found, entities.Variable) or found.storage == "host":
                fail("undeclared", f"there is no device variable called `{name}`", Span(self.source, 0, 0))
            return self._lowering.static(found)


def stand_in(name: str, error: CompileError) -> Program:
    """An empty program that records which feature a kernel lacks. Any other error is raised again."""
    if error.diagnostics[0].kind != "unsupported":
        raise error
    return Program(Function(name, Region()), obstacle=error.diagnostics[0])


def scope_of(outline: Outline, compilation: Compilation) -> FileScope:
    """The global scope of a file, with the library's behind it."""

    def declarations(name: str) -> list[Declaration]:
        return outline.by_name.get(name, [])

    behind = File(library.find, library.all_names, compilation)
    known = outline.namespaces, outline.template_names, outline.qualifiers
    behind.user = File(declarations, outline.by_name.keys, compilation, behind, *known)
    return FileScope(behind.user)


def _export(name: str, mentions: list[Declaration]) -> Declaration | None:
    """The definition, if these declare an `extern "C"` function that the host can call."""
    declarations = [mention for mention in mentions if mention.declares_value(name)]
    has_c_linkage = any(declaration.has_c_linkage for declaration in declarations)
    if not has_c_linkage or any("static" in declaration.words for declaration in declarations):
        return None
    for function in declarations:
        is_unmarked = not function.has_any("__global__", "__device__", "inline")
        if function.body and function.is_function and (is_unmarked or "__host__" in function.words):
            return function
    return None


def _defines_device_variables(declaration: Declaration) -> bool:
    is_template = declaration.start > 0  # Or its explicit instantiation.
    if is_template or declaration.is_function or declaration.obstacle:
        return False
    return declaration.has_any(*DEVICE_SPACES) and not declaration.has_any("__shared__", "extern")
