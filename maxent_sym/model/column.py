"""One exact number per point of a finite support, converted only when it is needed."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
from sympy import Expr

from maxent_sym.errors import InputError
from maxent_sym.model.evaluation import balls
from maxent_sym.model.numbers import exact, rational
from maxent_sym.model.precision import precision
from maxent_sym.model.text import quoted
from maxent_sym.model.vectorised import Approximation, from_balls, rounded

_WHOLE_FLOATS = 2**53


class Column(Sequence[Expr]):
    """An immutable sequence of exact numbers. Machine numbers stay in an array until they are asked for."""

    def __init__(self, values: NDArray[Any]) -> None:
        """`values` holds float64 numbers, which mean the decimals that they print as, or SymPy objects."""
        self._values = values
        self._approximations: dict[Any, Approximation] = {}
        values.flags.writeable = False

    @classmethod
    def of(cls, values: Iterable[Any], what: str) -> "Column":
        """Convert users' numbers. `what` names one of them in errors."""
        if isinstance(values, Column):
            return values
        array = _machine_numbers(values)
        if array is not None and np.isfinite(array).all():
            return cls(array)
        return cls(np.fromiter((exact(value, what) for value in values), dtype=object))

    @property
    def is_machine(self) -> bool:
        """Whether the floats determine the numbers, and so order them rightly."""
        return self._values.dtype != object

    @cached_property
    def floats(self) -> NDArray[np.float64]:
        return self._values if self.is_machine else self.approximately(np.float64).values

    def approximately(self, kind: Any) -> Approximation:
        """The numbers as NumPy floats of this kind."""
        if kind not in self._approximations:
            self._approximations[kind] = self._approximate(kind)
        return self._approximations[kind]

    def _approximate(self, kind: Any) -> Approximation:
        if not self.is_machine:
            with precision(128):
                numbers = balls(self.scalars)
                return rounded(from_balls(numbers, kind), np.array([each.is_integer() for each in numbers], bool))
        is_whole = (self._values == np.rint(self._values)) & (abs(self._values) < _WHOLE_FLOATS)
        if kind is np.float64 or is_whole.all():
            return rounded(self._values.astype(kind, copy=False), is_whole)
        distinct, places = np.unique(self._values, return_inverse=True)
        return rounded(np.array(list(map(repr, distinct.tolist())), kind)[places], is_whole)

    @cached_property
    def in_order(self) -> NDArray[np.float64]:
        """The floats, sorted."""
        return self.floats if (self.floats[1:] >= self.floats[:-1]).all() else np.sort(self.floats)

    @cached_property
    def free_symbols(self) -> set[Expr]:
        return set() if self.is_machine else set().union(*(value.free_symbols for value in self._values))

    @cached_property
    def scalars(self) -> list[Any]:
        """Each number as a FLINT rational where it is one, and otherwise as a SymPy expression."""
        if not self.is_machine:
            return [rational(value) if value.is_Rational else value for value in self._values]
        return [
            fmpq(int(value))
            if value.is_integer() and abs(value) < _WHOLE_FLOATS
            else fmpq(*Decimal(repr(value)).as_integer_ratio())
            for value in self._values.tolist()
        ]

    def take(self, indices: Any) -> "Column":
        return Column(self._values[indices])

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: Any) -> Any:
        return self.take(index) if isinstance(index, slice) else exact(self._values[index])

    def __iter__(self) -> Iterator[Expr]:
        return map(exact, self._values)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Column):
            return NotImplemented
        if self.is_machine and other.is_machine:
            return np.array_equal(self._values, other._values)
        return self.scalars == other.scalars

    def __hash__(self) -> int:
        return hash((len(self), *self[:8]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Column, (self._values,)

    def __repr__(self) -> str:
        shown = [quoted(each, 200) for each in (self if len(self) <= 8 else [*self[:3], self[-1]])]
        return f"({', '.join(shown if len(self) <= 8 else [*shown[:3], '...', shown[3]])})"


def _machine_numbers(values: Iterable[Any]) -> NDArray[np.float64] | None:
    """A float64 copy of the values, if each would print as the same decimal."""
    if isinstance(values, range):
        if max(abs(values.start), abs(values.stop), abs(values.step)) >= _WHOLE_FLOATS // 2:
            return None
        return np.arange(len(values), dtype=float) * values.step + values.start
    if hasattr(values, "dtype"):
        if hasattr(values, "recordmask") and np.ma.is_masked(values):
            raise InputError("An array has masked entries. Remove them, or fill them in.")
        array = np.asarray(values)
        if array.ndim != 1:
            raise InputError(f"An array of shape {array.shape} was given where one number per point is needed.")
        if array.dtype == np.float64:
            return array + 0.0  # A copy, without negative zeros.
        if array.dtype in (np.float32, np.float16):
            return array.astype(str).astype(float)
        if array.dtype.kind not in "iub":
            return None
        floats = array.astype(float)
        return floats if np.abs(floats).max(initial=0) < _WHOLE_FLOATS else None
    kinds = set(map(type, values))
    if not kinds <= {int, float, bool, np.float64, np.int64}:
        return None
    if kinds & {int, np.int64} and max(map(abs, values)) >= _WHOLE_FLOATS:
        return None
    return np.array(values, dtype=float) + 0.0
