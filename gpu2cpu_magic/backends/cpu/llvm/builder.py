"""llvmlite's instruction builder, with the vector operations and structured control flow that it lacks.

No method computes anything itself: each appends instructions, and returns the LLVM value of their result.
Control flow is written with `with` or with callbacks, and the builder makes the basic blocks and phis:

    total = code.variable(INT(0))                           int total = 0;
    with code.for_range(INT(0), n) as i:                    for (int i = 0; i < n; i++)
        code.store(code.add(code.load(total), i), total)        total += i;

A value *has lanes* if it is an LLVM vector, with an element for each of several threads. A count of 0 lanes
means a plain scalar, and most methods take either. A *mask* is a vector of bools, which says which lanes are
active. `bits` makes an integer of one, to test or to loop over.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache

from llvmlite import ir

from ....diagnostics import Span
from ....ir import types
from ....ir.vectors import AVX512
from ..layout import WORD
from .debug_info import MarkedModule

BIT, BYTE, INT, LONG = (ir.IntType(bits) for bits in (1, 8, 32, 64))
BYTES, VOID = BYTE.as_pointer(), ir.VoidType()

Values = Sequence[ir.Value]
Side = Callable[[], Values]  # Writes one side of an `if`, and gives that side's values.


def llvm_type(type: types.Type) -> ir.Type:
    """The type of a number, or of lanes of numbers."""
    scalar = types.scalar_of(type)
    if scalar.is_float:
        element = ir.FloatType() if scalar is types.F32 else ir.DoubleType()
    else:
        element = ir.IntType(scalar.bits)
    return vector(element, types.lane_count(type))


def vector(element: ir.Type, lanes: int) -> ir.Type:
    """The type with this many lanes of `element`, or with 0 lanes, `element` itself."""
    return ir.VectorType(element, lanes) if lanes else element


def lanes_in(*values: ir.Value) -> int:
    """How many lanes these values have, or 0 if all are scalars."""
    return max(getattr(value.type, "count", 0) for value in values)


def element_of(value: ir.Value) -> ir.Type:
    return value.type.element if lanes_in(value) else value.type


def like(model: ir.Value, number: float) -> ir.Constant:
    """A constant of the same type as `model`, with `number` in every lane."""
    return ir.Constant(model.type, [number] * lanes_in(model) if lanes_in(model) else number)


def steps(element: ir.Type, stride: int, lanes: int) -> ir.Constant:
    """The constant <0, stride, 2 * stride, ...>."""
    return ir.Constant(vector(element, lanes), [lane * stride for lane in range(lanes)])


@lru_cache(4096)
def _picks(order: tuple[int, ...]) -> ir.Constant:
    """A shuffle's constant. The same few come again and again, and each is slow to make and to print."""
    return vector(INT, len(order))(list(order))


def _mangled(type: ir.Type) -> str:
    """A type as it is spelled in the name of an overloaded intrinsic, such as `v8f32`."""
    if isinstance(type, ir.VectorType):
        return f"v{type.count}{_mangled(type.element)}"
    return f"p0{_mangled(type.pointee)}" if type.is_pointer else type.intrinsic_name


def _signature(result: ir.Type, arguments: Values) -> ir.FunctionType:
    return ir.FunctionType(result, [argument.type for argument in arguments])


class _TextInstruction(ir.Instruction):
    """An instruction that llvmlite cannot build. `opname` has a `{}` for each operand."""

    def descr(self, buf: list[str]) -> None:
        operands = [f"{operand.type} {operand.get_reference()}" for operand in self.operands]
        buf.append(self.opname.format(*operands) + "\n")


