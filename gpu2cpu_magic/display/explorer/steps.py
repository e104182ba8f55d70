"""The steps from a kernel's source to its machine code, as data and as plain text."""

from collections import Counter
from collections.abc import Iterator

from ...passes.pipeline import OPTIONAL_PASSES, REQUIRED_PASSES
from ...passes.snapshots import Snapshot, snapshots
from ...runtime.kernel import Kernel
from ...wording import sendable, shape_text
from .changes import LinePair, as_diff, compared
from .products import MACHINE_STEPS, PRODUCTS, products

TYPED_TREE = "typed_tree"
ABOUT_TREE = """What your code means, before there is any IR.

Each line is an operation with its type after the `:`, and its operands are indented under it.
A type that ends
in `&` marks an object, which can be assigned to. `read` takes its value.

All that C++ does unasked is written out: which overload or template a call runs, each conversion, each
temporary, and where each destructor runs."""
STEP_NAMES = (TYPED_TREE, "front_end", *REQUIRED_PASSES, *OPTIONAL_PASSES, *PRODUCTS)


class ExplorerStep:
    """A snapshot, compared with the one `before` it. The first two have none, and nor has a product."""

    def __init__(self, snapshot: Snapshot, before: Snapshot | None = None) -> None:
        self.name, self.snapshot, self.before = snapshot.name, snapshot, before
        if before and before.lines != snapshot.lines:
            self.pairs = list(compared(before.lines, snapshot.lines))
        else:
            self.pairs = [LinePair(line, line, is_change=False) for line in snapshot.lines]
        self.added = sum(1 for pair in self.pairs if pair.is_change and pair.new)
        self.removed = sum(1 for pair in self.pairs if pair.is_change and pair.old)

    @property
    def is_idle(self) -> bool:
        """Whether it is a pass that changed nothing and has no remark, not even on why it did nothing."""
        return bool(self.before) and not (self.added or self.removed or self.snapshot.remarks)

    @property
    def heading(self) -> str:
        if not self.before:
            return f"{self.name} ({len(self.pairs):,} lines)"
        tally = f"+{self.added} -{self.removed}" if self.added or self.removed else "no change"
        return f"{self.name} ({tally})"

    def remarks(self) -> list[str]:
        """Each remark once. An unrolled loop gets the same one for each of its copies."""
        tally = Counter(map(str, self.snapshot.remarks))
        return [text if count == 1 else f"{text} ({count} times)" for text, count in tally.items()]

    def counts(self) -> Iterator[tuple[str, int, int]]:
        """The name of each count, what it was, and what it is. One that stays 0 is left out."""
        for name, new in self.snapshot.counts.items():
            old = (self.before or self.snapshot).counts[name]
            if old or new:
                yield name, old, new

    def text(self, most_rows: int) -> str:
        """The idea of the pass, its remarks, its counts and its changes."""
        about, listing = self.snapshot.explanation, self.snapshot.lines
        idea = about.partition("\n\n")[0] if listing else about
        counts = ", ".join(
            f"{name}: {new:,}" if old == new else f"{name}: {new:,} (was {old:,})"
            for name, old, new in self.counts()
        )
        rows = list(as_diff(self.pairs)) if self.before else [f"  {line.text}" for line in listing]
        if len(rows) > most_rows:
            rows[most_rows:] = [f"... and {len(rows) - most_rows:,} more lines"]
        lines = [idea, *(f"* {remark}" for remark in self.remarks()), counts, "", *rows]
        return sendable("\n".join(map(str.rstrip, lines)))


class Passes:
    """A kernel's steps: for this block shape, or else that of its latest launch, or else any."""

    def __init__(self, kernel: Kernel, block: tuple[int, ...] | None) -> None:
        self._kernel, self.program = kernel, kernel.program
        self.options = kernel.options_to_show(block)
        taken = snapshots(self.program, self.options)
        self.steps = list(map(ExplorerStep, taken, [None, *taken]))
        if lines := tuple(self.program.typed_tree):
            self.steps.insert(0, ExplorerStep(Snapshot(TYPED_TREE, ABOUT_TREE, lines, (), 0.0)))
        self._products: dict[str, ExplorerStep] = {}
        if block:
            self.caption = f"{kernel.name}, for blocks of {shape_text(block)} threads"
        elif latest := kernel.latest_shape:
            self.caption = f"{kernel.name}, as last launched: blocks of {shape_text(latest.block)} threads"
        else:
            self.caption = f"{kernel.name}, for blocks of any shape, as it has not been launched"
        if disabled := self.options.disabled:
            self.caption += ", with " + " ".join(f"--disable {name}" for name in sorted(disabled))

    def product(self, name: str) -> ExplorerStep:
        """One of `PRODUCTS`. It takes longer than all the passes, so it is made when it is first wanted."""
        if name not in self._products:
            made = products(name, self.program, self.options, self._kernel.device_text, self._kernel.name)
            self._products |= {snapshot.name: ExplorerStep(snapshot) for snapshot in made}
        return self._products[name]

    def steps_so_far(self) -> list[ExplorerStep]:
        """The passes that are not idle, and the products that have been made."""
        made = [self._products[name] for name in PRODUCTS if name in self._products]
        return [step for step in self.steps if not step.is_idle] + made

    def text(self, most_rows: int, wanted: str = "") -> str:
        """The passes and the machine code as plain text, and also the product that is `wanted`."""
        busy = [step for step in self.steps if not step.is_idle]
        busy += [self.product(name) for name in PRODUCTS if name in (*MACHINE_STEPS, wanted)]
        parts = [self.caption, *(f"== {step.heading}\n{step.text(most_rows)}" for step in busy)]
        busy_names = {step.name for step in busy}  # A pass may run several times, and be idle in only some.
        if idle := dict.fromkeys(step.name for step in self.steps if step.name not in busy_names):
            parts.append(f"These changed nothing: {', '.join(idle)}")
        return "\n\n".join(parts)
