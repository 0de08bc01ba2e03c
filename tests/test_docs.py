"""Runs the Python snippets of each page, from top to bottom."""

import re
from pathlib import Path

import pytest

import fastreg

ROOT = Path(__file__).parents[1]
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if SNIPPET.search(page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, shown_figures):
    variables = {"__name__": "__main__"}
    for snippet in SNIPPET.findall(page.read_text("utf-8")):
        exec(compile(snippet, page.name, "exec"), variables)


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/api.rst").read_text("utf-8")
    listed = set(re.findall(r"^\.\. auto\w+:: fastreg\.(\w+)", reference, re.MULTILINE))
    assert listed == {*fastreg.__all__, "plot"}