class CodeBuilder(ir.IRBuilder):
    """Appends instructions to one LLVM function. `define` makes one."""

    def __init__(self, block: ir.Block) -> None:
        super().__init__(block)
        self.wide_masks: dict[ir.Value, ir.Value] = {}  # See `masks.py`.
        self._buffers: dict[tuple[ir.Type, str], ir.Value] = {}
        self.vectors = AVX512
        self.spreads: dict[ir.Value, tuple[ir.Value, Sequence[int]]] = {}  # See `FatPointer.as_spread`.
        self.span: Span | None = None
        self.comes_from(None)

    def comes_from(self, span: Span | None) -> None:
        """Says which source the following instructions are for."""
        self.span = span
        if isinstance(self.module, MarkedModule):
            self.debug_metadata = self.module.position(self.function, span)

    def _from_text(self, type: ir.Type, template: str, *operands: ir.Value) -> ir.Value:
        instruction = _TextInstruction(self.block, type, template, operands)
        self._insert(instruction)
        return instruction

    @contextmanager
    def in_entry_block(self) -> Iterator[None]:
        """Writes in the function's entry block, whose results are computed once, and usable anywhere."""
        with nullcontext() if self.block is self.function.entry_basic_block else self.goto_entry_block():
            yield

    def call_named(self, name: str, result: ir.Type, arguments: Values, attributes: str = "") -> ir.Value:
        """Calls a function by name, declaring it if need be."""
        function = self.module.globals.get(name)
        if function is None:
            function = ir.Function(self.module, _signature(result, arguments), name)
            for attribute in attributes.split():
                function.attributes.add(attribute)
        return self.call(function, arguments)

    def intrinsic(self, name: str, result: ir.Type, arguments: Values, *overloads: ir.Type) -> ir.Value:
        return self.call_named(".".join(["llvm", name, *map(_mangled, overloads)]), result, arguments)

    def elementwise(self, name: str, *arguments: ir.Value) -> ir.Value:
        """Calls an intrinsic whose result has the type of its first argument, such as `sqrt`."""
        return self.intrinsic(name, arguments[0].type, arguments, arguments[0].type)

    def call_address(self, address: ir.Value, result: ir.Type, arguments: Values) -> ir.Value:
        return self.call(self.inttoptr(address, _signature(result, arguments).as_pointer()), arguments)

    # Numbers and lanes.

    def splat(self, value: ir.Value, lanes: int) -> ir.Value:
        """A scalar copied into every lane. A value that has lanes already is left alone."""
        if not lanes or lanes_in(value):
            return value
        type = vector(value.type, lanes)
        if isinstance(value, ir.Constant):
            return ir.Constant(type, [value] * lanes)
        return self.permute(self.insert_element(type(None), value, INT(0)), [0] * lanes)

    def permute(self, value: ir.Value, order: list[int]) -> ir.Value:
        """A vector whose lane `k` is lane `order[k]` of the value. Lanes past the end give zero."""
        if order == list(range(lanes_in(value))):
            return value
        return self.shuffle_vector(value, value.type(None), _picks(tuple(order)))

    def shuffle(self, left: ir.Value, right: ir.Value, order: Iterable[int]) -> ir.Value:
        """Picks lanes out of two vectors. Those of `right` are numbered after those of `left`."""
        return self.shuffle_vector(left, right, _picks(tuple(order)))

    def slice(self, value: ir.Value, start: int, count: int) -> ir.Value:
        return self.permute(value, list(range(start, start + count)))

    def joined(self, vectors: Values) -> ir.Value:
        """The vectors end to end, as one. Their number is a power of two."""
        while len(vectors) > 1:
            both = range(2 * lanes_in(vectors[0]))
            vectors = [self.shuffle(*pair, both) for pair in zip(vectors[::2], vectors[1::2], strict=True)]
        return vectors[0]

    def xor_lanes(self, value: ir.Value, flips: ir.Value) -> ir.Value:
        """A vector whose lane `k` is lane `k ^ flips` of the value: one conditional swap for each bit."""
        lanes = lanes_in(value)
        for bit in (1 << power for power in range(lanes.bit_length() - 1)):
            swapped = self.permute(value, [lane ^ bit for lane in range(lanes)])
            value = self.select(self.nonzero(self.and_(flips, like(flips, bit))), swapped, value)
        return value

    def lane(self, value: ir.Value, lane: ir.Value) -> ir.Value:
        return self.extract_element(value, lane) if lanes_in(value) else value

    def resize(self, value: ir.Value, element: ir.Type, is_signed: bool = False) -> ir.Value:
        """Truncates or extends each integer to the type `element`."""
        type = vector(element, lanes_in(value))
        if element.width < element_of(value).width:
            return self.trunc(value, type)
        return self.sext(value, type) if is_signed else self.zext(value, type)

    def to_word(self, value: ir.Value) -> ir.Value:
        """The bits of one number, in 64."""
        if not isinstance(value.type, ir.IntType):
            value = self.bitcast(value, INT if isinstance(value.type, ir.FloatType) else LONG)
        return self.zext(value, LONG)

    def from_word(self, word: ir.Value, type: ir.Type) -> ir.Value:
        if isinstance(type, ir.IntType):
            return self.trunc(word, type)
        return self.bitcast(self.trunc(word, INT if isinstance(type, ir.FloatType) else LONG), type)

    def bits(self, mask: ir.Value) -> ir.Value:
        """A mask as a 32-bit integer, with a bit for each lane."""
        return self.zext(self.bitcast(mask, ir.IntType(lanes_in(mask))), INT)

    def opaque(self, value: ir.Value) -> ir.Value:
        """The same lanes, behind an optimisation barrier that costs no instruction.

        LLVM has such a barrier only for floats, so bytes and shorts that do not fill some are left alone.
        """
        element, lanes = element_of(value), lanes_in(value)
        if isinstance(element, ir.IntType):
            bits = element.width * max(lanes, 1)
            if bits % 32 or element == BIT:
                return value
            element, lanes = (
                (ir.DoubleType(), lanes) if element == LONG else (ir.FloatType(), lanes and bits // 32)
            )
        floats = self.bitcast(value, vector(element, lanes))
        return self.bitcast(self.elementwise("arithmetic.fence", floats), value.type)

    def equal(self, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.icmp_unsigned("==", left, right)

    def below(self, left: ir.Value, right: ir.Value) -> ir.Value:
        """`left < right`, unsigned. A negative offset is then huge, so this tests both ends of an array."""
        return self.icmp_unsigned("<", left, right)

    def is_zero(self, value: ir.Value) -> ir.Value:
        return self.not_(self.nonzero(value))

    def nonzero(self, value: ir.Value) -> ir.Value:
        return self.icmp_unsigned("!=", value, value.type(None))

    def any(self, mask: ir.Value) -> ir.Value:
        return self.nonzero(self._folded(mask, self.or_)) if lanes_in(mask) else mask

    def all(self, mask: ir.Value) -> ir.Value:
        bits = self._folded(mask, self.and_)
        return self.icmp_signed("==", bits, like(bits, -1))

    def _folded(self, mask: ir.Value, combine: Callable[[ir.Value, ir.Value], ir.Value]) -> ir.Value:
        """The mask as an integer. A wide one is first folded into one register, whose signs are one test."""
        if (wide := self.wide_masks.get(mask)) is not None:
            while lanes_in(wide) * element_of(wide).width > 256:
                half = lanes_in(wide) // 2
                wide = combine(*(self.slice(wide, low, half) for low in (0, half)))
            mask = self.icmp_signed("<", wide, wide.type(None))
        return self.bitcast(mask, ir.IntType(lanes_in(mask)))

    def smaller(self, left: ir.Value, right: ir.Value) -> ir.Value:
        return self.select(self.below(left, right), left, right)

    def first_lane(self, bits: ir.Value) -> ir.Value:
        """The position of the lowest bit that is set."""
        return self.elementwise("cttz", bits, BIT(0))

    # Memory.

    def address(self, base: ir.Value) -> ir.Value:
        """A pointer as a 64-bit integer."""
        return self.ptrtoint(base, LONG) if base.type.is_pointer else base

    def at(self, base: ir.Value, offset: ir.Value | int, type: ir.Type = BYTE) -> ir.Value:
        """A pointer to `type`, `offset` bytes after a pointer or an address."""
        base = self.bitcast(base, BYTES) if base.type.is_pointer else self.inttoptr(base, BYTES)
        moved = self.gep(base, [LONG(int(offset)) if isinstance(offset, int) else offset])
        return self.bitcast(moved, type.as_pointer())

    def at_each(self, base: ir.Value, subscripts: ir.Value) -> ir.Value:
        """A vector of the pointers `&base[subscripts[lane]]`. The subscripts are signed."""
        type = vector(base.type, lanes_in(subscripts))
        return self._from_text(type, f"getelementptr {base.type.pointee}, {{}}, {{}}", base, subscripts)

    def volatile(self, pointer: ir.Value, *stored: ir.Value) -> ir.Value:
        """A volatile load or, given a value, store."""
        if stored:
            return self._from_text(VOID, "store volatile {}, {}, align 1", *stored, pointer)
        type = pointer.type.pointee
        return self._from_text(type, f"load volatile {type}, {{}}, align 1", pointer)

    def prefetch(self, pointer: ir.Value) -> None:
        self.intrinsic(
            "prefetch",
            VOID,
            [pointer, INT(0), INT(3), INT(1)],
            BYTES,
        )

    def lane_reader(self, value: ir.Value) -> Callable[[ir.Value], ir.Value]:
        """A function that reads one lane of the value, for a loop over the lanes.

        Such a loop is quickest if the vector is put in memory once, before it.
        """
        if not lanes_in(value):
            return lambda _: value
        copy = self.variable(value)
        return lambda lane: self.load(self.lane_pointer(copy, lane))

    def lane_pointer(self, variable: ir.Value, lane: ir.Value) -> ir.Value:
        """A pointer to one lane of a vector that is in memory."""
        return self.gep(self.bitcast(variable, variable.type.pointee.element.as_pointer()), [lane])

    def load_lanes(
        self, pointer: ir.Value, mask: ir.Value | None, others: ir.Value | None = None
    ) -> ir.Value:
        """Loads the active lanes from side by side. The rest touch no memory, and get `others`, or 0."""
        if mask is None:
            return self.load(pointer, align=1)
        type = pointer.type.pointee
        arguments = [pointer, INT(1), mask, type(None) if others is None else others]
        return self.intrinsic("masked.load", type, arguments, type, pointer.type)

    def store_lanes(
        self, lanes: ir.Value, pointer: ir.Value, mask: ir.Value | None, may_rewrite: bool
    ) -> None:
        """Stores the active lanes side by side.

        `may_rewrite` says that no other core sees this memory. Inactive lanes may then be given their old
        values again, which is quicker than a masked store.
        """
        if mask is None:
            self.store(lanes, pointer, align=1)
        elif may_rewrite:
            old = self.load(pointer, align=1)
            old = (
                old if self.vectors.has_masks else self.opaque(old)
            )  # Or LLVM would make a masked store of it.
            self.store(self.select(mask, lanes, old), pointer, align=1)
        else:
            self.intrinsic("masked.store", VOID, [lanes, pointer, INT(1), mask], lanes.type, pointer.type)

    def word_at(self, record: ir.Value, word: int, type: ir.Type = LONG) -> ir.Value:
        """A pointer to a field of one of the records of `layout.py`."""
        return self.at(record, word * WORD, type)

    def read(self, record: ir.Value, word: int, type: ir.Type = LONG) -> ir.Value:
        return self.load(self.word_at(record, word, type), align=WORD)

    def write(self, record: ir.Value, word: int, value: ir.Value) -> None:
        self.store(value, self.word_at(record, word, value.type), align=WORD)

    def fill(self, start: ir.Value, byte: ir.Value, size: ir.Value) -> None:
        self.intrinsic("memset", VOID, [start, byte, size, BIT(0)], BYTES, LONG)

    def buffer(self, type: ir.Type, purpose: str) -> ir.Value:
        """Room on the stack, which all the uses with this type and purpose share in turn."""
        if (type, purpose) not in self._buffers:
            with self.in_entry_block():
                self._buffers[type, purpose] = self.alloca(type)
        return self._buffers[type, purpose]

    def variable(self, initial: ir.Value) -> ir.Value:
        """A pointer to a new mutable variable. LLVM will usually move it into a register."""
        with self.in_entry_block():
            pointer = self.alloca(initial.type)
        self.store(initial, pointer)
        return pointer

    # Control flow.

    def continue_in(self, label: str) -> ir.Block:
        """Falls through into a new basic block, to which others may then branch."""
        block = self.append_basic_block(label)
        self.branch(block)
        self.position_at_end(block)
        return block

    def phis(self, *arrivals: tuple[ir.Block, Values]) -> list[ir.Value]:
        """A phi for each value that comes from these blocks."""
        merged = [self.phi(value.type) for value in arrivals[0][1]]
        for block, values in arrivals:
            for phi, value in zip(merged, values, strict=True):
                phi.add_incoming(value, block)
        return merged

    def either(self, condition: ir.Value, then: Side, otherwise: Side, likely: bool = False) -> Values:
        """An `if` that gives values. `likely` says that `otherwise` hardly ever runs."""
        sides = self.append_basic_block("then"), self.append_basic_block("else")
        end = self.append_basic_block("end")
        branch = self.cbranch(condition, *sides)
        if likely:
            branch.set_weights([10000, 1])
        arrivals = []
        for block, side in zip(sides, (then, otherwise), strict=True):
            self.position_at_end(block)
            values = side()
            arrivals.append((self.block, values))
            self.branch(end)
        self.position_at_end(end)
        return self.phis(*arrivals)

    @contextmanager
    def for_range(
        self, start: ir.Value, stop: ir.Value, step: int = 1, unroll: str = "disable"
    ) -> Iterator[ir.Value]:
        """A counted loop, which runs at least once. `unroll` is a hint to LLVM: "disable" or "full"."""
        if isinstance(start, ir.Constant) and isinstance(stop, ir.Constant) and stop.constant <= step:
            yield start
            return
        before = self.block
        body = self.continue_in("counting")
        (counter,) = self.phis((before, [start]))
        yield counter
        following = self.add(counter, counter.type(step), flags=["nuw", "nsw"])
        counter.add_incoming(following, self.block)
        self._repeat_if(self.below(following, stop), body, unroll)

    @contextmanager
    def for_each_lane(self, bits: ir.Value) -> Iterator[ir.Value]:
        """A loop over the bits that are set, lowest first."""
        with self.if_then(self.nonzero(bits)):
            before = self.block
            body = self.continue_in("lanes")
            (remaining,) = self.phis((before, [bits]))
            yield self.first_lane(remaining)
            following = self.and_(remaining, self.sub(remaining, INT(1)))  # This clears the lowest bit.
            remaining.add_incoming(following, self.block)
            self._repeat_if(self.nonzero(following), body)

    @contextmanager
    def loop_while(self, test: Callable[[], ir.Value]) -> Iterator[None]:
        head = self.continue_in("while")
        with self.if_then(test()):
            yield
            self.branch(head)

    def _repeat_if(self, condition: ir.Value, body: ir.Block, unroll: str = "disable") -> None:
        end = self.append_basic_block("end")
        hint = self.module.add_metadata([f"llvm.loop.unroll.{unroll}"])
        loop = ir.MDValue(self.module, [], name=str(len(self.module.metadata)))
        loop.operands = (loop, hint)  # LLVM wants a loop's hints to start with themselves.
        self.cbranch(condition, body, end).set_metadata("llvm.loop", loop)
        self.position_at_end(end)


def define(module: ir.Module, name: str, result: ir.Type, *parameters: ir.Type) -> CodeBuilder:
    """Starts a function. Its entry block is kept for what is computed once."""
    function = ir.Function(module, ir.FunctionType(result, parameters), name)
    function.attributes.add("nounwind")
    # Or LLVM calls `memcpy` for a thread loop that copies. llvmlite does not list this attribute.
    set.add(function.attributes, '"no-builtins"')
    set.add(
        function.attributes, '"frame-pointer"="all"'
    )  # Without one, it spills vectors to unaligned places.
    code = CodeBuilder(function.append_basic_block("entry"))
    code.continue_in("start")
    return code
