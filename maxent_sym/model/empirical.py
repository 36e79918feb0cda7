"""What a problem remembers of the data whose averages are its targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxent_sym.model.text import quoted


@dataclass(frozen=True, eq=False, repr=False)
class Empirical:
    """The data's own distribution, in floats, for plots and reports. No solver reads it."""

    names: tuple[str, ...]
    """The columns, one per variable. Empty if the data had no names."""
    points: NDArray[np.float64]
    """One row per distinct observation. A label is held as its position in the support."""
    shares: NDArray[np.float64]
    """Each point's part of the total weight."""
    rows: int
    """How many rows were averaged."""
    missing: int
    """How many rows were left out because a value or a weight was missing."""
    weighted: bool
    remarks: tuple[str, ...]
    """Sentences on the support, and on any average that had to be rounded."""

    def __post_init__(self) -> None:
        self.points.flags.writeable = self.shares.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Empirical, tuple(getattr(self, name) for name in self.__dataclass_fields__)

    @property
    def notes(self) -> tuple[str, ...]:
        """All that a reader of the answer should know about the data."""
        source = f" of {', '.join(map(quoted, self.names))}" if self.names else ""
        left_out = f" Left out for a missing value: {count_rows(self.missing)}." if self.missing else ""
        averages = "weighted averages" if self.weighted else "averages"
        return (f"The targets are {averages} over {count_rows(self.rows)}{source}.{left_out}", *self.remarks)

    def __repr__(self) -> str:
        return " ".join(self.notes)


def count_rows(count: int) -> str:
    return f"{count:,} row{'s' * (count != 1)}"
