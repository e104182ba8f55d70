"""What the `numba` target's file imports: guards, atomics, and its dealings with the runtime's records.

Numba has no such functions, so each is an *intrinsic*, which writes a few instructions of LLVM where it is
called. They are those that the CPU back end writes for a single thread, and call the same slow paths.

Two tuples are passed about. A pointer is a fat pointer. `here` is the running thread: the three records of
`backends/cpu/layout.py`, the thread's rank in its block, and how many calls deep it is.
"""

from collections import namedtuple
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .....ir.nodes import Op, Value
from .....ir.types import SCALARS, Scalar
from ....cpu.layout import CACHE_LINE, DEEPEST_RECURSION, WORD, Launch, Worker
from ....cpu.llvm.arithmetic import compute, extreme
from ....cpu.llvm.builder import BIT, BYTE, BYTES, LONG, VOID, CodeBuilder, Values
from ....cpu.memory.atomics import AtomicUpdater
from ....cpu.support.intrinsics import c_string
from ....cpu.support.routines import published
from ..expressions import type_name

dim3 = namedtuple("dim3", "x y z")
DIM3 = types.NamedUniTuple(types.int64, 3, dim3)
ADDRESS, INTEGER, NOTHING = types.voidptr, types.int64, types.none
POINTER = types.Tuple((ADDRESS, INTEGER, INTEGER, INTEGER))
HERE = types.Tuple((ADDRESS, ADDRESS, ADDRESS, INTEGER, INTEGER))
BLOCK = types.Tuple((DIM3, DIM3, DIM3, HERE))
Writes = Callable[..., ir.Value | None]

START, SIZE, TAG, OFFSET = range(4)  # Of a pointer.
LAUNCH, WORKER, SCRATCH, RANK, DEPTH = range(5)  # Of `here`.


class Stopped(Exception):
    """Unwinds a block whose launch is over."""


class _Code(CodeBuilder):
    """Continues the function that Numba is writing. `given` has the types of the call's arguments."""

    def __init__(self, context: Any, builder: ir.IRBuilder, given: Any) -> None:
        super().__init__(builder.block)
        self.context, self.given = context, list(given)

    def parts(self, whole: ir.Value) -> list[ir.Value]:
        return [self.extract_value(whole, at) for at in range(len(whole.type.elements))]

    def tuple(self, type: Any, *parts: ir.Value) -> ir.Value:
        return self.context.make_tuple(self, type, parts)

    def pointer(self, start: ir.Value, size: ir.Value, tag: ir.Value) -> ir.Value:
        return self.tuple(POINTER, start, size, tag, LONG(0))

    def word(self, here: ir.Value, position: ir.Value, type: ir.Type = LONG) -> ir.Value:
        """A word of the launch record."""
        offset = self.mul(position, LONG(WORD))
        return self.load(self.at(self.extract_value(here, LAUNCH), offset, type))

    def scratch_at(self, here: ir.Value, offset: ir.Value) -> ir.Value:
        return self.at(self.extract_value(here, SCRATCH), offset)

    def address_in(self, pointer: ir.Value) -> ir.Value:
        return self.add(self.address(self.extract_value(pointer, START)), self.extract_value(pointer, OFFSET))

    def guarded(
        self, pointer: ir.Value, type: Any, here: ir.Value, site: ir.Value, writes: bool, alignment: int = 1
    ) -> ir.Value:
        """The address for an access. One that is not allowed is reported, and gets the worker's sink."""
        start, size, tag, offset = self.parts(pointer)
        element = self.context.get_data_type(type)
        width = self.context.get_abi_sizeof(element)
        is_allowed = self.below(offset, self.elementwise("usub.sat", size, LONG(width - 1)))
        if writes:
            is_allowed = self.and_(is_allowed, self.icmp_signed(">", tag, LONG(0)))
        if alignment > 1:
            is_aligned = self.is_zero(self.and_(self.address_in(pointer), LONG(alignment - 1)))
            is_allowed = self.and_(is_allowed, is_aligned)

        def stray() -> Values:
            access = (
                self.address(start),
                size,
                tag,
                LONG(-width if writes else width),
                LONG(alignment),
                offset,
            )
            instead = self.slow_path(
                "stray", here, site, self.extract_value(here, RANK), *access, result=LONG
            )
            return [self.inttoptr(instead, element.as_pointer())]

        return self.either(is_allowed, lambda: [self.at(start, offset, element)], stray, likely=True)[0]

    def slow_path(self, name: str, here: ir.Value, *arguments: ir.Value, result: ir.Type = VOID) -> ir.Value:
        worker = self.extract_value(here, WORKER)
        return self.call_named(f"gpu2cpu.{name}", result, [worker, *arguments], "cold nounwind")

    def leave(self) -> None:
        self.context.call_conv.return_user_exc(self, Stopped)

    def is_stopped(self, launch: ir.Value) -> ir.Value:
        return self.nonzero(self.load_atomic(self.word_at(launch, Launch.STOP), "monotonic", WORD))

    def poll(self, here: ir.Value, loops: Sequence[ir.Value] = ()) -> None:
        """Leaves if the launch has been stopped, and reports these loops as still running."""
        with self.if_then(self.is_stopped(self.extract_value(here, LAUNCH)), likely=False):
            for site in loops:
                self.slow_path("notice", here, site, *[LONG(0)] * 5)
            self.leave()

    def fail_if(self, condition: ir.Value, here: ir.Value, site: ir.Value) -> None:
        with self.if_then(condition, likely=False):
            self.slow_path("fail", here, site, self.extract_value(here, RANK))
            self.leave()


