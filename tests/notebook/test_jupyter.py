"""The extension in a real Jupyter kernel, and the demo."""

import runpy
import signal
from pathlib import Path

import pytest

from gpu2cpu_magic.interrupts import interrupts_deferred

ROOT = Path(__file__).parents[2]
PATIENCE = 90  # Seconds.

ENDLESS = """%%cuda2cpu
__global__ void endless(volatile int *x) {
    x[0] = 1;
    while (x[1] == 0) {}
}"""
ANNOUNCE_ITS_START = """
import sys, threading, time, traceback, numpy as np
x, kept = np.zeros(2, np.int32), "still here"

def is_running_on_copies():
    stack = "".join(traceback.format_stack(sys._current_frames()[threading.main_thread().ident]))
    return "replay.py" in stack and "executor.py" in stack

def announce():
    while not (x[0] or is_running_on_copies()):
        time.sleep(0.01)
    print("running", flush=True)
"""


@pytest.fixture
def client(kernel_manager):
    kernel_manager.start_kernel()
    client = kernel_manager.client()
    client.start_channels()
    client.wait_for_ready(PATIENCE)
    yield client
    client.stop_channels()


@pytest.mark.parametrize(("magic", "after"), [("", "[1 0]"), ("%cuda_bench ", "[0 0]")])
def test_interrupting_an_endless_kernel_leaves_the_notebook_alive(kernel_manager, client, magic, after):
    def run(cell):
        printed = []

        def watch(message):
            printed.append(message["content"].get("text", ""))
            if printed[-1].startswith("running"):
                kernel_manager.interrupt_kernel()

        reply = client.execute_interactive(cell, timeout=PATIENCE, output_hook=watch, stop_on_error=False)
        return reply["content"], "".join(printed)

    for cell in "%load_ext gpu2cpu_magic", ENDLESS, ANNOUNCE_ITS_START:
        assert run(cell)[0]["status"] == "ok"
    reply, _ = run(f"threading.Thread(target=announce).start()\n{magic}endless[4, 32](x)")
    assert reply["ename"] == "KeyboardInterrupt"
    assert "executor.py" not in "".join(reply["traceback"])
    assert run("print(kept, x)")[1] == f"still here {after}\n"
    assert run("x[:] = 0, 1; endless[4, 32](x); print(x)")[1] == "[1 1]\n"


def test_progress_shows_in_a_notebook_that_only_imports_the_package(client):
    cell = """if True:
        from gpu2cpu_magic.display.speedups import progress
        progress.DELAY = progress.INTERVAL = 0
        with progress.progress_bar() as advance:
            advance(0.5, "halfway")
    """
    sent = []
    client.execute_interactive(cell, timeout=PATIENCE, output_hook=sent.append)
    *_, last, erased = (message["content"]["data"] for message in sent if "display" in message["msg_type"])
    assert last["text/plain"].startswith("50%") and last["text/plain"].endswith("halfway")
    assert erased == {"text/plain": ""}


def test_an_interrupt_waits_for_a_late_import_to_end():
    done = []
    with pytest.raises(KeyboardInterrupt), interrupts_deferred():
        signal.raise_signal(signal.SIGINT)
        done.append("import")
    assert done == ["import"]


def test_the_demo(capsys):
    runpy.run_path(str(ROOT / "examples" / "demo.py"))["main"]()
    printed = capsys.readouterr().out
    assert "agrees with NumPy" in printed and "+ SIMD lanes" in printed


def test_a_programs_output_streams_and_interrupt_ends_it(kernel_manager, client):
    printed = []

    def watch(message):
        printed.append(message["content"].get("text", ""))
        if printed[-1].startswith("running"):
            kernel_manager.interrupt_kernel()

    def run(cell):
        return client.execute_interactive(cell, timeout=PATIENCE, output_hook=watch, stop_on_error=False)

    run("%load_ext gpu2cpu_magic")
    main = 'int main() { int *x; cudaMalloc(&x, 8); puts("running"); endless<<<4, 32>>>(x); }'
    reply = run(f"{ENDLESS}\n{main}")["content"]
    assert reply["ename"] == "KeyboardInterrupt" and "running.py" not in "".join(reply["traceback"])
    assert run('%%cuda\nint main() { puts("again"); }')["content"]["status"] == "ok"
    assert "again\n" in "".join(printed)
