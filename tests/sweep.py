"""Seeded random problems with known verdicts, graded against a plain mpmath Newton that shares no code with ours.

python -m tests.sweep [COUNT [FIRST_SEED]]
"""

import random
import sys
from collections import Counter
from fractions import Fraction
from functools import cache
from math import comb, prod
from typing import Any, NamedTuple

import mpmath
import sympy
from mpmath.calculus.quadrature import GaussLegendre

from maxent_sym import InfeasibleError, InputError, NoMaximizerError, Problem, UndecidedError, solve

mp = mpmath.MPContext()
mp.dps = 500
x = sympy.Symbol("x")
OBSERVABLES = {
    "log(x)": mp.log,
    "sqrt(x)": mp.sqrt,
    "1/x": lambda v: 1 / v,
    "sin(x)": mp.sin,
    "exp(-x)": lambda v: mp.exp(-v),
    "x*log(x)": lambda v: v * mp.log(v),
    "x^3": lambda v: v**3,
    "Abs(x - 2)": lambda v: abs(v - 2),
}


class Case(NamedTuple):
    problem: Problem
    verdict: Any
    rows: list = ()
    """Each observable's values at the points, or at the nodes of a fine rule."""
    weights: list = ()
    law: list = ()
    """On a boundary, the exact probabilities."""


def number(value):
    return mp.mpf(int(value.numerator)) / int(value.denominator)


def mean(law, values):
    return sum(p * v for p, v in zip(law, values)) / sum(law)


