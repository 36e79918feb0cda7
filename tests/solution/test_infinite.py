import math
from fractions import Fraction

import mpmath
import pytest
import sympy
from sympy import (
    Abs,
    EulerGamma,
    Interval,
    Naturals,
    Naturals0,
    Rational,
    Reals,
    cos,
    exp,
    factorial,
    log,
    oo,
    pi,
    sin,
    sqrt,
)

from maxent_sym import InfeasibleError, InputError, NoMaximizerError, Problem, UndecidedError, derive, solve
from maxent_sym.certify.checker import enclose_solution, infinite_face, refutes
from maxent_sym.certify.infinite.witness import is_zero
from maxent_sym.certify.infinite.zeros import zero_set
from maxent_sym.certify.witness import Combination

x = sympy.Symbol("x")
HALF_LINE, UNIT, HALF = Interval(0, oo), Interval(0, 1), Rational(1, 2)
mp = mpmath.MPContext()
mp.dps = 60


def assert_close(ours, truth, digits):
    truth = mp.mpf(sympy.N(truth, 60))
    assert abs(mp.mpf(ours) - truth) <= abs(truth) / 10**digits


# Each law's multipliers and ln Omega.
KNOWN = {
    "normal": (Problem(Reals, moments=[1, 5]), [HALF / 2, -HALF / 4], HALF / 4 + log(8 * pi) / 2),
    "far normal": (
        Problem(Reals, moments=[10**9, 10**18 + Rational(1, 100)]),
        [10**11, -50],
        5 * 10**19 + log(pi / 50) / 2,
    ),
    "tiny exponential": (Problem(HALF_LINE, moments=["1e-30"]), [-(10**30)], -30 * log(10)),
    "huge exponential": (Problem(HALF_LINE, moments=["1e250"]), [-Rational(1, 10**250)], 250 * log(10)),
    "left half-line": (Problem(Interval(-oo, 3), moments=[1]), [HALF], 3 * HALF + log(2)),
    "laplace": (Problem(Reals, {Abs(x - 3): 2}), [-HALF], log(4)),
    "beta": (Problem(UNIT, {log(x): -2 * log(2), log(1 - x): -2 * log(2)}), [-HALF, -HALF], log(pi)),
    "log-normal": (
        Problem(HALF_LINE, {log(x): 1, log(x) ** 2: 5}),
        [-3 * HALF / 2, -HALF / 4],
        HALF / 4 + log(8 * pi) / 2,
    ),
    "pareto": (Problem(Interval(1, oo), {log(x): 10}), [-Rational(11, 10)], log(10)),
    "cauchy": (Problem(Reals, {log(1 + x**2): 2 * log(2)}), [-1], log(pi)),
    "weibull": (Problem(HALF_LINE, {sqrt(x): 2}), [-1], log(2)),
    "gumbel": (Problem(Reals, {x: EulerGamma + 1, exp(-x): exp(-1)}), [-1, -sympy.E], -1),
    "von mises": (
        Problem(Interval(0, 2 * pi), {cos(x): sympy.besseli(1, 3) / sympy.besseli(0, 3), sin(x): 0}),
        [3, 0],
        log(2 * pi * sympy.besseli(0, 3)),
    ),
    "a step": (Problem(UNIT, {x > Rational(1, 3): HALF}), [-log(2)], log(Rational(2, 3))),
    "tilted normal": (Problem(Reals, moments=[3], prior=exp(-(x**2) / 2)), [3], 9 * HALF + log(2 * pi) / 2),
    "maxwell": (Problem(Reals, moments=[0, 3], prior=x**2), [0, -HALF], log(2 * pi) / 2),
    "ranges": (Problem(Reals, {x: (1, 2), x**2: (0, 5)}), [HALF / 2, -HALF / 4], HALF / 4 + log(8 * pi) / 2),
    "a slack top moment": (Problem(Reals, {x: 0, x**2: 1, x**4: (0, 10)}), [0, -HALF, 0], log(2 * pi) / 2),
    "exponential as a cubic": (Problem(HALF_LINE, moments=[2, 8, 48]), [-HALF, 0, 0], log(2)),
    "redundant": (Problem(HALF_LINE, {x: 2, 3 * x + 1: 7}), [-HALF, 0], log(2)),
    "geometric": (Problem(Naturals0, moments=[3]), [log(Rational(3, 4))], log(4)),
    "wide geometric": (Problem(Naturals0, moments=[10**7]), [-log(1 + Rational(1, 10**7))], log(10**7 + 1)),
    "shifted cauchy": (Problem(Reals, {log(1 + (x - 100) ** 2): 2 * log(2)}), [-1], log(pi)),
    "logistic": (Problem(Reals, {x: 0, log(1 + exp(-x)): 1}), [-1, -2], 0),
    "hyperbolic secant": (Problem(Reals, {log(sympy.cosh(x)): log(2)}), [-1], log(pi)),
    "langevin": (
        Problem(Interval(0, pi), {cos(x): sympy.coth(2) - HALF}, prior=sin(x)),
        [2],
        log(sympy.sinh(2)),
    ),
    "a double zero": (Problem(Interval(0, 2 * pi), {log(1 + cos(x)): 1 - log(2)}), [1], log(2 * pi)),
    "normal as a quartic, by its prior": (
        Problem(Reals, moments=[1, 2, 4], prior=exp(-(x**2) / 2)),
        [1, 0, 0],
        HALF + log(2 * pi) / 2,
    ),
    "gamma as a quadratic": (
        Problem(Reals, moments=[5, 28], prior=(x - 2) ** 2 * sympy.Heaviside(x - 2)),
        [-1, 0],
        log(2) - 2,
    ),
    "poisson as a quadratic": (Problem(Naturals0, moments=[3, 12], prior=1 / factorial(x)), [log(3), 0], 3),
    "a prior that cancels": (Problem(Reals, moments=[-HALF], prior=1 + sympy.erf(x)), [-2], 1),
    "a singular prior": (Problem(HALF_LINE, moments=[3], prior=1 / sqrt(x)), [-HALF / 3], log(6 * pi) / 2),
    "parity": (
        Problem(Naturals0, {x: 600 + HALF, sympy.Mod(x, 2): HALF}),
        [log(Rational(300, 301)) / 2, log(Rational(301, 300)) / 2],
        log(602),
    ),
    "a redundant binomial": (
        Problem(Naturals0, {x: 3, x**2: 12, sympy.binomial(x, 2): 9 * HALF}, prior=1 / factorial(x)),
        [log(3), 0, 0],
        3,
    ),
    "poisson": (Problem(Naturals0, moments=[7], prior=1 / factorial(x)), [log(7)], 7),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_laws_are_certified(name):
    problem, multipliers, log_partition = KNOWN[name]
    solution = solve(problem, digits=20)
    assert solution.certified and solution.probabilities is None
    for ours, truth in zip((*solution.multipliers, solution.log_partition), (*multipliers, log_partition), strict=True):
        assert_close(ours, truth, 20)


def test_a_poisson_law_of_large_mean():
    solution = solve(Problem(Naturals0, moments=[10**6], prior=1 / factorial(x)))
    assert solution.multipliers[0] == pytest.approx(math.log(10**6), rel=1e-8)


def test_a_power_law_on_the_integers():
    target = mp.nstr(-mp.zeta(3, 1, 1) / mp.zeta(3), 50)
    assert_close(solve(Problem(Naturals, {log(x): target}), digits=15).multipliers[0], -3, 15)


@pytest.mark.parametrize(("observable", "kink"), [(Abs(sin(x)), mp.pi), (Abs(x + exp(x) - 1 - sympy.E), 1)], ids=str)
def test_a_kink_whether_or_not_algebra_can_locate_it(observable, kink):
    solution, f = solve(Problem(Interval(0, 4), {observable: HALF})), sympy.lambdify(x, observable, "mpmath")
    weight = lambda t: mp.exp(solution.multipliers[0] * f(t) - solution.log_partition)  # noqa: E731
    assert float(mp.quad(lambda t: f(t) * weight(t), sorted([0, kink, 2, 4]))) == pytest.approx(0.5, rel=1e-9)


def test_a_small_distant_mode_carries_the_kurtosis():
    solution = solve(Problem(Reals, moments=[0, 1, "1/100", 4]), digits=20)
    exponent = [*map(mp.mpf, solution.multipliers[::-1]), -mp.mpf(solution.log_partition)]
    peak = max(mp.re(root) for root in mp.polyroots([4 * exponent[0], 3 * exponent[1], 2 * exponent[2], exponent[3]]))
    near, far = (
        mp.quad(lambda t: t**4 * mp.exp(mp.polyval(exponent, t)), mp.linspace(at - 14, at + 14, 9)) for at in (0, peak)
    )
    assert peak > 500 and far > 0.9 and abs(near + far - 4) < 1e-18


def test_order_twelve_on_the_line():
    def normal(k, mean):
        return sum(math.comb(k, j) * mean ** (k - j) * math.prod(range(1, j, 2)) for j in range(0, k + 1, 2))

    moments = [Fraction(normal(k, -2) + normal(k, 3), 2) for k in range(1, 13)]
    solution = solve(Problem(Reals, moments=moments), digits=25)
    assert solution.certified
    assert_close(solution.expectation(x**12), moments[-1], 25)


def test_high_order_on_an_interval_in_floats_and_digits():
    problem = Problem(UNIT, moments=[Fraction(2, k + 2) for k in range(1, 41)])
    quick, precise = solve(problem), solve(problem, digits=12)
    assert quick.multipliers == pytest.approx([float(each) for each in precise.multipliers], rel=1e-8)
    assert quick.density(0.75) == pytest.approx(float(precise.density(0.75)), rel=1e-8)
    assert quick.density(0.75) == pytest.approx(1.5, rel=1e-2)


def test_density_and_expectation_have_the_solutions_digits():
    solution = solve(Problem(HALF_LINE, moments=[2]), digits=30)
    assert_close(solution.density(5), exp(-5 * HALF) / 2, 30)
    assert_close(solution.expectation("log(x)"), log(2) - EulerGamma, 30)
    assert solution.density(-1) == 0 == solution.expectation(x - 2)
    with pytest.raises(InputError, match="no finite mean"):
        solution.expectation(exp(x))


def test_a_boundary_on_the_integers_lists_its_atoms():
    solution = solve(Problem(Naturals0, moments=[3.5, 12.5, 45.5]))
    assert solution.status == "boundary"
    assert [solution.density(k) for k in range(2, 6)] == [0, 0.5, 0.5, 0]
    assert [point for point, _ in solution.report.probabilities] == ["3", "4"]


@pytest.mark.parametrize(
    "problem",
    [
        Problem(UNIT, moments=[2]),
        Problem(Reals, moments=[1, "0.99"]),
        Problem(HALF_LINE, moments=[1, 2, 3]),
        Problem(Interval(0, pi), moments=[2, 7]),
        Problem(UNIT, moments=[HALF, HALF, Rational(1, 3)]),
        Problem(UNIT, moments=[1 / (k + 1) for k in range(1, 31)]),
        Problem(UNIT, {x: (HALF, 1), x**2: (0, "0.2")}),
        Problem(HALF_LINE, {x: 1, log(x): "0.1"}),
        Problem(HALF_LINE, {x: 1, 2 * x: 3}),
        Problem(Naturals0, moments=[3.5, 12.3]),
        Problem(UNIT, {x: 1, exp(x): 2}),
    ],
    ids=repr,
)
def test_infeasible_targets_come_with_a_witness(problem):
    with pytest.raises(InfeasibleError) as refusal:
        solve(problem)
    assert refutes(problem, refusal.value.combination)
    assert min(refusal.value.witness.subs(x, point) for point in (1, 3, 4) if problem.support.contains(point)) >= 0


def test_targets_that_no_witness_of_negative_mean_refutes():
    with pytest.raises(InfeasibleError, match="contradicts the moment of order 4"):
        solve(Problem(Reals, moments=[0, 0, 0, 1]))


@pytest.mark.parametrize(
    ("problem", "supremum"),
    [
        (Problem(Reals, moments=[0, 1, 0, 4]), log(2 * pi * sympy.E) / 2),
        (Problem(HALF_LINE, moments=[1, 3]), 1),
        (Problem(Naturals0, moments=[1, 10]), log(4)),
        (Problem(HALF_LINE, moments=[5], prior=exp(-(log(x) ** 2) / 2) / x), log(2 * pi) / 2),
    ],
    ids=repr,
)
def test_a_supremum_that_is_not_attained_comes_with_its_limit(problem, supremum):
    with pytest.raises(NoMaximizerError, match="none has the greatest entropy") as refusal:
        solve(problem, digits=15)
    assert_close(refusal.value.supremum, supremum, 15)
    assert refusal.value.limit.objective == refusal.value.supremum


@pytest.mark.parametrize(
    "problem",
    [
        Problem(Reals),
        Problem(Reals, moments=[1]),
        Problem(HALF_LINE, {log(x): 1}),
        Problem(Reals, {x**2: (1, oo)}),
    ],
    ids=repr,
)
def test_unbounded_entropy(problem):
    with pytest.raises(NoMaximizerError, match="no upper bound") as refusal:
        solve(problem)
    assert refusal.value.supremum == math.inf


@pytest.mark.parametrize(
    ("problem", "atoms"),
    [
        (Problem(Reals, moments=[0, 1, 0, 1]), (-1, 1)),
        (Problem(Reals, {x**2: 4, x**4: 16}), (-2, 2)),
        (Problem(UNIT, {x: (1, 2)}), (1,)),
        (Problem(Reals, {x: (1, 2), x**2: (0, 1)}), (1,)),
        (Problem(HALF_LINE, {x: 2, log(x): log(2)}), (2,)),
        (Problem(Reals, {Abs(x - 3): 0}), (3,)),
        (Problem(Reals, moments=[2], prior=x > 2), (2,)),
    ],
    ids=repr,
)
def test_targets_that_only_atoms_meet(problem, atoms):
    with pytest.raises(NoMaximizerError, match="Only a law with atoms") as refusal:
        solve(problem)
    assert refusal.value.limit == atoms


@pytest.mark.parametrize(
    ("problem", "entropy", "empty"),
    [
        (Problem(UNIT, {x > HALF: 1}), -log(2), 0.25),
        (Problem(Reals, {x: 2, Abs(x): 2}), 1 + log(2), -1),
        (Problem(Interval(0, 9), {x < 1: HALF, x < 5: HALF}), log(4), 3),
        (Problem(Naturals0, {x: 2, sympy.Eq(x, 0): 0}), log(4), 0),
        (Problem(Naturals0, {x: 1, x > 2: 0}), log(3), 3),
        (Problem(Naturals0, {x: 1, sympy.Eq(x, 1): 0}), log(3), 1),
    ],
    ids=repr,
)
def test_targets_that_empty_part_of_the_support(problem, entropy, empty):
    solution = solve(problem, digits=15)
    assert solution.status == "boundary" and solution.certified and solution.density(empty) == 0
    assert_close(solution.entropy, entropy, 15)
    assert float(enclose_solution(problem, solution.proposal).entropy) == pytest.approx(float(entropy))


def test_a_witness_that_is_0_throughout_shows_no_boundary():
    nothing = Combination(sympy.S.Zero, (sympy.S.Zero,))
    assert infinite_face(Problem(HALF_LINE, moments=[3]), nothing) is None
    assert solve(Problem(Naturals0, {x: 3, sympy.Eq(x, 0): 0}, prior=x)).status == "interior"


def test_a_jump_that_the_slope_hides_is_not_taken_for_monotone():
    falling = sympy.atan(1 / (x**3 - 2)) - sympy.atan(Rational(1, 6))  # Negative up to the cube root of 2.
    assert zero_set(Problem(Interval(1, 2), {falling: 0}), Combination(sympy.S.Zero, (sympy.S.One,))) is None


def test_a_whole_number_in_disguise_is_a_point_of_the_support():
    problem = Problem(Naturals0, {sympy.Eq(exp(x * log(2), evaluate=False), 8): HALF})
    assert not is_zero(problem, Combination(sympy.S.Zero, (sympy.S.One,)))


def test_a_law_on_the_even_numbers_is_refused_at_once():
    with pytest.raises(UndecidedError, match="residue classes"):
        solve(Problem(Naturals0, {x: 4, sympy.Mod(x, 2): 0}))


def test_a_search_without_end_is_cut_short(monkeypatch):
    monkeypatch.setattr("maxent_sym.solution.infinite.edges.MAX_SEARCH_SECONDS", -1)
    with pytest.raises(UndecidedError, match="did not settle"):
        solve(Problem(Reals, moments=[0, 1, 0, 2]))


def test_the_probabilities_of_all_bins_are_redundant():
    solution = solve(Problem(UNIT, {x < HALF: "0.2", x >= HALF: "0.8"}))
    assert solution.redundant == (1,) and solution.multipliers[0] == pytest.approx(-math.log(4))


def test_the_derived_functions_integrate():
    derivation = derive(Problem(HALF_LINE, {x: 2, log(x): HALF}))
    functions = derivation.lambdify("numpy")
    assert functions.dual([-2, 2]) == pytest.approx(3 - math.log(4), rel=1e-14)
    assert functions.gradient([-2, 2]) == pytest.approx([-0.5, float(mp.digamma(3) - mp.log(2)) - 0.5], rel=1e-14)
    assert functions.hessian([-2, 2]).ravel() == pytest.approx([0.75, 0.5, 0.5, float(mp.psi(1, 3))], rel=1e-14)
    assert functions.log_partition([1, 0]) == functions.log_partition([-1, -1]) == math.inf
    with mpmath.workdps(40):
        assert_close(derivation.lambdify("mpmath").log_partition([-1, "-1/2"]), log(pi) / 2, 38)


def test_whole_numbers_are_judged_by_their_own_values():
    """Between and beside them, this exponent is far higher."""
    problem = Problem.from_samples([*range(40, 60), *range(70, 95)], order=11, support="Naturals0")
    assert solve(problem).distribution.moment(11) == pytest.approx(float(problem.constraints[10].low), rel=1e-8)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (Problem(Interval(-1, 1), {log(x): -1}), "not a finite real number"),
        (Problem(Interval(-1, 2), moments=[1], prior=x), "negative"),
        (Problem(Naturals0, {log(x): 1}), "at the point 0"),
        (Problem(Naturals0, moments=[3], prior="binomial(10, x)"), "finite Range"),
    ],
    ids=repr,
)
def test_bad_problems(problem, message):
    with pytest.raises(InputError, match=message):
        solve(problem)