def _intrinsic(result: Any, *parameters: Any) -> Callable[[Writes], Any]:
    """Makes an intrinsic of a function that writes it, given a builder and the arguments' values.

    The arguments are first converted to these `parameters`. One that is None, or has no parameter, is left as
    it is. A `result` of None stands for the type that the second argument names.
    """

    def make(write: Writes) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: list[ir.Value]) -> ir.Value:
            code = _Code(context, builder, signature.args[0])
            arguments = [
                context.cast(code, code.extract_value(packed[0], at), given, wanted or given)
                for at, (given, wanted) in enumerate(zip_longest(code.given, parameters))
            ]
            value = write(code, *arguments)
            builder.position_at_end(code.block)
            return context.get_dummy_value() if value is None else value

        def typed(_: Any, *given: Any) -> Any:
            return (result or given[1].instance_type)(types.StarArgTuple.from_types(given)), generate

        typed.__name__, typed.__doc__ = write.__name__, write.__doc__
        return intrinsic(typed)

    return make


def _numba_type(type: Scalar) -> Any:
    return getattr(types, type_name(type))


# ---- The running thread


@_intrinsic(BLOCK, ADDRESS, ADDRESS, ADDRESS, INTEGER, INTEGER, INTEGER)
def enter_block(
    code: _Code, launch: ir.Value, worker: ir.Value, scratch: ir.Value, *index: ir.Value
) -> ir.Value:
    """Gives `blockIdx`, `blockDim`, `gridDim` and the first thread, and notes the block for any fault."""
    for axis, value in enumerate(index):
        code.write(worker, Worker.BLOCK_INDEX + axis, value)
    sizes = [[code.read(launch, word + axis) for axis in range(3)] for word in (Launch.BLOCK, Launch.GRID)]
    here = code.tuple(HERE, launch, worker, scratch, LONG(0), LONG(0))
    return code.tuple(BLOCK, *(code.tuple(DIM3, *shape) for shape in (index, *sizes)), here)


@_intrinsic(HERE, HERE, INTEGER)
def thread_of(code: _Code, block: ir.Value, rank: ir.Value) -> ir.Value:
    return code.insert_value(block, rank, RANK)


@_intrinsic(HERE, HERE, INTEGER)
def deeper(code: _Code, here: ir.Value, site: ir.Value) -> ir.Value:
    """The thread in a recursive call, unless that would overflow the stack."""
    depth = code.add(code.extract_value(here, DEPTH), LONG(1))
    code.fail_if(code.icmp_signed(">=", depth, LONG(DEEPEST_RECURSION)), here, site)
    code.poll(here)
    return code.insert_value(here, depth, DEPTH)


