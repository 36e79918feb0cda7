import pickle
from decimal import Decimal
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Interval, Rational, log, oo

from maxent_sym import InputError, Problem
from maxent_sym.model.expression import parse
from maxent_sym.model.numbers import exact

x, lam = sympy.Symbol("x"), sympy.Symbol("lambda")
DIE = range(1, 7)


@pytest.mark.parametrize(
    "value",
    [
        0.1,
        "0.1",
        " 1/10",
        "1e-1",
        Fraction(1, 10),
        Decimal("0.10"),
        np.float64(0.1),
        np.float32(0.1),
        sympy.Float(0.1),
    ],
    ids=repr,
)
def test_a_decimal_is_exact_however_it_comes(value):
    assert exact(value) == Rational(1, 10)


def test_an_mpf_means_its_binary_value():
    assert exact(mpmath.mpf(0.1)) == Rational(*(0.1).as_integer_ratio())


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("x^2", x**2),
        ("-x^2", -(x**2)),
        ("2^3^2", 512),
        ("2^-x", 2**-x),
        ("1/2*x", x / 2),
        ("ln(x) − lambda", log(x) - lam),
        ("3*(1 < x <= 2)", 3 * sympy.Piecewise((1, (x > 1) & (x <= 2)), (0, True))),
    ],
)
def test_text_reads_as_a_mathematician_means_it(text, meaning):
    assert parse(text, {"x": x, "lambda": lam}) == meaning


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9**9**9**9", "more than 100,000 digits"),
        ("exp(10^9 * ln(2))", "more than 100,000 digits"),
        ("factorial(10^9)", "constants up to"),
        ("(" * 500 + "x" + ")" * 500, "nested"),
        ("2x", r"as in 2\*x"),
        ("lgo(x)", "Did you mean log"),
        ("1/0", "undefined"),
        ("x +", "ends too soon"),
        ("x.__class__", "not known"),
    ],
    ids=lambda each: each[:20],
)
def test_bad_text(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, {"x": x})


def test_text_is_never_executed(tmp_path):
    trace = tmp_path / "ran"
    for text in f"open('{trace}', 'w')", f"__import__('pathlib').Path('{trace}').touch()":
        for arguments in {"constraints": {text: 1}}, {"moments": [text]}, {"prior": text}:
            with pytest.raises(InputError):
                Problem(DIE, **arguments)
    assert not trace.exists()


@pytest.mark.parametrize(
    "support",
    [
        [1, 2, 3, 4, 5, 6],
        np.arange(1, 7),
        np.arange(1.0, 7),
        "Range(1, 7)",
        sympy.FiniteSet(*DIE),
        list("123456"),
        iter(DIE),
    ],
    ids=lambda each: type(each).__name__,
)
def test_one_support_in_many_forms(support):
    assert Problem(support, {"x": "9/2"}) == Problem(DIE, moments=[Fraction(9, 2)])


@pytest.mark.parametrize(
    "labels",
    [
        ["18-24", "25-34"],
        ["00", "01", "10", "11"],
        ["2024/03/01", "2024/04/01"],
        np.array(["2024-03-01", "2024-04-01"], dtype="datetime64[ns]"),
        [frozenset(), frozenset({1})],
    ],
    ids=str,
)
def test_bins_codes_and_objects_are_labels(labels):
    assert Problem(labels).support.labels == tuple(labels)


def test_arithmetic_in_a_support_is_still_read():
    assert list(Problem(["0", "-1", "0.05", "1e-03", "1/10", "pi - 1"]).support)[3:] == [
        Rational(1, 1000),
        Rational(1, 10),
        sympy.pi - 1,
    ]


def test_a_series_of_moments_must_be_in_order():
    pandas = pytest.importorskip("pandas")
    assert Problem(DIE, moments=pandas.Series({1: 4.5, 2: 22})) == Problem(DIE, moments=pandas.Series([4.5, 22]))
    with pytest.raises(InputError, match="to_dict"):
        Problem(DIE, moments=pandas.Series({2: 22, 1: 4.5}))


