import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from maxent_sym import UndecidedError, load
from maxent_sym.cli.main import app
from maxent_sym.solution.references import caps

STORED = Path(__file__).parents[1] / "solution" / "format1"
DIE = STORED / "die.json"


def run(*arguments):
    return CliRunner().invoke(app, ["verify", *map(str, arguments)], catch_exceptions=False)


def test_a_true_file():
    result = run(DIE)
    assert result.exit_code == 0
    assert "All 10 numbers lie within their stated bounds, and have 30 correct digits" in result.stdout


def test_many_files_each_get_their_own_verdict(tmp_path):
    (false := tmp_path / "false.json").write_text(DIE.read_text().replace("0.37104893808", "0.37104893809"))
    result = run(false, STORED / "infeasible.json", "--json")
    assert result.exit_code == 1
    assert [each["status"] for each in json.loads(result.stdout)] == ["failed", "verified"]
    assert "multipliers[0]" in result.stdout
    assert "off by at least 1.0e-11" in result.stdout


def test_a_file_of_another_kind():
    result = run(__file__)
    assert (result.exit_code, "cannot be read as a reference file" in result.stderr) == (2, True)


def test_a_small_file_cannot_demand_endless_work(tmp_path, monkeypatch):
    record = json.loads((STORED / "half-line.json").read_text())
    record["proposal"]["bits"] = 200_000
    (path := tmp_path / "greedy.json").write_text(json.dumps(record))
    monkeypatch.setattr(caps, "BASE_SECONDS", 0.5)
    result = run(path)
    assert (result.exit_code, "--trusted" in result.stdout) == (3, True)
    with pytest.raises(UndecidedError, match="trusted=True"):
        load(path)


@pytest.mark.parametrize(
    "text",
    [
        "0.37105",
        "[0.37105]",
        '{"multipliers": [0.37105]}',
        "3.2833\n-0.37105\n",
        "Multiplier,error\n0.37105,0.1\n",
        "order,value\r\n1,0.37105\r\n",
        "order;value\n1;0,37105\n",
    ],
)
def test_grading_from_a_file(text, tmp_path):
    (path := tmp_path / "theirs.txt").write_text(text)
    assert round(json.loads(run(DIE, "--multipliers", path, "--json").stdout)["digits"], 1) == 5.5


def test_grading_sets_the_status_by_digits():
    problem = Path(__file__).parents[1] / "cases" / "finite-brandeis-die.toml"
    assert run(problem, "--multipliers", "-0.37105", "--digits", 5).exit_code == 0
    assert run(problem, "--multipliers", "-0.37105", "--digits", 6).exit_code == 1
    assert run(problem, "--multipliers", "-0.37105", "--digits", 5, "--sign", "+1").exit_code == 1
    assert "law: 1.1" in run(DIE, "--probabilities", ".05,.08,.11,.17,.24,.35").stdout
    assert "one number or two" in run(DIE, "--multipliers", "0,37105").stderr
    assert "no file" in run(DIE, "--multipliers", "theirs.csv").stderr
