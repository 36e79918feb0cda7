import pickle
import random
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from sympy import Interval, Rational, S, Symbol, log, oo, sqrt

from maxent_sym import InputError, Problem, solve

x = Symbol("x")
fit = Problem.from_samples


def targets(problem):
    return {each.name: each.low for each in problem.constraints}


def mean(values, weights=None):
    weights = weights or [1] * len(values)
    return Rational(Fraction(sum(v * w for v, w in zip(values, weights))) / sum(weights))


def test_moments_are_those_of_the_printed_decimals():
    rng = np.random.default_rng(0)
    data = rng.normal(size=5000) * 10.0 ** rng.integers(-25, 25, 5000)
    exact = [Fraction(repr(value)) for value in data.tolist()]
    problem = fit(data, order=5)
    assert [each.low for each in problem.constraints] == [mean([v**k for v in exact]) for k in range(1, 6)]
    assert problem.support == Interval(Rational(min(exact)), Rational(max(exact)))
    assert "range of the data" in repr(problem)


def test_every_container_gives_the_same_problem(tmp_path):
    pandas = pytest.importorskip("pandas")
    values = [0.1, 2.5, 2.5, 7.0]
    path = tmp_path / "data.csv"
    path.write_text("\ufeffSurvey\n\nid;v\n1;0,1\n2;2,5\n\n3;2,50\n4;7\n")
    expected = Problem(Interval(Rational(1, 10), 7), moments=["12.1/4", "61.51/4"])
    for data in (
        values,
        iter(values),
        np.array(values, np.float32),
        [Decimal("0.1"), Fraction(5, 2), "2.5", S(7)],
        pandas.Series(values, name="v"),
        pandas.DataFrame({"v": values}),
    ):
        assert fit(data, 2) == expected
    assert fit(path, moments=2, column="v") == expected
    assert fit([7, 0.1, 2.5], moments=[1, 2], weights=[0.5, 0.5, 1]) == expected


def test_large_integers_and_long_decimals_are_not_rounded():
    assert targets(fit(np.array([2**60 + 1, 2**60 + 2]), 1)) == {"x": 2**60 + Rational(3, 2)}
    problem = fit(["1.00000000000000000001", "1.00000000000000000003"], 1)
    assert problem.support.measure == Rational(2, 10**20)


def test_mixed_moments_with_weights():
    rng = random.Random(1)
    rows = [[Fraction(rng.randint(-9, 9), rng.choice([1, 3, 10])) for _ in "abc"] for _ in range(60)]
    weights = [Fraction(rng.randint(1, 9), 7) for _ in rows]
    problem = fit(rows, 3, weights=weights, observables=["(x - z**4)**3*y", "Abs(y)*(x > 0)", "z**9"])
    assert len(problem.constraints) == 22
    for each in problem.constraints:
        values = [each.observable.subs(dict(zip(problem.variables, map(Rational, row)))) for row in rows]
        assert each.low == mean([Fraction(v.p, v.q) for v in values], weights)


def test_observables_may_use_the_names_of_columns():
    data = {"id": ["a", "b"], "net income": [1, 3], "y": [2, 10], "n": [1, 3]}
    assert targets(fit(data, observables="net_income*y", weights="n")) == {"net_income*y": 23}
    assert targets(fit(data, 1, column=["y", "net income"])) == {"y": 6, "net_income": 2}
    assert targets(fit(data, 1, column="net income", observables=[x, x**2])) == {"x": 2, "x**2": 5}


def test_missing_values_are_counted_and_weightless_rows_are_ignored():
    problem = fit([1, None, 3, float("nan"), 99, 5], 1, weights=[1, 1, 1, 1, 0, None])
    assert (targets(problem), problem.support) == ({"x": 2}, Interval(1, 3))
    assert (problem.sample.rows, problem.sample.missing) == (2, 3)
    assert "missing value: 3 rows" in repr(problem)


def test_masked_and_nullable_values_are_missing_not_zero():
    pandas = pytest.importorskip("pandas")
    for data in np.ma.array([1, 0, 3], mask=[0, 1, 0]), pandas.Series([1, None, 3], dtype="Int64"):
        problem = fit(data, 1)
        assert (targets(problem), problem.sample.missing) == ({"x": 2}, 1)


def test_a_short_irrational_average_is_exact():
    problem = fit([2, 3, 3], observables=[log(x), "floor(sqrt(x + 1))", "sqrt(2)*x"])
    assert list(targets(problem).values()) == [log(2) / 3 + 2 * log(3) / 3, Rational(5, 3), 8 * sqrt(2) / 3]
    assert solve(fit([2, 2], observables="log(x)", support=[2, 3, 4])).status == "boundary"


