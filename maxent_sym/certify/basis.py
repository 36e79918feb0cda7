"""Exact changes of basis, from the user's observables `f` to well-scaled features `g = C f + offsets`.

`C` is invertible and its entries are exact, so a poor choice of basis can cost digits but never truth.
Multipliers of the features are called coefficients: `lambda = C' coefficients`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from operator import itemgetter

from flint import arb, arb_mat, arb_poly, ctx

from maxent_sym.model.balls import log2, rounded
from maxent_sym.model.precision import precision

_FRAME_BITS = 26


@dataclass(frozen=True)
class Frame:
    """The map `v -> (v - centre) * scale`, with short exact constants and a positive scale."""

    centre: arb
    scale: arb

    @classmethod
    def around(cls, low: arb, high: arb) -> "Frame":
        """A frame that takes `[low, high]` into `[-1, 1]`, and nearly onto it."""
        if not high > low:
            return cls(low.mid(), arb(1))
        centre = rounded((low + high) / 2, math.floor(log2(high - low)) - _FRAME_BITS)
        scale = (1 / (high - centre).max(centre - low).upper()).lower()
        mantissa, exponent = scale.man_exp()
        dropped = max(0, int(mantissa).bit_length() - _FRAME_BITS)
        return cls(centre, arb((int(mantissa) >> dropped, int(exponent) + dropped)))

    @property
    def remoteness(self) -> float:
        """The bits that cancel when the centre is subtracted."""
        return max(0.0, log2(self.centre) + log2(self.scale))

    def __call__(self, value: arb) -> arb:
        return (value - self.centre) * self.scale


@dataclass(frozen=True)
class Scaled:
    """Each observable in a frame of its own. Ranges stay ranges, and multipliers keep their signs."""

    frames: tuple[Frame, ...]

    guard = 0

    @cached_property
    def loss(self) -> int:
        return math.ceil(max((frame.remoteness for frame in self.frames), default=0)) + 2

    def image(self, means: Sequence[arb]) -> list[arb]:
        return [frame(mean) for frame, mean in zip(self.frames, means, strict=True)]

    def multipliers(self, coefficients: Sequence[arb]) -> list[arb]:
        return [frame.scale * each for frame, each in zip(self.frames, coefficients, strict=True)]

    def coefficients(self, multipliers: Sequence[arb]) -> list[arb]:
        return [each / frame.scale for frame, each in zip(self.frames, multipliers, strict=True)]

    @cached_property
    def matrix(self) -> arb_mat:
        matrix = arb_mat(len(self.frames), len(self.frames))
        for k, frame in enumerate(self.frames):
            matrix[k, k] = frame.scale
        return matrix


@dataclass(frozen=True)
class Polynomials(ABC):
    """For the powers 1 to m of one variable, listed in `orders`: one polynomial in `t` of each degree."""

    frame: Frame
    orders: tuple[int, ...]

    @abstractmethod
    def polynomials(self, t: arb_poly) -> Iterator[arb_poly]:
        """The features of degrees 1, 2, ..., given `t` as a polynomial in `x`."""

    @property
    def guard(self) -> int:
        """The bits lost between powers of `t` and Chebyshev polynomials, up to degree 2m."""
        return math.ceil(2 * len(self.orders) * math.log2(1 + math.sqrt(2)))

    @cached_property
    def loss(self) -> int:
        """The bits lost between powers of `x` and the features."""
        reach = 2 ** (log2(self.frame.centre) + log2(self.frame.scale) - self.frame.remoteness)
        return math.ceil(len(self.orders) * (self.frame.remoteness + math.log2(2.5 + 4 * reach)))

    def image(self, means: Sequence[arb]) -> list[arb]:
        matrix, offsets = self._affine
        return (matrix * column(means) + offsets).entries()

    def multipliers(self, coefficients: Sequence[arb]) -> list[arb]:
        return (arb_mat(1, len(coefficients), coefficients) * self.matrix).entries()

    @property
    def matrix(self) -> arb_mat:
        return self._affine[0]

    @cached_property
    def _affine(self) -> tuple[arb_mat, arb_mat]:
        m, (centre, scale) = len(self.orders), (self.frame.centre, self.frame.scale)
        zeros, entries, offsets, pick = [arb(0)] * m, [], [], itemgetter(0, *self.orders)
        with precision(self.loss + (m + 1) * (centre.bits() + 2 * _FRAME_BITS + 8)):  # Exact, for `Chebyshev`.
            for polynomial in islice(self.polynomials(arb_poly([-centre * scale, scale])), m):
                offset, *row = pick(polynomial.coeffs() + zeros)
                offsets.append(offset)
                entries += row
        return arb_mat(m, m, entries), column(offsets)


class Chebyshev(Polynomials):
    """The features `T_1(t), ..., T_m(t)`."""

    def polynomials(self, t: arb_poly) -> Iterator[arb_poly]:
        twice, previous, current = 2 * t, arb_poly([1]), t
        while True:
            yield current
            previous, current = current, twice * current - previous

    def coefficients(self, multipliers: Sequence[arb]) -> list[arb]:
        terms = in_chebyshev(self.in_frame(multipliers))[1:]
        return terms + [arb(0)] * (len(self.orders) - len(terms))

    def in_frame(self, multipliers: Sequence[arb]) -> arb_poly:
        """`sum lambda_k x**k` as a polynomial in `t`."""
        terms = [arb(0)] * (len(self.orders) + 1)
        for order, multiplier in zip(self.orders, multipliers, strict=True):
            terms[order] = multiplier
        with precision(ctx.prec + self.loss):
            return arb_poly(terms)(arb_poly([self.frame.centre, 1 / self.frame.scale]))


Basis = Scaled | Chebyshev
"""What the checker works in."""
AnyBasis = Scaled | Polynomials


def column(values: Sequence[arb]) -> arb_mat:
    return arb_mat(len(values), 1, values)


def in_chebyshev(polynomial: arb_poly) -> list[arb]:
    """The coefficients of `T_0, T_1, ...` in the polynomial."""
    terms = polynomial.coeffs() or [arb(0)]
    return (arb_mat([terms]) * _powers_in_chebyshev(len(terms))).entries()


@lru_cache(64)
def _powers_in_chebyshev(size: int) -> arb_mat:
    """Row n holds the Chebyshev coefficients of `t**n`, exactly."""
    matrix = arb_mat(size, size)
    for n in range(size):
        for k in range(n % 2, n + 1, 2):
            matrix[n, k] = arb((math.comb(n, (n - k) // 2), (k > 0) - n))
    return matrix
