"""Values of totals: from the table, by splitting at a kink, or from an antiderivative that SymPy guesses."""

from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import Expr
from sympy.core.function import AppliedUndef

from maxent_sym.proof.kernel.factors import factorise
from maxent_sym.proof.kernel.lemmas import change, fundamental, split, standard_total
from maxent_sym.proof.kernel.reading import Reader
from maxent_sym.proof.kernel.rules import Context, Theorem, require
from maxent_sym.proof.kernel.statements import is_about_signs, size
from maxent_sym.proof.kernel.terms import INFINITY, ONE, ZERO, Atom, Kind, Poly, Refusal, all_atoms, variables_in
from maxent_sym.proof.tactics.equations import on_the_circle
from maxent_sym.proof.writing import Writer

_MAX_OPERATIONS = 24  # in an integrand that SymPy is asked about
_X = sympy.Dummy("x", real=True)


def evaluation(context: Context, total: Atom) -> Theorem:
    """An equation that gives the total or splits it, and that rests on no sign beyond those of the context."""
    with suppress(Refusal):
        return standard_total(context, total)
    (v, *others), body = context.algebra.open(total)
    require(not (others or v.is_integer), "a total that is not in the table")
    for kink in _kinks(v, body):
        if context.algebra.within(v, kink):
            return split(context, v, body, kink)
    if v.args == (-INFINITY, ZERO):
        return change(context, v, body, -ONE, ZERO)
    require(size(v) is not None and not variables_in(total.free), "an integral that is not in the table")
    reader, apart = Reader(), Context(context.premises, context.rewrites)  # A wrong guess leaves no condition.
    guess = reader.read(_antiderivative(Writer(algebra=context.algebra).term(body, {v: _X}))).poly
    theorem = fundamental(on_the_circle(apart, guess * body), total, guess, reader.name(_X))
    require(not assumes_signs(theorem, context), "an antiderivative that may not be smooth")
    return theorem


def assumes_signs(theorem: Theorem, context: Context) -> bool:
    """Whether it rests on a sign that the context does not."""
    further = theorem.assumptions.difference(*(premise.assumptions for premise in context.premises))
    return any(map(is_about_signs, further))


def _kinks(v: Atom, body: Poly) -> list[Poly]:
    """The roots of the linear terms whose sign or absolute value the integrand takes."""
    tests = (atom.args[0] for atom in all_atoms(body) if atom.kind in (Kind.SIGN, Kind.GROUP) and v in atom.free)
    factors = (atom.content for test in tests for atom, _ in factorise(test)[1])
    slopes = ((factor, factor.terms.get(frozenset({(v, 1)}))) for factor in factors)
    roots = (v.poly - factor.scaled(1 / slope) for factor, slope in slopes if slope)
    return [root for root in roots if v not in root.free]


@lru_cache(maxsize=256)
def _antiderivative(integrand: Expr) -> Expr:
    from sympy.integrals.manualintegrate import manualintegrate

    is_unknown = any(call.has(_X) for call in integrand.atoms(AppliedUndef)) and not integrand.has(sympy.Derivative)
    is_long = sympy.count_ops(integrand) > _MAX_OPERATIONS or integrand.has(sympy.Sum, sympy.Integral)
    require(not (is_unknown or is_long), "an integrand with no simple antiderivative")
    try:
        guess = manualintegrate(integrand, _X)
    except Exception as error:  # SymPy's heuristics fail in many ways, and this is only a guess.
        raise Refusal("an integrand with no simple antiderivative") from error
    guess = guess.replace(sympy.Piecewise, lambda *cases: cases[0][0])  # The first case is the generic one.
    # The kernel knows no double angles.
    return guess.replace(lambda part: part.func is sympy.sin and not integrand.has(*part.args), sympy.expand_trig)
