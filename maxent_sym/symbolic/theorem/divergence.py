"""Gibbs' inequality and its case of equality, on which convexity and duality both rest."""

import sympy
from sympy import Expr, log

from maxent_sym.proof.kernel import lemmas
from maxent_sym.proof.kernel.rules import Theorem
from maxent_sym.proof.tactics.summands import summed
from maxent_sym.symbolic.theorem.setting import Lines, Page, over_points

t = sympy.Symbol("t", positive=True)


def divergence(first: Expr, second: Expr) -> Expr:
    return over_points(first * log(first / second))


def down_to_zero(lines: Lines, first: Expr, second: Expr, *known: Theorem) -> Lines:
    """Continue a calculation that has reached the divergence of two distributions."""
    page = lines.page
    excess = over_points(first * log(first / second) - first + second)
    return lines.then("=", excess, "both have total mass 1", page.rewriting(*known)).then(
        ">=",
        0,
        page.say("{} in each term", log(t) <= t - 1),
        page.knowing(*known[:1]),
        page.total(term_bound(page, first, second, *known)),
    )


def term_bound(page: Page, first: Expr, second: Expr, *known: Theorem) -> Theorem:
    return lemmas.log_bound(page.knowing(*known), page.poly(first), page.poly(second))


def each_term_zero(page: Page, nonnegative: Theorem, zero: Theorem, *known: Theorem) -> Theorem:
    """From a total of 0 over the support, that the term is 0 at every point."""
    for at, bound in enumerate(page.point):
        inner = summed(page.knowing(), nonnegative, page.point[at + 1 :])
        zero = lemmas.vanishing(page.rewriting(*known), inner, bound, zero)
    return zero


def coincide(page: Page, first: Expr, second: Expr, zero: Theorem, *known: Theorem) -> tuple[Theorem, Theorem]:
    """From a divergence of 0: each term of Gibbs' inequality is 0, and the distributions are equal."""
    term = each_term_zero(page, term_bound(page, first, second, *known), zero, *known)
    return term, lemmas.log_equality(page.knowing(*known), page.poly(first), page.poly(second), term)
