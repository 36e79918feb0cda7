import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from maxent_sym.cli.main import app
from tests.notation.tex import needs_tex

DIE = "support = [1, 2, 3, 4, 5, 6]\nmoments = [4.5]\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("die.toml").write_text(DIE)
    Path("no.toml").write_text(DIE.replace("4.5", "7"))
    Path("normal.toml").write_text('support = "Reals"\nparameters = ["a", "v"]\nmoments = ["a", "a^2 + v"]\n')


def run(*arguments):
    return CliRunner().invoke(app, ["derive", *arguments])


def test_without_a_file_the_general_theorem_is_printed():
    result = run()
    assert result.exit_code == 0
    assert "sum_(i=1)^n p_i ln p_i" in result.stdout
    assert "\\" not in result.stdout


def test_a_problem_comes_with_its_certified_solution():
    assert "lambda_1 = 0.3710489380810333381656102653" in run("die.toml", "--digits", "30").stdout
    assert "Certified" not in run("die.toml", "--no-solve").stdout


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("out.tex", b"\\documentclass"),
        ("out.md", b"# Maximum"),
        ("OUT.TXT", b"Maximum"),
        pytest.param("out.pdf", b"%PDF", marks=needs_tex),
    ],
)
def test_the_extension_chooses_the_format(name, start):
    assert run("die.toml", "-o", name).exit_code == 0
    assert Path(name).read_bytes().startswith(start)


def test_a_fragment_can_be_piped():
    assert run("--fragment").stdout.rstrip().endswith(r"\endgroup")


def test_symbolic_targets_give_the_closed_form():
    record = json.loads(run("normal.toml", "--json").stdout)
    assert record["status"] == "proved"
    assert record["closed_form"]["multipliers"] == ["a/v", "-1/(2*v)"]
    assert record["solution"] is None


def test_json_holds_the_solution_as_solve_prints_it():
    record = json.loads(run("die.toml", "--json").stdout)
    assert record["solution"]["multipliers"][0].startswith("0.37104893808103333816")
    assert record["conditions"] == []


def test_infeasible_targets_are_a_no_and_write_nothing():
    assert run("no.toml", "-o", "out.tex").exit_code == 1
    assert not Path("out.tex").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.toml"], "Cannot read"),
        (["-o", "out.docx"], ".tex"),
        (["-o", "nowhere/out.tex"], "Cannot write"),
        (["-o", "out.md", "--fragment"], "fragment"),
        (["die.toml", "--prior"], "general case"),
        (["die.toml", "--digits", "0"], "digits"),
    ],
)
def test_bad_input_is_named(arguments, message):
    result = run(*arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_problem_file_is_never_overwritten():
    Path("die.txt").write_text(DIE)
    assert run("die.txt", "-o", "die.txt").exit_code == 2
    assert Path("die.txt").read_text() == DIE