@_intrinsic(NOTHING, HERE)
def poll(code: _Code, here: ir.Value, *loops: ir.Value) -> None:
    code.poll(here, [code.resize(site, LONG) for site in loops])


@_intrinsic(NOTHING, HERE, INTEGER)
def fail(code: _Code, here: ir.Value, site: ir.Value) -> None:
    code.fail_if(BIT(1), here, site)


@_intrinsic(NOTHING, ADDRESS, ADDRESS, INTEGER)
def fail_unless_stopped(code: _Code, launch: ir.Value, worker: ir.Value, site: ir.Value) -> None:
    with code.if_then(code.not_(code.is_stopped(launch))):
        code.call_named("gpu2cpu.fail", VOID, [worker, site, LONG(0)])


# ---- Where things are


@_intrinsic(None, HERE, None, INTEGER)
def argument(code: _Code, here: ir.Value, _: ir.Value, word: ir.Value) -> ir.Value:
    """A number that the kernel was given."""
    return code.from_word(code.word(here, word), code.context.get_value_type(code.given[1].instance_type))


@_intrinsic(POINTER, HERE, INTEGER, INTEGER)
def passed(code: _Code, here: ir.Value, word: ir.Value, tag: ir.Value) -> ir.Value:
    """An array or a struct that the kernel was given."""
    return code.pointer(code.word(here, word, BYTES), code.word(here, code.add(word, LONG(1))), tag)


@_intrinsic(POINTER, HERE, INTEGER, INTEGER, INTEGER)
def variable(code: _Code, here: ir.Value, word: ir.Value, size: ir.Value, tag: ir.Value) -> ir.Value:
    """One of the module's variables, or a string."""
    return code.pointer(code.word(here, word, BYTES), size, tag)


@_intrinsic(ADDRESS, HERE, INTEGER)
def scratch_at(code: _Code, here: ir.Value, offset: ir.Value) -> ir.Value:
    return code.scratch_at(here, offset)


@_intrinsic(types.CPointer(POINTER), HERE, INTEGER)
def pointer_slots(code: _Code, here: ir.Value, offset: ir.Value) -> ir.Value:
    return code.bitcast(code.scratch_at(here, offset), code.context.get_value_type(POINTER).as_pointer())


@_intrinsic(POINTER, HERE, INTEGER, INTEGER, INTEGER)
def in_scratch(code: _Code, here: ir.Value, offset: ir.Value, size: ir.Value, tag: ir.Value) -> ir.Value:
    return code.pointer(code.scratch_at(here, offset), size, tag)


@_intrinsic(POINTER, HERE, INTEGER, INTEGER)
def dynamic_shared(code: _Code, here: ir.Value, offset: ir.Value, tag: ir.Value) -> ir.Value:
    return code.pointer(code.scratch_at(here, offset), code.word(here, LONG(Launch.SHARED_BYTES.value)), tag)


@_intrinsic(POINTER, INTEGER, INTEGER)
def on_stack(code: _Code, size: ir.Value, tag: ir.Value) -> ir.Value:
    """A small variable, which LLVM may then keep in registers. Call it once, as a function starts."""
    start = code.alloca(BYTE, size)
    start.align = CACHE_LINE
    code.fill(start, BYTE(0), size)  # An undefined value could defeat a guard.
    return code.pointer(start, size, tag)


# ---- Pointers


@_intrinsic(POINTER)
def null(code: _Code) -> ir.Value:
    return code.pointer(BYTES(None), LONG(0), LONG(0))


@_intrinsic(POINTER, POINTER, INTEGER, INTEGER)
def step(code: _Code, pointer: ir.Value, count: ir.Value, size: ir.Value) -> ir.Value:
    """The pointer moved by `count` elements of `size` bytes."""
    offset = code.add(code.extract_value(pointer, OFFSET), code.mul(count, size))
    return code.insert_value(pointer, offset, OFFSET)


