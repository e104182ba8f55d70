"""Follows `#pragma pack`, which limits the alignment of members in the classes that come after it."""

import re

from ..text.tokens import Token, Tokens


class PackedBrace(str):
    """The value of a `{` that stands where a limit is in force. A class that it opens has that limit."""

    limit: int


def marked(tokens: Tokens) -> Tokens:
    """The tokens, with each such brace marked."""
    limit, saved, result = 0, list[int](), []
    for token in tokens:
        if token.type == "pragma" and token.value.startswith("pack"):
            words = re.findall(r"\w+", token.value)[1:]
            if "push" in words:
                saved.append(limit)
            elif "pop" in words:
                limit = saved.pop() if saved else 0
            elif not words:
                limit = 0
            limit = next((int(word) for word in words if word.isdecimal()), limit)
        elif limit and token.value == "{":
            brace = PackedBrace("{")
            brace.limit = limit
            token = Token(token.type, brace, token.span)
        result.append(token)
    return result
