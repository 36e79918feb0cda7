"""Ising fits against what a careful user would write, as ratios of CPU time on one thread.

`python -m tests.benchmarks.ising [--quick] [--reach 30 33 36]`. Each side starts from the same rows. Tables
that depend only on the number of spins are made before the clock starts, on both sides.
"""

import argparse
import resource
import time

import numpy as np
from scipy.linalg import cho_factor, cho_solve, hadamard
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from maxent_sym import Ising
from maxent_sym.energy.sums.gibbs import Gibbs
from tests.energy import reference

ROWS = 20_000


def planted(n):
    """Rows drawn from a spin glass, and its parameters."""
    rng = np.random.default_rng(n)
    theta = flat(*reference.planted(n, 0.7, rng))
    chains = Gibbs(rng.choice(np.int8([-1, 1]), (4000, n)), None)
    return chains.sample(np.append(0, theta), ROWS, rng).astype(float), theta


def flat(h, J):
    return np.append(h, J[np.triu_indices(len(h), 1)])


def best_time(work, seconds=1.0):
    times = []
    while sum(times) < seconds:
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def ours(data, method="exact"):
    model = Ising.fit(data, method=method, rng=0)
    return flat(model.h, model.J)


def scipy_dual(n, method):
    f = np.ascontiguousarray(reference.features(reference.states(n).astype(float))[:, 1:])

    def fit(data):
        target, last = flat(*reference.moments(data)), {}

        def dual(theta):
            exponents = f @ theta
            weights = np.exp(exponents - exponents.max())
            last.update(theta=theta.copy(), p=weights / weights.sum())
            last["means"] = last["p"] @ f
            return exponents.max() + np.log(weights.sum()) - theta @ target, last["means"] - target

        def hessian(theta):
            if not np.array_equal(theta, last.get("theta")):
                dual(theta)
            scaled = f * np.sqrt(last["p"])[:, None]
            return scaled.T @ scaled - np.outer(last["means"], last["means"])

        more = {"hess": hessian} if method == "trust-exact" else {"options": {"ftol": 0, "maxcor": 50}}
        return minimize(dual, np.zeros(len(target)), jac=True, method=method, tol=1e-8, **more).x

    return fit


def walsh_newton(n, fast):
    """One transform gives the energies, and another every average of a product of spins."""
    bits = 1 << np.arange(n)
    sets = flat(bits, bits[:, None] | bits)
    block = hadamard(32).astype(float)

    def transform(values):
        if fast:  # Five butterfly stages at once, as a matrix product.
            for _ in range(n // 5):
                values = values.reshape(32, -1).T @ block
            return values.ravel()
        for k in range(n):
            low, high = values.reshape(-1, 2, 2**k).transpose(1, 0, 2)
            low += high
            high *= -2
            high += low
        return values

    def fit(data):
        target = flat(*reference.moments(data))

        def dual(theta):
            coefficients = np.zeros(2**n)
            coefficients[sets] = theta
            exponents = transform(coefficients)
            weights = np.exp(exponents - exponents.max())
            return exponents.max() + np.log(weights.sum()) - theta @ target, weights / weights.sum()

        theta = np.append(np.arctanh(target[:n]), np.zeros(len(sets) - n))
        value, p = dual(theta)
        while True:
            averages = transform(p)
            means = averages[sets]
            step = cho_solve(cho_factor(averages[sets[:, None] ^ sets] - np.outer(means, means)), target - means)
            if np.abs(step).max() < 1e-5:
                return theta + step
            while (trial := dual(theta + step))[0] > value:
                step /= 2
            theta, (value, p) = theta + step, trial

    return fit


def logistic(data, solver):
    n = data.shape[1]
    h, J = np.zeros(n), np.zeros((n, n))
    data = data.astype(np.float32)
    for k in range(n):
        others = np.arange(n) != k
        found = LogisticRegression(C=np.inf, solver=solver).fit(data[:, others], data[:, k])
        h[k], J[k, others] = found.intercept_[0] / 2, found.coef_[0] / 2
    return flat(h, (J + J.T) / 2)


def compare_exact(n, name, rival):
    data = planted(n)[0]
    (mine, found), (theirs, other) = best_time(lambda: ours(data)), best_time(lambda: rival(data))
    print(
        f"Exact, {n} spins, against {name}: {theirs / mine:.1f}x ({mine:.4f} s and {theirs:.4f} s); "
        f"the parameters differ by {np.abs(found - other).max():.0e}"
    )


def compare_pseudo(n):
    data, truth = planted(n)
    mine, found = best_time(lambda: ours(data, "pseudolikelihood"))
    rivals = [(*best_time(lambda s=s: logistic(data, s)), s) for s in ("lbfgs", "newton-cholesky")]
    theirs, other, solver = min(rivals, key=lambda each: each[0])
    errors = " and ".join(f"{np.sqrt(np.mean((theta - truth) ** 2)):.5f}" for theta in (found, other))
    print(
        f"Pseudo-likelihood, {n} spins, against scikit-learn ({solver}): {theirs / mine:.1f}x "
        f"({mine:.3f} s and {theirs:.3f} s); rms errors {errors}"
    )


def reach(n):
    data = planted(n)[0]
    seconds, model = best_time(lambda: Ising.fit(data), 1e-9)
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"Exact, {n} spins: {seconds:.1f} s, peak {memory:.0f} MB, {model.status}, error {model.error:.0e}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="leave out SciPy at 20 spins, which needs 4 GB")
    parser.add_argument("--reach", type=int, nargs="*", default=[30], help="spins to fit exactly, in rising order")
    options = parser.parse_args()
    with threadpool_limits(1):
        for n in options.reach:
            reach(n)
        for n in 9, 12:
            compare_exact(n, "SciPy trust-exact", scipy_dual(n, "trust-exact"))
        compare_exact(20, "Newton with a Walsh-Hadamard transform by butterflies", walsh_newton(20, fast=False))
        compare_exact(20, "Newton with that transform by matrix products", walsh_newton(20, fast=True))
        if not options.quick:
            compare_exact(20, "SciPy L-BFGS-B", scipy_dual(20, "L-BFGS-B"))
            compare_exact(20, "SciPy trust-exact", scipy_dual(20, "trust-exact"))
        for n in 30, 100:
            compare_pseudo(n)


if __name__ == "__main__":
    main()