def test_a_mean_of_zero_on_a_heavy_tail_follows_from_symmetry():
    solution = solve(Problem(Reals, {x: 0, log(1 + x**2): 2 * log(2) - 1}), digits=12)
    assert_close(solution.multipliers[1], -2, 12)
    assert solution.certified and solution.multipliers[0] == 0


def test_a_gamma_law_of_tiny_shape():
    shape = Rational(1, 100)
    solution = solve(Problem(HALF_LINE, {x: shape, log(x): sympy.digamma(shape)}))
    assert solution.multipliers == pytest.approx([-1, -0.99], rel=1e-8)


def test_a_tail_that_can_only_be_sampled_is_not_called_certified():
    solution = solve(Problem(HALF_LINE, {exp(x**2): 3}), digits=15)
    assert not solution.certified and "estimated" in str(solution)
    mass = mp.quad(lambda t: mp.exp(solution.multipliers[0] * mp.exp(t * t) - solution.log_partition), [0, 1, 2, 3])
    assert abs(mass - 1) < 1e-14


def test_values_far_out_on_a_tail_keep_their_digits():
    normal = solve(Problem(Reals, moments=[0, 3]), digits=20)
    assert_close(normal.density(10**9), exp(-Rational(10**18, 6)) / sqrt(6 * pi), 20)
    assert_close(solve(Problem(Reals, moments=[0, 1])).expectation(x > 26), sympy.erfc(26 / sqrt(2)) / 2, 8)


def test_refusals_do_not_overstate():
    with pytest.raises(InfeasibleError, match="No density"):
        solve(Problem(Interval(-1, 1), {x > 0: "0.3", x < 0: "0.3"}))
    with pytest.raises(InfeasibleError, match="leaves out its end"):
        solve(Problem(Interval.open(0, 1), moments=[0]))


def test_a_faint_mode_far_from_the_rest_is_found():
    """Newton alone takes a thousand steps to move it there."""
    peaks = [(Rational(1, 3), -2, 1), (Rational(2, 3), Rational(3, 2), HALF)]
    moments = [
        sum(
            w * math.comb(k, j) * m ** (k - j) * s**j * math.prod(range(1, j, 2))
            for w, m, s in peaks
            for j in range(0, k + 1, 2)
        )
        for k in range(1, 13)
    ]
    solution = solve(Problem(Interval(-50, 50), moments=moments), digits=12)
    assert solution.certified and float(solution.expectation(x**12)) == pytest.approx(float(moments[-1]), rel=1e-11)
