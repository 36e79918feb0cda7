"""Telling the user why a problem has no solution."""

import math
from collections.abc import Mapping

import mpmath
import sympy
from flint import arb, fmpq_poly
from sympy import Expr

from maxent_sym.certify.checker import refutes
from maxent_sym.certify.finite import implies
from maxent_sym.certify.infinite.witness import combination_of, real_roots
from maxent_sym.certify.signs import sign
from maxent_sym.certify.witness import Combination
from maxent_sym.errors import InfeasibleError, MaxEntError, NoMaximizerError, UndecidedError
from maxent_sym.model.balls import to_mpf
from maxent_sym.model.constraint import Constraint, show
from maxent_sym.model.evaluation import ball
from maxent_sym.model.numbers import rational
from maxent_sym.model.precision import precision
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import describe
from maxent_sym.model.text import printable
from maxent_sym.solution.report import decimal
from maxent_sym.solution.solution import Solution

_MAX_SHOWN_TERMS = 7


def infeasible(problem: Problem, witness: Combination) -> InfeasibleError:
    """The error for a witness that the checker has accepted."""
    terms, mean = witness.terms(problem), witness.greatest_mean(problem)
    expression = witness.expression(problem)
    where = "" if problem.prior is None else " that the prior allows"
    at_most = "at most " if any(constraint.is_range for _, constraint in terms) else ""
    claim = (
        "A combination of the observables is 0 everywhere"
        if expression == 0
        else f"{_name(expression, witness)} is never negative there"
    )
    # On an interval a witness is not checked at its jumps, where only an atom could notice.
    jumps = (sympy.Piecewise, sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling, sympy.Mod, sympy.KroneckerDelta)
    has_jumps = isinstance(problem.support, sympy.Interval | sympy.ProductSet) and expression.has(*jumps)
    law, claim = ("density", f"{claim} except perhaps at jumps") if has_jumps else ("distribution", claim)
    lines = [
        f"No {law} on {describe(problem.support)}{where} has {problem.describe_targets()}.",
        f"{claim}, but these targets give it a mean of {at_most}{show(mean)}.",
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


def check_relations(problem: Problem, relations: Mapping[int, Combination]) -> None:
    """On an infinite support, raise unless the redundant constraints follow from the others."""
    solved = set(range(len(problem.constraints))) - relations.keys()
    for index, relation in relations.items():
        for witness in relation, -relation:
            if refutes(problem, witness):
                raise infeasible(problem, witness)
        if not implies(problem, index, relation, solved):
            raise UndecidedError(
                f"The range on E[{problem.constraints[index].name}] bears on other ranges, as the observables are "
                "dependent. On an infinite support, merge them into ranges on independent observables."
            )


def _name(expression: Expr, witness: Combination) -> str:
    numbers = [each for each in (witness.constant, *witness.coefficients) if each != 0]
    rationals = [atom for each in numbers for atom in each.atoms(sympy.Rational)]
    if len(numbers) <= _MAX_SHOWN_TERMS and all(max(abs(each.p), each.q) < 10**24 for each in rationals):
        is_small_polynomial = expression.is_polynomial() and sympy.total_degree(expression) <= 2 * _MAX_SHOWN_TERMS
        forms = [expression, sympy.factor(expression)] if is_small_polynomial else [expression]
        text = str(forms[-1]) if forms[-1].is_Mul or forms[-1].is_Pow else str(expression)
        if len(text) <= 200:
            return printable(text)
    return f"A combination of {len(numbers)} terms, which is the error's `witness`,"


def only_atoms(problem: Problem, polynomial: fmpq_poly, conflict: int | None) -> MaxEntError:
    """The error for targets that give the mean 0 to a polynomial that is never negative on an interval."""
    combination = combination_of(problem, polynomial)
    witness = combination.expression(problem)
    with precision(128):
        low, high = ball(problem.support.inf), ball(problem.support.sup)
        points = sorted(float(root) for root, _ in real_roots(polynomial) if not (root < low or root > high))
    shown = ", ".join(f"{point:.12g}" for point in points[:8]) + ", ..." * (len(points) > 8)
    reason = f"{_name(witness, combination)} is never negative there, and these targets give it the mean 0."
    stated = f"on {describe(problem.support)} has {problem.describe_targets()}.\n{reason}"
    if conflict is not None:
        return InfeasibleError(
            f"No distribution {stated}\nSo a law would have to sit on {shown}, which contradicts the moment of "
            f"order {conflict}.",
            witness,
        )
    ends = [(problem.support.start, problem.support.left_open), (problem.support.end, problem.support.right_open)]
    if any(is_open and end.is_Rational and polynomial(rational(end)) == 0 for end, is_open in ends):
        return InfeasibleError(
            f"No distribution {stated}\nSo a law would have to sit on {shown}, but the support leaves out its end.",
            witness,
        )
    return NoMaximizerError(
        f"No density {stated}\nOnly a law with atoms at {shown} meets them. "
        "Use those points as a finite support, or give ranges.",
        -math.inf,
        tuple(points),
    )


def unbounded(problem: Problem) -> NoMaximizerError:
    targets = f" with {problem.describe_targets()}" if problem.constraints else ""
    return NoMaximizerError(
        f"On {describe(problem.support)}{targets}, the entropy has no upper bound: nothing stops the mass from "
        "spreading, and Omega is infinite for all multipliers.\n"
        "Add a target that grows on every tail, such as E[x**2], or a prior, or use a bounded support.",
        math.inf,
    )


def not_attained(problem: Problem, limit: Solution, culprit: Constraint, mean: arb | None) -> NoMaximizerError:
    """The error for a supremum that is the optimal value of a smaller problem, whose solution is `limit`."""
    value = "no mean" if mean is None else "the mean " + mpmath.nstr(to_mpf(mean) * (not mean.contains(0)), 10)
    smaller = limit.problem.describe_targets() if limit.problem.constraints else "no constraint"
    return NoMaximizerError(
        f"On {describe(problem.support)}, laws with {problem.describe_targets()} exist, but none has the greatest "
        f"entropy.\nThe supremum is {decimal(limit.objective, limit.digits + 1)}, that of the law for {smaller} alone, "
        f"which gives {culprit.name} {value}. To reach {culprit} from there takes a multiplier that makes Omega "
        "infinite; a vanishing mass, ever farther out, makes up the difference instead.\n"
        "Drop that constraint, add a higher even moment, or use a bounded support. The error's `limit` is that law.",
        limit.objective,
        limit,
    )
