"""Every example in the manual runs, its output is the real one, and every link leads somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from maxent_sym.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder in which both `die.toml` and `docs/examples/die.toml` exist."""
    for place in tmp_path, tmp_path / "docs" / "examples":
        shutil.copytree(ROOT / "docs" / "examples", place, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run_console(block):
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        program, *arguments = shlex.split(command, comments=True)
        assert program == "maxent-sym", command
        if ".pdf" in command and not shutil.which("pdflatex"):
            continue
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0 or shown.strip(), f"{command}\n{result.output}"
        for line in shown.splitlines():
            pattern = ".*".join(re.escape(" ".join(part.split())) for part in line.split("..."))
            assert re.search(pattern, " ".join(result.output.split())), f"{command}: {line}\n{result.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, folder):
    namespace = {"__name__": "__main__"}
    for language, block in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        elif language == "console":
            run_console(block)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "derivations" / "README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#\s]+)[^)]*\)", re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text())))
    assert not [target for target in targets if "://" not in target and not (page.parent / target).exists()]


def test_the_notebook_runs(folder):
    import nbformat
    from nbclient import NotebookClient

    notebook = nbformat.read(folder / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": str(folder)}}).execute()
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", []) for kind in output.get("data", {})}
    assert {"text/latex", "image/png"} <= shown
