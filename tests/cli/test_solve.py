import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

import pytest
from typer.testing import CliRunner

from maxent_sym import InfeasibleError, load
from maxent_sym.cli.main import app
from maxent_sym.cli.workers import as_finished

CASES = Path(__file__).parents[1] / "cases"
ANSWERS = json.loads((CASES / "answers.json").read_text())
MULTIPLIER = ANSWERS["finite-brandeis-die"]["multipliers"][0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, case in {"die": "brandeis-die", "no": "infeasible-mean", "edge": "boundary-face"}.items():
        shutil.copy(CASES / f"finite-{case}.toml", f"{name}.toml")
    Path("bad.toml").write_text("suport = [1]")
    Path("out").mkdir()


def run(line):
    return CliRunner().invoke(app, ["solve", *line.split()], catch_exceptions=False)


def test_a_table():
    result = run("die.toml --digits 40 --formulation primal --backend mpmath")
    assert result.exit_code == 0
    assert MULTIPLIER[:40] in result.stdout
    assert "Certified" in result.stdout


@pytest.mark.parametrize(("option", "digits"), [("", 8), ("--digits 20", 20)])
def test_json_has_decimal_strings_within_their_bounds(option, digits):
    record = json.loads(run(f"die.toml --json {option}").stdout)
    assert (record["status"], record["digits"], record["certified"]) == ("interior", digits, bool(option))
    error = abs(Decimal(record["multipliers"][0]) - Decimal(MULTIPLIER))
    assert error <= Decimal(record["errors"]["multipliers"][0]) < 0.37 * 10**-digits
    assert sum(map(float, record["probabilities"])) == pytest.approx(1)


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("no.toml", 1, "6 - x is never negative"),
        ("bad.toml", 2, "Did you mean support?"),
        ("missing.toml", 2, "Cannot read missing.toml"),
        ("out", 2, "Cannot read out"),
        ("die.toml --digits 0", 2, "digits is 0"),
        ("die.toml --backend gpu", 2, "Choose one of"),
        ("no.toml -o answer.xls", 2, "names no format"),
        ("no.toml -o nowhere/answer.json", 2, "no folder nowhere"),
        ("no.toml --plot law.doc", 2, "names no format"),
        ("die.toml edge.toml -o answer.json", 2, "2 results would be written"),
        ("die.txt -o {}.txt", 2, "would replace a problem file"),
    ],
)
def test_errors_have_a_status_and_a_message(line, status, message):
    plain, record = run(line), json.loads(run(f"{line} --json").stdout)
    assert (plain.exit_code, plain.stdout) == (status, "")
    assert message in plain.stderr
    assert message in record["message"]


def test_each_kind_of_file():
    for name in "a.json", "a.csv", "a.txt", "a.tex":
        assert run(f"die.toml --digits 20 -o {name}").exit_code == 0
    assert run("die.toml --plot a.png").exit_code == 0
    assert Path("a.txt").read_text() == f"{load('a.json')}\n"
    assert Path("a.csv").read_text().startswith("x,probability\n1,0.05435316782649151806")
    assert MULTIPLIER[:8] in Path("a.tex").read_text()
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_labels_stay_text_in_a_table():
    Path("labels.toml").write_text('support = ["=A1", "a,b"]')
    run("labels.toml -o a.csv")
    assert [row[0] for row in csv.reader(Path("a.csv").read_text().splitlines())] == ["label", "'=A1", "a,b"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_failure_loses_no_other_result(jobs):
    result = run(f"bad.toml die.toml no.toml edge.toml --jobs {jobs} --json -o out")
    assert result.exit_code == 2
    statuses = [(each["file"], each["status"]) for each in json.loads(result.stdout)]
    assert statuses == [
        ("bad.toml", "bad input"),
        ("die.toml", "interior"),
        ("no.toml", "infeasible"),
        ("edge.toml", "boundary"),
    ]
    assert sorted(os.listdir("out")) == ["die.json", "edge.json", "no.json"]
    assert isinstance(load("out/no.json"), InfeasibleError)


def test_a_worker_that_dies_loses_only_its_own_job():
    assert dict(as_finished(int, ["1", "x", "3", "4"], 1)) == {0: 1, 1: None, 2: 3, 3: 4}


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_ctrl_c_stops_promptly_and_keeps_what_is_done(jobs):
    Path("slow.toml").write_text('support = "Range(20000)"\nmoments = [7000.5]')
    command = [sys.executable, "-m", "maxent_sym", "solve", "die.toml", "slow.toml", "--digits", "20000"]
    with subprocess.Popen(
        [*command, "-o", "out", "--jobs", jobs],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "== die.toml\n"
        while process.stdout.readline()[:2] != "6 ":
            assert process.poll() is None
        time.sleep(0.3)
        os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
        try:
            _, errors = process.communicate(timeout=30)  # The pipes close only when the workers are gone too.
        finally:
            process.kill()
    assert (process.returncode, errors, os.listdir("out")) == (130, "", ["die.json"])
