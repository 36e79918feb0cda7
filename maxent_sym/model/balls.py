"""Exact conversions between FLINT's balls and the numbers that users see."""

import math
from functools import reduce
from typing import Any

import mpmath
import numpy as np
from flint import arb, fmpq
from mpmath.libmp import MPZ
from numpy.typing import NDArray


def objects(values: Any) -> NDArray[Any]:
    """A vector of arbitrary numbers. NumPy would otherwise inspect each one for a shape."""
    return np.fromiter(values, dtype=object)


def to_mpf(value: arb, context: Any = mpmath.mp) -> Any:
    """The midpoint, with all its bits whatever the context's precision."""
    mantissa, exponent = map(int, value.mid().man_exp())
    odd = MPZ(abs(mantissa))  # Arb keeps its mantissas odd, as mpmath requires.
    return context.make_mpf((int(mantissa < 0), odd, exponent, odd.bit_length()))


def from_mpf(value: Any) -> arb:
    sign, mantissa, exponent, _ = value._mpf_
    return arb((-int(mantissa) if sign else int(mantissa), exponent))


def midpoint(value: arb) -> fmpq:
    return value.mid().fmpq()


def log2(value: arb) -> float:
    """An upper bound on `log2 |value|`, to within rounding, however far outside the range of floats."""
    if not value.is_finite():
        return math.inf
    mantissa, exponent = value.abs_upper().man_exp()
    return math.log2(int(mantissa)) + int(exponent) if mantissa else -math.inf


def rounded(value: arb, exponent: int) -> arb:
    """An exact multiple of `2**exponent` that is nearest to the midpoint."""
    mantissa, own = value.mid().man_exp()
    dropped = exponent - int(own)
    return value.mid() if dropped <= 0 else arb((((int(mantissa) >> (dropped - 1)) + 1) >> 1, exponent))


def largest(values: Any) -> arb:
    """An upper bound on the absolute values. The built-in `max` is wrong on overlapping balls."""
    return reduce(arb.max, map(arb.abs_upper, values), arb(0))
