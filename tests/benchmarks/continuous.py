"""Intervals and the line against mpmath and SciPy, timed from `Problem(...)` to the answer.

python -m tests.benchmarks.continuous [peers] [reach] [far]
"""

import sys
from fractions import Fraction
from math import comb, prod

from flint import fmpq
from numpy.polynomial.legendre import leggauss
from sympy import Interval, Reals

from maxent_sym import Problem, solve
from tests.benchmarks.harness import best_time, report
from tests.benchmarks.peers import chebyshev_targets, findroot_with_quad, trust_exact

UNIT = Interval(0, 1)


def ramp(order):
    """The moments of the density 2x."""
    return [Fraction(2, k + 2) for k in range(1, order + 1)]


def peers():
    ours, solution = best_time(lambda: solve(Problem(UNIT, moments=ramp(16)), digits=50))
    theirs, multipliers = best_time(lambda: findroot_with_quad(ramp(16), 50), least=1)
    gap = max(abs(a - b) / abs(a) for a, b in zip(multipliers, solution.multipliers))
    report("[0, 1], order 16, 50 digits", ours, theirs, f"multipliers differ by {float(gap):.0e}")

    # The peer is given its targets, and the smallest power-of-two rule that matches our accuracy.
    targets, (nodes, weights) = chebyshev_targets(ramp(8), fmpq(0), fmpq(1)), leggauss(32)
    ours, solution = best_time(lambda: solve(Problem(UNIT, moments=ramp(8))), 1)
    theirs, p = best_time(lambda: trust_exact(nodes, targets, weights), 1)
    gap = abs(2 * p / weights / solution.distribution.pdf((nodes + 1) / 2) - 1).max()
    report("[0, 1], order 8, floats", ours, theirs, f"p differs by {gap:.0e}")


def certified(title, support, moments, digits):
    seconds, solution = best_time(lambda: solve(Problem(support, moments=moments), digits=digits), least=1)
    assert solution.certified
    report(f"{title}, order {len(moments)}, {digits} digits", seconds)


def reach():
    def normal(k, mean):
        return sum(comb(k, j) * mean ** (k - j) * prod(range(1, j, 2)) for j in range(0, k + 1, 2))

    certified("The line", Reals, [Fraction(normal(k, -2) + normal(k, 3), 2) for k in range(1, 13)], 50)
    certified("[0, 1]", UNIT, ramp(100), 100)
    certified("[0, 1]", UNIT, ramp(200), 100)


def far():
    certified("[0, 1]", UNIT, ramp(500), 100)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["peers", "reach", "far"]:
        {"peers": peers, "reach": reach, "far": far}[part]()
