"""`derive`: the three formulations of a problem, or of every problem, with their proof and their write-up."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, overload

import sympy
from sympy import Eq, Expr, IndexedBase, Symbol

from maxent_sym.errors import InputError
from maxent_sym.model.problem import Problem
from maxent_sym.model.text import quoted
from maxent_sym.notation.typeset.document import Document
from maxent_sym.proof.verdict import Verdict
from maxent_sym.symbolic import formulations as general
from maxent_sym.symbolic.article.formats import WrittenUp
from maxent_sym.symbolic.article.general import Case, article, summary
from maxent_sym.symbolic.closed_forms.recognition import ClosedForm, closed_form
from maxent_sym.symbolic.lambdified import Lambdified, lambdify
from maxent_sym.symbolic.specialised import Specialised, positive_part
from maxent_sym.symbolic.theorem import prove_for, prove_theorem
from maxent_sym.symbolic.theorem.instance import limits_of
from maxent_sym.symbolic.theorem.proposition import ATTAINED, INTERIOR
from maxent_sym.symbolic.theorem.setting import INTERVAL, POINTS, Setting

_NOT_SHOWN_FEASIBLE = "The proof does not show that any distribution meets these targets."


@overload
def derive(problem: Problem) -> "Derivation": ...
@overload
def derive(*, powers: bool = True, prior: bool = False, continuous: bool = False) -> "Derivation": ...
@overload
def derive(problem: Any) -> Any: ...
def derive(
    problem: Any = None,
    *,
    powers: bool | None = None,
    prior: bool | None = None,
    continuous: bool | None = None,
) -> Any:
    """The `Derivation` of a `Problem`, or of the general case with symbolic n and m.

    The keywords choose a general case: `powers=False` for any observables, `prior=True` for a prior, and
    `continuous=True` for a density. A model such as `Ising` gives its own derivation.

    >>> derive(Problem([0, 1], moments=["1/3"])).dual
    -lambda_1/3 + log(exp(lambda_1) + 1)
    """
    if problem is None:
        return Derivation(None, powers is None or bool(powers), bool(prior), bool(continuous))
    if (powers, prior, continuous) != (None, None, None):
        raise InputError("powers, prior and continuous choose a general case. With a problem, leave them out.")
    if isinstance(problem, Problem):
        is_in_order = problem.orders == tuple(range(1, len(problem.constraints) + 1))
        is_continuous = isinstance(problem.support, sympy.Interval | sympy.ProductSet)
        return Derivation(problem, is_in_order, problem.prior is not None, is_continuous)
    if hasattr(problem, "_derivation"):
        return problem._derivation()
    raise InputError(f"derive was given {quoted(problem)}. Give a Problem, or nothing for the general case.")


@dataclass(frozen=True, repr=False)
class Derivation(WrittenUp):
    """SymPy expressions in the `multipliers`, to substitute into, differentiate and evaluate.

    A sum over a few points is written out. One over many is a `Sum`, whose `doit` writes it out.
    """

    problem: Problem | None
    powers: bool
    prior: bool
    continuous: bool

    @property
    def multipliers(self) -> tuple[Symbol, ...] | IndexedBase:
        """`lambda_1, ..., lambda_m`, in the constraints' order. In the general case, an indexed base."""
        return general.lam if self.problem is None else self._specialised.multipliers

    @property
    def mass_multiplier(self) -> Symbol:
        """`lambda_0`, which is `1 - ln Omega` at the solution."""
        return general.lam0 if self.problem is None else self._specialised.mass_multiplier

    @cached_property
    def probability(self) -> Expr:
        """The primal's unknown at a general point: `p[i]` or `p(x)`."""
        return self._here(general.p[general.i])

    @cached_property
    def primal(self) -> Expr:
        """The Lagrangian, of the probabilities and the m + 1 multipliers."""
        return self._here(self._general.lagrangian) + self._range_cost

    @cached_property
    def first_order_conditions(self) -> sympy.Tuple:
        """The Lagrangian is stationary in the `probability`, in `lambda_0`, and in the other multipliers."""
        form = self._general
        in_mass, in_each = (general.derivative(form.lagrangian, v) for v in (general.lam0, general.lam[general.k]))
        stationary = (Eq(self._here(each), 0, evaluate=False) for each in (form.stationarity, in_mass))
        target = general.mu[general.k]
        return sympy.Tuple(*stationary, *self._each(Eq(in_each + target, target, evaluate=False)))

    @cached_property
    def partition_function(self) -> Expr:
        """Omega, of the multipliers."""
        return self._here(self._general.partition_function)

    @cached_property
    def density(self) -> Expr:
        """The exponential form of the `probability`."""
        return self._here(self._general.weight) / self.partition_function

    @cached_property
    def dual(self) -> Expr:
        """`ln Omega - lambda . mu`, to be minimised. A range `mu +- Lambda` adds `Lambda |lambda|`."""
        return self._here(self._general.dual) + self._range_cost

    @cached_property
    def triple(self) -> sympy.Tuple | Eq:
        """`grad ln Omega = mu`: an equation per constraint or, in the general case, one with a free `k`."""
        equations = self._each(self._general.tangency)
        return equations[0] if self.problem is None else equations

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        """The maximiser as a formula in the targets, if it belongs to a classical family."""
        return None if self.problem is None else closed_form(self.problem)

    def lambdify(self, backend: str = "numpy") -> Lambdified:
        """`ln Omega`, the dual, its gradient and its Hessian as "numpy" or "mpmath" functions."""
        return lambdify(self.problem, backend)

    def prove(self, solution: Any = None) -> Verdict:
        """Have the kernel check that the three formulations coincide.

        Conditions that the problem is seen to meet are discharged. A certified `solution` settles one more:
        whether finite multipliers exist.
        """
        if solution is None:
            return self._verdict
        if self.problem is None or getattr(solution, "problem", None) != self.problem:
            raise InputError("That is not a solution of this problem. Use derive(solution.problem) with it.")
        if not solution.certified:
            return self._verdict
        return prove_for(self.problem, interior=solution.multipliers is not None)

    def document(self, solution: Any = None) -> Document:
        return article(self._setting, self.prove(solution), self._case(), solution)

    def __repr__(self) -> str:
        if self.problem is not None:
            return f"derive({self.problem!r})"
        return f"derive(powers={self.powers}, prior={self.prior}, continuous={self.continuous})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Derivation, tuple(getattr(self, each.name) for each in fields(self))

    def _latex(self, printer: object = None) -> str:
        return summary(self._setting, self.problem and self._specialised.problem)

    @cached_property
    def _verdict(self) -> Verdict:
        if self.problem is None:
            return prove_theorem(powers=self.powers, prior=self.prior, continuous=self.continuous)
        verdict = prove_for(self.problem)
        if INTERIOR in verdict.conditions or ATTAINED in verdict.conditions:
            return replace(verdict, hint=" ".join(filter(None, [_NOT_SHOWN_FEASIBLE, verdict.hint])))
        return verdict

    @property
    def _setting(self) -> Setting:
        if self.problem is None:
            return Setting(self.powers, self.prior, INTERVAL if self.continuous else POINTS)
        return Setting(self.powers, self.prior, limits_of(self.problem))

    @cached_property
    def _general(self) -> general.Formulations:
        return general.formulations(powers=self.powers and self.problem is None, prior=self.prior)

    @cached_property
    def _specialised(self) -> Specialised:
        assert self.problem is not None
        return Specialised(positive_part(self.problem))

    @property
    def _range_cost(self) -> Expr:
        return sympy.S.Zero if self.problem is None else self._specialised.range_cost

    def _case(self) -> Case | None:
        return None if self.problem is None else Case(self.problem, self._specialised.problem, self.closed_form)

    def _here(self, formula: Expr) -> Expr:
        if self.problem is not None:
            return self._specialised(formula)
        return general.on_interval(formula) if self.continuous else formula

    def _each(self, equation: Eq) -> sympy.Tuple:
        if self.problem is not None:
            return self._specialised.for_each_constraint(equation)
        return sympy.Tuple(Eq(self._here(equation.lhs), equation.rhs, evaluate=False))
