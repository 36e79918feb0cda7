"""A bounded search for a proof: term by term, by cases, or by taking known inequalities out of the goal."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.factors import factorise
from maxent_sym.proof.kernel.rules import Context, Theorem, assume
from maxent_sym.proof.kernel.statements import Fact, size
from maxent_sym.proof.kernel.terms import (
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    ONE,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Poly,
    Refusal,
    Signs,
    all_atoms,
    product,
    variables_in,
)
from maxent_sym.proof.tactics.equations import extended
from maxent_sym.proof.tactics.moves import Hints, Plan, moves
from maxent_sym.proof.tactics.summands import gather, normalised, probes, quotient, sections, totals

MAX_DEPTH = 4
_MAX_GOALS = 250


@dataclass
class Search:
    """Plans are found in one context and replayed in another, so that failed attempts leave no conditions."""

    hints: Hints = ()
    goals_left: int = _MAX_GOALS

    def plan(self, context: Context, goal: Fact, depths: Iterable[int] = range(MAX_DEPTH + 1)) -> Plan | None:
        return next(filter(None, (self._plan(context, goal, depth) for depth in depths)), None)

    def _plan(self, context: Context, goal: Fact, depth: int) -> Plan | None:
        if context.algebra.holds(goal):
            return partial(Context.deduce, goal=goal)
        self.goals_left -= 1
        if depth <= 0 or self.goals_left <= 0:
            return None
        side = -1 if goal.signs <= NONPOSITIVE else 1
        poly, signs = (
            context.algebra.simplify(goal.poly).scaled(side),
            frozenset(side * s for s in goal.signs),
        )
        for tactic in (
            self._by_moves,
            self._term_by_term,
            self._by_cases,
            self._without_factors,
            self._by_squaring,
        ):
            with suppress(Refusal):
                if plan := next(filter(None, tactic(context, Fact(poly, signs), depth - 1)), None):
                    return _from(goal, (ONE.scaled(side), plan))
        return None

    def _by_moves(self, context: Context, goal: Fact, depth: int) -> Iterator[Plan | None]:
        for move in moves(context, goal.poly, self.hints) if goal.signs in (NONNEGATIVE, POSITIVE) else ():
            if self.goals_left <= 0:
                return
            with suppress(Refusal):
                known = move(context)
                rest = Fact(goal.poly - known.poly, NONNEGATIVE if known.fact.signs == POSITIVE else goal.signs)
                if plan := self._plan(context, rest, depth - 1):
                    yield _from(goal, (ONE, move), (ONE, plan))

    def _term_by_term(self, context: Context, goal: Fact, depth: int) -> Iterator[Plan | None]:
        """What is not a total stays apart, or is spread over the terms evenly or by known weights."""
        algebra = context.algebra
        for (v,) in probes(totals(goal.poly)) if goal.signs != NONZERO else ():
            summand, rest = gather(context, goal.poly, [v])
            bodies = [body for total in normalised(context) for body in sections(context, total, [v])]
            shares = [
                quotient(context, b, algebra.simplify(algebra.total([v], b))) for b in bodies + [ONE] * bool(size(v))
            ]
            for share in [ZERO] * algebra.holds(Fact(rest, goal.signs | NULL)) + list(
                filter(None, shares if rest else ())
            ):
                if plan := self._plan(context, Fact(summand + rest * share, goal.signs), depth):
                    yield _checked(context, _from(goal, (ONE, partial(_total, plan=plan, v=v))))

    def _by_cases(self, context: Context, goal: Fact, depth: int) -> Iterator[Plan | None]:
        return (self._split(context, goal, pivot, depth) for pivot in _pivots(context, goal)[:2])

    def _split(self, context: Context, goal: Fact, pivot: Poly, depth: int) -> Plan | None:
        plans = {}
        for case in (frozenset({sign}) for sign in sorted(context.sign(pivot))):
            if (plan := self._plan(extended(context, assume(Fact(pivot, case))), goal, depth)) is None:
                return None
            plans[case] = plan
        return partial(_cases, pivot=pivot, plans=plans)

    def _without_factors(self, context: Context, goal: Fact, depth: int) -> Iterator[Plan | None]:
        _, factors = powers.factor(context.algebra, goal.poly)
        positive = {atom: e for atom, e in factors.items() if context.sign(atom.content) == POSITIVE}
        rest = quotient(context, goal.poly, product(positive)) if positive else None
        if rest and (plan := self._plan(context, Fact(rest, goal.signs), depth)):
            yield _checked(context, _from(goal, (product(positive), plan)))

    def _by_squaring(self, context: Context, goal: Fact, depth: int) -> Iterator[Plan | None]:
        """`a - b` has the sign of `a**2 - b**2`, if `a + b` is positive."""
        if any(e.denominator == 2 and a.kind is not Kind.EXP for m in goal.poly.terms for a, e in m):
            both = Poly({monomial: abs(c) for monomial, c in goal.poly.terms.items()})
            if context.sign(both) == NONNEGATIVE:
                yield self._split(context, goal, both, depth + 1)
            elif context.sign(both) == POSITIVE and (
                plan := self._plan(context, Fact(goal.poly * both, goal.signs), depth)
            ):
                yield _checked(context, _from(goal, (powers.inverse(context.algebra, both), plan)))


def _from(goal: Fact, *parts: tuple[Poly, Plan]) -> Plan:
    return lambda context: context.deduce(goal, [(factor, plan(context)) for factor, plan in parts])


def _checked(context: Context, plan: Plan) -> Plan | None:
    try:
        plan(context)
    except Refusal:
        return None
    return plan


def _total(context: Context, plan: Plan, v: Atom) -> Theorem:
    return context.total(plan(context), v)


def _cases(context: Context, pivot: Poly, plans: dict[Signs, Plan]) -> Theorem:
    return context.cases(
        pivot, {case: plan(extended(context, assume(Fact(pivot, case)))) for case, plan in plans.items()}
    )


def _pivots(context: Context, goal: Fact) -> list[Poly]:
    """The terms whose unknown sign keeps the goal from simplifying."""
    found: list[Poly] = []
    for atom in all_atoms(goal.poly):
        if atom.kind in (Kind.DELTA, Kind.SIGN, Kind.POWER) or (atom.kind is Kind.GROUP and atom.content.atoms):
            parts = [(a.content, e) for a, e in factorise(atom.args[0])[1]]
            found += (part for part, e in parts if atom.kind is not Kind.GROUP or e % 2 == 0 or goal.signs != NULL)
    # An atom whose square is known, such as a spin, takes few values.
    squared = {atom.head[0] for _, head in context.rewrites for atom, e in head if e == 2 and atom.kind is Kind.APPLY}
    found += (a.poly for a in all_atoms(goal.poly) if a.kind is Kind.APPLY and a.head[0] in squared)
    free = set(variables_in(goal.poly.free))
    return [p for p in dict.fromkeys(found) if free.issuperset(variables_in(p.free)) and len(context.sign(p)) > 1]
