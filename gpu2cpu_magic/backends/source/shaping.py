"""Gives loops and branches their usual shapes, and declares each variable where it is needed.

    k = 0;  loop { test k < n;  body { ...;  k = k + 1; } }     =>     for (int k = 0; k < n; k++) { ... }

The IR is structured already, so there is no control-flow graph to restructure, as a decompiler must. A loop
that fits no header becomes `while (true)`, with a `break`.
"""

from collections import Counter
from collections.abc import Callable

from ...ir.nodes import TRUE
from ...ir.types import VOID
from . import tree
from .tree import (
    BODY,
    START,
    Expression,
    Name,
    SourceFunction,
    Statement,
    names_in,
    negation,
    node_of,
    parts_of,
)


def merge_parameters(routine: SourceFunction, may_assign: bool) -> None:
    """Makes one variable of each parameter and the local that the front end copied it to.

    Without `may_assign`, threads share the parameter, so this is done only if the local never changes.
    """
    body = routine.body
    mentions, address_taken = Counter(tree.parts_in(body)), tree.address_taken_in(body)
    targets = (statement.target for statement in tree.statements_in(body) if statement.target)
    writes = Counter(map(tree.owner_of, targets))
    parameters: dict[Name, Name] = {}
    for block in tree.blocks_in(body):
        for copy in block[:]:
            local, value = copy.target, copy.value
            if not (isinstance(local, Name) and isinstance(value, Name) and local.kind == "local"):
                continue
            is_constant = writes[local] == 1 and local not in address_taken
            if value in routine.parameters and mentions[value] == 1 and (may_assign or is_constant):
                parameters[local] = value
                block.remove(copy)
    tree.replace_names(body, parameters)


def shape(routine: SourceFunction, is_header: Callable[[Statement], bool]) -> None:
    """Tidies each branch and loop. `is_header` is the writer's test of what fits a loop's first line."""
    body = routine.body
    if (
        len(body) > 1
        and body[-1].code == "return"
        and (routine.returns is VOID or _always_returns(body[:-1]))
    ):
        body.pop()
    for block in reversed(tree.blocks_in(body)):
        for statement in block[:]:
            if statement.code == "if":
                _shape_branch(statement)
            elif statement.code == "loop":
                _shape_loop(statement, block, is_header)


def _always_returns(block: list[Statement]) -> bool:
    if block and block[-1].code == "if":
        return all(map(_always_returns, block[-1].blocks))
    return bool(block) and block[-1].code == "return"


def _shape_branch(branch: Statement) -> None:
    """Turns `if (c) {} else { ... }` into `if (!c) { ... }`."""
    if branch.value and branch.blocks[1] and not branch.blocks[0]:
        branch.value = negation(branch.value)
        branch.blocks.reverse()


def _shape_loop(loop: Statement, block: list[Statement], is_header: Callable[[Statement], bool]) -> None:
    """Makes a `for` of the loop if it can, and else a plain `while`.

    Afterwards it has no statements in its test, and has a start and a step only if they make a header.
    """
    start, test, body, step = loop.blocks
    is_body_first = loop.attributes.get("body_first")
    assert loop.value
    if not step and not test and body and _is_counting(body[-1], loop.value) and not _continues(body):
        step.append(body.pop())
    if step and not test and not is_body_first:
        start += _start_of(step[-1].target, block[: block.index(loop)])
    if not test and is_header(loop):
        block[:] = [statement for statement in block if statement not in start]
        return

    check = list(test)
    if loop.value != TRUE:
        check.append(Statement("if", negation(loop.value), blocks=[[Statement("break")], []], span=loop.span))
    opening = check if test and not is_body_first else []
    ending = check if is_body_first else step
    for inner in _continues(body):  # A `continue` would skip the ending, so it gets a copy of its own.
        inner[-1:-1] = [statement.copy() for statement in ending]
    loop.blocks = [[], [], opening + body + ending, []]
    loop.value = TRUE if is_body_first or test else loop.value
    loop.attributes = {}


