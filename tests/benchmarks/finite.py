"""Finite supports against SciPy and mpmath, timed from `Problem(...)` to the answer.

python -m tests.benchmarks.finite [peers] [reach] [memory]
"""

import resource
import sys
from fractions import Fraction

import numpy as np
from flint import arb, fmpq

from maxent_sym import Problem, solve
from maxent_sym.model.precision import precision
from tests.benchmarks.harness import best_time, report
from tests.benchmarks.peers import chebyshev_targets, mpmath_newton, trust_exact


def bumps(u, floor=0.02):
    return floor + np.exp(-(((u - 0.3) / 0.08) ** 2) / 2) + 0.6 * np.exp(-(((u - 0.7) / 0.12) ** 2) / 2)


def moments_of(points, order, shape=bumps):
    """The moments of `shape` on the points, to far more digits than the order uses up."""
    u = (np.asarray(points, dtype=float) - min(points)) / (max(points) - min(points))
    with precision(256 + 8 * order):
        x = np.array([arb(repr(each)) for each in np.asarray(points).tolist()])
        terms = np.array([arb(each) for each in shape(u).tolist()])
        total, moments = terms.sum(), []
        for _ in range(order):
            terms = terms * x
            moments.append((terms.sum() / total).mid().fmpq())
    return [Fraction(int(each.p), int(each.q)) for each in moments]


def against_scipy(title, points, order):
    moments, values = moments_of(points, order), np.asarray(points, dtype=float)
    low, high = values.min(), values.max()
    targets = chebyshev_targets(moments, *(fmpq(*each.as_integer_ratio()) for each in (low, high)))
    ours, solution = best_time(lambda: solve(Problem(points, moments=moments)), 1)
    theirs, p = best_time(lambda: trust_exact((2 * values - low - high) / (high - low), targets), 1)
    report(
        f"{title}, order {order}, floats",
        ours,
        theirs,
        f"p differs by {abs(p / solution.probabilities - 1).max():.0e}",
    )


def peers():
    points = range(200)
    moments = moments_of(points, 32)
    theirs, p = best_time(lambda: mpmath_newton(points, moments, 50))
    for backend in "flint", "mpmath":
        ours, solution = best_time(lambda b=backend: solve(Problem(points, moments=moments), digits=50, backend=b))
        gap = max(abs(a - b) / a for a, b in zip(p, solution.probabilities))
        report(f"200 points, order 32, 50 digits, {backend}", ours, theirs, f"p differs by {float(gap):.0e}")
    scattered = np.random.default_rng(0).uniform(-3, 5, 100_000)
    for order in 4, 12, 24:
        against_scipy("100,000 integers", range(100_000), order)
        against_scipy("100,000 unsorted floats", scattered, order)
    against_scipy("200 points", points, 8)


def reach():
    for size, order, digits in (1000, 100, 100), (200, 32, 1000):
        moments = moments_of(range(size), order)
        seconds, _ = best_time(lambda n=size, m=moments, d=digits: solve(Problem(range(n), moments=m), digits=d), 1)
        report(f"{size:,} points, order {order}, {digits:,} digits", seconds)


def memory():
    """Run alone: the peak covers the whole process. The targets are those of the weights 1 + x."""
    for size in 10**4, 10**5, 10**6:
        sums = [_power_sum(size, k) + _power_sum(size, k + 1) for k in range(33)]
        moments = [Fraction(int(each.p), int(each.q)) for each in (total / sums[0] for total in sums[1:])]
        seconds, _ = best_time(lambda n=size, m=moments: solve(Problem(range(n), moments=m)), 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        report(f"{size:,} points, order 32, floats", seconds, remark=f"peak {peak:.0f} MB")


def _power_sum(size, k):
    from flint import fmpq_poly

    bernoulli = fmpq_poly.bernoulli_poly(k + 1)
    return (bernoulli(size) - bernoulli(0)) / (k + 1)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["memory", "peers", "reach"]:
        {"peers": peers, "reach": reach, "memory": memory}[part]()
