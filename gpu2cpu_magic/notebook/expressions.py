"""The Python that follows a line magic: a kernel, or a launch that is to be timed and not simply run."""

import ast
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from IPython.core.error import UsageError

from ..runtime.benchmark import Rival
from ..runtime.kernel import Kernel, Launch
from .messages import USERS_EXPRESSION

Namespace = dict[str, Any]
CUPY_OPTIONS = {"shared_mem", "stream"}
BENCH_USAGE = "write %cuda_bench kernel[grid, block](arguments), and then --vs EXPRESSION if you like"


def read_kernel(line: str, namespace: Namespace) -> Kernel:
    tree = _parsed(line)
    kernel = _deferred(tree, namespace)() if tree and not isinstance(tree, ast.Call) else None
    if not isinstance(kernel, Kernel):
        raise UsageError("%cuda_passes takes a kernel with no shape or arguments, as in %cuda_passes saxpy")
    return kernel


def read_benchmark(line: str, namespace: Namespace) -> tuple[Launch, Sequence[Any], list[Rival]]:
    """The launch, its arguments, and a rival for each `--vs`."""
    written, *rivals = re.split(r"(?:^|\s)--vs(?:=|\s|$)", line)
    if rivals and not written.strip():
        rivals[-1], written = _split_before_launch(rivals[-1])
    call = _parsed(written)
    if not isinstance(call, ast.Call):
        raise UsageError(f"there is no launch to time; {BENCH_USAGE}")
    return *_launch(call, namespace), [_rival(each, namespace) for each in rivals]


def _split_before_launch(text: str) -> tuple[str, str]:
    """For `--vs EXPRESSION LAUNCH`, where only a blank divides the two."""
    for blank in re.finditer(r"\s+(?=\w)", text):
        rival, launch = text[: blank.start()], text[blank.end() :]
        if _parsed(rival) and isinstance(_parsed(launch), ast.Call):
            return rival, launch
    return text, ""


def _launch(call: ast.Call, namespace: Namespace) -> tuple[Launch, Sequence[Any]]:
    callee = _deferred(call.func, namespace)()
    collecting = ast.Call(ast.Name("__collect__", ast.Load()), call.args, call.keywords)
    given, named = _deferred(
        collecting, namespace | {"__collect__": lambda *given, **named: (given, named)}
    )()
    if isinstance(callee, Launch):
        if named:
            raise UsageError(f"a kernel's arguments go by position; remove `{next(iter(named))}=`")
        return callee, given
    if not isinstance(callee, Kernel):
        raise UsageError(f"`{ast.unparse(call.func)}` is not a kernel; {BENCH_USAGE}")
    match dict(zip(("grid", "block", "args", "surplus"), given, strict=False)) | named:
        case {"grid": grid, "block": block, "args": [*arguments], **rest} if rest.keys() <= CUPY_OPTIONS:
            return callee[grid, block, rest.get("stream"), rest.get("shared_mem", 0)], arguments
    raise UsageError(f"{callee.name} needs a grid and a block; {BENCH_USAGE}")


def _rival(text: str, namespace: Namespace) -> Rival:
    tree = _parsed(text)
    if isinstance(tree, ast.Constant) and isinstance(tree.value, str):  # Quoted, as in a shell.
        return _rival(tree.value, namespace)
    if not tree:
        raise UsageError(f"--vs takes a Python expression, such as x.sum(), but got {text.strip()!r}")
    named = [namespace.get(each.id) for each in ast.walk(tree) if isinstance(each, ast.Name)]
    arrays = [each for each in named if isinstance(each, np.ndarray) and each.flags.writeable]
    return Rival(ast.get_source_segment(text.strip(), tree) or text, _deferred(tree, namespace), arrays)


def _parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        return None


def _deferred(tree: ast.expr, namespace: Namespace) -> Callable[[], Any]:
    code = compile(ast.fix_missing_locations(ast.Expression(tree)), USERS_EXPRESSION, "eval")
    return lambda: eval(code, namespace)
