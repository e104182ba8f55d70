"""A Python module that needs only NumPy and Numba: a function for a block, and `prange` over the blocks."""

import keyword
import re
import textwrap
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from ....ir.nodes import Constant, Program
from ....ir.printer import Line
from ....ir.types import Array, Pointer, Scalar, Struct, Type, element_of
from .. import tree
from ..idioms import plain_atomics
from ..naming import Names
from ..pointers import refuse_pointers_in_memory
from ..preparing import SourceForm, prepare
from ..tree import Expression, Name, SourceFunction, names_in, node_of, nodes_in, statements_in
from ..writer import Text, axes_of, counts_of, first_value, has_dynamic_shared, has_slots
from .effects import needs_order
from .expressions import held_as
from .helpers import HELPERS, LAUNCH, OPENING
from .statements import PythonStatements

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FROM_NUMBA = ("boolean", "float32", "float64", *INTEGERS, "njit", "prange", "objmode")
RESERVED = "|".join([*keyword.kwlist, *FROM_NUMBA, *HELPERS]) + (
    r"|intrinsic|np|math|namedtuple|range|min|max|abs|map|int|len|list|dict|print|divmod|dim3|compiled"
    r"|each_block|in_parallel|in_order|sizes|atomic(_\w+)?|grid|block|threads?|shared_bytes|dynamic_shared"
    r"|(thread|block)Idx\w*|(block|grid)Dim|__\w+|\w+_array|\w+Error|float\d+_to_u?int\d+"
)
WIDEST_LINE = 110


