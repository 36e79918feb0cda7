import itertools
import math
import random
from fractions import Fraction

import flint
import mpmath
import numpy as np
import pytest
import sympy
from sympy import Rational, cos, log, oo, sin, sqrt

from maxent_sym import InfeasibleError, InputError, Problem, solve

x, y = sympy.symbols("x y")
DIE = range(1, 7)
DIE_MULTIPLIER = 0.37104893808103334
mp = mpmath.MPContext()
mp.dps = 400


def moments_of(points, weights, order):
    return [
        Fraction(sum(w * Fraction(p) ** k for p, w in zip(points, weights)), sum(weights)) for k in range(1, order + 1)
    ]


def planted(points, multipliers):
    weights = [mp.exp(mp.polyval([*multipliers[::-1], 0], mp.mpf(point))) for point in points]
    law = [weight / mp.fsum(weights) for weight in weights]
    return [mp.fdot(law, [mp.mpf(point) ** k for point in points]) for k in range(1, len(multipliers) + 1)]


@pytest.mark.parametrize("seed", range(30))
def test_planted_multipliers_are_recovered(seed):
    rng = random.Random(seed)
    points = sorted(rng.sample(range(-60, 140), rng.randint(25, 120)))
    truth = [mp.mpf(rng.uniform(-3, 3)) / 140**k for k in range(1, rng.randint(2, 20))]
    problem = Problem(points, moments=planted(points, truth))
    for digits in None, 60:
        solution = solve(problem, digits=digits)
        assert (
            max(abs(mp.mpf(ours) / each - 1) for ours, each in zip(solution.multipliers, truth))
            < 10.0**-solution.digits
        )


def test_the_printed_multipliers_rebuild_the_law():
    weights = [1 + k * k % 7 for k in range(60)]
    solution = solve(Problem(range(60), moments=moments_of(range(60), weights, 24)), digits=20)
    multipliers = [mp.mpf(text) for _, text in solution.report.multipliers]
    log_partition = mp.mpf(dict(solution.report.values)["ln Omega"])
    assert solution.extra_digits > 10
    for point, p in enumerate(solution.probabilities):
        assert abs(mp.exp(mp.polyval([*multipliers[::-1], -log_partition], point)) / p - 1) < 1e-20


def test_contexts_neither_matter_nor_change():
    expected = solve(Problem(DIE, moments=[4.5]), digits=40, backend="mpmath")
    before = flint.ctx.prec, flint.ctx.cap
    with mpmath.workdps(5):
        assert solve(Problem(DIE, moments=[4.5]), digits=40, backend="mpmath").multipliers == expected.multipliers
        assert mpmath.mp.dps == 5
    assert (flint.ctx.prec, flint.ctx.cap) == before


def test_a_solution_cannot_be_changed():
    solution = solve(Problem(DIE, moments=[4.5]))
    with pytest.raises(ValueError, match="read-only"):
        solution.probabilities[0] = 1
    with pytest.raises(AttributeError):
        solution.entropy = 0


class TestTheBoundary:
    @pytest.mark.parametrize("size", [60, 1000])
    def test_a_hair_to_either_side_is_told_apart(self, size):
        hair = Fraction(1, 10**size)
        assert solve(Problem(DIE, moments=[3.5, Fraction(25, 2) + hair]), digits=10).status == "interior"
        assert solve(Problem(DIE, moments=[3.5, Fraction(25, 2)])).status == "boundary"
        with pytest.raises(InfeasibleError):
            solve(Problem(DIE, moments=[3.5, Fraction(25, 2) - hair]))

    def test_a_face_of_high_order(self):
        atoms = [3, 17, 50, 51, 90]
        solution = solve(Problem(range(100), moments=moments_of(atoms, [1, 2, 3, 4, 5], 16)))
        assert np.flatnonzero(solution.probabilities).tolist() == atoms
        assert solution.probabilities[atoms] == pytest.approx(np.arange(1, 6) / 15, rel=1e-9)
        assert solution.multipliers is None and solution.log_partition is None

    def test_a_face_with_freedom_left_has_the_greatest_entropy(self):
        solution = solve(Problem(list(itertools.product([0, 1], DIE)), {x: 1, y: 4.5}))
        assert solution.status == "boundary"
        assert solution.probabilities[6:] == pytest.approx(solve(Problem(DIE, moments=[4.5])).probabilities)

    @pytest.mark.parametrize(
        ("problem", "law"),
        [
            (Problem(DIE, {x: Rational(7, 2), log(x): log(6) / 2}), [0.5, 0, 0, 0, 0, 0.5]),
            (Problem([0, sqrt(2), sympy.pi], moments=[sqrt(2), 2]), [0, 1, 0]),
            (Problem(DIE, {x: (6, 7)}), [0, 0, 0, 0, 0, 1]),
            (Problem(DIE, moments=[5], prior=[1, 0, 1, 0, 1, 0]), [0, 0, 0, 0, 1, 0]),
        ],
    )
    def test_other_faces(self, problem, law):
        solution = solve(problem)
        assert (solution.status, solution.probabilities.tolist()) == ("boundary", law)


