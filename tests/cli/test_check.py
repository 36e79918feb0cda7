"""`maxent-sym check`."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from maxent_sym.cli.main import app

SLIP = Path(__file__).parents[2] / "docs" / "examples" / "slip.md"


def run(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)])


@pytest.mark.parametrize(
    ("source", "status"),
    [
        ("1 = 1", 0),
        ("1 = 1\n1 = 2\n1 = )", 1),
        ("1 = 1\n1 = )", 2),
        ("Z = 1", 2),
        ("", 2),
        ("besseli(0, t) >= 1", 3),
    ],
)
def test_exit_status(tmp_path, source, status):
    (file := tmp_path / "steps.txt").write_text(source)
    assert run(file).exit_code == status


def test_json_and_a_report_file(tmp_path):
    result = run(SLIP, "--json", "-o", tmp_path / "report.tex")
    last = json.loads(result.stdout)["steps"][-1]
    assert (last["line"], last["status"]) == (18, "refuted")
    assert last["hint"] == "The claim is proved if the sign of the term -D on the right is flipped."
    assert "Line 18: refuted" in (tmp_path / "report.tex").read_text()


def test_the_derivation_is_never_overwritten(tmp_path):
    (file := tmp_path / "paper.tex").write_text("$$1 = 1$$")
    assert run(file, "-o", file).exit_code == 2
    assert file.read_text() == "$$1 = 1$$"


@pytest.mark.parametrize("arguments", [["missing.tex"], [SLIP, "--seconds", "0"], [SLIP, "-o", "report.docx"]])
def test_bad_arguments(arguments):
    result = run(*arguments, "--json")
    assert result.exit_code == 2 and json.loads(result.stdout)["error"] == "InputError"


def test_control_characters_do_not_reach_the_terminal(tmp_path):
    (file := tmp_path / "steps.txt").write_text("note \x1b[31m\n1 = 1")
    assert r"\x1b[31m" in run(file).stdout
