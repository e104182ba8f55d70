"""A Python module that needs only NumPy and Numba: a function for a block, and `prange` over the blocks."""

import keyword
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from ....ir.nodes import Constant, Program
from ....ir.printer import Line
from ....ir.types import U64, VOID, Array, Pointer, Scalar, Struct, Type, element_of, scalar_of
from ..idioms import plain_atomics
from ..naming import Names
from ..pointers import refuse_pointers_in_memory
from ..preparing import Form, prepare
from ..tree import (
    Expression,
    Name,
    Routine,
    exposed_in,
    names_in,
    node_of,
    nodes_in,
    parts_of,
    rewrite,
    statements_in,
    string_in,
)
from ..writer import Text, axes_of, counts_of, first_value, has_dynamic_shared, has_slots
from .effects import needs_order
from .expressions import type_name
from .helpers import HELPERS, LAUNCH, OPENING
from .statements import Statements

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FROM_NUMBA = ("boolean", "float32", "float64", *INTEGERS, "njit", "prange", "objmode")
RESERVED = "|".join([*keyword.kwlist, *FROM_NUMBA, *HELPERS]) + (
    r"|intrinsic|np|math|namedtuple|range|min|max|abs|map|int|len|list|dict|print|divmod|dim3|compiled"
    r"|each_block|in_parallel|in_order|sizes|atomic(_\w+)?|grid|block|threads?|shared_bytes|dynamic_shared"
    r"|(thread|block)Idx\w*|(block|grid)Dim|__\w+|\w+_array|\w+Error|to_u?int\d+"
)
WIDEST_LINE = 110


