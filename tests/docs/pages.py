"""Runs the examples of a page of the docs.

Each fenced block of Python, CUDA or C is a notebook cell. A `text` block is what the cell before it prints,
where `...` stands for anything. A cell whose `text` shows an error is expected to fail.
"""

import re
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
FENCED = re.compile(r"^```(\w*)\n(.*?)\n```$", re.DOTALL | re.MULTILINE)


@dataclass
class Example:
    cell: str
    output: str = ""


def examples_in(text):
    examples = []
    for language, content in FENCED.findall(text):
        if language == "text":
            examples[-1].output = content
        elif language in ("python", "cuda", "c") or content.startswith("%"):
            examples.append(Example(content))
    return examples


def run_examples(examples, run):
    for example in examples:
        ran = run(example.cell, fails=": error: " in example.output)
        shown = [display.get("text/plain", "") for display in ran.displays]
        said = "\n".join([ran.stdout, ran.stderr, *shown, "" if ran.result is None else repr(ran.result)])
        pattern = ".*".join(re.escape(piece.strip()) for piece in example.output.split("..."))
        assert re.search(pattern, said, re.DOTALL), f"{example.cell}\n\nprinted:\n{said}"
