"""Correct digits against order, for this toolkit and its peers: `python -m tests.benchmarks.accuracy [PNG]`.

The problem is `two_peaks` from the catalogue: 101 points of [0, 1], with exact rational moments. A score is
the number of correct digits in the worst multiplier of the powers of x, against a certified answer. It stops
at 50, so that guard digits do not count. Each peer runs with several settings, and its best score is taken.

A peer gets the problem in two ways: as stated, in powers of x; and prepared as an expert would, in a
Chebyshev basis, with the targets moved there and the multipliers moved back in exact arithmetic.
"""

import sys
import warnings
from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

import cvxpy
import mpmath
import numpy as np
import sympy
from matplotlib.figure import Figure
from scipy.optimize import minimize, root
from scipy.special import logsumexp, softmax

from derivations.catalogue import two_peaks
from maxent_sym import grade, solve

POINTS, ORDERS, DIGITS = 101, range(2, 33, 2), 50


class Stated(NamedTuple):
    """Exact features and targets, and the matrix that takes their multipliers to those of the powers."""

    features: np.ndarray
    targets: np.ndarray
    back: np.ndarray


def statement(problem, chebyshev):
    order, x = len(problem.constraints), sympy.Symbol("x")
    polynomials = (sympy.chebyshevt(k, 2 * x - 1) if chebyshev else x**k for k in range(1, order + 1))
    rows = [[int(c) for c in reversed(sympy.Poly(each, x).all_coeffs())] for each in polynomials]
    change = np.array([row + [0] * (order + 1 - len(row)) for row in rows], dtype=object)
    powers = np.array([[Fraction(p.p, p.q) ** k for p in problem.support] for k in range(order + 1)])
    moments = np.array([1, *(Fraction(each.low.p, each.low.q) for each in problem.constraints)])
    return Stated(change @ powers, change @ moments, change[:, 1:].T)


def with_scipy(stated):
    """The dual with its exact gradient and Hessian, and no tolerance; then a root finder as a polish."""
    features = (stated.features - stated.targets[:, None]).astype(float)

    def gradient(c):
        return features @ softmax(c @ features)

    def hessian(c):
        return np.cov(features, aweights=softmax(c @ features), bias=True)

    for method, tolerance in ("trust-exact", "gtol"), ("Newton-CG", "xtol"), ("BFGS", "gtol"):
        with suppress(ValueError, np.linalg.LinAlgError):
            found = minimize(
                lambda c: logsumexp(c @ features),
                np.zeros(len(features)),
                jac=gradient,
                hess=None if method == "BFGS" else hessian,
                method=method,
                options={
                    tolerance: 1e-30,
                    "maxiter": 2000,
                    **({"max_trust_radius": 1e30} if method == "trust-exact" else {}),
                },
            ).x
            yield found
            for polish in "hybr", "lm":
                yield root(gradient, found, jac=hessian, method=polish, tol=1e-16).x


def with_cvxpy(stated):
    """The primal in exponential cones, and the dual, at the default tolerance and at tighter ones."""
    features, targets = stated.features.astype(float), stated.targets.astype(float)
    p, c = cvxpy.Variable(POINTS), cvxpy.Variable(len(targets))
    moments = features @ p == targets
    primal = cvxpy.Problem(cvxpy.Maximize(cvxpy.sum(cvxpy.entr(p))), [moments, cvxpy.sum(p) == 1])
    dual = cvxpy.Problem(cvxpy.Minimize(cvxpy.log_sum_exp(c @ features) - c @ targets))
    for tolerance in 1e-8, 1e-10, 1e-12, 1e-14, 1e-16:
        options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), tolerance)
        for program, answer in (primal, lambda: -moments.dual_value), (dual, lambda: c.value):
            for regularised in True, False:
                with suppress(cvxpy.SolverError, TypeError):
                    program.solve("CLARABEL", max_iter=1000, static_regularization_enable=regularised, **options)
                    yield answer()


