"""`ln p` at many points, from the multipliers with all their working digits. Floats would cancel."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb, arb_poly, fmpq

from maxent_sym.certify.enclosure import exact_multipliers
from maxent_sym.model.balls import from_mpf, objects
from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Observable
from maxent_sym.model.evaluation import evaluate
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.model.tabulation import Floats, tabulate
from maxent_sym.solution.solution import Solution


class LogDensity:
    """Of an interior solution. It is NaN where an observable is undefined.

    Places are indices into a finite support, and otherwise one list of FLINT numbers for each variable.
    """

    def __init__(self, solution: Solution, landmarks: Any) -> None:
        """The normalising constant is read off at one of the `landmarks`, places that carry mass."""
        self.solution, self.bits = solution, 160 + bits_for(solution.extra_digits)
        with precision(self.bits):
            exponents = self._exponents(landmarks)
            usable = sorted((each.mid(), i) for i, each in enumerate(exponents) if each.is_finite())
            if solution.problem.is_finite:
                exponent, i = usable[len(usable) // 2]
                known = solution.probabilities[landmarks[i]]
            else:  # Where the density is nearest to 1, a float holds it.
                exponent, i = min(usable, key=lambda pair: abs(pair[0] - float(solution.log_partition)).mid())
                known = solution.density(*(each[i] for each in landmarks))
            self._log_partition = exponent - (arb(known) if isinstance(known, float) else from_mpf(known)).log()

    def __call__(self, places: Any) -> Floats:
        with precision(self.bits):
            return np.array([float(each - self._log_partition) for each in self._exponents(places)])

    def on_the_line(self, x: Floats) -> Floats:
        return self([Column(x + 0.0).scalars])

    def limit(self, x: float, step: float) -> float:
        """As `x` is approached from the side of `x + step`, where the density may have a pole or a zero."""
        point, direction = Column(np.array([x + 0.0, step])).scalars
        near, nearer = self([[point + direction / fmpq(2) ** bits for bits in (200, 400)]])
        if abs(nearer - near) < 1e-4:
            return near
        return np.inf if nearer > near else -np.inf

    def _exponents(self, places: Any) -> Sequence[arb]:
        problem, multipliers = self.solution.problem, exact_multipliers(self.solution.proposal)
        part = problem.restricted_to(places) if problem.is_finite else problem
        count = len(places if problem.is_finite else places[0])

        def values(observable: Observable) -> Any:
            if problem.is_finite:
                return objects(tabulate(part, observable))
            return objects(evaluate(observable, dict(zip(problem.variables, places)), count))

        total = objects([arb(0)] * count)
        if problem.orders:
            terms = [arb(0)] * (max(problem.orders) + 1)
            for order, multiplier in zip(problem.orders, multipliers):
                terms[order] += multiplier
            total = objects(map(arb_poly(terms), map(arb, values(problem.variables[0]))))
        else:
            for multiplier, constraint in zip(multipliers, part.constraints):
                if multiplier != 0:
                    total = total + values(constraint.observable) * multiplier
        if part.prior is not None:
            total = total + objects(arb.neg_inf() if q == 0 else arb(q).log() for q in values(part.prior))
        return total.tolist()
