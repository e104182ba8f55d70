"""The steps from a kernel's source to its machine code, as data and as plain text."""

from collections import Counter
from collections.abc import Iterator

from ...passes.pipeline import OPTIONAL_PASSES, REQUIRED_PASSES, Snapshot, snapshots
from ...runtime.kernel import Kernel
from ...wording import sendable, shape_text
from .changes import Pair, as_diff, compared, unchanged
from .products import MACHINE_STEPS, PRODUCTS, products

STEP_NAMES = ("front_end", *REQUIRED_PASSES, *OPTIONAL_PASSES, *PRODUCTS)


class Step:
    """A snapshot, compared with the one before, if that is in the same language."""

    def __init__(self, snapshot: Snapshot, before: Snapshot | None = None) -> None:
        self.snapshot, self.before = snapshot, before
        is_same = not before or before.lines == snapshot.lines
        self.pairs: list[Pair] = (
            list(compared(before.lines, snapshot.lines))
            if before and not is_same
            else unchanged(snapshot.lines)
        )
        self.added = sum(each.is_change and each.new is not None for each in self.pairs)
        self.removed = sum(each.is_change and each.old is not None for each in self.pairs)

    @property
    def is_idle(self) -> bool:
        """A pass that changed nothing may still have something to say, such as why it did not."""
        return bool(self.before) and not (self.added or self.removed or self.snapshot.remarks)

    @property
    def heading(self) -> str:
        tally = f"+{self.added} -{self.removed}" if self.added or self.removed else "no change"
        return f"{self.snapshot.name} ({tally if self.before else f'{len(self.pairs):,} lines'})"

    def remarks(self) -> list[str]:
        """An unrolled loop gets the same remark for each of its copies."""
        tally = Counter(map(str, self.snapshot.remarks))
        return [text + f" ({count} times)" * (count > 1) for text, count in tally.items()]

    def counts(self) -> Iterator[tuple[str, int, int]]:
        """Each with what it was before and what it is now. One that is 0 at both times is left out."""
        for words, count in self.snapshot.counts.items():
            earlier = (self.before or self.snapshot).counts[words]
            if count or earlier:
                yield words, earlier, count

    def text(self, most_rows: int) -> str:
        """The idea of the pass, its remarks, its counts and its changes."""
        about = self.snapshot.explanation
        idea = about.partition("\n\n")[0] if self.snapshot.lines else about
        counts = [f"{words}: {new:,}" + f" (was {old:,})" * (old != new) for words, old, new in self.counts()]
        rows = (
            list(as_diff(self.pairs)) if self.before else [f"  {each.text}" for each in self.snapshot.lines]
        )
        if len(rows) > most_rows:
            rows[most_rows:] = [f"... and {len(rows) - most_rows:,} more lines"]
        lines = [idea, *(f"* {each}" for each in self.remarks()), ", ".join(counts), "", *rows]
        return sendable("\n".join(map(str.rstrip, lines)))


class Passes:
    """A kernel's steps: for this block shape, or else that of its latest launch, or else any."""

    def __init__(self, kernel: Kernel, block: tuple[int, ...] | None) -> None:
        self.program, self.options = kernel.program, kernel.options_to_show(block)
        self._kernel, self._products = kernel, dict[str, Step]()
        found = snapshots(self.program, self.options)
        self.steps = [Step(each, before) for each, before in zip(found, [None, *found], strict=False)]
        if block:
            self.caption = f"{kernel.name}, for blocks of {shape_text(block)} threads"
        elif latest := kernel.latest_shape:
            self.caption = f"{kernel.name}, as last launched: blocks of {shape_text(latest.block)} threads"
        else:
            self.caption = f"{kernel.name}, for blocks of any shape, as it has not been launched"
        if disabled := self.options.disabled:
            self.caption += ", with " + " ".join(f"--disable {each}" for each in sorted(disabled))

    def product(self, name: str) -> Step:
        """They take longer than all the passes, so each waits until it is wanted."""
        if name not in self._products:
            made = products(name, self.program, self.options, self._kernel.device_text, self._kernel.name)
            self._products |= {each.name: Step(each) for each in made}
        return self._products[name]

    def steps_so_far(self) -> list[Step]:
        return self.steps + [self._products[name] for name in PRODUCTS if name in self._products]

    def text(self, most_rows: int, wanted: str = "") -> str:
        """Of the steps after the machine code, only the one that is `wanted`."""
        names = [each for each in PRODUCTS if each in (*MACHINE_STEPS, wanted)]
        steps = [each for each in (*self.steps, *map(self.product, names)) if not each.is_idle]
        idle = dict.fromkeys(each.snapshot.name for each in self.steps if each.is_idle)
        for each in steps:
            idle.pop(each.snapshot.name, None)
        parts = [self.caption, *(f"== {each.heading}\n{each.text(most_rows)}" for each in steps)]
        return "\n\n".join(parts + [f"These changed nothing: {', '.join(idle)}"] * bool(idle))
