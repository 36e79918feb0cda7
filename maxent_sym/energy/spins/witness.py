"""Witnesses: quadratics with integer coefficients that are never negative.

If the targets give one a mean of 0, every law that meets them excludes the states where it is positive.
If they give it a negative mean, no law meets them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.targets import Targets
from maxent_sym.errors import InfeasibleError
from maxent_sym.model.text import quoted


@dataclass(frozen=True)
class Witness:
    """A quadratic in `spins`. Its `coefficients` are the constant, the fields, then the couplings by row."""

    spins: tuple[int, ...]
    coefficients: tuple[int, ...]
    root: tuple[int, ...] | None = field(default=None, compare=False)
    """The constant and the coefficients of a linear form, if this is a multiple of its square."""

    @classmethod
    def of(cls, vector: np.ndarray) -> "Witness":
        """From integer coefficients over all spins, in lowest terms."""
        spins = quadratic.spins_of(vector)
        own = [int(c) for c in vector[quadratic.positions(spins, quadratic.spin_count(vector))]]
        divisor = math.gcd(*own)
        return cls(tuple(spins.tolist()), tuple(c // divisor for c in own))

    def among(self, spins: np.ndarray) -> "Witness":
        """The same function, where spin `k` is now called `spins[k]`."""
        return replace(self, spins=tuple(int(spins[k]) for k in self.spins))

    def vector(self, n: int) -> np.ndarray:
        return total([self], n)

    def values(self, own_states: np.ndarray) -> np.ndarray:
        """Exactly, at states of its own spins."""
        return quadratic.exact_values(np.array(self.coefficients, object), own_states)

    def allows(self, states: np.ndarray) -> np.ndarray:
        return self.values(states[:, self.spins]) == 0

    @property
    def table_size(self) -> int:
        return 2 ** len(self.spins) if self.root is None else min(2 ** len(self.spins), _reach(self.root))

    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """A code for each spin, and whether a state is allowed, by the sum of the codes of its spins of +1."""
        if self.root is None or self.table_size < _reach(self.root):
            return 1 << np.arange(len(self.spins))[::-1], self.values(quadratic.cube(len(self.spins))) == 0
        constant, *codes = self.root
        # A negative sum counts from the end of the table.
        sums = np.arange(self.table_size)
        sums[sums > sum(code for code in codes if code > 0)] -= self.table_size
        return np.array(codes), 2 * sums == sum(codes) - constant

    def mean(self, targets: Targets) -> Fraction:
        """The greatest mean that the targets allow it, exactly."""
        at = quadratic.positions(self.spins, targets.n)
        mean = targets.exact[at] @ np.array(self.coefficients, object)
        if targets.slack is None:
            return mean
        return mean + sum(abs(c) * Fraction(str(s)) for c, s in zip(self.coefficients, targets.slack[at]))

    def sign(self, targets: Targets) -> int:
        """Of its mean. It is 0 within the rounding of moments that were given as floats."""
        mean = self.mean(targets)
        noise = Fraction(targets.rounding) * sum(map(abs, self.coefficients[1:]))
        return (mean > noise) - (mean < -noise)

    def formula(self, names: Sequence[str]) -> str:
        """
        >>> Witness((0, 2), (1, -1, 0, 2)).formula("abc")
        '1 - a + 2*a*c'
        """
        factors = ["", *(names[k] for k in self.spins)]
        terms = []
        for c, i, j in zip(self.coefficients, *quadratic.pairs(len(self.spins))):
            product = "*".join(filter(None, [quoted(abs(c)) if abs(c) != 1 or not j else "", factors[i], factors[j]]))
            terms += [f"{'-' if c < 0 else '+'} {product}"] if c else []
        return " ".join(terms).removeprefix("+ ")

    def expression(self, names: Sequence[str]) -> Any:
        import sympy

        x = [1, *(sympy.Symbol(names[k]) for k in self.spins)]
        terms = zip(self.coefficients, *quadratic.pairs(len(self.spins)))
        return sympy.Add(*(sympy.Integer(c) * x[i] * x[j] for c, i, j in terms))


class Contradiction(Exception):
    """The targets give `witness` a negative mean. The caller, who knows the spins' names, reports it."""

    def __init__(self, witness: Witness) -> None:
        self.witness = witness

    def error(self, targets: Targets, names: Sequence[str]) -> InfeasibleError:
        mean, formula = self.witness.mean(targets), self.witness.formula(names)
        if len(formula) > 300:
            formula = f"A quadratic in {len(self.witness.spins)} spins (this error's `witness`)"
        amount = f"a mean of {float(mean):.6g}" if 1e-300 < -mean < 1e300 else "a negative mean"
        return InfeasibleError(
            "No distribution of spins has these moments.\n"
            f"{formula} is never negative, but they give it {amount}{'' if targets.slack is None else ' at most'}.\n"
            "Check that they are E[x_i] and E[x_i x_j] of the same observations, for spins of -1 and +1, "
            "or allow for their errors with a tolerance.",
            self.witness.expression(names),
        )


def total(witnesses: Sequence[Witness], n: int) -> np.ndarray:
    """The sum of the witnesses, which is 0 just where all of them are, as integers over all `n` spins."""
    vector = np.zeros(quadratic.size(n), object)
    for witness in witnesses:
        vector[quadratic.positions(witness.spins, n)] += np.array(witness.coefficients, object)
    return vector


def square(form: np.ndarray) -> Witness:
    """The square of an integer combination of `x_0, ..., x_n`."""
    vector = 2 * quadratic.to_vector(np.outer(form, form))
    vector[0] = form @ form
    witness = Witness.of(vector)
    root = [int(form[0]), *(int(form[k + 1]) for k in witness.spins)]
    return replace(witness, root=tuple(c // math.gcd(*root) for c in root))


def _reach(root: tuple[int, ...]) -> int:
    """How many values a sum of some of the coefficients can take, at most."""
    return 1 + sum(map(abs, root[1:]))
