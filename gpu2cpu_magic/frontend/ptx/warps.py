"""What the threads of a warp or a block do together, and what stops a thread."""

from .instruction import Instruction, Meaning
from .types import PRED, U32

VOTES = {"all": "__all_sync", "any": "__any_sync", "uni": "__uni_sync", "ballot": "__ballot_sync"}
COUNTS = {"popc": "__syncthreads_count", "and": "__syncthreads_and", "or": "__syncthreads_or"}


def _with_predicate(instruction: Instruction, operand: str, value: str, predicate: str) -> None:
    """Writes `d`, or both results of `d|p`."""
    targets = map(str.strip, operand.split("|"))
    for target, type, result in zip(targets, (U32, PRED), (value, predicate), strict=False):
        instruction.write(target, type, result)


def _shuffle(instruction: Instruction) -> None:
    """A lane whose source is out of reach reads itself, and gets a false predicate."""
    instruction.need("sync")
    instruction.need("b32")
    mode = instruction.need("up|down|bfly|idx")
    result, *operands = instruction.expect(5)
    instruction.name_operands(operands, [U32] * 4)
    instruction.emit(f"int source = __ptx_source_{mode}(b & 31, c)")
    instruction.let("is_there", PRED, f"source {'>=' if mode == 'up' else '<='} __ptx_farthest_lane(c)")
    _with_predicate(instruction, result, "__shfl_sync(d, a, is_there ? source : (int)__lane())", "is_there")


def _vote(instruction: Instruction) -> None:
    instruction.need("sync")
    function, type = VOTES[instruction.need("|".join(VOTES))], instruction.take_type()
    result, *operands = instruction.expect(3)
    instruction.name_operands(operands, [PRED, U32])
    instruction.write(result, type, f"{function}(b, a)")


def _match(instruction: Instruction) -> None:
    instruction.need("sync")
    result, *operands = instruction.expect(3)
    instruction.name_operands(operands, [instruction.take_type(), U32])
    if instruction.need("any|all") == "any":
        instruction.write(result, U32, "__match_any_sync(b, a)")
    else:
        instruction.emit("int are_same")
        _with_predicate(instruction, result, "__match_all_sync(b, a, &are_same)", "are_same")


def _reduce(instruction: Instruction) -> None:
    instruction.need("sync")
    word, type = instruction.need("add|min|max|and|or|xor"), instruction.take_type()
    if not type.is_integer:
        instruction.refuse()
    result, *operands = instruction.expect(3)
    instruction.name_operands(operands, [type, U32])
    instruction.write(result, type, f"__reduce_{word}_sync(b, a)")


def _active_mask(instruction: Instruction) -> None:
    instruction.write(instruction.expect(1)[0], instruction.take_type(), "__activemask()")


def _barrier(instruction: Instruction) -> None:
    """A barrier with no count of threads is for the whole block, whichever of the sixteen it names."""
    instruction.take("cta")
    instruction.take("aligned")
    is_counting = instruction.need("sync|red") == "red"
    if instruction.take("warp"):
        instruction.emit(f"__syncwarp({instruction.read(instruction.expect(1)[0], U32)})")
    elif len(instruction.operands) != (3 if is_counting else 1):
        instruction.refuse(f"`{instruction.name}` with a count of threads")
    elif is_counting:
        result, _, vote = instruction.operands
        function = COUNTS[instruction.need("|".join(COUNTS))]
        instruction.write(result, instruction.take_type(), f"{function}({instruction.read(vote, PRED)})")
    else:
        instruction.emit("__syncthreads()")


def _sleep(instruction: Instruction) -> None:
    instruction.emit(f"__nanosleep({instruction.read(instruction.expect(1)[0], instruction.take_type())})")


def _stop(instruction: Instruction) -> None:
    instruction.emit(f"__{instruction.opcode}()")


MEANINGS: dict[str, Meaning] = {
    "shfl": _shuffle,
    "vote": _vote,
    "match": _match,
    "redux": _reduce,
    "activemask": _active_mask,
    "bar": _barrier,
    "barrier": _barrier,
    "nanosleep": _sleep,
    "trap": _stop,
    "brkpt": _stop,
}