def _is_counting(statement: Statement, condition: Expression) -> bool:
    """Whether the statement updates a variable that the condition tests, as a loop's step does."""
    name, value = statement.target, statement.value
    if not (isinstance(name, Name) and value and node_of(condition, "lt", "le", "gt", "ge", "ne", "convert")):
        return False
    return name.kind == "value" and name in parts_of(condition) and name in parts_of(value)


def _start_of(counter: Expression | None, before: list[Statement]) -> list[Statement]:
    """The statement that gives the counter its first value, if it can move down into the loop's header."""
    between: list[Statement] = []
    for statement in reversed(before):
        if statement.code != "assign" or not isinstance(statement.target, Name):
            break
        if statement.target is counter:
            own = names_in([statement])
            is_free = counter not in names_in(between) and all(later.target not in own for later in between)
            is_quiet = not tree.nodes_in([statement, *between], "call", "atomic", "volatile")
            return [statement] if not between or (is_free and is_quiet) else []
        between.append(statement)
    return []


def _continues(block: list[Statement]) -> list[list[Statement]]:
    """The blocks that end in this loop's `continue`."""
    found = [block] if block and block[-1].code == "continue" else []
    sides = [side for statement in block if statement.code == "if" for side in statement.blocks]
    return found + [inner for side in sides for inner in _continues(side)]


def declare(routine: SourceFunction) -> None:
    """Declares each variable in the innermost block that has all its uses and outlasts its value."""
    names = names_in(routine.body)
    lasting = [Statement("declare", target=name, span=name.span) for name in names if name.kind == "slot"]
    own = [name for name in names if name.kind in ("local", "value")]
    _declare(routine.body, own, tree.address_taken_in(routine.body))
    routine.body[:0] = lasting


def _declare(block: list[Statement], names: list[Name], address_taken: set[Expression]) -> None:
    """Declares these names in the block, or passes them on to an inner one."""
    mentions: dict[Name, list[Statement]] = {name: [] for name in names}
    for statement in block:
        for name in filter(mentions.__contains__, names_in([statement])):
            mentions[name].append(statement)
    inward: dict[int, list[Name]] = {}
    for name, (first, *others) in mentions.items():
        home = None if others else _inner_home(first, name, name in address_taken)
        if home is not None:
            inward.setdefault(id(home), []).append(name)
        elif _is_set_by(first, name) and (first.code == "assign" or not (others or name in address_taken)):
            assignment = first.blocks[START][0] if first.blocks else first
            assignment.code = "declare"
        else:
            block.insert(block.index(first), Statement("declare", target=name, span=name.span or first.span))
    for inner in (inner for statement in block for inner in statement.blocks):
        _declare(inner, inward.get(id(inner), []), address_taken)


def _is_set_by(statement: Statement, name: Name) -> bool:
    """Whether the statement gives the name a value that does not depend on its last one."""
    if statement.code == "loop":
        return any(_is_set_by(start, name) for start in statement.blocks[START])
    return statement.target is name and statement.value is not None and name not in parts_of(statement.value)


def _inner_home(statement: Statement, name: Name, is_taken: bool) -> list[Statement] | None:
    """The one block of the statement in which the name can be declared, if there is one."""
    homes = [block for block in statement.blocks if name in names_in(block)]
    if len(homes) != 1 or name in parts_of(*statement.expressions):
        return None
    if statement.code == "threads":
        return homes[0]
    if is_taken or (statement.code == "loop" and homes[0] is not statement.blocks[BODY]):
        return None
    may_forget = statement.code == "if" or name.kind == "value" or _is_fresh(homes[0], name, statement)
    return homes[0] if may_forget else None


def _is_fresh(block: list[Statement], name: Name, loop: Statement) -> bool:
    """Whether no iteration of the loop reads what the one before left in the variable."""
    if name.span and loop.span and name.span.source is loop.span.source:
        spans = (statement.span for statement in tree.statements_in(block))
        ends = [span.end for span in spans if span and span.source is name.span.source]
        if ends and loop.span.start < name.span.start <= max(ends):  # The user declared it in the loop.
            return True
    first, *others = (statement for statement in block if name in names_in([statement]))
    if _is_set_by(first, name):
        return True
    home = None if others else _inner_home(first, name, False)
    return home is not None and (first.code == "loop" or _is_fresh(home, name, loop))
