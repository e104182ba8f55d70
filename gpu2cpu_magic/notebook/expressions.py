"""Reads and runs the Python that follows `%cuda_passes`, `%cuda_bench` and `%cuda_profile`.

    %cuda_bench saxpy[blocks, 256](n, 2.0, x, y) --vs 2 * x + y

The line is cut at its flags, and each piece is parsed as an expression. A launch must be measured and not
simply run, so its syntax tree is taken apart: the kernel and the arguments are evaluated, but not the call.
"""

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

from ..display.arguments import labelled, read_rival
from ..display.measuring import profile_of, speedups_of, sweep_over
from ..display.profile.report import Profile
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
SWITCHES = ("--passes", "--targets")  # The flags that take no value.
NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
USAGE = "write {} kernel[grid, block](arguments), and then --vs EXPRESSION if you like"


def read_kernels_and_pass(line: str, namespace: Namespace) -> tuple[list[Kernel], str]:
    """The kernels that `%cuda_passes` names, and the pass to open at, or "" for none.

    An offloaded function or an ODE model stands for its kernels.
    """
    written, flags = _split_at_flags("%cuda_passes", line)
    tree = _parsed(written)
    named: Any = _evaluated(tree, namespace) if tree and not isinstance(tree, ast.Call) else None
    kernels = named.as_kernels() if hasattr(type(named), "as_kernels") else [named]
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
    has_each_pass, has_every_target = (switch in dict(flags) for switch in SWITCHES)

    def benchmark(variables: Namespace) -> Benchmark:
        evaluated = _benchmark("%cuda_bench", call, rivals, namespace | variables, has_shapes=not sweeps)
        return replace(evaluated, has_every_target=has_every_target)

    if not sweeps:
        return speedups_of(benchmark({}), has_each_pass)
    name, _, values_text = map(str.strip, sweeps[0].partition("="))
    values_tree = _parsed(values_text)
    if len(sweeps) > 1 or not name.isidentifier() or not values_tree:
        raise UsageError("--sweep takes one variable and its values, as in --sweep n=256, 1024, 4096")
    if name not in _names(call) and not any(name in _names(tree) for _, tree in rivals):
        raise UsageError(f"the line does not use `{name}`, so every point of the sweep would be the same")
    values = _evaluated(values_tree, namespace)
    return sweep_over(name, values, lambda value: benchmark({name: value}), has_each_pass)


def run_profile(line: str, namespace: Namespace) -> Profile:
    call, rivals, _ = _read_line("%cuda_profile", line)
    return profile_of(_benchmark("%cuda_profile", call, rivals, namespace, has_shapes=True))


def _benchmark(
    magic: str, call: ast.Call, rivals: Written, namespace: Namespace, has_shapes: bool
) -> Benchmark:
    """Evaluates a launch and its rivals, without running any of them."""

    def rival(text: str, tree: ast.expr) -> Rival:
        if isinstance(tree, ast.Call) and _is_kernel(tree.func, namespace):
            return labelled(Invocation.of(*_launch(magic, tree, namespace)), has_shapes)
        # Python runs on the user's own arrays, so those that it names must be put back afterwards.
        named = [namespace.get(name) for name in _names(tree)]
        arrays = [value for value in named if isinstance(value, np.ndarray) and value.flags.writeable]
        function = _function(tree, namespace)
        if function is None:
            return text, Python(_deferred(tree, namespace), arrays)
        label = "" if isinstance(function, Launch) else text
        label, made = read_rival(label, function, arguments, has_shapes)
        return label, replace(made, arrays=arrays) if isinstance(made, Python) else made

    launch, arguments = _launch(magic, call, namespace)
    title, first = labelled(Invocation.of(launch, arguments), has_shapes)
    return Benchmark(title, first, [rival(text, tree) for text, tree in rivals])


def _read_line(magic: str, line: str) -> tuple[ast.Call, Written, list[tuple[str, str]]]:
    """The launch, its rivals, and each flag with the text after it. The launch may come first or last."""
    written, flags = _split_at_flags(magic, line)
    if flags and not written.strip():
        flag, text = flags[-1]
        text, written = ("", text) if flag in SWITCHES else _split_before_launch(text)
        flags[-1] = flag, text
    for flag, text in flags:
        if flag in SWITCHES and text.partition("#")[0].strip():
            raise UsageError(f"{flag} takes nothing, but got {text.strip()!r}")
    call = _parsed(written)
    if not isinstance(call, ast.Call):
        raise UsageError(f"there is no launch to measure; {USAGE.format(magic)}")
    return call, [rival for flag, text in flags if flag == "--vs" for rival in _rivals(text)], flags


