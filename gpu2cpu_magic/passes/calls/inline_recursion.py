"""The pass that copies the first level of a recursion into the kernel."""

from typing import Any

from ...analysis.calls import calls_in, has_independent_calls
from ...analysis.points_to import size_of
from ...ir.nodes import Function, Op, Operand, Program, regions_within, substitute, walk
from ...ir.rewriting import rewrite
from ..normalise.inline import copy_of_callee
from ..remarks import PassResult
from ..thread_loops import thread_loops

MOST_COPIED = 1500  # Operations.
LARGEST_VARIABLES = 1024  # The bytes of one function's variables. Each copy of it needs them anew.


def inline_recursion(program: Program) -> PassResult:
    """Inlines each recursive function once along each chain of calls (recursive inlining).

    What is inlined can run in lanes, and what is still called cannot. Most of the work is often at the top:
    a list's virtual `hit` calls `hit` on each of its items, and could reach itself, but they are all spheres.

        world->hit(ray);   =>   for each item of the world
                                    if it is a sphere, the code of sphere::hit
                                    if it is a list, call list::hit

    It goes one level at a time, and stops before the kernel would grow long.
    """
    result = PassResult()
    if not has_independent_calls(program):
        return result
    (threads,) = thread_loops(program)
    body = threads.regions[0]
    allowance = MOST_COPIED
    # The calls of one level, each with the functions whose copies it is inside.
    level: dict[Op, set[str]] = {call: set() for call in calls_in(body.ops)}
    while level:
        deeper: dict[Op, set[str]] = {}
        returned: dict[Any, Operand] = {}
        variables: list[Op] = []
        for call, rewriter in rewrite(regions_within(body)):
            if call not in level or call.detail in level[call]:
                continue
            callee = program.functions[call.detail]
            size = len(list(walk(callee.body.ops)))
            if size > allowance or _bytes_of_variables(callee) > LARGEST_VARIABLES:
                continue
            allowance -= size
            call.substitute(returned)
            copies = copy_of_callee(call, callee, returned)
            variables += [op for op in copies if op.code == "local"]
            rewriter.ops += [op for op in copies if op.code != "local"]
            rewriter.erase()
            deeper |= {inner: level[call] | {callee.name} for inner in calls_in(copies)}
            result.did(f"inlined one level of `{callee.name}`", call.span)
        body.ops[:0] = variables
        substitute(body.ops, returned)
        level = deeper
    return result.without_repeats()


def _bytes_of_variables(function: Function) -> int:
    return sum(size_of(op.result) or 0 for op in walk(function.body.ops) if op.code == "local")
