"""What a boundary fit excludes, in the data's own words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent_sym.energy.options import check_listable
from maxent_sym.energy.spins import quadratic
from maxent_sym.energy.spins.data import Labels
from maxent_sym.energy.spins.witness import Witness

_MAX_NAMED_SPINS = 6
_MAX_NAMED_PATTERNS = 12


@dataclass(frozen=True, repr=False)
class Exclusion:
    """States that no law with these moments can show, with the integer quadratic that proves it."""

    _witness: Witness
    _names: tuple[str, ...]
    _labels: tuple[Labels, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._names[k] for k in self._witness.spins)

    @property
    def patterns(self) -> np.ndarray:
        """The excluded states of the spins `names`, as rows of -1 and +1."""
        check_listable(len(self.names), "the witness")
        states = quadratic.cube(len(self.names))
        return states[self._witness.values(states) != 0].astype(int)

    @property
    def witness(self) -> Any:
        """A SymPy expression with mean 0. It is never negative where earlier exclusions allow."""
        return self._witness.expression(self._names)

    def __repr__(self) -> str:
        who = ", ".join(self.names)
        if len(self.names) <= _MAX_NAMED_SPINS and len(self.patterns) <= _MAX_NAMED_PATTERNS:
            rows = (", ".join(map(self._word, self._witness.spins, row)) for row in self.patterns.tolist())
            return f"{who} never show{'s' * (len(self.names) == 1)} {' or '.join(f'({row})' for row in rows)}"
        formula = self._witness.formula(self._names)
        return f"{who} never make {formula if len(formula) < 300 else 'the witness'} positive, as -1 and +1"

    def _word(self, spin: int, value: int) -> str:
        label, other = self._labels[spin][::-value]
        return f"not {other}" if label is None else str(label)
