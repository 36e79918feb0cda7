"""Telling the user why no distribution meets the targets."""

import sympy
from sympy import Expr

from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination
from maxent_sym.errors import InfeasibleError
from maxent_sym.model.problem import Problem, show
from maxent_sym.model.support import describe
from maxent_sym.model.text import printable

_MAX_SHOWN_TERMS = 7


def infeasible(problem: Problem, witness: Combination) -> InfeasibleError:
    """The error for a witness that the checker has accepted."""
    terms, mean = witness.terms(problem), witness.greatest_mean(problem)
    expression = witness.expression(problem)
    where = "" if problem.prior is None else " that the prior allows"
    at_most = "at most " if any(constraint.is_range for _, constraint in terms) else ""
    lines = [
        f"No distribution on {describe(problem.support)}{where} has {problem.describe_targets()}.",
        f"{_name(expression, witness)} is never negative there, but these targets give it a mean of "
        f"{at_most}{show(mean)}.",
    ]
    if terms:
        coefficient, last = terms[-1]
        rising = sign(coefficient) > 0
        limit = (last.high if rising else last.low) - mean / coefficient
        others = "With the other targets, " if len(terms) > 1 else ""
        lines.append(f"{others}E[{last.name}] must be at {'least' if rising else 'most'} {show(limit)}.")
    play = sympy.Add(*(abs(coefficient) * constraint.rounding for coefficient, constraint in terms))
    if play != 0 and sign(play + mean) >= 0:
        lines.append(
            "Rounding the targets to the decimals given may alone explain this. "
            "Give more digits, or ranges, or average the data exactly with Problem.from_samples."
        )
    return InfeasibleError("\n".join(lines), expression, witness, problem)


def _name(expression: Expr, witness: Combination) -> str:
    numbers = [each for each in (witness.constant, *witness.coefficients) if each != 0]
    rationals = [atom for each in numbers for atom in each.atoms(sympy.Rational)]
    if len(numbers) <= _MAX_SHOWN_TERMS and all(max(abs(each.p), each.q) < 10**24 for each in rationals):
        is_small_polynomial = (
            expression.is_polynomial() and sympy.total_degree(expression) <= 2 * _MAX_SHOWN_TERMS
        )
        forms = [expression, sympy.factor(expression)] if is_small_polynomial else [expression]
        text = str(forms[-1]) if forms[-1].is_Mul or forms[-1].is_Pow else str(expression)
        if len(text) <= 200:
            return printable(text)
    return f"A combination of {len(numbers)} terms, which is the error's `witness`,"
