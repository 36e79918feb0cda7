"""Iterated quadrature on a box, in coordinates that whiten the law. Nodes are NumPy's widest floats."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq
from sympy import Expr

from maxent_sym.model.balls import log2, midpoint, rounded
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box.planes import Axis, Plane

Wide = np.longdouble
WIDE_EPSILON = float(np.finfo(Wide).eps)
MAX_DEPTH = float(-np.log(np.finfo(Wide).tiny) / 4)
"""Minus the log of the narrowest sliver, so that a product of three weights does not underflow."""
LOW, HIGH, DEEP = range(3)
"""The cuts of one axis: its two tails, and the slivers left out beside singular planes."""

_LINEAR = 3
"""Nodes are spaced by `t = _LINEAR * sinh(w)`: evenly in the bulk, and geometrically in the tails."""
_LONG_TAIL = 100
_CHUNK = 40_000


def wide(value: arb) -> Any:
    mantissa, exponent = value.mid().man_exp()
    dropped = max(0, int(mantissa).bit_length() - 120)
    return np.ldexp(Wide(int(mantissa) >> dropped), max(-99_999, min(int(exponent) + dropped, 99_999)))


def to_ball(value: Any) -> arb:
    """A float of any width, exactly."""
    numerator, denominator = value.as_integer_ratio()
    return arb((numerator, 1 - denominator.bit_length()))


@dataclass(frozen=True, eq=False)
class Whitening:
    """`x = centre + scale * u` and `u = shear @ t`, exactly. `shear` is lower triangular."""

    centre: tuple[fmpq, ...]
    scale: tuple[fmpq, ...]
    shear: Array

    @classmethod
    def near(cls, centre: list[arb], scale: list[arb], shear: Array) -> "Whitening":
        """With short constants."""
        places = [math.floor(log2(each) + math.log2(own)) - 12 for each, own in zip(scale, shear.diagonal())]
        centres, scales = (tuple(map(midpoint, map(rounded, each, places))) for each in (centre, scale))
        return cls(centres, scales, shear)

    @cached_property
    def loss(self) -> int:
        """The bits that cancel in one factor of `t`, written in `x`."""
        remoteness = max(log2(arb(c / s)) for c, s in zip(self.centre, self.scale))
        return math.ceil(max(0, remoteness) - np.log2(self.shear.diagonal()).sum() + 4)

    @cached_property
    def log_volume(self) -> Any:
        with precision(128):
            return wide(math.prod(map(arb, [*self.scale, *self.shear.diagonal().tolist()]), start=arb(1)).log())

    def in_u(self, form: tuple[Expr, ...], unit: Any = 1) -> Array:
        """The constant and the slopes in `u` of a linear form in `x`, divided by `unit`."""
        with precision(128 + self.loss):
            constant, *slopes = map(ball, form)
            constant += sum(a * c for a, c in zip(slopes, self.centre))
            return np.array([wide(each / unit) for each in (constant, *map(arb.__mul__, slopes, self.scale))])

    def plane(self, plane: Plane) -> Array:
        """The same plane in `u`."""
        j = len(plane) - 1
        return self.in_u((*plane, -1), self.scale[j])[:-1]

    @cached_property
    def in_floats(self) -> Array:
        with precision(128):
            return np.array([[wide(arb(each)) for each in part] for part in (self.centre, self.scale)])


class Rule(NamedTuple):
    axes: list[Axis]
    whitening: Whitening
    cuts: Array
    """For each axis, how far `t` reaches on each side, and minus the log of the width of a sliver."""
    order: int
    """The nodes in each piece of a regular axis."""

    def size(self) -> int:
        """About how many nodes there are."""
        return math.prod(
            len(_base(self, j)[0]) * (len(_inner(axis)) + 1 + _is_long(self, j)) for j, axis in enumerate(self.axes)
        )


class Nodes(NamedTuple):
    """Each array has one row per axis, and one column per node."""

    t: Array
    x: Array
    nearest: Array
    """The place among its axis's planes of the one beside the node, or -1."""
    gap: Array
    """The signed distance in `u` from that plane, which stays accurate however small it is."""
    cell: Array
    """The weight in `t`."""
    cut: Array
    leak: Array
    """At a node beside a `cut`, about the mass beyond the cut over the node's own. Elsewhere 0."""

    def take(self, places: Any) -> "Nodes":
        return Nodes(*(each[:, places] for each in self))