def _split_at_flags(magic: str, line: str) -> tuple[str, list[tuple[str, str]]]:
    """The text before the first flag, and each flag with the text that follows it."""
    line = line.rstrip().removesuffix(";")
    flags = list(_flags_in(line))
    for flag in flags:
        if flag[1] not in FLAGS[magic]:
            raise UsageError(f"{magic} has no flag {flag[1]}; {suggestion(flag[1].lower(), FLAGS[magic])}")
    first, *ends = [flag.start() for flag in flags] + [len(line)]
    return line[:first], [(flag[1], line[flag.end() : end]) for flag, end in zip(flags, ends, strict=True)]


def _flags_in(line: str) -> Iterator[re.Match[str]]:
    """The flags that are outside brackets, strings and comments. A known one may have only one dash."""
    depth = 0
    with suppress(tokenize.TokenError, SyntaxError):  # The parser will refuse it.
        for token in tokenize.generate_tokens(io.StringIO(line).readline):
            depth += NESTING.get(token.string, 0)
            if token.string == "-" and not depth and (flag := FLAG.match(line, token.start[1])):
                yield flag


def _split_before_launch(text: str) -> tuple[str, str]:
    """Cuts a flag's value from a launch that follows it, at the first blank where both sides parse."""
    for blank in re.finditer(r"\s+(?=\w)", text):
        value, launch = text[: blank.start()], text[blank.end() :]
        if _parsed(re.sub(r"^\s*\w+\s*=(?!=)", "", value)) and isinstance(_parsed(launch), ast.Call):
            return value, launch
    return text, ""


def _launch(magic: str, call: ast.Call, namespace: Namespace) -> tuple[Launch, Sequence[Any]]:
    """A launch in Numba's spelling or CuPy's, and its arguments."""
    callee = _evaluated(call.func, namespace)
    # The same arguments are given to a function that only returns them.
    collector = {"__collect__": lambda *given, **named: (given, named)}
    collecting = ast.Call(ast.Name("__collect__", ast.Load()), call.args, call.keywords)
    given, named = _evaluated(collecting, namespace | collector)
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
    """The expression after one `--vs`. A tuple of launches is several rivals, and any other tuple is one."""
    tree = _parsed(text)
    if isinstance(tree, ast.Constant) and isinstance(tree.value, str):  # Quoted, as in a shell.
        return _rivals(tree.value)
    if not tree:
        raise UsageError(f"--vs takes a Python expression, such as x.sum(), but got {text.strip()!r}")
    parts = tree.elts if isinstance(tree, ast.Tuple) else [tree]
    if not all(isinstance(part, ast.Call) and isinstance(part.func, ast.Subscript) for part in parts):
        parts = [tree]
    return [(ast.get_source_segment(text.strip(), part) or text, part) for part in parts]


def _function(tree: ast.expr, namespace: Namespace) -> Any:
    """The function that a rival names, such as `np.dot`, `other[g, b]` or a lambda, or else None.

    It is then the function's call that is timed. Any other rival is itself the work to time.
    """
    is_name = isinstance(tree, ast.Name | ast.Attribute) and not _has_call(tree)
    is_launch = isinstance(tree, ast.Subscript) and _is_kernel(tree, namespace)
    value = _evaluated(tree, namespace) if is_name or is_launch or isinstance(tree, ast.Lambda) else None
    return value if callable(value) else None


def _is_kernel(tree: ast.expr, namespace: Namespace) -> bool:
    """Whether this is a kernel, with or without its shape. Nothing is called, as that may change an array."""
    if isinstance(tree, ast.Subscript) and _is_kernel(tree.value, namespace):
        return True
    return not _has_call(tree) and isinstance(_evaluated(tree, namespace), Kernel | Launch)


def _has_call(tree: ast.expr) -> bool:
    return any(isinstance(node, ast.Call) for node in ast.walk(tree))


def _names(tree: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _parsed(text: str) -> ast.expr | None:
    try:
        return ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        return None


def _deferred(tree: ast.expr, namespace: Namespace) -> Callable[[], Any]:
    """A function that evaluates the expression, which is compiled only once."""
    code = compile(ast.fix_missing_locations(ast.Expression(tree)), USERS_EXPRESSION, "eval")
    return lambda: eval(code, namespace)


def _evaluated(tree: ast.expr, namespace: Namespace) -> Any:
    return _deferred(tree, namespace)()
