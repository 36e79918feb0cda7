"""The checker encloses the truth from any proposal that it accepts, and accepts no false one."""

import random
from dataclasses import replace
from functools import cache

import mpmath
import pytest
import sympy
from flint import arb
from sympy import Interval, Rational, S, oo

from maxent_sym import InputError, Problem, solve
from maxent_sym.certify.checker import enclose_solution, refutes
from maxent_sym.certify.enclosure import Proposal
from maxent_sym.certify.witness import Combination
from maxent_sym.model.balls import from_mpf
from maxent_sym.model.precision import precision

mp = mpmath.MPContext()
mp.dps = 60
DIE, HALF_LINE, UNIT = range(1, 7), Interval(0, oo), Interval(0, 1)


def propose(*multipliers, **parts):
    return Proposal(tuple(map(mp.mpf, multipliers)), 128, **parts)


def combination(constant, *coefficients):
    return Combination(S(constant), tuple(map(S, coefficients)))


def holds(ball, value):
    with precision(256):
        return ball.overlaps(from_mpf(mp.mpf(value)) + arb(0, 1e-50))


@cache
def known(name):
    """A problem with its multipliers, ln Omega and entropy, from a closed form."""
    ln2, normal = mp.log(2), mp.log(2 * mp.pi) / 2
    return {
        "halving": (Problem(range(3), moments=["4/7"]), [-ln2], mp.log(1.75), mp.log(1.75) + 4 * ln2 / 7),
        "range": (Problem([0, 1], {"x": ("2/3", 1)}), [ln2], mp.log(3), mp.log(3) - 2 * ln2 / 3),
        "prior": (Problem([0, 1, 5], {"x": "1/2"}, prior=[1, 2, 0]), [-ln2], ln2, ln2),
        "normal": (Problem(S.Reals, moments=[1, 2]), [1, -0.5], normal + 0.5, normal + 0.5),
        "geometric": (Problem(S.Naturals0, moments=[1]), [-ln2], ln2, 2 * ln2),
        "tilted": (Problem(HALF_LINE, moments=[2], prior="exp(-x)"), [0.5], ln2, 1 + ln2),
        "gamma": (Problem(HALF_LINE, {"x": 2, "log(x)": "1 - EulerGamma"}), [-1, 1], 0, 1 + mp.euler),
    }[name]


@pytest.mark.parametrize("name", ["halving", "range", "prior", "normal", "geometric", "tilted", "gamma"])
def test_a_moved_answer_is_rejected_or_its_balls_still_hold_the_truth(name):
    problem, multipliers, log_partition, entropy = known(name)
    rng, accepted = random.Random(name), 0
    for size in 1e-30, 1e-24, 1e-12, 1e-3, 0.03, 0.3, 3:
        moved = [mp.mpf(each) + size * rng.choice([-1, 1]) * rng.uniform(0.5, 1) for each in multipliers]
        found = enclose_solution(problem, propose(*moved))
        if found is not None:
            accepted += 1
            assert all(map(holds, found.multipliers, multipliers))
            assert holds(found.log_partition, log_partition)
            assert holds(found.entropy, entropy)
            assert size > 1e-30 or found.multipliers[0].rad() < 1e-20
    assert 0 < accepted < 7


@pytest.mark.parametrize("seed", range(20))
def test_targets_outside_or_on_the_hull_are_never_accepted(seed):
    rng = random.Random(seed)
    gap = rng.choice([0, Rational(1, 10**40), Rational(1, 10**6), Rational(1, 10)])
    k, share = rng.randint(1, 5), Rational(rng.randint(1, 9), 10)
    moments = [k + share, k**2 + share * (2 * k + 1) - gap]  # So E[(x - k)(x - k - 1)] = -gap.
    for support in DIE, S.Naturals:
        problem = Problem(support, moments=moments)
        assert refutes(problem, combination(k * (k + 1), -2 * k - 1, 1)) == (gap > 0)
        for steepness in 0.1, 5, 20, 200:
            odds = mp.log(mp.mpf(share.p) / (share.q - share.p))  # These nearly meet the targets.
            assert enclose_solution(problem, propose(odds + steepness * (2 * k + 1), -steepness)) is None


@pytest.mark.parametrize(
    ("problem", "witness"),
    [
        (Problem(DIE, moments=[3]), combination(-4, 1)),
        (Problem(DIE, {"x": (0, 2)}), combination(-1, 1)),
        (Problem(DIE, {"x": (0, None)}), combination(-1, 1)),
        (Problem(UNIT, moments=["1/2", "3/10"]), combination(0, -1, 1)),
        (Problem(S.Reals, moments=["3.5", "12.3"]), combination(12, -7, 1)),
        (Problem(S.Naturals0, moments=[1, 10**9]), combination(10**8, 0, -1)),
        (Problem(HALF_LINE, {"log(x)": -80}), combination(70, 1)),
        (Problem(S.Reals, {"exp(-10**12*(x - 1000)**2)": "0.9"}), combination("1/2", -1)),
        (Problem(S.Naturals0, {"Eq(x, 10**6)": "0.9"}), combination("1/2", -1)),
    ],
)
def test_a_false_witness_refutes_nothing(problem, witness):
    assert not refutes(problem, witness)


@pytest.mark.parametrize(
    ("problem", "witness"),
    [
        (Problem(DIE, {"x": (7, None)}), combination(6, -1)),
        (Problem(S.Reals, moments=[1, "0.99"]), combination(1, -2, 1)),
        (Problem(HALF_LINE, {"x": 1, "log(x)": "0.1"}), combination("-19/20", 1, -1)),
    ],
)
def test_a_true_witness_refutes(problem, witness):
    assert refutes(problem, witness)


