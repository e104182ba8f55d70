"""The Python that follows a line magic: a kernel, or a launch that is to be measured and not simply run."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from IPython.core.error import UsageError

from ..display.profile.report import Profile
from ..display.requests import compare, label_of, profile_of, rival_from, sweep_over
from ..display.speedups.table import Speedups
from ..measure.benchmarks import Benchmark, Rival
from ..measure.candidates import Python
from ..measure.replay import Invocation
from ..runtime.kernel import Kernel, Launch
from ..wording import suggestion
from .messages import USERS_EXPRESSION

Namespace = dict[str, Any]
Written = list[tuple[str, ast.expr]]  # Expressions, each with its text.
CUPY_OPTIONS = {"shared_mem", "stream"}
FLAGS = {
    "%cuda_bench": ("--vs", "--passes", "--targets", "--sweep"),
    "%cuda_profile": ("--vs",),
    "%cuda_passes": ("--at",),
}
FLAG = re.compile(r"(?<!\S)(--[A-Za-z][\w-]*|-(?:vs|passes|targets|sweep|at))(=|\s|$)")
SWITCHES = ("--passes", "--targets")
USAGE = "write {} kernel[grid, block](arguments), and then --vs EXPRESSION if you like"


def read_kernels_and_pass(line: str, namespace: Namespace) -> tuple[list[Kernel], str]:
    """An offloaded function stands for its kernels."""
    written, flags = _split_at_flags(line)
    _check_flags("%cuda_passes", flags)
    tree = _parsed(written)
    named: Any = tree and not isinstance(tree, ast.Call) and _deferred(tree, namespace)()
    kernels = named._as_kernels() if hasattr(type(named), "_as_kernels") else [named]
    if not kernels:
        raise UsageError(f"no loop of {named.name} runs in parallel, so it has no kernel")
    if not isinstance(kernels[0], Kernel):
        raise UsageError("%cuda_passes takes a kernel with no shape or arguments, as in %cuda_passes saxpy")
    start = flags[-1][1].partition("#")[0].strip() if flags else ""
    if flags and not start:
        raise UsageError("--at needs a pass, as in --at vectorise")
    return kernels, start


def run_benchmark(line: str, namespace: Namespace) -> Speedups:
    call, rivals, flags = _read_line("%cuda_bench", line)
    sweeps = [text for flag, text in flags if flag == "--sweep"]
    has_each_pass, has_every_target = (each in dict(flags) for each in SWITCHES)

    def benchmark(names: Namespace) -> Benchmark:
        found = _benchmark("%cuda_bench", call, rivals, names, has_shapes=not sweeps)
        return replace(found, has_every_target=has_every_target)

    if not sweeps:
        return compare(benchmark(namespace), has_each_pass)
    name, _, values = map(str.strip, sweeps[0].partition("="))
    if len(sweeps) > 1 or not name.isidentifier() or not (tree := _parsed(values)):
        raise UsageError("--sweep takes one variable and its values, as in --sweep n=256, 1024, 4096")
    if not any(name in _names(each) for each in (call, *(tree for _, tree in rivals))):
        raise UsageError(f"the line does not use `{name}`, so every point of the sweep would be the same")
    given = _deferred(tree, namespace)()
    return sweep_over(name, given, lambda value: benchmark(namespace | {name: value}), has_each_pass)


def run_profile(line: str, namespace: Namespace) -> Profile:
    call, rivals, _ = _read_line("%cuda_profile", line)
    return profile_of(_benchmark("%cuda_profile", call, rivals, namespace, has_shapes=True))


def _benchmark(
    magic: str, call: ast.Call, rivals: Written, namespace: Namespace, has_shapes: bool
) -> Benchmark:
    def rival(text: str, tree: ast.expr) -> Rival:
        if isinstance(tree, ast.Call) and _is_kernel(tree.func, namespace):
            other, own = _launch(magic, tree, namespace)
            invocation = Invocation.of(other, own)
            return label_of(invocation, has_shapes), invocation
        named = [namespace.get(each) for each in _names(tree)]
        arrays = [each for each in named if isinstance(each, np.ndarray) and each.flags.writeable]
        if (function := _function(tree, namespace)) is None:
            return text, Python(_deferred(tree, namespace), arrays)
        label, made = rival_from(
            "" if isinstance(function, Launch) else text, function, arguments, has_shapes
        )
        return label, replace(made, arrays=arrays) if isinstance(made, Python) else made

    launch, arguments = _launch(magic, call, namespace)
    first = Invocation.of(launch, arguments)
    return Benchmark(label_of(first, has_shapes), first, [rival(*each) for each in rivals])


def _read_line(magic: str, line: str) -> tuple[ast.Call, Written, list[tuple[str, str]]]:
    """The launch, its rivals, and each flag with the text after it. The launch may come first or last."""
    written, flags = _split_at_flags(line)
    if flags and not written.strip():
        flag, text = flags[-1]
        text, written = ("", text) if flag in SWITCHES else _split_before_launch(text)
        flags[-1] = flag, text
    _check_flags(magic, flags)
    for flag, text in flags:
        if flag in SWITCHES and text.partition("#")[0].strip():
            raise UsageError(f"{flag} takes nothing, but got {text.strip()!r}")
    call = _parsed(written)
    if not isinstance(call, ast.Call):
        raise UsageError(f"there is no launch to measure; {USAGE.format(magic)}")
    return call, [each for flag, text in flags if flag == "--vs" for each in _rivals(text)], flags


def _split_at_flags(line: str) -> tuple[str, list[tuple[str, str]]]:
    line = line.rstrip().removesuffix(";")
    marks = list(_flags_in(line))
    first, *ends = (*(each.start() for each in marks), len(line))
    return line[:first], [(each[1], line[each.end() : end]) for each, end in zip(marks, ends, strict=True)]


def _check_flags(magic: str, flags: Sequence[tuple[str, str]]) -> None:
    for flag, _ in flags:
        if flag not in FLAGS[magic]:
            raise UsageError(f"{magic} has no flag {flag}; {suggestion(flag.lower(), FLAGS[magic])}")


def _flags_in(line: str) -> Iterator[re.Match[str]]:
    """Those that are outside brackets, strings and comments. A known one may have lost a dash."""
    depth = 0
    with suppress(tokenize.TokenError, SyntaxError):  # The parser will refuse it.
        for token in tokenize.generate_tokens(io.StringIO(line).readline):
            depth += (token.string in ("(", "[", "{")) - (token.string in (")", "]", "}"))
            if token.string == "-" and not depth and (flag := FLAG.match(line, token.start[1])):
                yield flag


def _split_before_launch(text: str) -> tuple[str, str]:
    """For `--vs EXPRESSION LAUNCH`, where only a blank divides the two."""
    for blank in re.finditer(r"\s+(?=\w)", text):
        value, launch = text[: blank.start()], text[blank.end() :]
        if _parsed(re.sub(r"^\s*\w+\s*=(?!=)", "", value)) and isinstance(_parsed(launch), ast.Call):
            return value, launch
    return text, ""


def _launch(magic: str, call: ast.Call, namespace: Namespace) -> tuple[Launch, Sequence[Any]]:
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
        raise UsageError(f"`{ast.unparse(call.func)}` is not a kernel; {USAGE.format(magic)}")
    match dict(zip(("grid", "block", "args", "surplus"), given, strict=False)) | named:
        case {"grid": grid, "block": block, "args": [*arguments], **rest} if rest.keys() <= CUPY_OPTIONS:
            return callee[grid, block, rest.get("stream"), rest.get("shared_mem", 0)], arguments
    raise UsageError(f"{callee.name} needs a grid and a block; {USAGE.format(magic)}")


def _rivals(text: str) -> Written:
    tree = _parsed(text)
    if isinstance(tree, ast.Constant) and isinstance(tree.value, str):  # Quoted, as in a shell.
        return _rivals(tree.value)
    if not tree:
        raise UsageError(f"--vs takes a Python expression, such as x.sum(), but got {text.strip()!r}")
    is_launches = isinstance(tree, ast.Tuple) and all(
        isinstance(each, ast.Call) and isinstance(each.func, ast.Subscript) for each in tree.elts
    )
    trees = tree.elts if isinstance(tree, ast.Tuple) and is_launches else [tree]
    return [(ast.get_source_segment(text.strip(), each) or text, each) for each in trees]


def _function(tree: ast.expr, namespace: Namespace) -> Any:
    """What a rival such as `np.dot`, `other[g, b]` or a lambda stands for: it is the call that counts."""
    is_inert = isinstance(tree, ast.Lambda | ast.Name | ast.Attribute) or (
        isinstance(tree, ast.Subscript) and _is_kernel(tree, namespace)
    )
    has_call = isinstance(tree, ast.Attribute) and any(isinstance(each, ast.Call) for each in ast.walk(tree))
    value = _deferred(tree, namespace)() if is_inert and not has_call else None
    return value if callable(value) else None


def _is_kernel(tree: ast.expr, namespace: Namespace) -> bool:
    """Nothing is called to find out, as a call may change the user's arrays."""
    match tree:
        case ast.Subscript(value=inner) if _is_kernel(inner, namespace):
            return True
        case _ if any(isinstance(each, ast.Call) for each in ast.walk(tree)):
            return False
    return isinstance(_deferred(tree, namespace)(), Kernel | Launch)


def _names(tree: ast.expr) -> set[str]:
    return {each.id for each in ast.walk(tree) if isinstance(each, ast.Name)}


def _parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        return None


def _deferred(tree: ast.expr, namespace: Namespace) -> Callable[[], Any]:
    code = compile(ast.fix_missing_locations(ast.Expression(tree)), USERS_EXPRESSION, "eval")
    return lambda: eval(code, namespace)
