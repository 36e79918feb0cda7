"""The notation of the theorem, and its translation from sums over n points to any other support."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import sympy
from sympy import Basic, Derivative, Eq, Expr, Function, IndexedBase, Integral, Sum, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.proof.calculation import Calculation
from maxent_sym.proof.kernel.algebra import Algebra, Family
from maxent_sym.proof.kernel.reading import Reader
from maxent_sym.proof.kernel.rules import Context, Theorem, assume, for_all
from maxent_sym.proof.kernel.statements import Fact, Schema
from maxent_sym.proof.kernel.terms import ONE, Atom, Name, Poly, variable
from maxent_sym.proof.tactics.equations import using
from maxent_sym.proof.tactics.summands import summed
from maxent_sym.proof.verdict import Chain, Prose, Relation, Step
from maxent_sym.symbolic import formulations as standard
from maxent_sym.symbolic.formulations import Omega, i, j, k, l, lam, m, mu, n, p

L, D, D_eta, Omega_eta, H_p, H_r = sympy.symbols("L D D_eta Omega_eta H_p H_r", real=True)
eta, nu, v = (IndexedBase(name, real=True) for name in ("eta", "nu", "v"))
r, s, u, w = (IndexedBase(name, real=True) for name in "rsuw")  # one entry per point

Limits = tuple[tuple[Symbol, Expr, Expr], ...]
POINTS: Limits = ((i, sympy.S.One, n),)
INTERVAL: Limits = ((standard.point, standard.a, standard.b),)


def over_points(summand: Expr) -> Expr:
    return Sum(summand, (i, 1, n))


def over_constraints(summand: Expr, index: Symbol = k) -> Expr:
    return Sum(summand, (index, 1, m))


def slope(expression: Expr, *indices: Symbol) -> Expr:
    return Derivative(expression, *(lam[index] for index in indices))


def equal(lhs: Expr, rhs: Expr) -> Basic:
    return Eq(lhs, rhs, evaluate=False)


@dataclass(frozen=True)
class Setting:
    """Proofs are written for sums over `i`. `lift` restates a formula for the support that `limits` describe."""

    powers: bool
    prior: bool
    limits: Limits = POINTS

    @cached_property
    def form(self) -> standard.Formulations:
        return standard.formulations(powers=self.powers, prior=self.prior)

    @property
    def is_finite(self) -> bool:
        return self.limits == POINTS

    @property
    def is_continuous(self) -> bool:
        return self.limits[0][0] != i

    @property
    def q(self) -> Expr:
        return standard.q[i] if self.prior else sympy.S.One

    def f(self, index: Expr = k) -> Expr:
        return self.form.observable(index)

    def objective(self, law: IndexedBase) -> Expr:
        return self.form.objective.xreplace({p[i]: law[i]})

    def short(self, expression: Expr) -> Expr:
        return expression.xreplace({self.form.partition_function: Omega})

    def at(self, multipliers: Expr, expression: Expr) -> Expr:
        """One of the formulations' expressions, with another value for each `lambda[j]`."""
        return expression.xreplace({lam[j]: multipliers})

    @cached_property
    def definitions(self) -> dict[Expr, Expr]:
        form = self.form
        return {
            L: form.lagrangian,
            Omega: form.partition_function,
            p[i]: form.weight / Omega,
            D: self.short(form.dual),
            nu[k]: over_points(p[i] * self.f()),
            H_p: form.objective,
            H_r: self.objective(r),
            Omega_eta: self.at(eta[j], form.partition_function),
            s[i]: self.at(eta[j], form.weight) / Omega_eta,
            D_eta: self.at(eta[j], self.short(form.dual)).xreplace({Omega: Omega_eta}),
        }

    def lift(self, formula: Basic) -> Basic:
        if self.is_finite or not formula.has(i):
            return formula
        if isinstance(formula, sympy.Rel):
            return formula.func(*map(self.lift, formula.args), evaluate=False)
        if not self.is_continuous:
            return formula.xreplace({n: sympy.oo})
        x = standard.point
        formula = standard.on_interval(
            formula.xreplace({law[i]: Function(law.name, real=True)(x) for law in (r, s, u, w)})
        )
        if self.limits == INTERVAL:
            return formula
        point = tuple(name for name, _, _ in self.limits)
        return formula.replace(
            lambda each: isinstance(each, AppliedUndef) and x in each.args,
            lambda call: call.func(*(part for arg in call.args for part in (point if arg == x else (arg,)))),
        ).replace(
            lambda each: isinstance(each, Integral) and each.limits == INTERVAL,
            lambda each: Integral(each.function, *self.limits),
        )


