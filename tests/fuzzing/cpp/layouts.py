"""Sizes, alignments and offsets under the Itanium ABI: bases, bit-fields, packing and unions."""

from dataclasses import dataclass, field

from fuzzing.cpp.program import NEW_LINE, Program, after_colon, block, say

BITS = {"char": 8, "unsigned char": 8, "short": 16, "unsigned short": 16, "int": 32, "unsigned": 32}
BITS |= {"long long": 64, "unsigned long long": 64}
SCALARS = [*BITS, "char", "bool", "float", "double", "void*", "__int128"]
TRAITS = ["is_empty", "is_polymorphic", "is_trivially_copyable"]


@dataclass
class Record:
    name: str
    is_union: bool
    bases: list["Record"] = field(default_factory=list)
    members: list[str] = field(default_factory=list)
    bit_fields: list[str] = field(default_factory=list)
    weight: int = 1  # How many records it holds, which keeps objects small.

    def ancestors(self) -> set[str]:
        return {name for base in self.bases for name in base.ancestors() | {base.name}}


def write(program: Program) -> None:
    program.declare(f"typedef int Aligned __attribute__((aligned({program.pick([8, 16])})));")
    records: list[Record] = []
    for _ in range(14):
        small = [record for record in records if record.weight < 6]
        kind = program.pick([_class, _class, _class, _empty_class, _packed, _union])
        records.append(kind(program, small))
        _measure(program, records[-1])


def _bases(program: Program, record: Record, records: list[Record]) -> str:
    chosen = program.some([other for other in records if not other.is_union], 0, 3)
    indirect = {name for base in chosen for name in base.ancestors()}
    record.bases = [base for base in chosen if base.name not in indirect]
    record.weight += sum(base.weight for base in record.bases)
    return after_colon([base.name for base in record.bases])


def _scalar(program: Program, record: Record) -> str:
    record.members.append(program.fresh("m"))
    return f"{program.pick(SCALARS)} {record.members[-1]}{program.maybe(f'[{program.number(1, 3)}]', 0.2)};"


def _bit_field(program: Program, record: Record) -> str:
    kind = program.pick(list(BITS))
    width = program.number(1, program.pick([7, BITS[kind]]))
    if program.chance(0.15):
        return f"{kind} : {program.pick([0, width])};"
    record.bit_fields.append(program.fresh("b"))
    return f"{kind} {record.bit_fields[-1]} : {width};"


def _plain_members(program: Program, record: Record) -> list[str]:
    share = program.pick([0, 0.4, 0.8])
    members = [
        (_bit_field if program.chance(share) else _scalar)(program, record) for _ in program.times(0, 5)
    ]
    if not record.members and not record.bit_fields:
        members.append(_scalar(program, record))
    return members


def _class(program: Program, records: list[Record]) -> Record:
    record = Record(program.fresh("R"), is_union=False)
    bases = _bases(program, record, records)
    members = _plain_members(program, record)
    for inner in program.some(records, 0, 1):
        record.members.append(program.fresh("m"))
        record.weight += inner.weight
        members.append(f"{inner.name} {record.members[-1]};")
    if program.chance(0.2):
        record.members.append(program.fresh("m"))
        members.append(
            f"{program.pick(['Aligned', 'alignas(8) char', 'alignas(16) short'])} {record.members[-1]};"
        )
    if program.chance(0.25):
        members.append(f"__device__ virtual void {program.fresh('method')}() {{}}")
    if program.chance(0.3):  # A derived class may then use the padding at the end.
        members.append(f"__device__ {record.name}() {{}}")
    program.random.shuffle(members)
    program.declare(*block(f"struct {program.maybe('alignas(32) ', 0.08)}{record.name}{bases}", members, ";"))
    return record


def _empty_class(program: Program, records: list[Record]) -> Record:
    record = Record(program.fresh("Empty"), is_union=False)
    bases = _bases(program, record, [other for other in records if other.name.startswith("Empty")])
    program.declare(f"struct {record.name}{bases} {{}};")
    return record


def _packed(program: Program, records: list[Record]) -> Record:
    record = Record(program.fresh("Packed"), is_union=False)
    members = _plain_members(program, record)
    if program.chance(0.6):
        program.declare(*block(f"struct __attribute__((packed)) {record.name}", members, ";"))
    else:
        program.declare(f"#pragma pack(push, {program.pick([1, 2, 4])})")
        program.declare(*block(f"struct {record.name}", members, ";"), "#pragma pack(pop)")
    return record


def _union(program: Program, records: list[Record]) -> Record:
    record = Record(program.fresh("Union"), is_union=True)
    program.declare(
        *block(f"union {record.name}", [_scalar(program, record) for _ in program.times(1, 3)], ";")
    )
    return record


def _measure(program: Program, record: Record) -> None:
    name = record.name
    addresses = [f"static_cast<{base.name}*>(&x)" for base in record.bases]
    addresses += [f"&x.{member}" for member in record.members]
    lines = [f"{name} x;", say(name, "int(sizeof x)", f"int(alignof({name}))")]
    lines.append(say("traits", *(f"int(std::{trait}<{name}>::value)" for trait in TRAITS)))
    lines.append(say("offsets", *(f"int((char*){address} - (char*)&x)" for address in addresses)))
    lines += [f"x.{bits} = {program.number(-(2**62), 2**62)};" for bits in record.bit_fields]
    for bits in program.some(record.bit_fields, 0, 2):
        lines.append(f"x.{bits} {program.pick(['^=', '|=', '&=', '/='])} {program.number(1, 999)};")
    lines += [f'printf(" %lld", (long long)x.{bits});' for bits in record.bit_fields]
    program.run(*block("", [*lines, NEW_LINE]))