class NumbaWriter(PythonStatements):
    """Writes the module. A kernel becomes a compiled function for one block, and a launcher."""

    form = SourceForm("numba", has_pointers=False)
    has_block_scope = False
    reserved = RESERVED

    def __init__(self, programs: Sequence[Program]) -> None:
        self.in_order: list[bool] = []  # For each kernel, whether its blocks must run one after another.
        self.address_taken, self.ranges = set(), {}
        super().__init__(programs, Names(re.compile(self.reserved), re.compile("")))

    def prepared(self, program: Program) -> Program:
        program = prepare(program, self.form)
        self.in_order.append(any(map(needs_order, program.walk())))
        if self.in_order[-1]:
            plain_atomics(program, lambda _: True)
        return program

    def adjust(self, routine: SourceFunction) -> None:
        refuse_pointers_in_memory(routine, self.form)
        assignments = statements_in(routine.body, "assign")
        parts = tree.parts_of(*(assignment.value for assignment in assignments if assignment.value))
        if any(isinstance(part, Constant) and isinstance(part.type, Pointer) for part in parts):
            for address in nodes_in(routine.body, "address"):
                self.form.refuse("tests of pointer variables that may be null", address.span)
        self.keep_apart(routine)

    def keep_apart(self, routine: SourceFunction) -> None:
        """Finds the variables that must be in memory, and splits the structs that need not be."""
        taken = tree.address_taken_in(routine.body)
        self.address_taken |= {name for name in taken if not isinstance(name.type, Pointer)}
        self._split_structs(routine)

    def _split_structs(self, routine: SourceFunction) -> None:
        """Scalar replacement: a struct that is only used member by member becomes a variable for each."""
        members: dict[tuple[Name, str], Name] = {}
        own = {name for name in names_in(routine.body) if name.kind == "local"} - self.address_taken

        def split(part: Expression) -> Expression:
            member = node_of(part, "member")
            owner = member.operands[0] if member else None
            if not (member and isinstance(owner, Name) and owner in own and _is_plain_struct(owner.type)):
                return part
            new = Name(f"{owner.text}_{member.detail}", member.type, "local", span=owner.span)
            name = members.setdefault((owner, member.detail), new)
            own.add(name)
            return name

        tree.rewrite(routine.body, split)

    # ---- The file

    def lines(self) -> list[Line]:
        for function in self.visiting(self.functions.values()):
            self._write_function(function)
        for kernel, is_in_order in zip(self.visiting(self.kernels), self.in_order, strict=True):
            self._write_kernel(kernel, is_in_order)
        routines = self.taken_lines()

        self.put("\n" + LAUNCH)
        for text in self.helpers.values():
            self.put("\n\n" + text)
        variables = _of_the_module(self.variables.values())
        if declarations := [*map(self._struct, self.structs), *map(self._variable, variables)]:
            self.put("\n\n" + "\n".join(declarations))
        rest = self.taken_lines() + routines

        words = set(re.findall(r"(?<![.\w])\w+", "\n".join(line.text for line in rest)))
        self.put(f"{OPENING}\nimport math\nfrom collections import namedtuple\n\nimport numpy as np")
        self.put(f"from numba import {', '.join(sorted(words.intersection(FROM_NUMBA)))}")
        if "intrinsic" in words:
            self.put("from numba.extending import intrinsic")
        return self.taken_lines() + rest

    def _struct(self, struct: Struct) -> str:
        """A struct as a NumPy dtype, which gives its offsets only if it has gaps."""
        fields, formats = struct.fields.values(), []
        for field in fields:
            if isinstance(element_of(field.type), Pointer):
                self.form.refuse(f"structs that hold pointers, as `{struct}` does,", self.routine.span)
            dtype, shape = self.dtype(field.type), counts_of(field.type)
            formats.append(f"({dtype}, {shape})" if shape else dtype)
        names, offsets = [f'"{field.name}"' for field in fields], [field.offset for field in fields]
        if [*offsets, struct.size] == [0, *accumulate(field.type.size for field in fields)]:
            layout = _list(f"({name}, {format})" for name, format in zip(names, formats, strict=True))
        else:
            size = struct.size
            layout = f"dict(names={_list(names)}, formats={_list(formats)}, {offsets=}, itemsize={size})"
        return _wrapped(f"{self.structs[struct]} = np.dtype({layout})")

    def _variable(self, name: Name) -> str:
        """One of the module's variables, as an array with its first value."""
        assert name.variable
        text, element = f"{name.text} = {self._allocation(name, 'zeros')}", element_of(name.type)
        if not (content := name.variable.initial.rstrip(b"\0")):
            return text
        if not isinstance(element, Scalar):
            return f"{text}\n{name.text}.reshape(-1).view(np.uint8)[:{len(content)}] = list({content!r})"
        values = first_value(Array(element, name.type.size // element.size), content)
        assert isinstance(values, list)
        numbers = [self.text(value).text for value in values if isinstance(value, Constant)]
        bare = (re.sub(r"^\w+\((.*)\)$", r"\1", number) for number in numbers)
        return f"{text}\n" + _wrapped(f"{name.text}.flat[:{len(numbers)}] = {_list(bare)}")

    def _allocation(self, name: Name, function: str = "empty") -> str:
        shape = self.shape(name)
        dtype = "np.int64" if isinstance(name.type, Pointer) else self.dtype(name.type)
        return f"np.{function}({shape[0] if len(shape) == 1 else '(' + ', '.join(shape) + ')'}, {dtype})"

    # ---- Functions

    def define(self, decorator: str, name: str, parameters: Iterable[str]) -> None:
        head = _wrapped(f"def {name}({', '.join(parameters)}):")
        self.put("\n\n" + (f"{decorator}\n{head}" if decorator else head), self.routine.span)

    def refuse_mutual_recursion(self, routine: SourceFunction) -> None:
        order = list(self.functions.values())
        if any(order.index(callee) > order.index(routine) for callee in self.callees(routine)):
            self.form.refuse("mutually recursive functions", routine.span)

    def _write_function(self, routine: SourceFunction) -> None:
        self.refuse_mutual_recursion(routine)
        decorator = "@compiled"
        if routine in self.callees(routine):  # Numba cannot always work out a recursive function's types.
            types = ", ".join(held_as(parameter.type) for parameter in routine.parameters)
            decorator = f'@njit("{held_as(routine.returns)}({types})", error_model="numpy")'
        self.define(decorator, routine.name, (parameter.text for parameter in routine.parameters))
        self._write_body(routine)

    def _write_kernel(self, kernel: SourceFunction, is_in_order: bool) -> None:
        axes, has_dynamic = axes_of(kernel, is_grid=False), has_dynamic_shared(kernel)
        title = self.names.take(f"{kernel.name}_block")
        own = [parameter.text for parameter in kernel.parameters]
        extras = [variable.text for variable in _of_the_module(names_in(kernel.body))]
        if has_dynamic:
            extras.append("shared_bytes")
        self.define("@compiled", title, ["blockIdx", "blockDim", "gridDim", *own, *extras])
        with self.indented():
            if has_slots(kernel.body):
                self.put(f"threads = {' * '.join(f'blockDim.{axis}' for axis in axes)}")
            if has_dynamic:
                self.put("dynamic_shared = np.empty((shared_bytes + 15) // 16 * 16, np.uint8)")
        self._write_body(kernel)

        optional = ["shared_bytes=0"] if has_dynamic else []
        self.define("", kernel.name, ["grid", "block", *own, *optional])
        arguments = [*map(self._argument, kernel.parameters), *extras]
        gathered = self.names.free("arguments", own)
        line = f"{gathered} = ({', '.join(arguments)}{',' if len(arguments) == 1 else ''})"
        rows = [f"{gathered} = (", *(f"    {argument}," for argument in arguments), ")"]
        with self.indented():
            self.put(line if len(line) <= WIDEST_LINE - 4 else "\n".join(rows))
            driver = "in_order" if is_in_order else "in_parallel"
            self.put(f'{driver}({title}, sizes(grid), sizes(block, "{axes}"), {gathered})')

    def _argument(self, parameter: Name) -> str:
        """What converts a Python argument to the type that the block's function takes."""
        if isinstance(parameter.type, Pointer):
            return self.helper("flat", Text(parameter.text), Text(self.dtype(parameter.type.target))).text
        if isinstance(parameter.type, Struct):
            return f"np.array([{parameter.text}], {self.dtype(parameter.type)})"
        return f"np.{held_as(parameter.type).replace('boolean', 'bool_')}({parameter.text})"

    def _write_body(self, routine: SourceFunction) -> None:
        """Writes a routine's arrays, and then its statements. A block's threads use one array in turn."""
        body = routine.body
        declared = [declaration.target for declaration in statements_in(body, "declare")]
        arrays = {name.text: name for name in declared if isinstance(name, Name) and self.shape(name)}
        with self.indented():
            for parameter in routine.parameters:
                if parameter in self.address_taken and isinstance(parameter.type, Scalar):
                    self.put(f"{parameter.text} = np.full(1, {parameter.text}, {self.dtype(parameter.type)})")
            for text, name in arrays.items():
                if not name.type.size and len(counts_of(name.type)) > 1:
                    self.form.refuse("dynamic shared arrays with several dimensions", name.span)
                dynamic = None if name.type.size else f"dynamic_shared.view({self.dtype(name.type)})"
                self.put(f"{text} = {dynamic or self._allocation(name)}", name.span)
        self.write_statements(routine)


def _of_the_module(names: Iterable[Name]) -> list[Name]:
    return [name for name in names if name.kind in ("device", "constant") and tree.string_in(name) is None]


def _is_plain_struct(type: Type) -> bool:
    """Whether it is a struct, and not a union, that holds only numbers and other such structs."""
    if not isinstance(type, Struct):
        return False
    fields = type.fields.values()
    are_apart = all(a.offset + a.type.size <= b.offset for a, b in pairwise(fields))
    return are_apart and all(
        isinstance(field.type, Scalar) or _is_plain_struct(field.type) for field in fields
    )


def _list(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def _wrapped(line: str) -> str:
    """Breaks a long line after commas, which Python allows as they are all within brackets."""
    unbreakable = re.sub(r"(?<!,) ", "\0", line)
    pieces = textwrap.wrap(unbreakable, WIDEST_LINE - 8, break_long_words=False, break_on_hyphens=False)
    return "\n        ".join(pieces).replace("\0", " ")