def test_a_problem_keeps_its_own_copy_and_pickles():
    points = np.array([0.1, 0.2, 0.4])
    problem = Problem(points, moments=[0.25], prior=[1, 2, 3])
    points[0] = 9
    assert problem.support[0] == Rational(1, 10)
    assert pickle.loads(pickle.dumps(problem)) == problem
    with pytest.raises(AttributeError):
        problem.prior = None


def test_moments_come_first_and_the_users_symbol_is_kept():
    positive = sympy.Symbol("x", positive=True)
    problem = Problem(Interval(0, oo), {log(positive): 1}, moments={2: 5, 1: 2})
    assert [each.observable for each in problem.constraints] == [positive**2, positive, log(positive)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"support": []}, "empty"),
        ({"support": [1, 2, 2.0]}, "point 2 is repeated"),
        ({"support": [(0, 1), (1, 0), (0, 1)]}, "repeated"),
        ({"support": ["a", "a"]}, "repeated"),
        ({"support": [1, float("nan")]}, "nan"),
        ({"support": [1, float("inf")]}, "finite"),
        ({"support": [(0, 1), (1,)]}, "same coordinates"),
        ({"support": range(10**12)}, "more than 10,000,000"),
        ({"support": {1, 2}}, "definite order"),
        ({"support": "Interval(1, 0)"}, "empty"),
        ({"moments": [float("nan")]}, r"For E\[x\].*nan"),
        ({"moments": [1j]}, "real number"),
        ({"moments": 4.5}, "Give a list"),
        ({"moments": [{4, 5}]}, "or a range"),
        ({"constraints": {"x > 3": "30%"}}, r"For E\[x > 3\]"),
        ({"prior": {1: 2}}, "prior is a dict. Give an expression"),
        ({"prior": abs}, "one value per point"),
        ({"support": [1, None]}, "real number"),
        ({"moments": {-1: 2}}, "Orders are whole"),
        ({"moments": [1] * 5000}, "Orders are whole"),
        ({"moments": {0: 0, 1: 3}}, "total mass"),
        ({"constraints": [4.5]}, "moments="),
        ({"constraints": {"y": 1}}, "variables are"),
        ({"constraints": {x: (5, 4)}}, "empty"),
        ({"constraints": {x: (1, 2, 3)}}, "range"),
        ({"constraints": {x: x}}, "depends on the variable"),
        ({"constraints": {(1, 2): 1}}, "each of the 6 points"),
        ({"prior": [1, 1, 1, 1, 1, -2]}, "negative weight -2"),
        ({"prior": [0] * 6}, "0 everywhere"),
        ({"variables": ["a", "b"]}, "1 numeric coordinates"),
        ({"support": ["a", "b"], "moments": [1]}, "labels"),
    ],
    ids=str,
)
def test_bad_problems_name_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Problem(**{"support": DIE} | arguments)


class TestFiles:
    def read(self, tmp_path, text, encoding="utf-8"):
        (tmp_path / "problem.toml").write_bytes(text.encode(encoding))
        return Problem.from_file(tmp_path / "problem.toml")

    def test_as_windows_saves_it(self, tmp_path):
        text = "support = [1, 2, 3, 4, 5, 6]\r\nmoments = [4.5]\r\n"
        assert self.read(tmp_path, text, "utf-8-sig") == Problem(DIE, moments=[4.5])

    def test_every_written_digit_is_kept(self, tmp_path):
        problem = self.read(tmp_path, "support = [0, 1]\nmoments = [0.30000000000000000000001]")
        assert problem.constraints[0].low == Rational(3, 10) + Rational(1, 10**23)

    def test_labels_with_named_values(self, tmp_path):
        problem = self.read(
            tmp_path,
            'support = ["tea", "cake"]\n[constraints]\nprice = {values = [1, 3], target = [1.5, inf]}',
        )
        assert str(problem.constraints[0]) == "1.5 <= E[price] <= oo"

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("support = [1, 2]\nmomnets = [1.5]", "Did you mean moments"),
            ("moments = [1.5]", "no support"),
            ("support = [1, 2]\nmoments = [3/2]", "quotes"),
            ("support = [1, 2]\n[constraints]\nx = 1.5\nprior = [1, 2]", "Move it above"),
        ],
    )
    def test_mistakes(self, tmp_path, text, message):
        with pytest.raises(InputError, match=message):
            self.read(tmp_path, text)
