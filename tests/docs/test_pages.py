"""Every page of the docs opens with an example that runs, and its links lead somewhere."""

import re

import pytest
from docs.pages import DOCS, FENCED, examples_in, run_examples

PAGES = sorted(DOCS.glob("*.md"))
OTHER_PAGES = [DOCS.parent / name for name in ("README.md", "CHANGELOG.md", "notebooks/README.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_opens_with_an_example_that_runs(page, shell, run, tmp_path, monkeypatch):
    examples = examples_in(page.read_text().partition("\n## ")[0])
    assert examples, "there is no example before the first heading"
    monkeypatch.chdir(tmp_path)
    shell.run_cell("del np").raise_error()  # An example must import what it uses.
    run_examples(examples, run)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=lambda page: f"{page.parent.name}/{page.stem}")
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
