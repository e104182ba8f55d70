"""What a launch must know of a kernel, read from the PTX that NVRTC made of it for this very card."""

import re

# Everything up to the opening brace is the head. A mere declaration ends at a semicolon before that.
FUNCTION = re.compile(
    r"^(?:\.\w+ +)*\.(?P<kind>entry|func)\s+(?:\([^)]*\)\s*)?(?P<name>[\w$]+)[^;{]*{.*?^}\n",
    re.MULTILINE | re.DOTALL,
)


def code_of(ptx: str, kernel: str) -> str:
    """The text of the kernel with this mangled name, followed by that of each function that it may call."""
    functions = {found["name"]: found for found in FUNCTION.finditer(ptx)}
    reached = [functions.pop(kernel)[0]]
    for text in reached:
        callees = functions.keys() & set(re.findall(r"[\w$]+", text))
        if ".callprototype" in text:  # A call through a pointer.
            callees |= {name for name, function in functions.items() if function["kind"] == "func"}
        reached += [functions.pop(name)[0] for name in callees]
    return "".join(reached)


def prints(code: str) -> bool:
    return bool(re.search(r"\b(vprintf|__assertfail)\b", code))


def waits_for_grid(code: str) -> bool:
    """Whether it needs a cooperative launch, which passes the grid's barrier in two special registers."""
    return bool(re.search(r"%envreg[12]\b", code))


def most_threads(code: str) -> int | None:
    """The first argument of `__launch_bounds__`."""
    bound = re.search(r"\.maxntid (\d+)", code)
    return int(bound[1]) if bound else None