@pytest.mark.parametrize(("observable", "digits"), [("log(x)", None), ("log(x)", 300), ("1/x", None)])
def test_a_long_average_is_rounded_within_its_stated_bound(observable, digits):
    data = np.random.default_rng(2).uniform(1, 9, 3000).tolist()
    problem = fit(data, observables=observable, digits=digits)
    (constraint,) = problem.constraints
    mp = mpmath.MPContext()
    mp.dps = 340
    function = mp.log if observable == "log(x)" else lambda value: 1 / value
    true = mp.fsum(function(mp.mpf(repr(value))) for value in data) / len(data)
    assert abs(mp.mpf(constraint.low.p) / constraint.low.q - true) <= 1 / mp.mpf(constraint.rounding.q)
    assert 0 < constraint.rounding <= Rational(1, 10 ** (digits or 120))
    assert "..." in str(constraint)
    assert "rounded to within 1e-" in repr(problem)


def test_labels_and_listed_values():
    meals = ["fish", "tofu", "fish", "fish"]
    problem = fit(meals, support=["tofu", "beef", "fish"], observables={"price": [1, 9, 2]})
    assert targets(problem) == {"price": Rational(7, 4)}
    assert problem.sample.shares[problem.sample.points[:, 0] == 2] == 0.75
    assert fit(meals, support="observed", observables=[[1, 0]]).constraints[0].low == Rational(3, 4)


@pytest.mark.parametrize(
    ("text", "support"),
    [
        ("[0, oo)", Interval(0, oo)),
        ("(0.5,4]", Interval.Lopen(S.Half, 4)),
        ("Reals", S.Reals),
        ("Naturals", S.Naturals),
        ("{4, 2, 1, 0}", [0, 1, 2, 4]),
        ("observed", [1, 2, 4]),
    ],
)
def test_supports_as_text(text, support):
    assert fit([4, 1, 2], 1, support=text) == Problem(support, moments=["7/3"])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([-1, -1, 2, 3], {"support": "[0, oo)"}, "leaves out 2 rows of 4, such as -1 on row 0"),
        ([0, 1], {"support": Interval.open(0, 2)}, "leaves out 1 row"),
        (["0", "1.00000000000000000001"], {"support": "[0, 1]"}, "leaves out 1 row"),
        ([1, 2.5], {"support": S.Integers}, "such as 2.5"),
        ([1, 2], {"support": (0, 10)}, r"Interval\(0, 10\)"),
        ([[0, 1], [1, 5]], {"support": "[0, 1] x [0, 2]"}, r"such as \(1, 5\)"),
        ([[0, 1], [1, 5]], {"support": range(9)}, "one column for each coordinate"),
        ([0, 1], {"observables": "log(x)"}, "no finite real value at the point 0"),
        ([0, 1], {"observables": [np.log]}, "not an expression"),
        ([0, 1], {"observables": {"x": 0.5}}, "The data give the targets"),
        ([0, 1], {"observables": "__import__('os')"}, "Cannot read"),
        ([2, 2], {}, "span no interval"),
        ([1, float("inf")], {}, "not a finite number"),
        (["1", "1e-999"], {}, "too small"),
        ([1, sqrt(2)], {}, "irrational"),
        ([1, "two"], {}, "'two' on row 1"),
        ({"a": [1, 2], "b": [3, 4]}, {}, "Choose one with column="),
        ([1, 2], {"weights": [0, 0]}, "Every weight is 0"),
        ([1, 2], {"order": None}, "Nothing is to be averaged"),
        ([1, 2], {"order": 2.5}, "whole number"),
        ([1, 2], {"moments": 2}, "Give one of them"),
        ([[0, 1], [1, 5]], {"order": 999}, "Lower the order"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(InputError, match=message):
        fit(data, **{"order": 1, **options})


def test_the_sample_is_immutable_and_pickles_without_affecting_equality():
    problem = pickle.loads(pickle.dumps(fit([1, 2, 2], 1, support=range(4))))
    plain = Problem(range(4), moments=["5/3"])
    assert (problem, hash(problem)) == (plain, hash(plain))
    assert problem.sample.points.tolist() == [[1], [2]]
    assert not problem.sample.shares.flags.writeable


@pytest.mark.parametrize("data", [np.float32([0.1, 0.2]), np.float16([0.1, 0.2]), [np.float32(0.1), np.float32(0.2)]])
def test_short_floats_lie_in_their_own_range(data):
    assert str(Problem.from_samples(data, order=1).constraints[0]) == "E[x] = 0.15"


def test_every_spelling_of_a_decimal_is_exact():
    for cells in ["5.", ".5", "1E-1", "007", "2.5e+1"], ["+5", "-.5", "11e-1", "7", "25"]:
        assert str(Problem.from_samples(cells, order=1).constraints[0]) == "E[x] = 7.52"