class NumbaWriter(Statements):
    form = Form("numba", has_pointers=False)
    has_block_scope = False

    def __init__(self, programs: Sequence[Program]) -> None:
        self.in_order: list[bool] = []
        self.exposed, self.ranges = set(), {}
        super().__init__(programs, Names(re.compile(RESERVED), re.compile("")))

    def prepared(self, program: Program) -> Program:
        program = prepare(program, self.form)
        self.in_order.append(any(map(needs_order, program.walk())))
        if self.in_order[-1]:
            plain_atomics(program, lambda _: True)
        return program

    def adjust(self, routine: Routine) -> None:
        refuse_pointers_in_memory(routine, self.form)
        values = parts_of(*(each.value for each in statements_in(routine.body) if each.target and each.value))
        if any(isinstance(each, Constant) and isinstance(each.type, Pointer) for each in values):
            for address in nodes_in(routine.body, "address"):
                self.form.refuse("tests of pointer variables that may be null", address.span)
        self.exposed |= {each for each in exposed_in(routine.body) if not isinstance(each.type, Pointer)}
        self._split_structs(routine)

    def _split_structs(self, routine: Routine) -> None:
        """A struct that is only ever used member by member becomes a variable for each."""
        members: dict[tuple[Name, str], Name] = {}
        own = {each for each in names_in(routine.body) if each.kind == "local" and each not in self.exposed}

        def split(part: Expression) -> Expression:
            member = node_of(part, "member")
            owner = member.operands[0] if member else None
            if not (member and isinstance(owner, Name) and owner in own and _is_plain_struct(owner.type)):
                return part
            new = Name(f"{owner.text}_{member.detail}", member.type, "local", span=owner.span)
            own.add(name := members.setdefault((owner, member.detail), new))
            return name

        rewrite(routine.body, split)

    # ---- The file

    def lines(self) -> list[Line]:
        for function in self.each(self.functions.values()):
            self._write_function(function)
        for kernel, is_in_order in zip(self.each(self.kernels), self.in_order, strict=True):
            self._write_kernel(kernel, is_in_order)
        routines = self.taken_lines()

        self.put("\n" + LAUNCH)
        for text in self.helpers.values():
            self.put("\n\n" + text)
        variables = _of_the_module(self.variables.values())
        if declarations := [*map(self._struct, self.structs), *map(self._variable, variables)]:
            self.put("\n\n" + "\n".join(declarations))
        rest = self.taken_lines() + routines

        words = set(re.findall(r"(?<![.\w])\w+", "\n".join(each.text for each in rest)))
        self.put(f"{OPENING}\nimport math\nfrom collections import namedtuple\n\nimport numpy as np")
        self.put(f"from numba import {', '.join(sorted(words.intersection(FROM_NUMBA)))}")
        if "intrinsic" in words:
            self.put("from numba.extending import intrinsic")
        return self.taken_lines() + rest

    def _struct(self, struct: Struct) -> str:
        fields, formats, end, is_packed = list(struct.fields.values()), [], 0, True
        for each in fields:
            if isinstance(element_of(each.type), Pointer):
                self.form.refuse(f"structs that hold pointers, as `{struct}` does,", self.routine.span)
            dtype, shape = self.dtype(each.type), counts_of(each.type)
            formats.append(f"({dtype}, {shape})" if shape else dtype)
            is_packed, end = is_packed and each.offset == end, end + each.type.size
        names, offsets = [f'"{each.name}"' for each in fields], [each.offset for each in fields]
        if is_packed and end == struct.size:
            layout = _list(f"({name}, {format})" for name, format in zip(names, formats, strict=True))
        else:
            layout = (
                f"dict(names={_list(names)}, formats={_list(formats)}, {offsets=}, itemsize={struct.size})"
            )
        return _wrapped(f"{self.structs[struct]} = np.dtype({layout})")

    def _variable(self, name: Name) -> str:
        assert name.variable
        text, element = f"{name.text} = {self._allocation(name, 'zeros')}", element_of(name.type)
        if not (content := name.variable.initial.rstrip(b"\0")):
            return text
        if not isinstance(element, Scalar):
            return f"{text}\n{name.text}.reshape(-1).view(np.uint8)[:{len(content)}] = list({content!r})"
        values = first_value(Array(element, name.type.size // element.size), content)
        assert isinstance(values, list)
        numbers = [self.text(each).text for each in values if isinstance(each, Constant)]
        bare = (re.sub(r"^\w+\((.*)\)$", r"\1", each) for each in numbers)
        return f"{text}\n" + _wrapped(f"{name.text}.flat[:{len(numbers)}] = {_list(bare)}")

    def _allocation(self, name: Name, function: str = "empty") -> str:
        shape = self.shape(name)
        dtype = "np.int64" if isinstance(name.type, Pointer) else self.dtype(name.type)
        return f"np.{function}({shape[0] if len(shape) == 1 else '(' + ', '.join(shape) + ')'}, {dtype})"

    # ---- Functions

    def _define(self, decorator: str, name: str, parameters: Iterable[str]) -> None:
        head = _wrapped(f"def {name}({', '.join(parameters)}):")
        self.put("\n\n" + (f"{decorator}\n{head}" if decorator else head), self.routine.span)

    def _write_function(self, routine: Routine) -> None:
        calls = [self.functions[each.detail] for each in nodes_in(routine.body, "call")]
        order, decorator = list(self.functions.values()), "@compiled"
        if any(order.index(each) > order.index(routine) for each in calls):
            self.form.refuse("functions that call each other in a circle", routine.span)
        if routine in calls:  # Numba cannot always work out a recursive function's types.
            types = ", ".join(_held_as(each.type) for each in routine.parameters)
            decorator = f'@njit("{_held_as(routine.returns)}({types})", error_model="numpy")'
        self._define(decorator, routine.name, (each.text for each in routine.parameters))
        self._write_body(routine)

    def _write_kernel(self, kernel: Routine, is_in_order: bool) -> None:
        axes, has_dynamic = axes_of(kernel, is_grid=False), has_dynamic_shared(kernel)
        own, title = [each.text for each in kernel.parameters], self.names.take(f"{kernel.name}_block")
        extras = [each.text for each in _of_the_module(names_in(kernel.body))] + [
            "shared_bytes"
        ] * has_dynamic
        self._define("@compiled", title, ["blockIdx", "blockDim", "gridDim", *own, *extras])
        with self.indented():
            if has_slots(kernel.body):
                self.put(f"threads = {' * '.join(f'blockDim.{axis}' for axis in axes)}")
            if has_dynamic:
                self.put("dynamic_shared = np.empty((shared_bytes + 15) // 16 * 16, np.uint8)")
        self._write_body(kernel)

        self._define("", kernel.name, ["grid", "block", *own, *["shared_bytes=0"] * has_dynamic])
        arguments, gathered = (
            [*map(self._argument, kernel.parameters), *extras],
            self.names.free("arguments", own),
        )
        line = f"{gathered} = ({', '.join(arguments)}{',' * (len(arguments) == 1)})"
        rows = [f"{gathered} = (", *(f"    {each}," for each in arguments), ")"]
        with self.indented():
            self.put(line if len(line) <= WIDEST_LINE - 4 else "\n".join(rows))
            driver = "in_order" if is_in_order else "in_parallel"
            self.put(f'{driver}({title}, sizes(grid), sizes(block, "{axes}"), {gathered})')

    def _argument(self, parameter: Name) -> str:
        if isinstance(parameter.type, Pointer):
            return self.helper("flat", Text(parameter.text), Text(self.dtype(parameter.type.target))).text
        if isinstance(parameter.type, Struct):
            return f"np.array([{parameter.text}], {self.dtype(parameter.type)})"
        return f"np.{_held_as(parameter.type).replace('boolean', 'bool_')}({parameter.text})"

    def _write_body(self, routine: Routine) -> None:
        """Arrays are made once, as the threads of a block can use one in turn."""
        self.assigned = Counter(each.target for each in statements_in(routine.body) if each.value)
        declared = [each.target for each in statements_in(routine.body) if each.code == "declare"]
        arrays = {each.text: each for each in declared if isinstance(each, Name) and self.shape(each)}
        with self.indented():
            for each in routine.parameters:
                if each in self.exposed and isinstance(each.type, Scalar):
                    self.put(f"{each.text} = np.full(1, {each.text}, {self.dtype(each.type)})")
            for text, name in arrays.items():
                if not name.type.size and len(counts_of(name.type)) > 1:
                    self.form.refuse("dynamic shared arrays with several dimensions", name.span)
                dynamic = None if name.type.size else f"dynamic_shared.view({self.dtype(name.type)})"
                self.put(f"{text} = {dynamic or self._allocation(name)}", name.span)
        self.block(routine.body)


def _of_the_module(names: Iterable[Name]) -> list[Name]:
    return [each for each in names if each.kind in ("device", "constant") and string_in(each) is None]


def _is_plain_struct(type: Type) -> bool:
    if not isinstance(type, Struct):
        return False
    fields = type.fields.values()
    no_alias = all(a.offset + a.type.size <= b.offset for a, b in pairwise(fields))
    return no_alias and all(isinstance(each.type, Scalar) or _is_plain_struct(each.type) for each in fields)


def _held_as(type: Type) -> str:
    """See `unsigned` in helpers.py."""
    if type is VOID:
        return "void"
    return "int64" if scalar_of(type).kind == "unsigned" and type is not U64 else type_name(type)


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _wrapped(line: str) -> str:
    """It has brackets, within which Python allows a break after any comma."""
    unbreakable = re.sub(r"(?<!,) ", "\0", line)
    pieces = textwrap.wrap(unbreakable, WIDEST_LINE - 8, break_long_words=False, break_on_hyphens=False)
    return "\n        ".join(pieces).replace("\0", " ")
