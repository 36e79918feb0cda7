"""Maximisers in closed form: recognised by the observables' span, and checked against the constraints."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import sympy
from sympy import Dummy, Eq, Expr, Matrix, S, Symbol, log

from maxent_sym.model.column import Column
from maxent_sym.model.operations import MAX_ARGUMENT
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import Points
from maxent_sym.symbolic.closed_forms.families import MEANS, Family, families
from maxent_sym.symbolic.points import PointSum
from maxent_sym.symbolic.specialised import Specialised, unused_name

MAX_STATES = 4
MAX_SIZE = 60  # of an observable that is multiplied out: its operations, and the product of its exponents

_BY_SUMMING = "The constraints were summed over the support and simplified to their targets by SymPy."
_BY_DIFFERENTIATING = (
    "The normalising constant is the tabulated one. SymPy differentiated its logarithm, and simplified "
    "the resulting means to the targets{}. It also checked that the law has the exponential form."
)


@dataclass(frozen=True)
class ClosedForm:
    """The maximiser wherever the `conditions` on the targets hold.

    In an implicit form, the expressions hold `unknowns`, which are the root of the `equations`.
    `density` is a density or mass function of the problem's variables. On a few listed points it is instead
    the tuple of their probabilities. `verification` says how the form was checked.
    """

    name: str
    multipliers: tuple[Expr, ...]
    density: Expr
    log_partition: Expr
    entropy: Expr
    objective: Expr
    verification: str
    conditions: tuple[sympy.Basic, ...] = ()
    unknowns: tuple[Symbol, ...] = ()
    equations: tuple[Eq, ...] = ()


def closed_form(problem: Problem) -> ClosedForm | None:
    """None if no family fits, or if the targets lie outside the one that does."""
    if any(constraint.is_range for constraint in problem.constraints):
        return None
    if not problem.constraints and (problem.prior is None or getattr(problem.prior, "is_number", False)):
        return _uniform(problem)
    if problem.is_finite and len(problem.constraints) + 1 == len(problem.support) <= MAX_STATES:
        return _saturated(problem)
    functions: list[Any] = [*(each.observable for each in problem.constraints), problem.prior or S.One]
    if len(problem.variables) != 1 or len(functions) - 1 not in (1, 2) or not all(map(_is_small, functions)):
        return None
    x = Dummy(nonnegative=True) if _is_nonnegative(problem) else Dummy(real=True)
    *observables, prior = (each.xreplace({problem.variables[0]: x}) for each in functions)
    for family in families(problem.support, x, observables, prior):
        if len(family.statistics) == len(observables):
            change = _in_span(observables, family.statistics, x)
            tilt = _in_span([log(_with_gammas(prior / family.base))], family.statistics, x)
            if change is not None and tilt is not None and change[:, 1:].det().is_nonzero:
                return _from_family(problem, family, x, change, tilt)
    return None


def _uniform(problem: Problem) -> ClosedForm | None:
    size = sympy.Integer(len(problem.support)) if problem.is_finite else Specialised(problem).total(S.One).doit()
    if size.is_infinite or size.has(sympy.oo):
        return None
    log_partition = log(size * (problem.prior or 1))
    checked = "The density is 1 over the size of the support, and there is no other constraint."
    conditions = _open((size > 0,))
    return ClosedForm("uniform", (), 1 / size, log_partition, log(size), log_partition, checked, conditions or ())


def _saturated(problem: Problem) -> ClosedForm | None:
    """With one state more than constraints, the constraints alone fix the probabilities."""

    def values(function: Any) -> list[Expr]:
        points = zip(*problem.support.columns) if problem.variables else [()] * len(problem.support)
        if isinstance(function, Column):
            return list(function)
        return [function.xreplace(dict(zip(problem.variables, point))) for point in points]

    table = Matrix([values(S.One), *(values(each.observable) for each in problem.constraints)])
    prior, targets = values(problem.prior or S.One), Matrix([1, *(each.low for each in problem.constraints)])
    if table.has(sympy.zoo, sympy.nan, sympy.I) or (determinant := table.det()).equals(0) is not False:
        return None
    inverse = table.adjugate() / determinant
    law = (inverse * targets).applyfunc(sympy.together)
    conditions = _open([*(each > 0 for each in (*law, *prior)), sympy.Ne(determinant, 0)])
    if conditions is None or not all(map(_vanishes, table * law - targets)):
        return None
    ratios = Matrix([log(p / q) for p, q in zip(law, prior)])
    constant, *multipliers = inverse.T * ratios
    if len(law) == 2:  # A log-odds reads better than a difference of logarithms.
        multipliers = [log(sympy.together(law[1] * prior[0] / (law[0] * prior[1]))) * inverse[1, 1]]
    name = "two-state" if len(law) == 2 else "saturated"
    entropy = -sum(p * log(p) for p in law)
    return ClosedForm(
        name,
        tuple(multipliers),
        sympy.Tuple(*law),
        -constant,
        entropy,
        -law.dot(ratios),
        _BY_SUMMING,
        conditions,
    )


def _from_family(problem: Problem, family: Family, x: Dummy, change: Matrix, tilt: Matrix) -> ClosedForm | None:
    """The observables are `change * (1, statistics)`, and `ln(prior / base)` is `tilt * (1, statistics)`."""
    offsets, linear = change[:, 0], change[:, 1:]
    targets = Matrix([each.low for each in problem.constraints])
    means = (linear.inv() * (targets - offsets)).applyfunc(_tidy)
    at_targets = dict(zip(MEANS, means))
    conditions = _open([each.xreplace(at_targets) for each in family.conditions])
    if conditions is None or not is_consistent(family):
        return None
    multipliers = linear.T.inv() * (Matrix(family.natural) - tilt[:, 1:].T)
    log_normaliser = _tidy_logs(family.log_normaliser(*family.natural))
    parameters = {name: _tidy(value.xreplace(at_targets)) for name, value in family.parameters.items()}
    exponents = (each.exp.xreplace(parameters) for each in family.density.atoms(sympy.Pow) if each.base.is_number)
    if any(each.is_Rational and abs(each) > MAX_ARGUMENT for each in exponents):
        return None  # SymPy would multiply out the power.
    free = set().union(*(each.lhs.free_symbols for each in family.equations)) - problem.parameters
    unknowns = {
        each: Symbol(unused_name(problem, each.name, *_SPARE_NAMES[each.name]), **each.assumptions0)
        for each in sorted(free, key=str)
    }

    def final(term: Expr) -> Expr:
        return _substituted(term, parameters).xreplace({**at_targets, **unknowns, x: problem.variables[0]})

    density = final(family.density)
    relative = log_normaliser - Matrix(family.natural).dot(means)  # The entropy relative to the base.
    entropy = _tidy_sum(final(relative))
    if family.base != 1:
        entropy -= _mean(problem, density, final(_tidy_logs(log(family.base))))
    return ClosedForm(
        family.name,
        tuple(_tidy(final(each)) for each in multipliers),
        density,
        _tidy_sum(final(log_normaliser + tilt[0] + multipliers.dot(offsets))),
        entropy,
        _tidy_sum(final(relative + tilt[0] + tilt[:, 1:].dot(means))),
        _BY_DIFFERENTIATING.format(", using the equations" if family.equations else ""),
        conditions,
        tuple(unknowns.values()),
        tuple(Eq(final(each.lhs), final(each.rhs), evaluate=False) for each in family.equations),
    )


_SPARE_NAMES = {"alpha": ("a", "xi"), "beta": ("b", "zeta"), "kappa": ("chi",), "theta": ("tau",)}


def is_consistent(family: Family) -> bool:
    """Whether `grad ln Z` is the means that the parameters were found from, and the density is as stated."""
    natural = [Dummy(real=True) for _ in family.natural]
    log_normaliser, at = family.log_normaliser(*natural), dict(zip(natural, family.natural))
    for variable, mean in zip(natural, MEANS):
        slope = _substituted(log_normaliser.diff(variable).xreplace(at), family.parameters)
        if not _vanishes(slope.xreplace({each.lhs: each.rhs for each in family.equations}) - mean):
            return False
    exponent = Matrix(family.natural).dot(family.statistics) - log_normaliser.xreplace(at)
    gap = _tidy_logs(log(family.density / family.base) - exponent).replace(
        sympy.loggamma, lambda z: log(sympy.gamma(z))
    )
    return _vanishes(sympy.expand_log(gap, force=True))


def _substituted(term: Expr, parameters: Mapping[Dummy, Expr]) -> Expr:
    return term.xreplace(parameters).replace(sympy.besseli, lambda k, z: sympy.besseli(k, sympy.simplify(z)))


def _mean(problem: Problem, density: Expr, function: Expr) -> Expr:
    sign, function = function.as_coeff_Mul()
    if isinstance(problem.support, Points):
        return sign * PointSum(density * function, (problem.variables[0], 0, len(problem.support) - 1))
    return sign * Specialised(problem).total(density * function)


def _in_span(functions: list[Expr], statistics: tuple[Expr, ...], x: Dummy) -> Matrix | None:
    """A row of coefficients on `(1, *statistics)` for each function, if all are such combinations."""
    unknowns = sympy.symbols(f"c:{len(statistics) + 1}", cls=Dummy)
    rows = []
    for function in functions:
        gap = _coefficients(function, x)
        for unknown, statistic in zip(unknowns, (S.One, *statistics)):
            for atom, coefficient in _coefficients(statistic, x).items():
                gap[atom] = gap.get(atom, 0) - unknown * coefficient
        solutions = sympy.linsolve(list(gap.values()), unknowns)
        if not solutions or solutions.has(*unknowns, sympy.I):
            return None
        rows.append(list(solutions.args[0]))
    return Matrix(rows)


def _coefficients(function: Expr, x: Dummy) -> dict[Expr, Expr]:
    # A logarithm of the user's is defined on the support, but its factors need not be positive there.
    positive = Dummy(positive=True) if x.is_nonnegative else x
    function = function.replace(sympy.Abs, lambda z: abs(sympy.factor_terms(z)))
    function = function.replace(log, lambda z: sympy.expand_log(log(z.xreplace({x: positive}))))
    coefficients: dict[Expr, Expr] = {}
    for term in sympy.Add.make_args(sympy.expand(function.xreplace({positive: x}))):
        coefficient, atom = term.as_independent(x, as_Add=False)
        coefficients[atom] = coefficients.get(atom, 0) + coefficient
    return coefficients


def _with_gammas(term: Expr) -> Expr:
    return term.replace(sympy.factorial, lambda z: sympy.gamma(z + 1))


def _is_small(function: Any) -> bool:
    if isinstance(function, Column):
        return False
    exponents = [power.exp for power in function.atoms(sympy.Pow) if power.exp.is_Rational]
    return function.count_ops() <= MAX_SIZE and prod(max(abs(each), 1) for each in exponents) <= MAX_SIZE


def _is_nonnegative(problem: Problem) -> bool:
    support = problem.support
    return isinstance(support, sympy.Interval | sympy.Range) and bool(support.start.is_nonnegative)


def _open(conditions: Sequence[sympy.Basic]) -> tuple[sympy.Basic, ...] | None:
    """The conditions that are not yet decided, or None if one is false."""
    if S.false in conditions:
        return None
    return tuple(dict.fromkeys(_balanced(each) for each in conditions if each is not S.true))


def _balanced(relation: sympy.Rel) -> sympy.Rel:
    """The same relation, with no minus sign or common factor on either side."""
    terms = sympy.Add.make_args((relation.lhs - relation.rhs).primitive()[1])
    negative, positive = sympy.sift(terms, lambda term: term.could_extract_minus_sign(), binary=True)
    balanced = relation.func(sympy.Add(*positive), -sympy.Add(*negative), evaluate=False)
    return balanced.reversed if balanced.lhs.is_number else balanced


def _vanishes(term: Expr) -> bool:
    return sympy.expand(term) == 0 or sympy.simplify(term) == 0


def _tidy(term: Expr) -> Expr:
    return min(term, sympy.expand_mul(term), sympy.together(term), key=sympy.count_ops)


def _tidy_logs(term: Expr) -> Expr:
    return term.replace(log, lambda z: _log_upright(sympy.factor(z)))


def _log_upright(argument: Expr) -> Expr:
    top, bottom = sympy.fraction(argument)
    return -log(bottom) if top == 1 else log(argument)


def _tidy_sum(term: Expr) -> Expr:
    """Gather the terms that hold no function, which often cancel."""
    functions, rest = sympy.sift(sympy.Add.make_args(term), lambda each: each.has(sympy.Function), binary=True)
    gathered = sympy.Add(*functions, _tidy(sympy.factor(sympy.Add(*rest)))).replace(log, _log_upright)
    return min(gathered, sympy.expand_mul(gathered), key=sympy.count_ops)
