"""Every attribute that an operation may carry is a row of this table, and the verifier allows no other.

An attribute is a fact that is known at compile time, as in MLIR: `parallel threads lanes=16`. A *flag* is
an attribute whose value is always 1, so code asks only whether it is there.
"""

from dataclasses import dataclass
from types import UnionType

from .types import Type

FLAG = (1,)
ANY = ()
ACCESSES = ("load", "store", "atomic")


@dataclass(frozen=True, slots=True)
class Attribute:
    """`values` is the Python type of its value, or a tuple of all the values that it may have."""

    operations: tuple[str, ...]
    values: type | UnionType | tuple[object, ...]
    meaning: str

    def accepts(self, value: object) -> bool:
        return value in self.values if isinstance(self.values, tuple) else isinstance(value, self.values)


ATTRIBUTES: dict[str, Attribute] = {
    # From the front end.
    "content": Attribute(("local", "allocate"), Type, "the type of the variable"),
    "name": Attribute(("label", "goto"), str, "the label's name"),
    "format": Attribute(("printf",), str, "the format, where it is a literal"),
    "message": Attribute(("trap",), str, "what the user is told"),
    "kernel": Attribute(("spawn",), int, "its key in the program's `children`"),
    "sizes": Attribute(
        ("spawn",), tuple, "for each operand, the size of the struct that it stands for, or 0"
    ),
    "body_first": Attribute(("while",), FLAG, "a `do` loop"),
    "unroll": Attribute(("while",), int, "the count of its `#pragma unroll`"),
    "fusable": Attribute(("mul", "add", "sub"), FLAG, "may be half of a multiply-add across two operators"),
    "tiles": Attribute(("product",), tuple, "how many tiles of sums there are, down and across"),
    "offsets": Attribute(("spread",), tuple, "how far each lane is from the first"),
    # How a thread loop runs its threads.
    "plan": Attribute(("parallel",), int, "how many lanes it is to get, where 1 stands for none"),
    "lanes": Attribute(
        ("parallel",), int, "how many threads, or blocks, run together as the lanes of a vector"
    ),
    "along": Attribute(("parallel",), ("x", "rank", "blocks"), "in what those threads are neighbours"),
    "groups": Attribute(("parallel",), int, "how many groups of lanes each iteration runs"),
    "across": Attribute(("parallel",), ("x", "y"), "the axis along which those groups lie"),
    "ahead": Attribute(ANY, int, "`jam` made it for the group that is so many threads further on"),
    "grain": Attribute(("parallel",), int, "a number that both ends of the range are multiples of"),
    "order": Attribute(("parallel",), ("upward", "downward"), "the order in which the threads must run"),
    "safe_spins": Attribute(("parallel",), FLAG, "blocks may wait for blocks, but no thread for a later one"),
    "swapped": Attribute(("parallel",), FLAG, "its blocks have their x and y exchanged"),
    "resumable": Attribute(("parallel",), FLAG, "each thread is a state machine"),
    "independent": Attribute(("call",), FLAG, "it involves no other thread, so it may be made in lanes"),
    "version_of": Attribute(("call",), str, "its function runs that one for the lanes of its first operand"),
    # What one pass tells a later one, or the back end. None changes a result.
    "versions": Attribute(("if",), FLAG, "its sides do the same, and the first is the quicker and usual one"),
    "skips": Attribute(("if",), FLAG, "it spares the lanes many blends, and so should stay a branch"),
    "alike": Attribute(("if",), FLAG, "`interior` made it: its two sides are versions of one thread loop"),
    "edge": Attribute(("parallel",), FLAG, "the second of those, for the blocks at an edge"),
    "rare": Attribute(("while",), FLAG, "the remainder loop, which is not worth more code"),
    "full_rounds": Attribute(("while",), FLAG, "all the lanes of a group take each of its iterations"),
    "short": Attribute(("while",), FLAG, "it ends soon, and need not poll for an interrupt"),
    "read_only": Attribute(("load",), FLAG, "nothing writes its array while the kernel runs"),
    "guarded": Attribute(ACCESSES, (0,), "its bounds were checked before its loop began"),
    "aligned": Attribute(ACCESSES, int, "the address is tested to be a multiple of this"),
    "phase": Attribute(ACCESSES, int, "the bytes to take from the address before that test"),
    "aligned_argument": Attribute(ACCESSES, int, "its argument is tested, once, to be a multiple of this"),
    "likely": Attribute(ACCESSES, int, "the usual stride from lane to lane, in elements"),
    "row": Attribute(ACCESSES, int, "that stride holds only within rows of so many lanes"),
    "run": Attribute(ACCESSES, int, "the number of its run of neighbouring accesses"),
    "place": Attribute((*ACCESSES, "member"), int, "its position in that run"),
    "beside_atomic": Attribute(("fence",), FLAG, "no access lies between it and an atomic on global memory"),
    "unsorted": Attribute(ACCESSES, FLAG, "its run may be held in the order of memory: see `own_lanes`"),
    "combined": Attribute(("atomic",), FLAG, "it may go to the core's own copy of the array"),
    # Only in a kernel that is checked or profiled: see `observers/instrument`.
    "observed": Attribute(("parallel",), FLAG, "its threads report to an observer"),
    "marks": Attribute(ANY, tuple, "it is reported, with these words"),
    "unit": Attribute(ACCESSES, int, "the bytes that a GPU would move at once"),
    "width": Attribute(("note",), int, "the note's number, such as a variable's size"),
    "text": Attribute(("note",), str, "the note's words, such as a variable's name"),
    "variable": Attribute(("recall",), str, "the variable that is read, as the user spelled it"),
    "watched": Attribute(ANY, FLAG, "C++ may leave its result undefined"),
    "in_step": Attribute(("note", *ACCESSES), FLAG, "the warp's lanes must come to it together"),
    "sets_flag": Attribute(("store", "atomic"), FLAG, "the host may see it before the launch ends"),
    # Only in sequential C: see `offloading`.
    "word": Attribute(("while",), ("for", "while"), "how the loop was written"),
    "directive": Attribute(("while",), object, "its `forall` or its pragma"),
    "is_implied": Attribute(("while",), FLAG, "it stands for a `memcpy` or a `memset`"),
    "is_renewed": Attribute(("cast",), FLAG, "each iteration of its loop allocated this memory anew"),
}
