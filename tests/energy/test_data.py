import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from maxent_sym import InputError, Ising
from maxent_sym.cli.main import app

BITS = np.random.default_rng(0).integers(0, 2, (120, 3))
EXPECTED = Ising.fit(BITS)


def assert_same(model):
    np.testing.assert_allclose(model.h, EXPECTED.h, atol=1e-9)
    np.testing.assert_allclose(model.J, EXPECTED.J, atol=1e-9)


@pytest.mark.parametrize(
    "labels",
    [
        (-1, 1),
        (False, True),
        (0.0, 1.0),
        (1, 2),
        ("n", "y"),
        ("No", "Yes"),
        ("-", "+"),
        ("low", "high"),
        ("a", "b"),
    ],
)
def test_any_two_values(labels, tmp_path):
    data = np.array(labels)[BITS]
    np.savetxt(tmp_path / "data.csv", data, fmt="%s", delimiter=";")
    for given in data, data.tolist(), tmp_path / "data.csv":
        assert_same(Ising.fit(given))
    assert Ising.fit(data).labels == (labels,) * 3


def test_a_file_as_numpy_saves_it(tmp_path):
    np.savetxt(tmp_path / "data.txt", 2 * BITS - 1, header="a b c")
    model = Ising.fit(tmp_path / "data.txt")
    assert_same(model)
    assert (model.names, model.labels[0]) == (("a", "b", "c"), (-1, 1))


def test_a_dataframe_with_counts_gaps_and_other_columns():
    pandas = pytest.importorskip("pandas")
    patterns, counts = np.unique(BITS, axis=0, return_counts=True)
    frame = pandas.DataFrame(patterns, columns=["a", "b", "c"]).assign(count=counts, note="text")
    frame["b"] = frame["b"].map({0: "no", 1: "yes"})
    frame.loc[8], frame.loc[9] = [1, None, 0, 50, ""], [1, "YES", 0, 0, ""]
    model = Ising.fit(frame, columns="a:c", weights="count")
    assert_same(model)
    assert (model.names, model.rows, model.left_out) == (("a", "b", "c"), 8, 1)
    assert "'count' was not used" in str(Ising.fit(frame, columns=["a", "c"]))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"a": [0, 1, 1], "b": ["y", "n", "m"]}, {}, "Column 'b' holds .* columns='a'"),
        ({"a": [0, 1], "count": [3, 4]}, {}, "weights='count'"),
        ({"a": [0, "x"]}, {}, "two numbers or two labels"),
        ({"a": [0, 1], "b": [None, None]}, {}, "Every row has a missing value"),
        ({"a": [0, 1]}, {"columns": ["a", "a"]}, "twice"),
        ({"a": [0, 1]}, {"weights": [0, 0]}, "Every weight is 0"),
        ({"a": [0, 1]}, {"weights": "a"}, "No column is left"),
    ],
)
def test_what_is_not_binary_is_refused(data, options, message):
    with pytest.raises(InputError, match=message):
        Ising.fit(data, **options)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("=a,$b^,c,count\n0,0,0,5\n0,1,0,2\n1,0,0,3\n0,0,1,4\n0,1,1,1\n1,0,1,2\n1,,1,9\n")
    return lambda *options: CliRunner().invoke(app, ["fit", "data.csv", "--ising", *options])


def test_the_command_reports_a_boundary(run):
    result = run("--weights", "count", "--coding", "binary", "-o", "out.csv")
    assert result.exit_code == 0
    assert "=a, $b^ never show (1, 1)" in result.output and "1 more left out" in result.output
    with open("out.csv") as file:
        rows = list(csv.reader(file))
    assert rows[4] == ["J", "'=a", "$b^", "-inf"]
    assert float(rows[1][3]) == pytest.approx(np.log(3 / 5))


def test_the_command_prints_strict_json(run):
    record = json.loads(run("--weights", "count", "--json", "--digits", "20").stdout, parse_constant=pytest.fail)
    assert (record["status"], record["certified"], record["J"][0][1]) == ("boundary", True, None)
    assert record["J"][1][2] == "-0.117500907311433888413"  # ln(5/8) / 4
    assert json.loads(run("--weights", "count", "--json", "--tolerance", "auto").stdout)["status"] == "interior"


@pytest.mark.parametrize("options", [(), ("-c", "c", "--coding", "x"), ("-c", "c", "-o", "out.tex")])
def test_the_command_refuses_bad_input(run, options):
    result = run(*options, "--json")
    assert (result.exit_code, json.loads(result.stdout)["status"]) == (2, "bad input")


def test_the_plot_shows_couplings_and_unfitted_statistics(run, tmp_path):
    pytest.importorskip("matplotlib")
    assert run("--weights", "count", "--plot", "fit.png").exit_code == 0
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")
    couplings, counts, triples = EXPECTED.plot().axes[:3]
    np.testing.assert_allclose(couplings.images[0].get_array(), EXPECTED.J)
    np.testing.assert_allclose(counts.lines[2].get_ydata(), np.bincount(BITS.sum(axis=1)) / 120)
    centred = 2 * (BITS - BITS.mean(axis=0))
    assert triples.lines[1].get_xdata() == pytest.approx([centred.prod(axis=1).mean()], abs=1e-6)


def test_labelled_states_and_moments_go_by_name():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(np.where(np.random.default_rng(0).random((200, 3)) < [0.2, 0.5, 0.7], 1, -1))
    frame.columns = ["a", "b", "c"]
    model = Ising.fit(frame)
    assert (model.probability(frame[["c", "a", "b"]]) == model.probability(frame.to_numpy())).all()
    assert model.probability(frame.iloc[0][["c", "a", "b"]]) == model.probability(frame.to_numpy()[0])
    second = (frame.T @ frame / len(frame)).loc[["b", "c", "a"]]
    np.testing.assert_allclose(Ising.from_moments(frame.mean()[::-1], second).h, model.h, atol=1e-9)