class Page:
    """A setting with some definitions in force, and the tools to state and prove things there."""

    def __init__(self, setting: Setting, definitions: Mapping[Expr, Expr], like: "Page | None" = None) -> None:
        self.setting, self.lift = setting, setting.lift
        self.definitions = {self.lift(name): self.lift(body) for name, body in definitions.items()}
        self.reader = Reader(self.definitions, zero_log=True)
        ranges = [*setting.limits, (k, sympy.S.One, m), (l, sympy.S.One, m)]
        own = {name: self.variable(name, *ends) for name, *ends in ranges}
        self.scope: dict[Symbol, Atom] = like.scope if like else own
        self._contexts: dict[object, Context] = {}
        self.point = [self.scope[name] for name, _, _ in setting.limits]
        proper = (low < high for _, low, high in setting.limits if setting.is_continuous)
        self.standing = [self.assume(relation) for relation in proper if relation is not sympy.true]

    def variable(self, name: Symbol, low: Expr, high: Expr) -> Atom:
        first, last = (self.reader.end(Algebra(), end, {}) for end in (low, high))
        return variable(first, last, bool(name.is_integer))

    def overleaf(self) -> "Page":
        """The same page with no contexts, since a context passes on the provisos of all that it has done."""
        page = copy(self)
        page._contexts = {}
        return page

    def defining(self, definitions: Mapping[Expr, Expr]) -> "Page":
        return Page(self.setting, {**self.setting.definitions, **definitions}, self)

    def defined(self, *names: Expr) -> tuple[Basic, ...]:
        return tuple(equal(self.lift(name), self.definitions[self.lift(name)]) for name in names)

    def poly(self, expression: Expr) -> Poly:
        return self.reader.read(self.lift(sympy.S(expression)), self.scope).poly

    def name(self, entry: Expr) -> Name:
        return self.reader.name(self.lift(entry))

    def family(self, value: Expr, index: Symbol) -> Family:
        """An array or a density, from its value at `index`."""
        parameters = [name for name, _, _ in self.setting.limits] if index == i else [index]
        return Family(tuple(map(self.reader.name, parameters)), self.reader.read(self.lift(value)).poly)

    def fact(self, relation: Basic) -> Fact:
        return self.reader.relation(self.lift(relation), self.scope)[0]

    def general(self, relation: Basic) -> Fact:
        """The relation for every point and every constraint."""
        return Algebra().quantify(self.fact(relation))

    def assume(self, relation: Basic) -> Theorem:
        return assume(self.general(relation))

    def schema(self, entries: Iterable[Expr], premises: Iterable[Basic], conclusion: Basic) -> Theorem:
        names = tuple(map(self.name, entries))
        return assume(Schema(names, frozenset(map(self.general, premises)), self.general(conclusion)))

    def feasible(self, law: IndexedBase, sign: type[sympy.Rel] = sympy.Ge) -> list[Basic]:
        """That `law` is a distribution, and that it meets the targets."""
        moment = over_points(law[i] * self.setting.f())
        return [sign(law[i], 0), equal(over_points(law[i]), 1), equal(moment, mu[k])]

    def knowing(self, *theorems: Theorem) -> Context:
        return self._context(Context, theorems)

    def rewriting(self, *theorems: Theorem) -> Context:
        return self._context(using, theorems)

    def _context(self, make: Callable[[list[Theorem]], Context], theorems: tuple[Theorem, ...]) -> Context:
        if (make, theorems) not in self._contexts:
            self._contexts[make, theorems] = make([*self.standing, *map(for_all, theorems)])
        return self._contexts[make, theorems]

    def total(self, theorem: Theorem) -> Theorem:
        return summed(self.knowing(), theorem, self.point)

    def say(self, template: str, *formulas: Basic) -> Prose:
        return Prose(template, tuple(map(self.lift, formulas)))

    def start(self, expression: Expr) -> "Lines":
        return Lines(self, Calculation(self.reader, self.scope, self.lift(sympy.S(expression))))


@dataclass(frozen=True)
class Lines:
    """A calculation on a page."""

    page: Page
    calculation: Calculation

    def then(
        self,
        relation: Relation,
        expression: Expr,
        reason: str | Prose,
        context: Context | None = None,
        by: Theorem | Iterable[tuple[Expr, Theorem]] = (),
    ) -> "Lines":
        """The next line. The line above minus this one is the sum of the multiples `by`, and an evident rest."""
        page = self.page
        step = Step(relation, page.lift(sympy.S(expression)), Prose(reason) if isinstance(reason, str) else reason)
        if isinstance(by, Theorem):
            parts = [(-ONE if (relation[0] == "<") == (-1 not in by.fact.signs) else ONE, by)]
        else:
            parts = [(page.poly(factor), theorem) for factor, theorem in by]
        return Lines(page, self.calculation.step(step, context or page.knowing(), parts))

    @property
    def theorem(self) -> Theorem:
        return self.calculation.theorem

    def chain(self, before: Prose | None = None, after: Prose | None = None) -> Chain:
        return self.calculation.chain(before, after)
