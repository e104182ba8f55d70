"""Seeded loop nests with affine bounds and subscripts. Unsigned arithmetic makes any change of order show."""

import random

import numpy as np

SIZE, MIDDLE = 60_000, 5000  # Room for every subscript.


class RandomNest:
    def __init__(self, seed):
        self.random, self.seed, self.name = random.Random(seed), seed, f"nest{seed}"
        self.is_summed, self.styles = self.random.random() < 0.3, {}
        body = "".join(self.loop([]) for _ in range(self.random.choice([1, 1, 2])))
        self.source = f"""
unsigned {self.name}(int n, int m, int w, unsigned *a, unsigned *b, unsigned *c) {{
unsigned sum = 1, t = 2; int i = 0, j = 0, k = 0;
{body}return sum{self.random.choice(["", "", "", " + t", " + i"])};
}}
"""

    def calls(self):
        """In the second, rows run over. In the third, two arrays overlap."""
        for n, m, w, shift in ((13, 9, 40, None), (11, 17, 5, None), (10, 12, 31, self.seed % 3)):
            a, b, c = np.random.default_rng(self.seed).integers(0, 2**32, (3, SIZE), np.uint32)
            yield n, m, w, a, b if shift is None else a[shift:], c

    def loop(self, outer):
        choose, name = self.random.choice, "ijk"[len(outer)]
        low = choose(["0", "0", "1", *(f"{counter} + {choose([0, 1])}" for counter in outer)])
        high, step = choose(["n", "m", "n - 1", "9", *outer]), choose([1, 1, 1, 2, 3])
        start = choose(["int ", "int ", ""]) + name
        head = f"{start} = {low}; {name} {choose(['<', '<='])} {high}; {name} += {step}"
        if self.random.random() < 0.2:
            head = f"{start} = {high}; {name} >= {low}; {name} -= {step}"
        names, kinds = [*outer, name], ["statement", "loop", "loop"][: 3 - len(outer)]
        parts = [getattr(self, choose(kinds))(names) for _ in range(choose([1, 1, 2]))]
        return f"for ({head}) {{\n{''.join(parts)}}}\n"

    def element(self, array, names):
        """An array mostly keeps to one pattern, as real ones do."""
        choose = self.random.choice
        if array not in self.styles or self.random.random() < 0.12:
            self.styles[array] = choose(
                [("w", "1", "0"), ("1", "w", "0"), ("w * w", "w", "1"), ("40", "-1", "0"), ("2", "0", "100")]
            )
        terms = [
            f"({name} + {choose([0] * 9 + [1, -1])}) * {stride}"
            for name, stride in zip(names, self.styles[array], strict=False)
        ]
        return f"{array}[{MIDDLE} + {' + '.join(terms)}]"

    def statement(self, names):
        choose = self.random.choice
        value = f"{self.element(choose('abbc'), names)} * 3 + {names[-1]}"
        if self.is_summed and self.random.random() < 0.6:
            return f"sum {choose(['+=', '+=', '^='])} {value};\n"
        guard = choose(["", "", "", f"if ({names[-1]} > 2) ", f"if ({names[0]} % 2) "])
        target = self.element(choose("aac"), names)
        return choose(
            [
                f"{guard}{target} = {value};\n",
                f"{guard}{target} += {value};\n",
                f"t = {value}; {guard}{target} = t;\n",
            ]
        )
