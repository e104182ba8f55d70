"""From the places that the host's tools give, to spans of the user's source."""

import re
from collections.abc import Mapping

from ..diagnostics import Source, Span


def span_on_line(source: Source | None, line: int, word: str = "", column: int = 0) -> Span | None:
    """The `word` on that line that is nearest to the column, or else the whole line.

    The host's compiler sees text with its macros expanded, so only its lines are exact.
    """
    if not source or not 0 < line < len(source.line_starts):
        return None
    before = r"(?<!\w)" if word[:1].isalnum() else ""
    after = r"(?!\w)" if word[-1:].isalnum() else ""
    starts = [match.start() for match in re.finditer(before + re.escape(word) + after, source.line(line))]
    if not word or not starts:
        return Span.of_line(source, line)
    start = source.line_starts[line - 1] + min(starts, key=lambda start: abs(start + 1 - column))
    return Span(source, start, start + len(word))


def source_named(sources: Mapping[str, Source], path: str) -> Source | None:
    """The source at a path from debugging information, which has the compiler's working folder in front."""
    matches = (source for name, source in sources.items() if f"/{path}".endswith("/" + name.lstrip("./")))
    return next(matches, None)