@pytest.mark.parametrize("support", [DIE, S.Naturals, Interval(1, 6)])
@pytest.mark.parametrize("witness", [combination(-2, 1), combination(4, -2), combination(-1, 1)])
def test_a_false_face_is_rejected(support, witness):
    proposal = propose(0, witnesses=(witness,), relations=((0, combination(-2, 1)),))
    assert enclose_solution(Problem(support, moments=[2]), proposal) is None


@pytest.mark.parametrize(("support", "multiplier"), [([0, 2], 0), (HALF_LINE, -1)])
def test_a_relation_must_be_true_and_must_settle_its_constraint(support, multiplier):
    def accepts(target, *relations, second="2*x + 1"):
        problem = Problem(support, {"x": 1, second: target})
        return enclose_solution(problem, propose(multiplier, 0, relations=relations)) is not None

    true = combination(1, 2, -1)
    assert accepts(3, (1, true))
    assert accepts((3, 4), (1, true))
    assert not accepts(4, (1, true))
    assert not accepts((4, None), (1, true))
    assert not accepts(4, (1, combination(2, 2, -1)))
    assert not accepts(4, (1, combination(0, 0, 0)))
    assert not accepts(3, (1, true), second="x**3 + 1")
    assert not accepts(3, (0, true), (1, true))


@pytest.mark.parametrize(
    ("name", "observable", "true", "false"),
    [
        ("normal", "x**4", 10, "10 + 10**-80"),
        ("normal", "x**3", 4, 0),
        ("normal", "cos(x)", (0, 1), ("0.33", 1)),
        ("geometric", "x**3", 13, 6),
        ("tilted", "x**2", (7, 9), 2),
        ("gamma", "1/x", ("0.9", "1.1"), (2, None)),
    ],
)
def test_an_implied_constraint_must_hold(name, observable, true, false):
    problem, multipliers, *_ = known(name)
    proposal = propose(*multipliers, 0, implied=(len(multipliers),))
    for target in true, false:
        extra = Problem(problem.support, {observable: target}).constraints
        larger = problem.with_parts(constraints=problem.constraints + extra)
        assert (enclose_solution(larger, proposal) is not None) == (target is true)
    assert enclose_solution(larger, replace(proposal, implied=tuple(range(len(multipliers) + 1)))) is None


@pytest.mark.parametrize(
    ("multiplier", "log_mean", "observable", "target", "is_accepted"),
    [
        (-2, "log(4) - 1", "x", 0, True),
        (-2, "log(4) - 1", "x", "1e-80", False),
        (-2, "log(4) - 1", "x + exp(-x**2)/10**80", 0, False),
        (-2, "log(4) - 1", "x**3", 0, False),
        (-1, "log(4)", "x", 0, False),
    ],
)
def test_symmetry_makes_a_mean_zero_only_if_it_exists(multiplier, log_mean, observable, target, is_accepted):
    student = Problem(S.Reals, {"log(1 + x**2)": log_mean, observable: target})
    proposal = Proposal((mp.mpf(multiplier), mp.mpf(0)), 48, implied=(1,))
    assert (enclose_solution(student, proposal) is not None) == is_accepted


def test_a_tail_that_turns_up_far_away_is_seen():
    problem = Problem(S.Reals, moments=[0, 1, 0, 3])
    assert enclose_solution(problem, propose(0, -0.5, 0, "1e-60")) is None
    assert enclose_solution(problem, propose(0, -0.5, 0, 0)) is None


def test_a_large_support_with_gaps_has_the_right_omega():
    solution = solve(Problem(range(-40_000, 40_001, 2), moments=[0, 4000**2]))
    assert solution.log_partition == pytest.approx(float(mp.log(2000 * mp.sqrt(2 * mp.pi))), rel=1e-9)


@pytest.mark.parametrize("support", [S.Reals, S.Integers, HALF_LINE])
def test_an_exponent_too_large_for_floats_to_resolve(support):
    solution = solve(Problem(support, moments=[10**13, 10**26 + 100]), digits=12)
    assert solution.certified
    assert abs(solution.entropy - mp.log(200 * mp.pi * mp.e) / 2) < 1e-11


def test_a_prior_may_vanish_inside_the_support():
    maxwell = solve(Problem(S.Reals, {"x**2": 3}, prior="x**2"), digits=12)
    assert maxwell.certified
    assert abs(maxwell.multipliers[0] + 0.5) < 1e-12
    counts = solve(Problem(S.Naturals0, moments=[3], prior="(x - 50)*(x - 51)"), digits=12)
    weights = [(k - 50) * (k - 51) * mp.exp(k * mp.mpf(counts.multipliers[0])) for k in range(600)]
    assert abs(mp.fdot(enumerate(weights)) / mp.fsum(weights) - 3) < 1e-11


@pytest.mark.parametrize(
    ("support", "prior"),
    [
        (Interval(-2, -1), "x**x"),
        (S.Reals, "sqrt(x)"),
        (Interval(-1, 1), "1 - 2*x**2"),
        (S.Naturals0, "(-1)**x"),
        (S.Naturals0, "1000 - x"),
    ],
)
def test_a_prior_that_is_negative_or_not_real_is_refused(support, prior):
    with pytest.raises(InputError, match="negative"):
        solve(Problem(support, {"x**2": "1.5"}, prior=prior))


def test_a_mean_that_diverges_only_far_out_is_refused():
    exponential = solve(Problem(HALF_LINE, moments=[1]), digits=10)
    with pytest.raises(InputError, match="no finite mean"):
        exponential.expectation("exp(x**2/10**5)")


def test_a_tail_that_is_only_sampled_is_not_certified():
    assert not solve(Problem(S.Reals, {sympy.exp(sympy.Symbol("x") ** 2): 2}), digits=10).certified
