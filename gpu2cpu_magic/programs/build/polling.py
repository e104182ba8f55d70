"""Recognises host code that waits for an event by asking for its time until it gets one.

    while (cudaEventElapsedTime(&ms, start, stop) == cudaErrorNotReady) {}

Here the first call succeeds, so only the text shows that the program is ready for one that does not.
"""

from collections.abc import Iterator

from .host_text import HostText


def is_polling(text: HostText, call: int) -> bool:
    """Whether the code after the call expects cudaErrorNotReady, or a loop repeats it for the same events."""
    following = range(call, _after_semicolon(text, _after_semicolon(text, call)))
    if any(text[at] == "cudaErrorNotReady" for at in following):
        return True
    loop = next((loop for loop in _open_ended_loops_before(text, call) if call in loop), None)
    return loop is not None and not any(text[at].startswith("cudaEventRecord") for at in loop)


def _open_ended_loops_before(text: HostText, position: int) -> Iterator[range]:
    """The positions in each `while`, `do` and `for (;;)`, latest first. `do ... while (0)` is no loop."""
    for at in reversed(range(position)):
        if text[at] == "while" or (text[at] == "for" and text[at + 2] == text[at + 3] == ";"):
            yield range(at, _after_statement(text, text.after(at + 1)))
        elif text[at] == "do":
            end = _after_statement(text, at + 1)
            if text[end + 2] not in ("0", "false"):
                yield range(at, end)


def _after_statement(text: HostText, at: int) -> int:
    return text.after(text.find(at, ";", "{"))


def _after_semicolon(text: HostText, at: int) -> int:
    """The position after the next `;`, even if that is inside brackets."""
    while text[at] not in ("", ";"):
        at += 1
    return at + 1
