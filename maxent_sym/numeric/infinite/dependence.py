"""Observables on an infinite support that algebra shows to be combinations of earlier ones."""

import sympy
from sympy import S

from maxent_sym.certify.infinite.pieces import smooth_parts
from maxent_sym.certify.infinite.witness import is_zero, symbol_on
from maxent_sym.certify.witness import Combination
from maxent_sym.model.problem import Problem


def identities(problem: Problem) -> dict[int, Combination]:
    """For each redundant constraint, a checked combination that involves it and is identically 0.

    Exact targets come first, so that a range is the one to be dropped.
    """
    count, (x,) = len(problem.constraints), problem.variables
    if problem.orders is not None and len(set(problem.orders)) == count:
        return {}
    order = sorted(range(count), key=lambda k: problem.constraints[k].is_range)
    variable, parts = symbol_on(problem), smooth_parts(problem, [each.observable for each in problem.constraints])
    expansions = [{(index, S.One): S.One for index in range(len(parts))}]
    for k in order:
        terms: dict[tuple[int, sympy.Expr], sympy.Expr] = {}
        for index, part in enumerate(parts):
            for term in sympy.Add.make_args(_expanded(part.expressions[k], {x: variable})):
                factor, function = term.as_independent(variable, as_Add=False)
                key = index, function if term.has(variable) else S.One
                terms[key] = terms.get(key, 0) + factor
        expansions.append(terms)
    functions = list({function: None for terms in expansions for function in terms})
    matrix = sympy.Matrix([[terms.get(function, 0) for terms in expansions] for function in functions])
    found = {}
    for constant, *vector in matrix.nullspace():
        placed = dict(zip(order, vector))
        relation = Combination(constant, tuple(placed[k] for k in range(count)))
        if is_zero(problem, relation):
            found[next(k for k in reversed(order) if placed[k] != 0)] = relation
    return found


def _expanded(observable: sympy.Expr, assumed: dict[sympy.Symbol, sympy.Symbol]) -> sympy.Expr:
    observable = observable.xreplace(assumed)
    if any(abs(power.exp) > 64 for power in observable.atoms(sympy.Pow) if power.exp.is_Integer):
        return observable
    return sympy.expand(observable.rewrite((sympy.sin, sympy.cos, sympy.sinh, sympy.cosh), sympy.exp))
