"""Displayed calculations that the kernel checks line by line, as they are written."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

from sympy import Expr

from maxent_sym.proof.kernel.reading import RELATIONS, Reader, Scope
from maxent_sym.proof.kernel.rules import Context, Theorem, generalise
from maxent_sym.proof.kernel.signs import plus
from maxent_sym.proof.kernel.statements import Fact
from maxent_sym.proof.kernel.terms import ONE, Poly, variables_in
from maxent_sym.proof.verdict import Chain, Prose, Relation, Step


@dataclass(frozen=True)
class Calculation:
    """`start` and the steps so far, each with its theorem. Free symbols in `scope` range over their variables."""

    reader: Reader
    scope: Scope
    start: Expr
    steps: tuple[tuple[Step, Theorem], ...] = ()

    def step(self, step: Step, context: Context, parts: Iterable[tuple[Poly, Theorem]] = ()) -> "Calculation":
        """Add a line, if `context` deduces it with the help of `parts`."""
        lines = self.steps[-1][0].expression if self.steps else self.start, step.expression
        above, below = (self.reader.read(line, self.scope) for line in lines)
        context.algebra.need(*above.conditions, *below.conditions)
        theorem = context.deduce(Fact(above.poly - below.poly, _signs(step.relation)), parts)
        return replace(self, steps=(*self.steps, (step, theorem)))

    @property
    def theorem(self) -> Theorem:
        """The sign of `start` minus the last line, at the present values of the variables."""
        theorems = [theorem for _, theorem in self.steps]
        whole = Fact(reduce(Poly.__add__, (t.poly for t in theorems)), reduce(plus, (t.fact.signs for t in theorems)))
        return Context().deduce(whole, [(ONE, t) for t in theorems]) if len(theorems) > 1 else theorems[0]

    def chain(self, before: Prose | None = None, after: Prose | None = None) -> Chain:
        return Chain(self.start, tuple(step for step, _ in self.steps), for_all(self.theorem), before, after)


def for_all(theorem: Theorem) -> Theorem:
    return generalise(theorem, *variables_in(theorem.variables)) if theorem.variables else theorem


def _signs(relation: Relation) -> frozenset[int]:
    return RELATIONS["==" if relation == "=" else relation]
