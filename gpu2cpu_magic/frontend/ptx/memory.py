"""Loads, stores, atomics and asynchronous copies. A CPU has no use for their hints about caches."""

from collections.abc import Iterator
from contextlib import contextmanager

from .instruction import Instruction, Meaning
from .types import PRED, U32, Type, unsigned

SHARED = "shared(::cta)?"
HINTS = r"nc|weak|ca|cs|lu|wb|wt|L[12]::\w+"
SCOPES = "cta|cluster|gpu|sys"
VECTOR_WORDS = {8: "uchar", 16: "ushort", 32: "uint", 64: "ulonglong"}
ATOMICS = {
    "add": "atomicAdd", "min": "atomicMin", "max": "atomicMax", "inc": "atomicInc", "dec": "atomicDec",
    "and": "atomicAnd", "or": "atomicOr", "xor": "atomicXor", "exch": "atomicExch", "cas": "atomicCAS",
}  # fmt: skip
HALF_TYPES = {"f16": "__half", "f16x2": "__half2", "bf16": "__nv_bfloat16", "bf16x2": "__nv_bfloat162"}


def _drop_hints(instruction: Instruction) -> None:
    while hint := instruction.take(HINTS):
        if hint == "L2::cache_hint":
            instruction.operands.pop()


def _pointer(instruction: Instruction, operand: str, target: str) -> None:
    """Declares `p`, which points to the `target` at the operand's address."""
    is_shared = instruction.take(f"global|{SHARED}").startswith("shared")
    instruction.emit(f"{target} *p = ({target} *){instruction.address(operand, is_shared)}")


@contextmanager
def _in_order(instruction: Instruction) -> Iterator[bool]:
    """Puts a fence before a release and after an acquire. Gives whether the access asks for any order."""
    order = instruction.take("volatile|relaxed|acquire|release|acq_rel")
    instruction.take(SCOPES)
    if order in ("release", "acq_rel"):
        instruction.emit("__threadfence()")
    yield bool(order)
    if order in ("acquire", "acq_rel"):
        instruction.emit("__threadfence()")


def _load_or_store(instruction: Instruction) -> None:
    """A vector is moved whole, so that its alignment is tested. C++ cannot copy a `volatile` one."""
    _drop_hints(instruction)
    is_store, type = instruction.opcode == "st", instruction.take_type()
    count = int((instruction.take("v[24]") or "v1")[1])
    address, data = instruction.expect(2)[:: 1 if is_store else -1]
    registers = instruction.vector(data, count)
    if instruction.take("cg|cv") and not is_store:
        instruction.emit("__threadfence()")  # As with `__ldcg`, a loop may poll in this way.
    with _in_order(instruction) as is_volatile:
        is_whole = count > 1 and not is_volatile
        places = [f"whole.{member}" if is_whole else f"p[{at}]" for at, member in enumerate("xyzw"[:count])]
        vector = f"{type.in_c if type.is_float else VECTOR_WORDS.get(type.bits)}{count}"
        _pointer(instruction, address, vector if is_whole else f"{type.in_c} {'volatile' * is_volatile}")
        if is_whole:
            instruction.emit(f"{vector} whole" if is_store else f"{vector} whole = *p")
        for register, place in zip(registers, places, strict=True):
            if is_store:
                instruction.emit(f"{place} = {instruction.read(register, type)}")
            else:
                instruction.write(register, type, place)
        if is_whole and is_store:
            instruction.emit("*p = whole")


def _atomic(instruction: Instruction) -> None:
    """`atom` gives the old value, and `red` does not."""
    _drop_hints(instruction)
    instruction.take("noftz")
    type, word = instruction.take_type(), instruction.need("|".join(ATOMICS))
    if type.is_integer and word not in ("min", "max"):
        type = unsigned(type.bits)
    if instruction.opcode == "red":
        instruction.operands.insert(0, "_")
    result, address, *operands = instruction.expect(4 if word == "cas" else 3)
    instruction.name_operands(operands, [type, type])
    with _in_order(instruction):
        _pointer(instruction, address, HALF_TYPES.get(type.name, type.in_c))
        instruction.write(result, type, _updated(instruction, ATOMICS[word], type, "ab"[: len(operands)]))


def _updated(instruction: Instruction, function: str, type: Type, names: str) -> str:
    """The old value, from a call of CUDA's own atomic."""
    if not (half := HALF_TYPES.get(type.name)):
        return f"{function}(p, {', '.join(names)})"
    instruction.emit(f"{half} old = {function}(p, *({half} *)&a)")
    return f"*({type.in_c} *)&old"


def _copy(instruction: Instruction) -> None:
    """`cp.async`. A fourth operand is how many bytes to read, or a predicate for none. The rest are zeros."""
    instruction.need("async")
    if instruction.take("commit_group"):
        instruction.emit("__pipeline_commit()")
    elif instruction.take("wait_all"):
        instruction.emit("__pipeline_commit(), __pipeline_wait_prior(0)")
    elif instruction.take("wait_group"):
        instruction.emit(f"__pipeline_wait_prior({instruction.read(instruction.expect(1)[0], U32)})")
    else:
        for word in ("ca|cg", SHARED, "global"):
            instruction.need(word)
        _drop_hints(instruction)
        target, source, size, to_read = instruction.expect(3, optional=1)
        size = instruction.read(size, U32)
        if instruction.type_of(to_read) is PRED:
            zeros = f"{instruction.read(to_read, PRED)} ? {size} : 0"
        else:
            zeros = f"{size} - {instruction.read(to_read, U32)}" if to_read else "0"
        places = instruction.address(target, True), instruction.address(source, False)
        instruction.emit(f"__pipeline_memcpy_async({', '.join(places)}, {size}, {zeros})")


def _fence(instruction: Instruction) -> None:
    instruction.take("sc|acq_rel")
    instruction.need(f"{SCOPES}|gl")
    instruction.emit("__threadfence()")


def _only_a_hint(instruction: Instruction) -> None:
    instruction.take_mnemonic()


def _cache_policy(instruction: Instruction) -> None:
    """Any number will do, as only a hint takes it."""
    instruction.write(instruction.operands[0], instruction.take_type(), "0")
    instruction.take_mnemonic()


MEANINGS: dict[str, Meaning] = {
    **dict.fromkeys(("ld", "ldu", "st"), _load_or_store),
    **dict.fromkeys(("atom", "red"), _atomic),
    **dict.fromkeys(("membar", "fence"), _fence),
    **dict.fromkeys(("prefetch", "prefetchu", "applypriority", "pmevent"), _only_a_hint),
    "createpolicy": _cache_policy,
    "cp": _copy,
}