def nodes(rule: Rule) -> Iterator[Nodes]:
    """All the nodes, a bounded number at a time."""
    outer = Nodes(*(np.empty((0, 1), kind) for kind in (Wide, Wide, np.int8, Wide, Wide, np.int8, Wide)))
    for _ in rule.axes[1:]:
        outer = _extended(rule, outer)
    count = outer.t.shape[1]
    step = max(1, _CHUNK * count // rule.size())
    for start in range(0, count, step):
        yield _extended(rule, outer.take(slice(start, start + step)))


def _inner(axis: Axis) -> list[int]:
    return [k for k in range(len(axis.planes)) if k not in (axis.low, axis.high)]


def _is_long(rule: Rule, j: int) -> bool:
    """Whether the tails are so long that the bulk needs nodes of its own, which a break at `t = 0` gives it."""
    return bool(rule.cuts[j, :DEEP].max() > _LONG_TAIL and not rule.axes[j].is_singular)


def _extended(rule: Rule, outer: Nodes) -> Nodes:
    """The nodes with one more axis."""
    j, whitening = len(outer.t), rule.whitening
    shear, (centre, scale) = whitening.shear.astype(Wide), whitening.in_floats[:, j]
    middle = shear[j, :j] @ outer.t
    rows, (low, high), (first, last) = _pieces(rule, outer, middle)
    fractions, weights = _base(rule, j)
    is_upper = np.arange(len(weights)) >= len(weights) // 2

    # A node's offset from the nearer end of its piece is a difference of sinh, taken as a product.
    start, stop = np.arcsinh(low / _LINEAR)[:, None], np.arcsinh(high / _LINEAR)[:, None]
    half = (stop - start) * np.where(is_upper, -fractions, fractions) / 2
    factor = np.exp(half)
    between = np.where(is_upper, np.exp(stop), np.exp(start)) * factor
    t = _LINEAR / 2 * (between * factor - 1 / (between * factor))
    offset = _LINEAR * (between + 1 / between) * np.expm1(half) * (1 + 1 / factor) / 2
    cell = (stop - start) * weights * np.sqrt(_LINEAR**2 + t * t)
    nearest = np.where(abs(offset) < 1, np.where(is_upper, last[:, None], first[:, None]), -1)

    cut, leak = np.zeros(t.shape, np.int8), np.zeros(t.shape, Wide)
    for side, place, end in (LOW, 0, low), (HIGH, -1, high):
        is_cut = end == rule.cuts[j, side] * (2 * side - 1)
        sliver = rule.axes[j].is_singular * fractions[place] / weights[place] * 64
        cut[:, place] = np.where(is_cut, side, DEEP)
        leak[:, place] = np.where(is_cut, 1 / (stop - start)[:, 0] / weights[place], sliver)

    gap = offset * shear[j, j]
    x = centre + scale * (middle[rows, None] + shear[j, j] * t)
    with precision(128):
        for k, plane in enumerate(rule.axes[j].planes):
            constant, *slopes = (wide(ball(each)) for each in plane)
            level = constant + np.array(slopes, Wide) @ outer.x[:, rows]
            x = np.where(nearest == k, level[:, None] + scale * gap, x)
    parents = outer.take(np.repeat(rows, len(weights)))
    own = (t, x, nearest.astype(np.int8), gap, cell, cut, leak)
    return Nodes(*(np.vstack([old, new.ravel()]) for old, new in zip(parents, own)))


def _pieces(rule: Rule, outer: Nodes, middle: Array) -> tuple[Array, tuple[Array, Array], tuple[Array, Array]]:
    """For each piece of the next axis: its outer node, its two ends in `t`, and the planes that they lie on."""
    j, whitening = len(outer.t), rule.whitening
    axis, u = rule.axes[j], whitening.shear[:j, :j] @ outer.t
    forms = map(whitening.plane, axis.planes)
    levels = [(form[0] + form[1:] @ u - middle) / whitening.shear[j, j] for form in forms]
    low, high = 0 * middle - rule.cuts[j, LOW], 0 * middle + rule.cuts[j, HIGH]
    low = low if axis.low is None else np.maximum(low, levels[axis.low])
    high = high if axis.high is None else np.minimum(high, levels[axis.high])
    inner = [levels[k] for k in _inner(axis)] + [0 * middle] * _is_long(rule, j)
    marks = np.sort([low, *(np.clip(each, low, high) for each in inner), high], axis=0)
    planes = np.full(marks.shape, -1)
    for k, level in enumerate(levels):
        planes[marks == level] = k
    kept = (marks[1:] > marks[:-1]) & (high > low)
    return np.nonzero(kept)[1], (marks[:-1][kept], marks[1:][kept]), (planes[:-1][kept], planes[1:][kept])


def _base(rule: Rule, j: int) -> tuple[Array, Array]:
    """A symmetric rule on [0, 1], as each node's distance from the nearer end, and its weight."""
    half = (rule.order + 1) // 2
    distances, weights = _tanh_sinh(half, rule.cuts[j, DEEP]) if rule.axes[j].is_singular else _gauss(half)
    return np.append(distances, distances[::-1]), np.append(weights, weights[::-1])


@cache
def _gauss(half: int) -> tuple[Array, Array]:
    with precision(128):
        roots = [arb.legendre_p_root(2 * half, k, weight=True) for k in range(half)]
        return np.array([wide((1 - x) / 2) for x, _ in roots]), np.array([wide(w / 2) for _, w in roots])


def _tanh_sinh(half: int, depth: float) -> tuple[Array, Array]:
    step = Wide(2) / half
    v = (np.arange(math.ceil(math.asinh(depth / 2) / step))[::-1] + Wide(0.5)) * step
    distances = 1 / (1 + np.exp(2 * np.sinh(v)))
    return distances, 2 * step * np.cosh(v) * distances * (1 - distances)
