"""Certified digits: the Ising problem, stated for the general solver."""

from fractions import Fraction
from typing import Any

import numpy as np

from maxent_sym.energy.fitting.law import Law, to_binary
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.span import span_of
from maxent_sym.energy.spins.targets import Targets
from maxent_sym.energy.sums.listed import allowed_states
from maxent_sym.errors import UndecidedError

MAX_SPINS = 14


def certify(law: Law, targets: Targets, digits: int, binary: bool) -> tuple[np.ndarray, Any]:
    """The parameters in one coding, as mpmath numbers, and the general solver's `Solution`.

    The problem is stated on the law's face, with the features that are independent there. Each coding is
    solved apart, because a change of coding can cancel digits.
    """
    from maxent_sym.model.problem import Problem
    from maxent_sym.solution.solve import solve

    states = allowed_states(targets.n, law.witnesses, 2**MAX_SPINS)
    assert states is not None
    free = span_of(states).independent[1:]
    table, means = quadratic.features(states, np.int64), targets.exact
    i, j = quadratic.pairs(targets.n)
    if binary:
        # s_i s_j = (1 + x_i + x_j + x_i x_j) / 4, which is s_j for i = 0.
        table, means = (1 + table[i] + table[j] + table) // 4, (1 + means[i] + means[j] + means) / 4

    def target(k: int) -> Any:
        if targets.slack is None:
            return means[k]
        slack = Fraction(str(targets.slack[k]))
        return means[k] - slack, means[k] + slack

    constraints = {f"f{k}": {"values": table[k], "target": target(k)} for k in free.tolist()}
    solution = solve(Problem(range(len(states)), constraints), digits=digits)
    if solution.multipliers is None:
        raise UndecidedError(
            "The targets exclude more states than could be named, so no parameters can be certified. "
            "Give a tolerance, or leave out digits."
        )
    theta = np.zeros(len(means), object)
    theta[free] = solution.multipliers
    return theta, solution


def in_binary(law: Law, targets: Targets, digits: int) -> np.ndarray:
    """The parameters for 0 and 1. Slack bounds the moments of spins, so with it they are converted."""
    import mpmath

    if targets.slack is None:
        return certify(law, targets, digits, binary=True)[0]
    theta, solution = certify(law, targets, 2 * digits + 40, binary=False)
    context = mpmath.MPContext()
    context.dps = 2 * digits + 60
    # What cancels to less than this, about 10**-(digits + 40), is reported as 0.
    least = 8 * sum(solution.errors.multipliers) * context.mpf(10) ** digits
    binary = to_binary(np.array([context.mpf(value) for value in theta]))
    return np.array([mpmath.mp.make_mpf((value * (abs(value) > least))._mpf_) for value in binary])
