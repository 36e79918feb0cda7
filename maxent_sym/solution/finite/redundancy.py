"""Constraints on a finite support that follow from the others, and so get the multiplier 0."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations

import numpy as np
from flint import arb
from sympy import oo

from maxent_sym.certify.finite import with_constraints
from maxent_sym.certify.tables import Tables, target_box
from maxent_sym.certify.witness import Face, spread
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.numeric.hull import Relations, relations_among


def relaxations(problem: Problem) -> Iterator[Problem]:
    """The problem with some of its dependent ranges opened, fewest first."""
    ranges = [k for k, each in enumerate(problem.constraints) if each.is_range]
    relations = relations_among(problem, range(len(problem.constraints))).values() if ranges else ()
    involved = [k for k in ranges if any(each.coefficients[k] != 0 for each in relations)]
    for opened in chain.from_iterable(combinations(involved, size + 1) for size in range(len(relations))):
        yield problem.with_parts(
            constraints=tuple(
                replace(c, low=-oo, high=oo) if k in opened else c for k, c in enumerate(problem.constraints)
            )
        )


def independent(face: Face, relations: Relations) -> Problem:
    return with_constraints(face.problem, [k for k in range(len(face.problem.constraints)) if k not in relations])


def with_redundant(multipliers: list[arb], face: Face, relations: Relations) -> list[arb]:
    count = len(face.problem.constraints)
    return spread(multipliers, [k for k in range(count) if k not in relations], count, arb(0))


def all_relations(face: Face, relations: Relations, tables: Tables, multipliers: list[arb], bits: int) -> Relations:
    """With ranges, which constraints are redundant depends on which bind: those with the most room come last."""
    problem = face.problem
    if not problem.has_ranges or not relations_among(problem, range(len(problem.constraints))):
        return relations
    proposed = with_redundant(multipliers, face, relations)
    rooms = with_redundant(_rooms(tables, multipliers, bits), face, relations)
    ranks = [
        (0, 0.0) if not each.is_range else (2, float(room)) if value == 0 else (1, 0.0)
        for each, value, room in zip(problem.constraints, proposed, rooms)
    ]
    return relations_among(problem, sorted(range(len(ranks)), key=ranks.__getitem__))


def _rooms(tables: Tables, multipliers: list[arb], bits: int) -> list[arb]:
    """How far each feature's mean is from the nearer end of its target."""
    with precision(bits):
        (table, _), exponents = tables.at_working_precision(), tables.exponents(multipliers)
        weights = np.exp(exponents - exponents.max().mid())
        means, _ = table.sums(weights / weights.sum(), 1)
        ends = zip(means, *target_box(tables.problem, tables.basis))
        return [min((mean - low).mid(), (high - mean).mid()) for mean, low, high in ends]