@_intrinsic(POINTER, POINTER, INTEGER)
def own(code: _Code, first: ir.Value, rank: ir.Value) -> ir.Value:
    """A thread's own copy of a variable, given the first thread's."""
    start, size, tag, _ = code.parts(first)
    return code.pointer(code.at(start, code.mul(rank, size)), size, tag)


@_intrinsic(types.uint64, POINTER, HERE)
def address(code: _Code, pointer: ir.Value, here: ir.Value) -> ir.Value:
    """The pointer as a number."""
    return published(code, code.extract_value(here, LAUNCH), code.address_in(pointer))


# ---- Accesses


@_intrinsic(None, POINTER, None, HERE, INTEGER)
def read(code: _Code, pointer: ir.Value, _: ir.Value, here: ir.Value, site: ir.Value) -> ir.Value:
    type = code.given[1].instance_type
    stored = code.load(code.guarded(pointer, type, here, site, writes=False), align=1)
    return code.nonzero(stored) if type is types.boolean else stored


@_intrinsic(NOTHING, POINTER, None, None, HERE, INTEGER)
def write(
    code: _Code, pointer: ir.Value, value: ir.Value, _: ir.Value, here: ir.Value, site: ir.Value
) -> None:
    type = code.given[2].instance_type
    stored = code.context.get_value_as_data(code, type, code.context.cast(code, value, code.given[1], type))
    code.store(stored, code.guarded(pointer, type, here, site, writes=True), align=1)


def atomic(kind: str, type_text: str, is_private: bool) -> Any:
    """The intrinsic for one kind of atomic update, on one of the IR's types."""
    scalar = SCALARS[type_text]
    type = _numba_type(scalar)

    @_intrinsic(type, POINTER, HERE, INTEGER, *[type] * (2 if kind == "compare_exchange" else 1))
    def update(code: _Code, pointer: ir.Value, here: ir.Value, site: ir.Value, *given: ir.Value) -> ir.Value:
        element = code.guarded(pointer, type, here, site, writes=True, alignment=scalar.size)
        return AtomicUpdater(code, kind, scalar, is_private).update(element, given)

    return update


@_intrinsic(NOTHING)
def fence(code: _Code) -> None:
    code.fence("seq_cst")


# ---- Arithmetic and printing


def operation(name: str, type_text: str, detail: str, arity: int) -> Any:
    """The intrinsic for one of the IR's pure operations, on one of its types."""
    scalar = SCALARS[type_text]
    op = Op(name, [Value(scalar) for _ in range(arity)], [Value(scalar)], detail=detail)

    @_intrinsic(*[_numba_type(scalar)] * (1 + arity))
    def operate(code: _Code, *operands: ir.Value) -> ir.Value:
        if name in ("min", "max"):
            return extreme(code, name, scalar, *operands)
        return compute(code, op, list(operands))

    return operate


def printer(format: str | None) -> Any:
    """The intrinsic for one `printf`. With no format, the first field is that.

    Each field is a number, or a pointer with whether it leads to characters.
    """

    @_intrinsic(NOTHING, HERE)
    def print_fields(code: _Code, here: ir.Value, *fields: ir.Value) -> None:
        launch, worker = code.parts(here)[:2]
        words = [word for pair in zip(fields, code.given[1:], strict=True) for word in _printed(code, *pair)]
        for position, word in enumerate(words):
            code.write(worker, Worker.PRINTED + position, word)
        literal = LONG(0) if format is None else c_string(code, format.encode(errors="surrogateescape"))
        code.call_named("gpu2cpu.print_line", VOID, [launch, worker, literal, LONG(len(fields))], "nounwind")
        code.poll(here)

    return print_fields


def _printed(code: _Code, field: ir.Value, type: Any) -> Values:
    """Two words for a field: its bits and, for a string, how many bytes may be read there."""
    if not isinstance(type, types.BaseTuple):
        return [code.to_word(field), LONG(0)]
    pointer, is_text = code.parts(field)
    _, size, _, offset = code.parts(pointer)
    return [
        code.address_in(pointer),
        code.select(is_text, code.elementwise("usub.sat", size, offset), LONG(0)),
    ]
