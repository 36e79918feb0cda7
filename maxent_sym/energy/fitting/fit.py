"""A whole fit: set aside the spins that copy others, choose a method for the rest, and run it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from maxent_sym.energy.fitting import certified, exact
from maxent_sym.energy.fitting.approximate import fit_approximately
from maxent_sym.energy.fitting.law import Law, parameters, to_binary
from maxent_sym.energy.options import Method, choice, generator, whole_number
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.local import Copies, check_possible, find_copies
from maxent_sym.energy.spins.targets import Targets, with_tolerance
from maxent_sym.energy.spins.witness import Contradiction
from maxent_sym.errors import InputError


class Fit(NamedTuple):
    """`targets` are those of all spins, and `law` is that of the originals among the `copies`."""

    targets: Targets
    copies: Copies
    law: Law
    method: Method
    seed: int = 0
    """For measuring an approximate fit's error."""
    digits: int | None = None
    certified_theta: Any = None
    solution: Any = None
    """With `digits`, the general solver's, which certifies `certified_theta`."""

    @property
    def own_targets(self) -> Targets:
        return self.targets.of_spins(self.copies.originals)

    def parameters(self, binary: bool) -> np.ndarray:
        """Of all spins, as -1 and +1 or as 0 and 1."""
        if self.digits is None:
            own = to_binary(self.law.theta) if binary else self.law.theta
        else:
            own = certified.in_binary(self.law, self.own_targets, self.digits) if binary else self.certified_theta
        return parameters(self.law, self.copies, own, binary)

    def probabilities(self, spins: np.ndarray) -> np.ndarray:
        if self.law.log_partition is None:
            raise InputError(f"A fit by {self.method} does not know Z, so it has no probabilities. Use sample.")
        own = spins[:, self.copies.originals]
        allowed = np.flatnonzero((self.copies.expand(own) == spins).all(axis=1))
        for witness in self.law.witnesses:
            allowed = allowed[witness.allows(own[allowed])]
        p = np.zeros(len(spins))
        p[allowed] = np.exp(quadratic.values(self.law.theta, own[allowed]) - self.law.log_partition)
        return p


def fit_targets(targets: Targets, names: Sequence[str], tolerance: Any, digits: Any, method: str, rng: Any) -> Fit:
    """The options are those of `Ising.fit`, still unchecked."""
    targets, asked = with_tolerance(targets, tolerance), choice(Method, method, "method")
    if digits is not None:
        digits, targets = whole_number(digits, "digits", 1, 100_000), replace(targets, rounding=0.0)
    copies = Copies.none(targets.n)
    try:
        if targets.patterns is None:
            check_possible(targets)
        if targets.slack is None:
            copies = find_copies(targets)
        own = targets.of_spins(copies.originals)
        chosen = _method(asked, own, digits)
        if chosen != Method.EXACT:
            random = generator(rng)
            law = fit_approximately(own, chosen == Method.MONTECARLO, random)
            return Fit(targets, copies, law, chosen, seed=int(random.integers(2**63)))
        fit = Fit(targets, copies, exact.fit_exactly(own), chosen)
    except Contradiction as found:
        raise Contradiction(found.witness.among(copies.originals)).error(targets, names) from None
    if digits is None:
        return fit
    theta, solution = certified.certify(fit.law, own, digits, binary=False)
    return fit._replace(digits=digits, certified_theta=theta, solution=solution)


def _method(asked: Method, targets: Targets, digits: int | None) -> Method:
    n = targets.n
    beyond = Method.MONTECARLO if targets.patterns is None else Method.PSEUDOLIKELIHOOD
    if digits is not None and (n > certified.MAX_SPINS or asked not in (Method.AUTO, Method.EXACT)):
        raise InputError(
            f"Digits are certified for exact fits of up to {certified.MAX_SPINS} spins, and this is a fit of {n} "
            f'by the method "{asked}". Leave out digits, or choose fewer columns.'
        )
    if asked == Method.EXACT and n > exact.MAX_SPINS:
        raise InputError(f'An exact fit takes at most {exact.MAX_SPINS} spins, not {n}. Use the method "{beyond}".')
    if asked == Method.PSEUDOLIKELIHOOD and targets.patterns is None:
        raise InputError('Pseudo-likelihood needs the data. With moments alone, use the method "montecarlo".')
    if asked != Method.AUTO and n:
        return asked
    return Method.EXACT if n <= exact.MAX_SPINS else beyond
