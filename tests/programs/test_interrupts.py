"""An interrupt ends a program, and says which line was running."""

import pytest

from gpu2cpu_magic.programs.parent.endings import Ledger
from gpu2cpu_magic.programs.parent.running import Relay, WorkerProcess

SOURCE = """#include <cstdio>
#include <unistd.h>
#include <thread>
__global__ void spin(volatile int *flags) {
    flags[0] = 1;
    for (unsigned i = 9; i >= 0; i--) flags[1] = i;
}
volatile int *flags;
int main(int count, char **) {
    cudaMallocManaged((int **)&flags, 8);
    std::thread([] { while (!flags[0]) usleep(1000); puts("running"); }).detach();
    if (count > 1) spin<<<8, 32>>>(flags);
    for (;;) flags[0] = 1;
}"""


class InterruptingRelay(Relay):
    def write(self, stream, content):
        raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            ["in a kernel"],
            "the kernel `spin` was interrupted\nmain.cu:6:5: note: this loop was still running",
        ),
        ([], "the program was interrupted\nmain.cu:13:5: note: host code was on this line"),
    ],
)
def test_an_interrupt_names_the_line(build, arguments, words):
    worker = WorkerProcess(is_relayed=True)
    worker.load(build(SOURCE)[0], ["main", *arguments])
    with pytest.raises(KeyboardInterrupt) as interrupt:
        worker.watch(Ledger(print), InterruptingRelay())
    assert str(interrupt.value).startswith(words) and not worker.is_alive