class TestInfeasibleTargets:
    def test_the_message_shows_the_witness_and_the_remedy(self):
        with pytest.raises(InfeasibleError, match=r"mean of -0\.2\.\n.*at least 12\.5") as refusal:
            solve(Problem(DIE, moments=[3.5, 12.3]))
        assert sympy.expand(refusal.value.witness - (x - 3) * (x - 4)) == 0

    @pytest.mark.parametrize(("second", "blamed"), [("12.4999", True), ("124999/10000", False), ("12.2000", False)])
    def test_rounding_is_blamed_only_if_it_could_explain(self, second, blamed):
        with pytest.raises(InfeasibleError) as refusal:
            solve(Problem(DIE, moments=["3.5000" if "." in second else "7/2", second]))
        assert ("Rounding" in str(refusal.value)) == blamed

    @pytest.mark.parametrize(
        "problem",
        [
            Problem(DIE, {x: 3, log(x): log(3) + Rational(1, 100)}),
            Problem(DIE, {x: (6.5, oo)}),
            Problem(DIE, {x: 3, 2 * x: 7}),
            Problem([3], moments=[4]),
            Problem(range(40), moments=[float(each) for each in moments_of(range(40), [1] * 40, 30)]),
        ],
    )
    def test_the_witness_is_never_negative_and_has_a_negative_mean(self, problem):
        with pytest.raises(InfeasibleError) as refusal:
            solve(problem)
        assert min(refusal.value.witness.subs(x, point).evalf(60, chop=True) for point in problem.support) >= 0
        assert refusal.value.combination.greatest_mean(problem) < 0


class TestRedundancy:
    @pytest.mark.parametrize(
        ("support", "first", "second"),
        [
            (DIE, {x: 4.5}, {2 * x + 1: 10}),
            (DIE, {log(x): 1}, {log(x**2): 2}),
            (range(50), {sin(x) ** 2: Rational(1, 3)}, {cos(x) ** 2: Rational(2, 3)}),
            (DIE, {x: (4, 5)}, {2 * x: (8, 9)}),
        ],
    )
    def test_a_redundant_observable_changes_nothing(self, support, first, second):
        alone, both = solve(Problem(support, first)), solve(Problem(support, first | second))
        assert both.probabilities == pytest.approx(alone.probabilities, rel=1e-8)
        assert alone.unique and not both.unique and "not unique" in str(both)

    def test_more_moments_than_points(self):
        solution = solve(Problem(DIE, moments=moments_of(DIE, [1, 2, 3, 4, 5, 9], 40)))
        assert solution.probabilities == pytest.approx(np.array([1, 2, 3, 4, 5, 9]) / 24)
        assert solution.redundant == tuple(range(5, 40))

    def test_dependent_ranges_that_all_touch(self):
        ranges = {(1, 0, 0, 0): (0.3, 0.5), (0, 1, 0, 0): (0.3, 0.5), (1, 1, 0, 0): (0.6, 0.9)}
        assert solve(Problem(range(4), ranges)).probabilities == pytest.approx([0.3, 0.3, 0.2, 0.2])