def random_points(rng, size):
    kind = rng.choice(["integers", "scattered", "geometric"])
    if kind == "integers":
        base = list(range(size))
    elif kind == "scattered":
        base = sorted(Fraction(k, 1000) for k in rng.sample(range(10_000), size))
    else:
        base = sorted({int(1.35**k) + k for k in range(size)})
    scale = Fraction(10) ** rng.choice([0, 0, 0, -1, -9, 7])
    shift = rng.choice([0, 0, -base[size // 2], 1000, 10**7])
    return [(each + shift) * scale for each in base]


def random_law(rng, size):
    if rng.random() < 0.5:
        return [Fraction(rng.randint(1, 100)) for _ in range(size)]
    centre, width = rng.uniform(0, size), rng.uniform(0.1, 0.6) * size
    return [Fraction(1, 1 + int(2.0 ** min(200, 4 * ((k - centre) / width) ** 2))) for k in range(size)]


def powers_case(rng, points, moments, verdict, prior=None, law=()):
    given = [float(each) for each in points] if all(Fraction(repr(float(p))) == p for p in points) else points
    rows = [[number(point) ** k for point in points] for k in range(1, len(moments) + 1)]
    weights = [number(each) for each in prior or [1] * len(points)]
    return Case(Problem(given, moments=moments, prior=prior), verdict, rows, weights, law)


def interior(rng):
    size = rng.choice([2, 3, 6, 12, 30, 80])
    points, law = random_points(rng, size), random_law(rng, size)
    order = rng.randint(1, min(size - 1, 12))
    prior = random_law(rng, size) if rng.random() < 0.3 else None
    moments = [mean(law, [point**k for point in points]) for k in range(1, order + 1)]
    return powers_case(rng, points, moments, "interior", prior)


def nearly_empty(rng):
    """One or two narrow peaks, with most of the support far below them."""
    size = rng.choice([40, 120])
    peaks = [(rng.uniform(0, size), rng.uniform(0.04, 0.1) * size) for _ in range(rng.randint(1, 2))]
    law = [
        sum(Fraction(1, 1 + int(2.0 ** min(150, abs((k - centre) / width) ** 1.7))) for centre, width in peaks)
        for k in range(size)
    ]
    points = random_points(rng, size)
    moments = [mean(law, [point**k for point in points]) for k in range(1, rng.randint(5, 12))]
    return powers_case(rng, points, moments, "interior", random_law(rng, size) if rng.random() < 0.3 else None)


def near_a_face(rng):
    """Mix a law on a face of the moment space with a signed sliver of the uniform law."""
    size = rng.choice([5, 8, 20, 40])
    points, order = random_points(rng, size), rng.randint(1, min(size - 2, 7))
    face = {rng.choice([0, size - 1])} if order % 2 else set()
    for start in rng.sample(range(size - 1), order // 2):
        face |= {start, start + 1}
    face = rng.sample(sorted(face), rng.randint(1, len(face)))
    weights = [Fraction(rng.randint(1, 9) * (k in face)) for k in range(size)]
    side = rng.choice([-1, 0, 1])
    sliver = side * Fraction(1, 10 ** rng.choice([3, 9, 20, 60]))
    moments = [mean([w + sliver for w in weights], [point**k for point in points]) for k in range(1, order + 1)]
    verdict = {1: "interior", 0: "boundary", -1: InfeasibleError}[side]
    return powers_case(rng, points, moments, verdict, law=[w / sum(weights) for w in weights])


def general(rng):
    """Transcendental observables, some with ranges that bind and some with ranges that do not."""
    size = rng.choice([10, 25, 90])
    points = sorted(Fraction(k, 100) for k in rng.sample(range(10, 600), size))
    law, names = (
        [number(each) for each in random_law(rng, size)],
        rng.sample(sorted(OBSERVABLES), rng.randint(1, 4)),
    )
    rows = [[OBSERVABLES[name](number(point)) for point in points] for name in names]
    targets = {}
    for name, row in zip(names, rows):
        target, play = Fraction(mp.nstr(mean(law, row), 40)), Fraction(rng.randint(1, 300), 1000)
        targets[name] = rng.choice([target, target, (target - play, target + play / 3), (target, "oo")])
    return Case(Problem([float(each) for each in points], targets), "interior", rows, [mp.one] * size)


@cache
def fine_rule(panels):
    """Composite Gauss-Legendre on [0, 1], with 48 nodes a panel."""
    nodes = GaussLegendre(mp).calc_nodes(5, 400)
    return [((k + (node + 1) / 2) / panels, weight / 2 / panels) for k in range(panels) for node, weight in nodes]


def on_nodes(problem, low, high, panels, order):
    nodes = [(number(low) + number(high - low) * u, number(high - low) * w) for u, w in fine_rule(panels)]
    rows = [[point**k for point, _ in nodes] for k in range(1, order + 1)]
    return Case(problem, "interior", rows, [w for _, w in nodes])


def interval(rng):
    """The moments of a mixture of beta laws, on a shifted and scaled interval."""
    order, width = rng.randint(1, 10), Fraction(10) ** rng.choice([0, 0, -6, 3])
    low = width * rng.choice([0, Fraction(-1, 3), 50])
    shapes = [(rng.randint(1, 6), rng.randint(1, 6)) for _ in range(2)]
    unit = [
        sum(prod(Fraction(a + j, a + b + j) for j in range(k)) for a, b in shapes) / Fraction(2)
        for k in range(order + 1)
    ]
    moments = [sum(comb(k, j) * low ** (k - j) * width**j * unit[j] for j in range(k + 1)) for k in range(1, order + 1)]
    return on_nodes(Problem(sympy.Interval(low, low + width), moments=moments), low, low + width, 8, order)


def line(rng):
    """Four moments on the line: two normal peaks have a maximiser, and a symmetric heavy tail has none."""
    centre, scale = rng.choice([0, 3, 10**5]), Fraction(10) ** rng.choice([0, -4, 2])
    gap, share, is_heavy = (
        Fraction(rng.randint(12, 25), 10),
        Fraction(rng.randint(3, 7), 10),
        rng.random() < 0.3,
    )
    parts = [(share, 0, 1), (1 - share, 0, gap)] if is_heavy else [(share, -gap, 1), (1 - share, gap, 1)]

    def moment(k, location, spread):
        return sum(comb(k, j) * location ** (k - j) * spread**j * prod(range(1, j, 2)) for j in range(0, k + 1, 2))

    moments = [sum(w * moment(k, (centre + c) * scale, s * scale) for w, c, s in parts) for k in range(1, 5)]
    problem = Problem(sympy.Reals, moments=moments)
    if is_heavy:
        return Case(problem, NoMaximizerError)
    return on_nodes(problem, (centre - 16) * scale, (centre + 16) * scale, 12, 4)


KINDS = [interior] * 5 + [nearly_empty] * 2 + [near_a_face] * 6 + [general] * 4 + [interval] * 2 + [line]


def reference(case, solution):
    """Newton from our answer. The dual is convex, so a point that meets the optimality conditions is the truth."""
    constraints = case.problem.constraints
    multipliers = [mp.mpf(each) for each in solution.proposal.multipliers]
    ends = [c.high if each < 0 else c.low for c, each in zip(constraints, multipliers)]
    active = [k for k, c in enumerate(constraints) if not c.is_range or multipliers[k]]
    for _ in range(12):
        law = [w * mp.exp(mp.fdot(multipliers, values)) for w, values in zip(case.weights, zip(*case.rows))]
        total = mp.fsum(law)
        law = [each / total for each in law]
        means = [mp.fdot(law, row) for row in case.rows]
        centred = [[value - means[k] for value in case.rows[k]] for k in active]
        weighted = [[p * value for p, value in zip(law, row)] for row in centred]
        scales = [mp.sqrt(mp.fdot(a, b)) for a, b in zip(centred, weighted)]
        hessian = [[mp.fdot(a, b) / s / t for b, t in zip(weighted, scales)] for a, s in zip(centred, scales)]
        gaps = [(number(ends[k]) - means[k]) / s for k, s in zip(active, scales)]
        step = mp.lu_solve(hessian, gaps) if active else []
        if all(
            abs(each) < 1e-45 * min(1, abs(multipliers[k] * s)) + 1e-150 for each, k, s in zip(step, active, scales)
        ):
            break
        for k, each, s in zip(active, step, scales):
            multipliers[k] += each / s
    else:
        raise AssertionError("the reference did not converge from our answer")
    for k, c in enumerate(constraints):
        if c.is_range:
            assert (multipliers[k] < 0) == (ends[k] is c.high), "a range binds at the wrong end"
            assert k in active or (number(c.low) <= means[k] and (c.high is sympy.oo or means[k] <= number(c.high)))
    objective = mp.log(total) - mp.fdot(multipliers, means)
    return multipliers, mp.log(total), objective, law


def error(ours, truth, bound=0):
    """The relative error. A 0 is right if the truth is within its stated absolute bound."""
    if not ours and abs(truth) <= max(mp.mpf(bound), 1e-140):
        return 0
    return abs(mp.mpf(ours) / truth - 1) if truth else mp.inf


def run(seed):
    """Returns "right" or "undecided", and raises AssertionError on a wrong verdict or digit."""
    rng = random.Random(seed)
    case = KINDS[seed % len(KINDS)](rng)
    digits = rng.choice([None, None, 12, 30])
    options = {"formulation": rng.choice(["dual", "dual", "primal", "triple"])}
    if rng.random() < 0.1 and case.problem.is_finite:
        options["backend"] = "mpmath"
    try:
        solution = solve(case.problem, digits=digits, **options)
    except UndecidedError:
        return "undecided"
    except (InfeasibleError, NoMaximizerError) as refusal:
        assert type(refusal) is case.verdict, refusal
        return "right"
    except InputError as refusal:
        assert digits is None and "range of floats" in str(refusal), refusal
        solution = solve(case.problem, digits=15, **options)
    assert solution.status == case.verdict
    if case.verdict == "boundary":
        errors = [error(ours, number(truth)) for ours, truth in zip(solution.probabilities, case.law)]
    else:
        multipliers, log_partition, objective, law = reference(case, solution)
        errors = list(map(error, solution.multipliers, multipliers, solution.errors.multipliers))
        errors += [error(solution.log_partition, log_partition, solution.errors.log_partition)]
        errors += [error(solution.objective, objective, solution.errors.objective)]
        if case.problem.is_finite:
            errors += [error(p, truth) for p, truth in zip(solution.probabilities, law) if digits or truth > 1e-300]
        own_error = 1e-44 if case.problem.is_finite else 1e-36
        for ours, truth, bound in zip(solution.multipliers, multipliers, solution.errors.multipliers):
            assert abs(mp.mpf(ours) - truth) <= mp.mpf(bound) + abs(truth) * own_error + 1e-140, (
                "a stated bound is broken"
            )
    assert max(errors) <= mp.mpf(10) ** -solution.digits, f"an error of {mp.nstr(max(errors), 2)}"
    return "right"


def main(count=2000, first=0):
    tally = Counter()
    for seed in range(first, first + count):
        try:
            outcome = run(seed)
        except AssertionError as fault:
            outcome = "wrong"
            print(f"seed {seed}: {fault}", flush=True)
        tally[outcome] += 1
    print(", ".join(f"{tally[outcome]} {outcome}" for outcome in ("right", "wrong", "undecided")))
    return tally["wrong"]


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])) > 0)
