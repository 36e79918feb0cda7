"""A face of the polytope of moments: the states that some witnesses allow, and how to sum over them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.span import Span, span_of
from maxent_sym.energy.spins.targets import Targets
from maxent_sym.energy.spins.witness import Contradiction, Witness, total
from maxent_sym.energy.sums.listed import Listed, allowed_states, whole_cube
from maxent_sym.energy.sums.split import Split

MAX_TABULATED_SPINS = 22
MAX_LISTED_STATES = 2**21
_MAX_SPINS_TRANSFORMED = 13
_ALWAYS_LISTED_STATES = 2**10
_MAX_SPINS_WITHOUT_WORK_LIMIT = 20
_LEAST_WORK = 2.5e9


@dataclass(frozen=True, eq=False)
class Face:
    """Each witness is never negative on the states that those before it allow.

    `cover` is a combination of them that is never negative at all, and 0 just on the face.
    """

    witnesses: tuple[Witness, ...]
    cover: np.ndarray
    sums: Listed | Split
    span: Span

    @classmethod
    def of(cls, n: int, witnesses: Sequence[Witness]) -> "Face":
        """From witnesses that are never negative. One that is too wide to sum under is left out."""
        sums = _sums(n, witnesses)
        kept = tuple(sums.witnesses if isinstance(sums, Split) else witnesses)
        return cls(kept, total(kept, n), sums, _span(sums) if kept else Span.full(quadratic.size(n)))

    @property
    def n(self) -> int:
        return self.sums.n

    @property
    def free(self) -> np.ndarray:
        """The features whose parameters are fitted. On the face, the others are combinations of these."""
        return self.span.independent[1:]

    def narrowed(self, found: Sequence[Witness], states: np.ndarray | None = None) -> "Face":
        """The face within this one where these witnesses are 0 too. `states` lists it, if that is known."""
        if not found:
            return self
        witnesses, cover = (*self.witnesses, *found), self.cover
        for witness in found:
            cover = _covered(witness.vector(self.n), cover)
        if states is None and isinstance(self.sums, Listed):
            states = self.sums.states[np.all([witness.allows(self.sums.states) for witness in found], axis=0)]
        sums = _sums(self.n, witnesses) if states is None else Listed(states)
        return Face(witnesses, cover, sums, _span(sums))

    def contradiction(self, vector: np.ndarray) -> Contradiction:
        """From a quadratic with a negative mean that is never negative on this face."""
        return Contradiction(Witness.of(_covered(vector, self.cover)))

    def check_holds(self, targets: Targets) -> None:
        """Moments must obey every linear relation that the features obey on the face."""
        if targets.patterns is not None:
            return
        span = self.span
        for k in range(len(span.dependent)):
            at, own = (
                np.append(span.independent, span.dependent[k]),
                np.append(span.relations[:, k], -span.denominator),
            )
            used = np.flatnonzero(own)
            if miss := targets.exact[at[used]] @ own[used]:
                vector = np.zeros(len(self.cover), object)
                vector[at] = own if miss < 0 else -own
                contradiction = self.contradiction(vector)
                if contradiction.witness.sign(targets) < 0:
                    raise contradiction


def _covered(vector: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """Off the face the cover is at least 1, so this multiple of it outweighs the vector there."""
    vector = vector // math.gcd(*vector)
    return vector + np.abs(vector).sum() * cover


def _sums(n: int, witnesses: Sequence[Witness]) -> Listed | Split:
    """A list of the states where that is quicker to sum over than the split, whose blocks it estimates."""
    if not witnesses and n <= _MAX_SPINS_TRANSFORMED:
        return whole_cube(n)
    cells = 2 ** (2 * n / 3)
    if witnesses:
        entangled = len({k for witness in witnesses if len(witness.spins) > 2 for k in witness.spins})
        blocks = min(2 ** max(0, entangled - 2 * n / 3), math.prod(witness.table_size for witness in witnesses))
        worthwhile = min(max(cells * blocks / 4, _ALWAYS_LISTED_STATES), MAX_LISTED_STATES)
        states = allowed_states(n, witnesses, int(min(4 * worthwhile, MAX_LISTED_STATES)))
        if states is not None and len(states) <= worthwhile:
            return Listed(states)
    narrow = [witness for witness in witnesses if witness.table_size <= 2**MAX_TABULATED_SPINS]
    return Split(n, narrow, math.inf if n <= _MAX_SPINS_WITHOUT_WORK_LIMIT else max(_LEAST_WORK, 120 * cells))


def _span(sums: Listed | Split) -> Span:
    if isinstance(sums, Listed):
        return span_of(sums.states)
    # Under the uniform law these are counts below 2**36 over their total, so rounding recovers them.
    log_count, _, products = sums.averages(np.zeros(quadratic.size(sums.n)), products=True)
    assert products is not None
    return Span.of(products * round(math.exp(log_count)))
