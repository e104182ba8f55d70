"""A learner's first visit, in real JupyterLab, set up as on Binder."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from jupyter_lab import CHROMIUM, browser_page, choose, environment, run_all_cells, server
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")


@pytest.fixture
def page(tmp_path):
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    home = tmp_path / ".home"
    workspace = [sys.executable, "-m", "jupyterlab", "workspaces", "import", ROOT / "binder/workspace.json"]
    subprocess.run(workspace, env=environment(home), check=True)
    with server(tmp_path, home) as address, browser_page() as page:
        page.goto(address)
        yield page


def test_the_first_lesson_opens_runs_explores_and_reopens(page):
    expect(page.get_by_role("heading", name="1. Your first kernel")).to_be_visible()
    run_all_cells(page)

    plot = page.locator(".jp-RenderedImage img")
    expect(plot).to_be_visible()
    assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 1000

    explorer = page.locator(".g2c-explorer")
    steps, name = explorer.locator(".g2c-list select"), explorer.locator(".g2c-name")
    code = explorer.locator(".g2c-pane").last
    listed = [label.split()[0] for label in steps.locator("option").all_inner_texts()]
    assert listed[0] == "typed_tree" and listed[-7:-4] == ["LLVM", "assembly", "PTX"]
    for step in listed[1 : listed.index("vectorise") + 1]:
        explorer.get_by_role("button", name="Next").click()
        expect(name).to_have_text(step)
    expect(code).to_contain_text("IR after vectorise")

    # Choosing a source line marks its IR, and no other.
    explorer.locator("label.g2c-row", has_text="x % 2").click()
    margins = code.locator(".g2c-row").evaluate_all(
        "rows => rows.filter(row => getComputedStyle(row).boxShadow.includes('240, 176, 0'))"
        "            .map(row => row.firstChild.textContent)"
    )
    assert set(margins) == {"7"}

    explorer.get_by_role("button", name="Before and after").click()
    expect(code).to_contain_text("Before vectorise")
    expect(code.locator(".g2c-added").first).to_be_visible()

    explorer.get_by_text("Optional passes").click()
    explorer.get_by_role("checkbox", name="vectorise").uncheck()
    expect(explorer).to_contain_text("with --disable vectorise")
    expect(steps).not_to_contain_text("vectorise")

    steps.select_option(index=steps.locator("option").count() - 6)
    expect(name).to_have_text("assembly")
    expect(code).to_contain_text("run_blocks")

    # With its kernel gone, the saved notebook has the plot and the explorer's static form.
    static = page.locator("summary", has_text="front_end")
    expect(static).to_be_hidden()
    choose(page, "File", "Save Notebook")
    expect(page.locator(".jp-mod-dirty")).to_have_count(0)
    choose(page, "Kernel", "Shut Down Kernel")
    page.get_by_text("No Kernel").first.wait_for()
    page.reload()
    expect(plot).to_be_visible()
    expect(explorer).to_have_count(0)
    static.click()
    expect(page.locator("details[open]")).to_contain_text("kernel steps_to_one")
