"""Makes plain variables, which the analysis can follow, of what is in memory for no good reason."""

from collections import defaultdict

from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Region, Value, Variable, defined_by, regions_within, substitute, walk
from ...ir.types import Array, Pointer, Scalar, Struct, target_of
from ..analysis.variables import declared_in, name_of, plain_variables


def _users(body: Region) -> dict[Operand, list[Op]]:
    users = defaultdict(list)
    for op in walk(body.ops):
        for each in op.operands:
            users[each].append(op)
    return users


def forward_addresses(body: Region) -> None:
    """Once `scale(&m)` is inlined, its parameter is just a name for `m`."""
    users, plain = _users(body), plain_variables(body.ops)
    same: dict[Operand, Operand] = {}
    for region in regions_within(body):
        for op in region.ops:
            if op.code == "store" and (variable := op.operands[0]) in plain:
                address, (first, *later) = same.get(op.operands[1], op.operands[1]), users[variable]
                local = defined_by(address, "local")
                is_fixed = first is op and all(each.code == "load" for each in later)
                is_whole = local and not isinstance(local.attributes["content"], Array)
                if is_whole and is_fixed and defined_by(variable, "local") in region.ops:
                    same |= {each.result: address for each in later} | {variable: variable}
    substitute(body.ops, same)
    for region in regions_within(body):
        region.ops = [op for op in region.ops if op.code != "store" or op.operands[0] not in same]


def gives_limits(body: Region) -> set[Operand]:
    """The structs that have a field in a loop's test, as `p` has in `i < p.n`."""
    tests = (op for loop in walk(body.ops) if loop.code == "while" for op in loop.regions[0].ops)
    return {op.operands[0] for op in tests if op.code == "field" and defined_by(op.operands[0], "local")}


def unpack_structs(body: Region) -> None:
    """`p.n` becomes a variable, if `p` is declared outside the loops and is used only by its fields."""
    users, in_loops = _users(body), declared_in(op for op in walk(body.ops) if op.code == "while")
    variables: dict[Operand, Operand] = {}
    for region in regions_within(body):
        code = Builder()
        for op in region.ops:
            struct, code.span = op.attributes.get("content"), op.span
            if op.code == "local" and isinstance(struct, Struct) and op.result not in in_loops:
                fields = _fields_of(op.result, name_of(op.result), users)
                for name, uses in (fields or {}).items():
                    variables |= dict.fromkeys(uses, code.local(target_of(uses[0].type), name))
            code.ops.append(op)
        region.ops = code.ops
    substitute(body.ops, variables)


def _fields_of(address: Value, name: str, users: dict[Operand, list[Op]]) -> dict[str, list[Value]] | None:
    """The addresses of each number and pointer in it. None if one escapes, or two fields share bytes."""
    struct = target_of(address.type)
    if not isinstance(struct, Struct):
        is_plain = all(
            op.code in ("load", "store") and address not in op.operands[1:] for op in users[address]
        )
        return {name: [address]} if is_plain else None
    if len({each.offset for each in struct.fields.values()}) < len(struct.fields):
        return None
    found: dict[str, list[Value]] = defaultdict(list)
    for op in users[address]:
        is_field = op.code == "field" and not isinstance(struct.fields[op.detail].type, Array)
        if not is_field or (inner := _fields_of(op.result, f"{name}_{op.detail}", users)) is None:
            return None
        for each, uses in inner.items():
            found[each] += uses
    return found


def copy_for_clauses(body: Region) -> None:
    """A directive's loop works on copies of the globals that it names, and of variables with an address."""
    plain = plain_variables(body.ops)
    for region in regions_within(body):
        for loop in [op for op in region.ops if "directive" in op.attributes]:
            named, own = {each.value for each in loop.attributes["directive"].names}, declared_in([loop])
            before, after = Builder(span=loop.span), Builder(span=loop.span)
            at = region.ops.index(loop)
            starts = {op.operands[0]: op.operands[1] for op in region.ops[:at][-1:] if op.code == "store"}
            changed = (one for op in walk([loop]) if op.code != "load" for one in op.operands)
            for each in dict.fromkeys(changed):
                if each not in plain and each not in own and _is_single(each) and name_of(each) in named:
                    copy = before.local(target_of(each.type), name_of(each))
                    before.store(copy, starts.get(each) or before.load(each))
                    substitute([loop], {each: copy})
                    if name_of(each) not in loop.attributes["directive"].private:
                        after.store(each, after.load(copy))
            region.ops[at : at + 1] = *before.ops, loop, *after.ops


def _is_single(place: Operand) -> bool:
    local = defined_by(place, "local")
    content = place.content if isinstance(place, Variable) else local and local.attributes["content"]
    return isinstance(content, Scalar | Pointer)