class TestScales:
    def test_points_far_from_the_origin(self):
        solution = solve(Problem([10**30 + k for k in DIE], moments=[10**30 + Fraction(9, 2)]))
        assert solution.multipliers[0] == pytest.approx(DIE_MULTIPLIER, rel=1e-9)

    def test_a_hair_from_uniform_is_not_zero(self):
        (multiplier,) = solve(Problem(DIE, moments=[Fraction(7, 2) + Fraction(1, 10**100)])).multipliers
        assert multiplier == pytest.approx(12 / 35 * 1e-100, rel=1e-9, abs=0)

    def test_a_prior_that_underflows(self):
        assert solve(Problem(range(200), moments=[100], prior="exp(-x^2)")).multipliers[0] == pytest.approx(200)

    def test_a_multiplier_outside_float_range_names_digits(self):
        problem = Problem([k * 10**400 for k in DIE], moments=["4.5e400"])
        with pytest.raises(InputError, match="digits="):
            solve(problem)
        assert float(solve(problem, digits=15).multipliers[0] * 10**400) == pytest.approx(DIE_MULTIPLIER)

    def test_a_long_run_of_integers_that_floats_cannot_resolve(self):
        size = 15_000
        moments = moments_of(range(size), [k + size // 10 for k in range(size)], 26)
        solution, reference = (
            solve(Problem(range(size), moments=moments)),
            solve(Problem(range(size), moments=moments), digits=10),
        )
        assert solution.multipliers == pytest.approx(np.array(reference.multipliers, float), rel=1e-8, abs=0)
        assert solution.probabilities == pytest.approx(np.array(reference.probabilities, float), rel=1e-8, abs=0)

    def test_an_observable_that_cancels_in_floats(self):
        points = np.linspace(1, 2, 500)
        plain = solve(Problem(points, {x: 1.25})).probabilities
        assert solve(Problem(points, {"(x + 10^9)^2 - x^2 - 10^18": 2.5e9})).probabilities == pytest.approx(
            plain, rel=1e-8
        )


def test_labels_and_a_total_mass():
    assert solve(Problem(["a", "b", "c"])).entropy == pytest.approx(math.log(3))
    assert solve(Problem(["a", "b"], {(0, 1): 0.25})).probabilities == pytest.approx([0.75, 0.25])
    counted = solve(Problem(DIE, moments={0: 200, 1: 900}))
    assert (counted.mass, counted.multipliers[0]) == (200, pytest.approx(DIE_MULTIPLIER))
    assert "total mass is 200" in str(counted)


def test_surviving_digits_match_a_change_in_the_last_decimal():
    targets = ["4.5000000000", "22.0000000001"]
    solution, moved = (solve(Problem(DIE, moments=[first, targets[1]])) for first in (targets[0], "4.50000000005"))
    change = abs(moved.multipliers / solution.multipliers - 1).max()
    assert solution.surviving_digits == math.floor(-math.log10(change))
    assert solve(Problem(DIE, moments=["9/2", 22])).surviving_digits is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"digits": 0}, "from 1 to"),
        ({"digits": 10**7}, "from 1 to"),
        ({"digits": 2.5}, "whole number"),
        ({"digits": 30, "backend": "numpy"}, "Floats hold 15"),
        ({"formulation": "quadruple"}, "primal, dual, triple"),
        ({"backend": "gpu"}, "numpy, mpmath, flint"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        solve(Problem(DIE, moments=[4.5]), **options)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (Problem(range(5), {log(x): 1}), r"log\(x\) has no finite real value at the point 0"),
        (Problem(range(500), {1 / (x - 7): 1}), "at the point 7"),
        (Problem(range(-3, 500), {sqrt(x): 1}), "at the point -3"),
        (Problem(range(1, 500), {"x^x^x": 1}), "100,000 digits"),
        (Problem(DIE, moments=[3], prior=x - 2), "negative at the point 1"),
        (Problem(DIE, {sympy.Function("g")(x): 1}), "cannot be evaluated"),
        (Problem(DIE, moments=[y]), "depends on y"),
    ],
)
def test_bad_problems(problem, message):
    with pytest.raises(InputError, match=message):
        solve(problem)


def test_a_mean_counts_probabilities_that_underflow():
    problem, observable = Problem(range(100), {x**2: 2}), "exp(x^3/450)"
    precise = solve(problem, digits=12).expectation(observable)
    assert precise > 1e85 and solve(problem).expectation(observable) == pytest.approx(float(precise), rel=1e-8)


def test_nearly_collinear_observables():
    points, weights = [10**12 + 37 * j for j in range(1, 6)], [1, 3, 2, 3, 1]
    targets = {x: points[2], log(x): mp.fdot(weights, map(mp.log, points)) / 10}
    law = solve(Problem(points, targets)).probabilities
    assert law @ (np.arange(5) - 2) ** 2 == pytest.approx(1.4, rel=1e-8)


def test_float_error_bounds_include_the_rounding_to_floats():
    solution = solve(Problem([0, 1], moments=["1/4"]), backend="flint")
    assert abs(mp.mpf(solution.multipliers[0]) + mp.log(3)) <= solution.errors.multipliers[0] < 1e-15


def test_numbers_too_long_for_python_to_print():
    assert "thousands of digits" in str(solve(Problem([1, "1e5000"], {"x*1e-9999": "1e-5000"}), digits=5))


@pytest.mark.parametrize("backend", ["flint", "mpmath"])
def test_points_that_span_a_hundred_decades(backend):
    """The last point carries the whole second moment, with a probability of 1e-170."""
    problem = Problem([10**k for k in range(0, 100, 5)], moments=[1000, 10**20])
    assert float(solve(problem, digits=10, backend=backend).probabilities[-1]) == pytest.approx(1e-170, 1e-6, 0)


def test_a_slack_range_that_touches_its_end_is_not_taken_as_redundant():
    ranges = {(1, 0, 1): ("1/2", 1), (1, 0, 0): ("1/6", 1), (0, 0, 1): ("1/12", "1/3")}
    assert solve(Problem(range(3), ranges)).probabilities == pytest.approx([1 / 3] * 3)


def test_observables_that_only_floats_take_for_dependent():
    x = np.arange(70) / 64 + 20
    values = {"x*log(x)": x * np.log(x), "sqrt(x)": np.sqrt(x), "1/x": 1 / x, "x^4": x**4, "exp(-x/3)": np.exp(-x / 3)}
    solution = solve(Problem(x, {name: np.average(row, weights=x - 19) for name, row in values.items()}))
    assert solution.unique and solution.probabilities == pytest.approx((x - 19) / sum(x - 19), rel=0.01)
