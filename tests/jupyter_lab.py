"""A real JupyterLab on this Python, and a page of it in headless Chromium."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

PATIENCE = 90  # Seconds.
CHROMIUM = shutil.which("chromium")

# Nothing here may look for news, updates or extensions.
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # Lays out the cells that are off the screen.
}
SERVER_FLAGS = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--LabApp.extension_manager=readonly"]
BROWSER_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


def environment(home):
    """Jupyter keeps everything under `home`, and finds none of the user's kernels or settings."""
    folders = ("CONFIG", "DATA", "RUNTIME")
    return os.environ | {f"JUPYTER_{folder}_DIR": str(home / folder.lower()) for folder in folders}


@contextmanager
def server(folder, home, theme="JupyterLab Light"):
    """Gives the address of its first page."""
    for name, values in {**SETTINGS, "apputils-extension/themes": {"theme": theme}}.items():
        path = home / f"config/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(values))
    command = [sys.executable, "-m", "jupyterlab", *SERVER_FLAGS, "--port=0"]
    with subprocess.Popen(command, cwd=folder, env=environment(home)) as process:
        try:
            deadline = time.monotonic() + PATIENCE
            # It writes this page just after the file that describes it.
            while not (home / f"runtime/jpserver-{process.pid}-open.html").exists():
                assert process.poll() is None and time.monotonic() < deadline, "JupyterLab did not start"
                time.sleep(0.1)
            about = json.loads((home / f"runtime/jpserver-{process.pid}.json").read_text())
            yield f"{about['url']}lab?token={about['token']}"
        finally:
            process.terminate()


@contextmanager
def browser_page(**settings):
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=BROWSER_FLAGS)
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 1000}, **settings})
        page.set_default_timeout(1000 * PATIENCE)
        yield page
        browser.close()


def choose(page, menu, item):
    page.get_by_role("menubar").get_by_text(menu, exact=True).click()
    page.get_by_role("menu").get_by_text(item, exact=True).click()


def run_all_cells(page):
    page.get_by_text("| Idle").wait_for()
    choose(page, "Run", "Run All Cells")
