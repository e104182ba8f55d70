"""Makes plain variables, which the analysis can follow, of numbers that need not be in memory.

There are three such rewrites:

    int *p = &m; *p = 1;             =>   m = 1;                 `forward_addresses`
    for (i = 0; i < s.n; i++)        =>   ... i < s_n ...        `scalarise_structs`
    omp parallel for private(g)      =>   a local copy of `g`    `copy_for_clauses`
"""

from collections import defaultdict

from ...ir.builder import Builder
from ...ir.nodes import Op, Operand, Region, Value, Variable, defined_by, regions_within, substitute, walk
from ...ir.types import Array, Pointer, Scalar, Struct, target_of
from ..analysis.variables import declared_in, name_of, plain_variables, stores_in, users_in


def remove_ops(body: Region, unwanted: set[Op]) -> None:
    for region in regions_within(body):
        region.ops = [op for op in region.ops if op not in unwanted]


def forward_addresses(body: Region) -> None:
    """Replaces a pointer that only ever holds one variable's address, as after `scale(&m)` is inlined."""
    users, plain = users_in(body.ops), plain_variables(body.ops)
    same: dict[Operand, Operand] = {}
    for region in regions_within(body):
        for op in region.ops:
            if op.code == "store" and (variable := op.operands[0]) in plain:
                address, (first, *later) = same.get(op.operands[1], op.operands[1]), users[variable]
                local = defined_by(address, "local")
                is_fixed = first is op and all(user.code == "load" for user in later)
                is_whole = local and not isinstance(local.attributes["content"], Array)
                if is_whole and is_fixed and defined_by(variable, "local") in region.ops:
                    same |= {load.result: address for load in later} | {variable: variable}
    substitute(body.ops, same)
    remove_ops(body, {store for store in stores_in(body.ops) if store.operands[0] in same})


def structs_in_limits(body: Region) -> set[Operand]:
    """The structs that have a field in a loop's test, as `p` has in `i < p.n`."""
    tests = (op for loop in walk(body.ops) if loop.code == "while" for op in loop.regions[0].ops)
    return {op.operands[0] for op in tests if op.code == "field" and defined_by(op.operands[0], "local")}


def scalarise_structs(body: Region) -> None:
    """Scalar replacement of aggregates: makes a variable of each field, such as `p.n`.

    That is done if `p` is declared outside the loops, and is used only by its fields.
    """
    users, in_loops = users_in(body.ops), declared_in(op for op in walk(body.ops) if op.code == "while")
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
        uses = users[address]
        is_plain = all(op.code in ("load", "store") and address not in op.operands[1:] for op in uses)
        return {name: [address]} if is_plain else None
    if len({field.offset for field in struct.fields.values()}) < len(struct.fields):
        return None
    found: dict[str, list[Value]] = defaultdict(list)
    for op in users[address]:
        is_field = op.code == "field" and not isinstance(struct.fields[op.detail].type, Array)
        inner = _fields_of(op.result, f"{name}_{op.detail}", users) if is_field else None
        if inner is None:
            return None
        for path, addresses in inner.items():
            found[path] += addresses
    return found


def copy_for_clauses(body: Region) -> None:
    """Gives a directive's loop copies of those variables in its clauses that are not plain."""
    plain = plain_variables(body.ops)
    for region in regions_within(body):
        for loop in [op for op in region.ops if "directive" in op.attributes]:
            named, own = {word.value for word in loop.attributes["directive"].names}, declared_in([loop])
            before, after = Builder(span=loop.span), Builder(span=loop.span)
            at = region.ops.index(loop)
            starts = {op.operands[0]: op.operands[1] for op in region.ops[:at][-1:] if op.code == "store"}
            changed = (operand for op in walk([loop]) if op.code != "load" for operand in op.operands)
            for place in dict.fromkeys(changed):
                name = name_of(place)
                if place not in plain and place not in own and _is_single(place) and name in named:
                    copy = before.local(target_of(place.type), name)
                    before.store(copy, starts.get(place) or before.load(place))
                    substitute([loop], {place: copy})
                    if name not in loop.attributes["directive"].private:
                        after.store(place, after.load(copy))
            region.ops[at : at + 1] = *before.ops, loop, *after.ops


def _is_single(place: Operand) -> bool:
    """Whether it is a variable that holds one number or one pointer."""
    local = defined_by(place, "local")
    content = place.content if isinstance(place, Variable) else local and local.attributes["content"]
    return isinstance(content, Scalar | Pointer)
