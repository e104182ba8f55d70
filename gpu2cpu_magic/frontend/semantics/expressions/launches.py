"""A launch in device code: `child<<<grid, block>>>(arguments)`, which is known as dynamic parallelism."""

from __future__ import annotations

from pycparser import c_ast

from ...errors import fail, unsupported
from ...syntax import nodes
from .. import c_types as c
from .. import tree
from ..conversions import call_errors, overloads, values
from ..declarations import kernels
from ..entities import Functions
from ..names.scopes import Scope
from . import analyse, calls


def launch(node: nodes.Launch, scope: Scope) -> tree.Expression:
    """It is typed as a call of the kernel, whose receiver is the configuration that the library checks."""
    span, name = node.coord, node.kernel
    found = scope.require(name.name, name.coord) if isinstance(name, c_ast.ID) else None
    if not isinstance(found, Functions):
        unsupported("launches through pointers in device code", name.coord)
    if not 2 <= len(node.configuration) <= 4:
        fail(
            "syntax",
            "a launch takes a grid and a block, and may also take shared bytes and a stream",
            span,
        )
    arguments = analyse.arguments(node.arguments.exprs, scope)
    resolution = overloads.Resolution(found.name, scope, span)
    calls.add_free_functions(resolution, found, arguments)
    kernel = (resolution.best(arguments) or call_errors.refuse_call(resolution, arguments)).function
    assert kernel
    if not kernel.is_kernel:
        fail("type", f"`{kernel.title}` is not `__global__`, so it cannot be launched", span)
    calls.use(kernel, scope, span, None)

    bound = tree.Literal(c.UNSIGNED, span, kernels.most_threads(kernel))
    configure = Functions("__runtime_configure", (scope.top.library,))
    given = [bound, *analyse.arguments(node.configuration, scope)]
    configuration = values.as_object(calls.free_call(configure, given, scope, span, is_bare=False), scope)
    return calls.with_arguments(
        kernel, arguments, scope, lambda passed: tree.Call(c.VOID, span, kernel, configuration, passed)
    )
