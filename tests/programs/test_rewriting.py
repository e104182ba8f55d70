"""Rewriting host code takes one pass over it."""

from gpu2cpu_magic.programs.build.functors import Functors
from gpu2cpu_magic.programs.build.host_text import HostText
from gpu2cpu_magic.programs.build.rewriting import rewrite
from gpu2cpu_magic.programs.build.stubs import Stubs


class CountedWords(list):
    passes = 0

    def __iter__(self):
        self.passes += 1
        return super().__iter__()


def passes_for(memsets):
    body = "cudaMemset(d, 1.5, n);" * memsets
    text = HostText(f'# 1 "main.cu"\nint main() {{ {body} }}', lambda file: False)
    text.words = CountedWords(text.words)
    assert (
        rewrite(text, Stubs(None, "", [], lambda word: None), Functors(text)).count("MemsetValue") == memsets
    )
    return text.words.passes


def test_a_memset_does_not_scan_the_file_again():
    assert passes_for(50) == passes_for(1)
