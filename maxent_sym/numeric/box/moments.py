"""Candidate witnesses on a box, from moment matrices. The checker has the last word on each.

Under a density, `E[w q**2] > 0` for each polynomial `q` other than 0, where `w` is a product of distances from
the sides of the box. Orthogonalising monomials finds the `q` that makes this mean least.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations, product
from operator import add
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx
from sympy import S

from maxent_sym.certify.box.terms import Powers, Span
from maxent_sym.certify.infinite.witness import outwards
from maxent_sym.certify.witness import Combination
from maxent_sym.model.numbers import from_rational
from maxent_sym.model.precision import precision

_BITS = 512
Polynomial = Any


def candidates(span: Span) -> Iterator[Combination]:
    """Polynomials that are never negative on the box, and to which the targets seem to give no positive mean."""
    ring = fmpq_mpoly_ctx.get(("x", len(span.problem.variables)), "lex")
    top = max((sum(key) for terms in span.terms for key in terms if isinstance(key, tuple)), default=0)

    @cache
    def moment(powers: Powers) -> fmpq | None:
        with precision(_BITS):
            return None if (value := span.rough_mean(powers)) is None else outwards(value, 1)

    def mean(polynomial: Polynomial) -> fmpq:
        return sum((each * moment(tuple(map(int, powers))) for powers, each in polynomial.terms()), fmpq(0))

    with precision(_BITS):
        edges = [
            side * (end - x)
            for x, interval in zip(ring.gens(), span.problem.support.sets)
            for side, end in ((-1, outwards(interval.start, -1)), (1, outwards(interval.end, 1)))
            if end is not None
        ]
    for chosen in (each for size in range(top + 1) for each in combinations(edges, size)):
        weight = math.prod(chosen, start=ring.constant(1))
        for family in _families(weight, (top - len(chosen)) // 2, moment):
            for q in _failures([ring.term(exp_vec=each) for each in family], weight, mean):
                terms = {tuple(map(int, key)): from_rational(c) for key, c in (weight * q * q).terms()}
                if found := span.express(terms):
                    yield found


def bounds(span: Span) -> Iterator[Combination]:
    """Observables other than monomials, which may have one sign, or be bounded by 1 or -1."""
    zeros = [S.Zero] * len(span.terms)
    for k, constant, side in product(range(len(zeros)), (S.Zero, S.One), (S.One, S.NegativeOne)):
        if len(span.terms[k]) > 1 or not all(isinstance(key, tuple) for key in span.terms[k]):
            yield Combination(constant, (*zeros[:k], side, *zeros[k + 1 :]))


def _families(weight: Polynomial, half: int, moment: Callable[[Powers], fmpq | None]) -> list[list[Powers]]:
    """Sets of monomials for which every entry of the moment matrix is known."""
    shifts = [tuple(map(int, each)) for each in weight.monoms()]

    @cache
    def is_known(first: Powers, second: Powers) -> bool:
        powers = tuple(map(add, first, second))
        return all(moment(tuple(map(add, powers, shift))) is not None for shift in shifts)

    monomials = (each for each in product(range(half + 1), repeat=len(shifts[0])) if sum(each) <= half)
    usable = [each for each in sorted(monomials, key=lambda p: (sum(p), p[::-1])) if is_known(each, each)]
    families: list[list[Powers]] = []
    for seed in usable:
        if not any(seed in family for family in families):
            family = [seed]
            for other in usable:
                family += [other] * (other != seed and all(is_known(other, each) for each in family))
            families.append(family)
    return families


def _failures(
    monomials: list[Polynomial], weight: Polynomial, mean: Callable[[Polynomial], fmpq]
) -> Iterator[Polynomial]:
    """Gram and Schmidt under `E[weight * p * q]`, up to the first negative norm."""
    size = len(monomials)
    gram = [[mean(weight * p * q) for q in monomials] for p in monomials]
    basis = list(monomials)
    for k in range(size):
        norm = gram[k][k]
        if norm <= 0:
            yield basis[k]
        if norm < 0:
            return
        for j in range(k + 1, size):
            if norm == 0 and gram[k][j] != 0:  # A null vector must be orthogonal to all others.
                yield basis[j] - (abs(gram[j][j]) + 1) / gram[k][j] * basis[k]
                return
            if norm != 0:
                ratio = gram[k][j] / norm
                basis[j] = basis[j] - ratio * basis[k]
                gram[j] = [own - ratio * other for own, other in zip(gram[j], gram[k])]
