"""What the routines need that the subset lacks: atomics, memory of their own, and calls of C."""

from llvmlite import ir

from ..layout import CACHE_LINE, WORD
from ..llvm.builder import BYTE, BYTES, INT, LONG, CodeBuilder
from .subset.language import Intrinsic, words_at
from .subset.values import Value, View


def _word(code: CodeBuilder, value: Value) -> ir.Value:
    return code.address(value.pointer) if isinstance(value, View) else value


def _field(code: CodeBuilder, record: View, field: ir.Value) -> ir.Value:
    return code.bitcast(record.element(code, field).pointer, LONG.as_pointer())


@Intrinsic
def address_of(code: CodeBuilder, record: View) -> ir.Value:
    return code.address(record.pointer)


# ---- Fields that other threads may be using. All but `release` are sequentially consistent.


@Intrinsic
def atomic_load(code: CodeBuilder, record: View, field: ir.Value) -> ir.Value:
    return code.load_atomic(_field(code, record, field), "seq_cst", WORD)


@Intrinsic
def release(code: CodeBuilder, record: View, field: ir.Value) -> None:
    """Clears a lock's word, after all that came before. On x86 that is a plain store."""
    code.store_atomic(LONG(0), _field(code, record, field), "release", WORD)


def _read_modify_write(operation: str) -> Intrinsic:
    """An operation on a field, which gives the field's old value."""

    def write(code: CodeBuilder, record: View, field: ir.Value, operand: ir.Value) -> ir.Value:
        return code.atomic_rmw(operation, _field(code, record, field), operand, "seq_cst")

    return Intrinsic(write)


atomic_add, atomic_max, exchange = map(_read_modify_write, ("add", "max", "xchg"))


@Intrinsic
def compare_and_swap(
    code: CodeBuilder, record: View, field: ir.Value, expected: ir.Value, wanted: ir.Value
) -> ir.Value:
    """Sets a field if it has the expected value, and gives whether it had."""
    outcome = code.cmpxchg(_field(code, record, field), expected, wanted, "seq_cst", "seq_cst")
    return code.zext(code.extract_value(outcome, 1), LONG)


# ---- Memory


def global_record(name: str, words: int) -> Intrinsic:
    """A function that gives the process's one record of this name, which starts as zeros."""

    def write(code: CodeBuilder) -> View:
        if name not in code.module.globals:
            type = ir.ArrayType(LONG, int(words))
            variable = ir.GlobalVariable(code.module, type, name)
            variable.initializer, variable.align = type(None), CACHE_LINE
        return View(code.bitcast(code.module.globals[name], BYTES), words_at.dtype)

    return Intrinsic(write)


def imported_record(name: str) -> Intrinsic:
    """A function that gives a `global_record` of another module's, which must have been loaded."""

    def write(code: CodeBuilder) -> View:
        variable = code.module.globals.get(name) or ir.GlobalVariable(code.module, BYTE, name)
        return View(variable, words_at.dtype)

    return Intrinsic(write)


@Intrinsic
def on_stack(code: CodeBuilder, size: ir.Constant) -> ir.Value:
    """The address of a constant number of bytes, which last until the function returns."""
    with code.in_entry_block():
        room = code.alloca(ir.ArrayType(BYTE, size.constant))
    room.align = 2 * WORD
    return code.address(room)


def c_string(code: CodeBuilder, text: bytes) -> ir.Value:
    """The address of a constant copy of the text, with a zero after it."""
    type = ir.ArrayType(BYTE, len(text) + 1)
    constant = ir.GlobalVariable(code.module, type, code.module.get_unique_name("string"))
    constant.initializer = type(bytearray(text + b"\0"))
    constant.global_constant, constant.linkage = True, "private"
    return code.address(constant)


def constant_string(text: bytes) -> Intrinsic:
    """A function that gives the address of this C string."""
    return Intrinsic(lambda code: c_string(code, text))


# ---- C


def c_function(name: str, result: ir.Type = LONG) -> Intrinsic:
    """A C function of integers and pointers, which all travel as words. A view stands for its address."""

    def write(code: CodeBuilder, *arguments: Value) -> ir.Value:
        words = [_word(code, argument) for argument in arguments]
        return code.sext(code.call_named(name, result, words, "nounwind"), LONG)

    return Intrinsic(write)


@Intrinsic
def as_int(code: CodeBuilder, word: ir.Value) -> ir.Value:
    """The C `int` that is in a word's low half."""
    return code.sext(code.trunc(word, INT), LONG)
