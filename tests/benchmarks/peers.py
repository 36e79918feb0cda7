"""What a careful user would write without this package, each with the best settings that we found."""

import mpmath
import numpy as np
from flint import fmpq, fmpq_poly
from numpy.polynomial.chebyshev import chebvander
from scipy.optimize import minimize


def chebyshev_targets(moments, low, high):
    """The means of T_1, ..., T_m on [low, high], converted exactly. The peers get these for free."""
    t = fmpq_poly([-(low + high), 2]) / (high - low)
    exact = [fmpq(1), *(fmpq(each.numerator, each.denominator) for each in moments)]
    previous, current, targets = fmpq_poly([1]), t, []
    for _ in moments:
        targets.append(float(sum(c * mu for c, mu in zip(current.coeffs(), exact))))
        previous, current = current, 2 * t * current - previous
    return np.array(targets)


def trust_exact(t, targets, weights=1.0):
    """SciPy's trust-exact on the dual in a Chebyshev basis, sharing one exponential per point. Returns p."""
    features = chebvander(t, len(targets))[:, 1:]
    last = {}

    def law(c):
        if last.get("key") != c.tobytes():
            exponents = features @ c
            top = exponents.max()
            p = weights * np.exp(exponents - top)
            total = p.sum()
            p /= total
            last.update(key=c.tobytes(), p=p, means=p @ features, value=top + np.log(total) - c @ targets)
        return last

    def hessian(c):
        at = law(c)
        return (features.T * at["p"]) @ features - np.outer(at["means"], at["means"])

    result = minimize(
        lambda c: (law(c)["value"], law(c)["means"] - targets),
        np.zeros(len(targets)),
        jac=True,
        hess=hessian,
        method="trust-exact",
        options={"gtol": 1e-10},
    )
    return law(result.x)["p"]


def mpmath_newton(points, moments, digits):
    """Damped Newton on the dual in mpmath, on points scaled to [-1, 1], with a Hankel Hessian. Returns p."""
    mp, m = mpmath.MPContext(), len(moments)
    mp.dps = digits + m  # The scaled Hankel matrix has a condition of about 6**m.
    centre, half = mp.mpf(min(points) + max(points)) / 2, mp.mpf(max(points) - min(points)) / 2
    raw = [mp.one, *(mp.mpf(each.numerator) / each.denominator for each in moments)]
    targets = [
        mp.fsum(mp.binomial(k, j) * raw[j] * (-centre) ** (k - j) for j in range(k + 1)) / half**k
        for k in range(1, m + 1)
    ]
    t = [(x - centre) / half for x in points]
    powers = [[mp.one] * len(t)]
    for _ in range(2 * m):
        powers.append([a * b for a, b in zip(powers[-1], t)])
    by_point = list(zip(*powers[1 : m + 1]))

    def dual(lam):
        weights = [mp.exp(mp.fdot(lam, row)) for row in by_point]
        total = mp.fsum(weights)
        return mp.log(total) - mp.fdot(lam, targets), [w / total for w in weights]

    lam = [mp.zero] * m
    value, p = dual(lam)
    while True:
        s = [mp.fdot(p, row) for row in powers]
        hessian = mp.matrix([[s[j + k] - s[j] * s[k] for k in range(1, m + 1)] for j in range(1, m + 1)])
        gradient = [s[k + 1] - targets[k] for k in range(m)]
        step = list(mp.cholesky_solve(hessian, gradient))
        decrement, length = mp.fdot(step, gradient), mp.one
        while True:
            trial = [a - length * b for a, b in zip(lam, step)]
            new_value, new_p = dual(trial)
            if decrement < 1e-6 or new_value < value - length * decrement / 1e4:
                break
            length /= 2
        lam, value, p = trial, new_value, new_p
        if decrement < mp.mpf(10) ** -digits:
            return p


def findroot_with_quad(moments, digits):
    """`findroot` on the m + 1 moment equations on [0, 1], by `quad`, with a Hankel Jacobian. Returns lambda."""
    mp, m = mpmath.MPContext(), len(moments)
    mp.dps = digits + 3 * m // 2
    targets = [mp.one, *(mp.mpf(each.numerator) / each.denominator for each in moments)]
    known = {}

    def integrals(lam):
        if lam not in known:
            density = mp.memoize(lambda x: mp.exp(mp.polyval(lam[::-1], x)))
            known[lam] = [
                mp.quad(lambda x, k=k: x**k * density(x), [0, 1], method="gauss-legendre") for k in range(2 * m + 1)
            ]
        return known[lam]

    root = mp.findroot(
        lambda *lam: [a - b for a, b in zip(integrals(lam), targets)],
        [0] * (m + 1),
        J=lambda *lam: mp.matrix([integrals(lam)[j : j + m + 1] for j in range(m + 1)]),
        tol=mp.mpf(10) ** (-digits - m),
        maxsteps=100,
    )
    return list(root)[1:]
