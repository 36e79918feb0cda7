"""Well-conditioned features on a box. Polynomials move to whitened coordinates exactly, before any rounding."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat, fmpq, fmpq_mpoly_ctx
from sympy import Expr

from maxent_sym.certify.basis import Frame, column
from maxent_sym.certify.box.terms import Powers, Span
from maxent_sym.errors import InputError
from maxent_sym.model.balls import objects
from maxent_sym.model.evaluation import ball
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.tabulation import Floats
from maxent_sym.model.text import quoted
from maxent_sym.numeric.arithmetic import Array
from maxent_sym.numeric.box.rule import Nodes, Rule, Whitening, Wide, wide
from maxent_sym.numeric.box.values import Values

_HUGE = 1e140
"""Values are clipped to this, so that their products do not overflow."""


class Columns(NamedTuple):
    """The observables are `table` times these columns: 1, other monomials in `t`, and the remaining terms."""

    problem: Problem
    monomials: list[Powers]
    others: list[Expr]
    table: arb_mat
    bits: int
    """A precision that the cancellation in `table` leaves plenty of."""

    @classmethod
    def of(cls, span: Span, whitening: Whitening) -> "Columns":
        ring = fmpq_mpoly_ctx.get(("t", len(whitening.centre)), "lex")
        x = [
            centre + scale * sum(fmpq(*a.as_integer_ratio()) * t for a, t in zip(row, ring.gens()))
            for centre, scale, row in zip(whitening.centre, whitening.scale, whitening.shear.tolist())
        ]
        keys = {key: None for terms in span.terms for key in terms}
        others = [key for key in keys if not isinstance(key, tuple)]
        images = {other: {other: 1} for other in others}
        for key in keys.keys() - set(others):
            product: Any = math.prod(map(pow, x, key), start=ring.constant(1))
            images[key] = {tuple(map(int, powers)): each for powers, each in product.terms()}
        monomials = sorted({span.unit(), *(key for each in images.values() for key in each)} - set(others))
        places = {key: place for place, key in enumerate([*monomials, *others])}
        bits = 256 + 2 * whitening.loss * max(1, *map(sum, monomials))
        table = arb_mat(len(span.terms), len(places))
        with precision(bits):
            for k, terms in enumerate(span.terms):
                for key, coefficient in terms.items():
                    factor = ball(coefficient)
                    for image, each in images[key].items():
                        table[k, places[image]] += factor * each
        return cls(span.problem, monomials, others, table, bits)

    def powers(self, t: Array) -> Array:
        """One row per monomial, in floats of the same width as `t`."""
        rows = np.ones((len(self.monomials), t.shape[1]), t.dtype)
        known = {self.monomials[0]: rows[0]}

        def monomial(powers: Powers, out: Array = None) -> Array:
            if powers not in known:
                j = next(j for j, power in enumerate(powers) if power)
                lower = monomial((*powers[:j], powers[j] - 1, *powers[j + 1 :]))
                known[powers] = np.multiply(lower, t[j], out=out)
            return known[powers]

        for powers, row in zip(self.monomials, rows):
            monomial(powers, row)
        return rows

    def rest(self, rule: Rule, nodes: Nodes) -> Array:
        """One row per remaining term."""
        values = Values(self.problem.variables, rule, nodes)
        return np.array(list(map(values.of, self.others)), Wide).reshape(len(self.others), nodes.t.shape[1])

    def log_prior(self, rule: Rule, nodes: Nodes) -> Array:
        if self.problem.prior is None:
            return np.zeros(nodes.t.shape[1], Wide)
        return Values(self.problem.variables, rule, nodes).log_of(self.problem.prior)

    def tabulate(self, rule: Rule, nodes: Nodes) -> "Table":
        rest, log_prior = self.rest(rule, nodes), self.log_prior(rule, nodes)
        if not (kept := np.isfinite(log_prior) & np.isfinite(rest).all(axis=0)).all():
            # Within rounding of a singular plane, a function may be evaluated on the wrong side of it.
            is_clear = ((nodes.nearest < 0) | (abs(nodes.gap) > 1e-9)).all(axis=0) & ~np.isneginf(log_prior)
            faults = ["The prior is negative or undefined", *(f"{quoted(f)} has no real value" for f in self.others)]
            for which, place in np.argwhere(np.isnan([log_prior, *rest]) & is_clear)[:1]:
                point = ", ".join(f"{float(each):.6g}" for each in nodes.x[:, place])
                raise InputError(f"{faults[which]} at ({point}). Narrow the support, or use Piecewise.")
            # A term that overflows is kept, so that the mass there is not cut off unseen.
            kept |= is_clear
            rest, log_prior = (np.clip(each, -_HUGE, _HUGE) for each in (rest[:, kept], log_prior[kept]))
            nodes = nodes.take(kept)
        rows = np.vstack([self.powers(nodes.t.astype(float)), rest.astype(float)])
        log_weights = log_prior.astype(float) + _log(nodes.cell.prod(axis=0))
        return Table(nodes, np.clip(rows, -_HUGE, _HUGE, out=rows), log_weights, rest, log_prior)

    def combined(self, weights: arb_mat) -> Array:
        """Combinations of the observables, one per row of `weights`, in terms of the columns."""
        with precision(self.bits):
            entries = (weights * self.table).entries()
        return np.array(list(map(wide, entries)), Wide).reshape(weights.nrows(), self.table.ncols())


class Table(NamedTuple):
    """The columns at the nodes that the prior allows."""

    nodes: Nodes
    rows: Floats
    log_weights: Floats
    rest: Array
    log_prior: Array
    """These two are in wide floats."""


def _log(values: Array) -> Floats:
    """The logarithm of wide floats, as quickly and as roughly as that of ordinary ones."""
    fractions, exponents = np.frexp(values)
    return np.log(fractions.astype(float)) + math.log(2) * exponents


@dataclass(frozen=True)
class Orthonormal:
    """Features `g = matrix f + offsets` that are about uncorrelated, with mean 0 and variance 1, under some law.

    An observable with a range enters only its own feature, so ranges stay ranges, and multipliers keep their signs.
    """

    columns: Columns
    matrix: arb_mat
    offsets: list[arb]
    frames: tuple[Frame, ...]
    """Where the values of each observable lie."""

    guard = 0

    @classmethod
    def under(cls, columns: Columns, means: Array, covariance: Array) -> "Orthonormal":
        """For a law that gives the columns these means and this covariance, by Gram and Schmidt in balls."""
        constraints, table = columns.problem.constraints, columns.table
        size, count = len(constraints), len(means)
        lifted = (covariance + covariance.T) / 2 + np.diag(
            1e-13 * covariance.diagonal() + 1e-200 * (np.arange(count) > 0)
        )
        with precision(columns.bits):
            gram = table * arb_mat(count, count, lifted.ravel().tolist()) * table.transpose()
            centres = (table * column(means.tolist())).mid().entries()
            spreads = [gram[k, k].mid().sqrt() for k in range(size)]
            rows = objects(gram.mid().entries()).reshape(size, size)
            rows = np.hstack([rows, np.identity(size, dtype=object) * arb(1)])
            order = sorted(range(size), key=lambda k: constraints[k].is_range)
            for turn, k in enumerate(order, 1):
                rows[k] = objects(each.mid() for each in rows[k] / rows[k, k].sqrt())
                if not constraints[k].is_range:
                    rows[order[turn:]] -= np.outer(rows[k, order[turn:]], rows[k])
                    rows[order[turn:], k] = arb(0)
            matrix = arb_mat(size, size, rows[:, size:].ravel().tolist())
            offsets = (-matrix * column(centres)).mid().entries()
            frames = tuple(Frame(centre, (1 / each).mid()) for centre, each in zip(centres, spreads))
        return cls(columns, matrix, offsets, frames)

    def rescaled(self, factors: Floats) -> "Orthonormal":
        """With each feature multiplied by a positive factor."""
        size = len(factors)
        with precision(self.loss + 64):
            change = arb_mat(size, size, np.diag(factors).ravel().tolist())
            offsets = (change * column(self.offsets)).mid().entries()
            return replace(self, matrix=(change * self.matrix).mid(), offsets=offsets)

    @property
    def loss(self) -> int:
        return self.columns.bits

    def image(self, means: Sequence[arb]) -> list[arb]:
        return (self.matrix * column(means) + column(self.offsets)).entries()

    def multipliers(self, coefficients: Sequence[arb]) -> list[arb]:
        return (arb_mat(1, len(coefficients), coefficients) * self.matrix).entries()

    def coefficients(self, multipliers: Sequence[arb]) -> Array:
        if not multipliers:
            return np.zeros(0)
        with precision(self.loss):
            solved = self.matrix.transpose().solve(column(multipliers), algorithm="approx").entries()
        is_slack = [c.is_range and each == 0 for c, each in zip(self.columns.problem.constraints, multipliers)]
        return np.where(is_slack, 0, list(map(float, solved)))

    @cached_property
    def features(self) -> Array:
        """Each feature in terms of the columns."""
        features = self.columns.combined(self.matrix)
        with precision(self.loss):
            constants = self.image([self.columns.table[k, 0] for k in range(len(features))])
        features[:, 0] = list(map(wide, constants))
        return features

    @cached_property
    def targets(self) -> Array:
        """The least and the greatest mean of each feature."""
        constraints = self.columns.problem.constraints
        with precision(self.loss):
            sides = []
            for ends in [c.low for c in constraints], [c.high for c in constraints]:
                image = self.image([arb(0) if end.is_infinite else ball(end) for end in ends])
                sides.append([float(end) if end.is_infinite else wide(each) for end, each in zip(ends, image)])
        return np.array(sides, Wide)
