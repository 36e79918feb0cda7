import re

import pytest

from derivations.regenerate import FOLDER, SOURCES, documents
from tests.notation.tex import faults, needs_tex


@pytest.mark.parametrize("source", SOURCES)
def test_the_documents_are_not_stale(source):
    stale = [
        name
        for name, text in documents(source)
        if not (FOLDER / name).exists() or (FOLDER / name).read_text(encoding="utf-8") != text
    ]
    assert stale == [], "Run: python -m derivations.regenerate"


@needs_tex
@pytest.mark.parametrize("path", sorted(FOLDER.rglob("*.tex")), ids=lambda path: path.name)
def test_each_tex_file_compiles_without_an_overfull_box(path):
    assert faults(path.read_text(encoding="utf-8")) == []


def test_the_index_links_to_every_theorem_and_to_nothing_missing():
    links = set(re.findall(r"\]\(([^)#]+)", (FOLDER / "README.md").read_text(encoding="utf-8")))
    assert {path.name for path in FOLDER.glob("*.tex")} <= links
    assert [link for link in links if not (FOLDER / link).exists()] == []
