"""The general formulations, specialised to one problem's support, observables, prior and targets."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import sympy
from sympy import Eq, Expr, Function, Indexed, IndexedBase, Integral, Piecewise, S, Sum, Symbol, oo

from maxent_sym.model.column import Column
from maxent_sym.model.constraint import Constraint, Observable
from maxent_sym.model.problem import Problem
from maxent_sym.model.support import Points
from maxent_sym.model.tabulation import approximate, positive_points
from maxent_sym.symbolic import formulations as general
from maxent_sym.symbolic.points import Entry, PointSum

MAX_WRITTEN_POINTS = 32
MAX_WRITTEN_TERMS = 128  # points times constraints


def unused_name(problem: Problem, *candidates: str) -> str:
    """The first candidate that, with or without a subscript, names nothing in the problem."""
    taken = {str(symbol).partition("_")[0] for symbol in (*problem.variables, *problem.parameters)}
    taken |= {name.rstrip("0123456789") for name in taken}
    padded = (candidates[0] * count for count in range(2, len(taken) + 3))
    return next(name for name in (*candidates, *padded) if name not in taken)


def positive_part(problem: Problem) -> Problem:
    """The problem without the points whose prior is 0, at which the objective has no derivative."""
    kept = positive_points(problem) if _has_numeric_points(problem) else None
    return problem if kept is None else problem.restricted_to(kept)


@dataclass(frozen=True)
class Specialised:
    """A sum over at most `written_points` points is written out."""

    problem: Problem
    written_points: int = MAX_WRITTEN_POINTS

    @cached_property
    def multipliers(self) -> tuple[Symbol, ...]:
        return tuple(self._multiplier(k) for k in range(1, len(self.problem.constraints) + 1))

    @cached_property
    def mass_multiplier(self) -> Symbol:
        return self._multiplier(0)

    @cached_property
    def probability(self) -> Expr:
        """The unknown at a general point: `p[i]` on a finite support, and otherwise `p(x)`."""
        name = unused_name(self.problem, "p", "rho", "P")
        if self.problem.is_finite:
            return IndexedBase(name, positive=True)[self._index]
        return Function(name, positive=True)(*self.problem.variables)

    @cached_property
    def observables(self) -> tuple[Expr, ...]:
        """Each observable at a general point."""
        name = unused_name(self.problem, "f", "g")
        constraints = enumerate(self.problem.constraints, 1)
        return tuple(self._at_point(each.observable, name, k) for k, each in constraints)

    @cached_property
    def range_cost(self) -> Expr:
        """What the ranges add to the Lagrangian and to the dual."""
        return sympy.Add(*map(_range_cost, self.problem.constraints, self.multipliers))

    def __call__(self, formula: Expr) -> Expr:
        """A formula of `formulations()`, with no free `k`, for this problem."""
        return self._specialise(formula, {}, {})

    def for_each_constraint(self, formula: Eq) -> sympy.Tuple:
        """`mean = mu[k]` for each k. A range holds the mean at the end that its multiplier selects."""
        equations = []
        known: dict[Expr, Expr] = {}
        for k, (constraint, multiplier) in enumerate(zip(self.problem.constraints, self.multipliers), 1):
            mean, target = (self._specialise(side, {general.k: k}, known) for side in formula.args)
            if constraint.is_range:
                target = sympy.Min(constraint.high, mean - multiplier, evaluate=False)
                target = sympy.Max(constraint.low, target, evaluate=False)
            equations.append(Eq(mean, target, evaluate=False))
        return sympy.Tuple(*equations)

    def total(self, term: Expr) -> Expr:
        """The sum or integral of a term over the support."""
        support, variables = self.problem.support, self.problem.variables
        if isinstance(support, Points):
            total = _unfolded(PointSum, term, [(self._index, 1, len(support))])
            return total.doit() if self._is_written_out else total
        if isinstance(support, sympy.Range) or support is S.Integers:
            return _unfolded(Sum, term, [(variables[0], support.inf, oo)])
        sides = support.sets if isinstance(support, sympy.ProductSet) else [support]
        return _unfolded(Integral, term, [(x, side.start, side.end) for x, side in zip(variables, sides)])

    def _specialise(self, term: Expr, indices: dict[Symbol, int], known: dict[Expr, Expr]) -> Expr:
        """`known` keeps the parts that depend on no constraint's index, which the m equations share."""
        if term in known:
            return known[term]
        if isinstance(term, Indexed):
            return self._indexed(term, indices)
        if not term.args:
            return self.mass_multiplier if term == general.lam0 else term
        if not isinstance(term, Sum):
            result = term.func(*(self._specialise(argument, indices, known) for argument in term.args))
        elif term.variables == [general.i]:
            result = self.total(self._specialise(term.function, indices, known))
        else:
            each = ({**indices, general.j: k} for k in range(1, len(self.multipliers) + 1))
            result = sympy.Add(*(self._specialise(term.function, values, known) for values in each))
        if not term.free_symbols & {general.j, general.k}:
            known[term] = result
        return result

    def _indexed(self, term: Indexed, indices: dict[Symbol, int]) -> Expr:
        if term.base == general.p:
            return self.probability
        if term.base == general.q:
            return self._at_point(self.problem.prior, unused_name(self.problem, "q", "w"))
        number = indices[term.indices[0]]
        if term.base == general.mu:
            return _centre(self.problem.constraints[number - 1])
        return (self.multipliers if term.base == general.lam else self.observables)[number - 1]

    def _at_point(self, observable: Observable, name: str, *numbers: int) -> Expr:
        if isinstance(observable, Column):
            return Entry.of(name, observable, *numbers, self._index)
        return observable.xreplace(self._coordinates)

    def _multiplier(self, number: int) -> Symbol:
        return Symbol(f"{self._multiplier_name}_{number}", real=True)

    @cached_property
    def _multiplier_name(self) -> str:
        return unused_name(self.problem, "lambda", "theta", "eta")

    @cached_property
    def _index(self) -> Symbol:
        return Symbol(unused_name(self.problem, "i", "s", "r"), integer=True, positive=True)

    @cached_property
    def _coordinates(self) -> dict[Symbol, Expr]:
        support = self.problem.support
        columns = support.columns if isinstance(support, Points) else ()
        return {x: Entry.of(x.name, column, self._index) for x, column in zip(self.problem.variables, columns)}

    @cached_property
    def _is_written_out(self) -> bool:
        problem = self.problem
        size = len(problem.support)
        if size > self.written_points or size * len(problem.constraints) > MAX_WRITTEN_TERMS:
            return False
        for constraint in problem.constraints if _has_numeric_points(problem) else ():
            approximate(problem, constraint.observable)  # Names a point at which it is undefined.
        return True


def _has_numeric_points(problem: Problem) -> bool:
    support = problem.support
    return isinstance(support, Points) and not any(column.free_symbols for column in support.columns)


def _unfolded(operator: type, term: Expr, limits: Iterable[tuple[Expr, Expr, Expr]]) -> Expr:
    """SymPy's constructor would fold m indicators in the term into 2**m cases."""
    total = Expr.__new__(operator, term, *(sympy.Tuple(*each) for each in limits))
    total.is_commutative = True
    return total


def _centre(constraint: Constraint) -> Expr:
    if not constraint.is_range:
        return constraint.low
    ends = [end for end in (constraint.low, constraint.high) if not end.is_infinite]
    return sympy.Add(*ends) / max(len(ends), 1)


def _range_cost(constraint: Constraint, multiplier: Symbol) -> Expr:
    """`Lambda |lambda|` for `mu +- Lambda`. An infinite end forbids the sign that would select it."""
    if not (constraint.low.is_infinite or constraint.high.is_infinite):
        return (constraint.high - constraint.low) / 2 * abs(multiplier)
    signs = (constraint.low, multiplier > 0), (constraint.high, multiplier < 0)
    return Piecewise((oo, sympy.Or(*(sign for end, sign in signs if end.is_infinite))), (0, True))