def with_mpmath(stated):
    """`findroot` at as many digits as this toolkit is asked for, with the exact Jacobian."""
    mp = mpmath.MPContext()
    mp.dps = DIGITS
    rows = [[mp.mpf(v.numerator) / v.denominator for v in row] for row in stated.features - stated.targets[:, None]]

    def law(c):
        weights = [mp.exp(mp.fdot(c, column)) for column in zip(*rows)]
        total = mp.fsum(weights)
        return [each / total for each in weights]

    def gradient(*c):
        p = law(c)
        return [mp.fdot(p, row) for row in rows]

    def hessian(*c):
        p, means = law(c), gradient(*c)
        weighted = [[a * b for a, b in zip(p, row)] for row in rows]
        return [[mp.fdot(w, row) - m * n for row, n in zip(rows, means)] for w, m in zip(weighted, means)]

    with suppress(ZeroDivisionError, TypeError):
        found = mp.findroot(
            gradient, [0] * len(rows), J=hessian, maxsteps=100, tol=mp.mpf(10) ** -(2 * DIGITS), verify=False
        )
        yield list(found)


def best(reference, stated, answers):
    scores = [0.0]
    for answer in answers:
        if answer is not None and all(map(mpmath.isfinite, answer)):
            exact = np.array([Fraction(*map(int, mpmath.libmp.to_rational(_raw(each)))) for each in answer])
            scores.append(grade(reference, stated.back @ exact, sign=1).digits)
    return max(scores)


def _raw(value):
    return getattr(value, "_mpf_", None) or mpmath.libmp.from_float(value)


PEERS = {
    "SciPy on the dual": with_scipy,
    "CVXPY with Clarabel": with_cvxpy,
    f"mpmath findroot, {DIGITS} digits": with_mpmath,
}
OURS = {"maxent_sym, default": None, f"maxent_sym, digits={DIGITS}": DIGITS}


def scores(order):
    problem = two_peaks(POINTS, order)
    reference = solve(problem, digits=400)
    row = {(name, False): grade(reference, solve(problem, digits=d).multipliers).digits for name, d in OURS.items()}
    for chebyshev in False, True:
        stated = statement(problem, chebyshev)
        row |= {(name, chebyshev): best(reference, stated, peer(stated)) for name, peer in PEERS.items()}
    return {key: min(digits, DIGITS) for key, digits in row.items()}


def draw(table, path):
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    styles = dict(zip([*OURS, *PEERS], ["C0o-", "ks-", "C1^-", "C3v-", "C2D-"]))
    titles = (
        "Peers get the problem as stated, in powers of x",
        "Peers get an exact change to a Chebyshev basis",
    )
    panels = figure.subplots(1, 2, sharey=True)
    for chebyshev, axes in enumerate(panels):
        for name, style in styles.items():
            digits = [row[name, bool(chebyshev) and name in PEERS] for row in table]
            axes.plot(ORDERS, digits, style, label=name, markersize=4, clip_on=False)
        axes.set(title=titles[chebyshev], xlabel="Number of moments", xticks=[2, *range(4, 33, 4)])
        axes.grid(alpha=0.3)
    panels[0].set(ylabel="Correct digits in the worst multiplier", ylim=(0, DIGITS + 3))
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False, fontsize=9
    )
    figure.savefig(path, dpi=130)


def main():
    warnings.simplefilter("ignore")  # The peers warn of the failures that the scores show.
    table = []
    for order in ORDERS:
        table.append(row := scores(order))
        if len(table) == 1:
            print("order", *(name + ", Chebyshev" * chebyshev for name, chebyshev in row), sep=" | ")
        print(order, *(f"{digits:.1f}" for digits in row.values()), sep=" | ", flush=True)
    if len(sys.argv) > 1:
        draw(table, sys.argv[1])


if __name__ == "__main__":
    main()
