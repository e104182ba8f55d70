"""Pygments lexers for the typed tree, the IR (see docs/ir.md) and PTX, which older Pygments lack."""

from typing import ClassVar

from pygments.lexer import RegexLexer, words
from pygments.token import Keyword, Name, Number, String, Text

from ...ir.operations import OPERATIONS

STRUCTURE = "kernel|function|struct|parallel|blocks|threads|barrier|scope|when"
CONTROL = "if|else|for|while|do|step|carry|give|yield|break|continue|return|label|goto"


class IRLexer(RegexLexer):
    """Tells apart the words of one line of IR. It only colours them: `ir/` has the real reader."""

    tokens: ClassVar = {
        "root": [
            (r'"(\\.|[^"\\])*"', String),
            (r"%[\w.$]+", Text),
            (r"@[\w.$]+", Name.Builtin),
            (r"(threadIdx|blockIdx|blockDim|gridDim)\.[xyz]|threadRank", Name.Builtin),
            (r"<(\d+ x|each) [^>]+>+|(bool|[iuf]\d+)\b(\[\d+\]|\*)*", Keyword.Type),
            (rf"({STRUCTURE}|{CONTROL})\b", Keyword),
            (words(tuple(OPERATIONS), suffix=r"\b"), Name.Function),
            (r"-?\d[\w.]*([-+]\d+f?)?|(true|false|null)\b", Number),
            (r"[\w$]+|\s+|.", Text),
        ]
    }


class TreeLexer(RegexLexer):
    tokens: ClassVar = {
        "root": [
            (r'"(\\.|[^"\\])*"', String),
            (r" : [^\n]*", Keyword.Type),
            (rf"^(implicit |kernel |function |declare |then|switch|({CONTROL})$|label |goto )", Keyword),
            (r"(threadIdx|blockIdx|blockDim|gridDim)\.[xyz]", Name.Builtin),
            (
                r"^(call|construct|destroy|assign|subscript|member|base"
                r"|initialise|temporary|parts|choose|copy) ",
                Name.Function,
            ),
            (r"(read|convert|decay|address|pointee|retype|rebase)(?=\(| :)", Name.Function),
            (r"-?\d[\w.]*([-+]\d+)?|(true|false)\b", Number),
            (r"[\w$]+|\s|.", Text),
        ]
    }


class PTXLexer(RegexLexer):
    tokens: ClassVar = {
        "root": [
            (r"%n?(tid|ctaid)\.[xyz]|\$\w+", Name.Builtin),
            (r"\.([bsuf]\d+|pred)\b", Keyword.Type),
            (r"(^|(?<=\d ))[a-z][a-z0-9]*(?=[. ;])", Name.Function),
            (r"\.\w+", Keyword),
            (r"-?\d\w*", Number),
            (r"%?\w+|\s+|.", Text),
        ]
    }
