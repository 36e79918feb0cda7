import json
import math
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from maxent_sym import Problem, load, solve
from maxent_sym.cli.main import app

ROOT = Path(__file__).parents[2]
COMMUTES = ROOT / "docs" / "examples" / "commutes.csv"
REAL_DATA = ROOT.parent / "shared" / "data"


def fit(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])


def test_the_report_names_the_rows_and_the_support():
    result = fit(COMMUTES, "--column", "minutes", "--order", 4)
    assert result.exit_code == 0
    assert result.stdout.count("238 rows of 'minutes'. Left out for a missing value: 2 rows.") == 1
    assert "The support is the range of the data, [" in result.stdout


def test_weighted_counts_as_json_and_files(tmp_path):
    data = tmp_path / "counts.csv"
    data.write_text("k;n\n0;1,5\n2;\n8;0,5\n")
    files = ["-o", tmp_path / "fit.json", "--plot", tmp_path / "fit.pdf"]
    result = fit(data, "--weights", "n", "--order", 1, "--support", "Naturals0", "--digits", 20, "--json", *files)
    record = json.loads(result.stdout)
    assert (record["rows"], record["missing"], record["support"]) == (2, 1, "{0, 1, 2, ...}")
    assert record["certified"]
    assert float(record["multipliers"][0]) == pytest.approx(math.log(2 / 3), rel=1e-15)
    assert load(tmp_path / "fit.json").problem == Problem("Naturals0", moments=[2])
    assert (tmp_path / "fit.pdf").read_bytes().startswith(b"%PDF")


def test_ising_options_are_passed_on(tmp_path):
    data = tmp_path / "spins.csv"
    data.write_text("a,b,n\n0,0,1\n0,1,1\n1,0,1\n1,1,5\n")
    result = fit(data, "--ising", "--columns", "a,b", "--weights", "n", "--coding", "binary", "--json")
    assert float(json.loads(result.stdout)["J"][0][1]) == pytest.approx(math.log(5))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--order", 2], "Choose one with column= (--column)"),
        (["--column", "km"], "--order 4"),
        (["--column", "minute", "--order", 2], "Did you mean 'minutes'?"),
        (["--column", "minutes", "--order", 2, "--support", "[0, 30]"], "The support [0, 30] leaves out"),
        (["--ising", "--order", 2], "--order does not go with --ising"),
        (["--order", 2, "--tolerance", "auto"], "--tolerance needs --ising"),
    ],
)
def test_bad_input(arguments, message):
    result = fit(COMMUTES, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_the_data_are_never_overwritten(tmp_path):
    data = tmp_path / "data.csv"
    data.write_text("1\n2\n4\n")
    assert fit(data, "--order", 1, "-o", data).exit_code == 2
    assert data.read_text() == "1\n2\n4\n"


def test_a_mathematical_no_still_names_the_support():
    result = fit(COMMUTES, "--column", "minutes", "--order", 3, "--support", "Reals")
    assert result.exit_code == 1
    assert "The support is (-oo, oo)." in result.stdout
    record = json.loads(fit(COMMUTES, "-c", "minutes", "--order", 3, "--support", "Reals", "--json").stdout)
    assert (record["status"], record["support"]) == ("no maximizer", "(-oo, oo)")


@pytest.mark.skipif(not REAL_DATA.is_dir(), reason="The real data sets are not beside the repository.")
@pytest.mark.parametrize("order", [2, 7, 12])
@pytest.mark.parametrize(("file", "column"), [("engel_income.csv", "income"), ("old_faithful_1985.csv", "duration")])
def test_real_data_keep_their_moments(file, column, order):
    values = np.genfromtxt(REAL_DATA / file, delimiter=",", names=True)[column]
    law = solve(Problem.from_samples(REAL_DATA / file, order, column=column)).distribution
    orders = range(1, order + 1)
    np.testing.assert_allclose([law.moment(k) for k in orders], [np.mean(values**k) for k in orders], rtol=1e-8)


def test_columns_may_be_listed():
    assert json.loads(fit(COMMUTES, "-c", "minutes, km", "-m", 1, "--json").stdout)["columns"] == ["minutes", "km"]
