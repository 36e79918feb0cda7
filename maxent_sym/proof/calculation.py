"""Displayed calculations that the kernel checks line by line, as they are written."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sympy import Expr

from maxent_sym.proof.kernel.reading import RELATIONS, Reader, Scope
from maxent_sym.proof.kernel.rules import Context, Theorem, for_all
from maxent_sym.proof.kernel.signs import plus
from maxent_sym.proof.kernel.statements import Fact
from maxent_sym.proof.kernel.terms import ONE, Poly
from maxent_sym.proof.verdict import Chain, Prose, Step


@dataclass(frozen=True)
class Calculation:
    """`start` and the steps so far. Free symbols in `scope` range over their variables."""

    reader: Reader
    scope: Scope
    start: Expr
    steps: tuple[Step, ...] = ()
    so_far: Theorem | None = None

    def step(self, step: Step, context: Context, parts: Iterable[tuple[Poly, Theorem]] = ()) -> "Calculation":
        """Add a line, if `context` deduces it with the help of `parts`."""
        lines = self.steps[-1].expression if self.steps else self.start, step.expression
        above, below = (self.reader.read(line, self.scope) for line in lines)
        context.algebra.need(*above.conditions, *below.conditions)
        signs = RELATIONS["==" if step.relation == "=" else step.relation]
        theorem = context.deduce(Fact(above.poly - below.poly, signs), parts)
        if (earlier := self.so_far) is not None:
            whole = Fact(earlier.poly + theorem.poly, plus(earlier.fact.signs, signs))
            theorem = context.deduce(whole, [(ONE, earlier), (ONE, theorem)])
        return replace(self, steps=(*self.steps, step), so_far=theorem)

    @property
    def theorem(self) -> Theorem:
        """The sign of `start` minus the last line, at the present values of the variables."""
        if self.so_far is None:
            raise ValueError("A calculation with no step proves nothing.")
        return self.so_far

    def chain(self, before: Prose | None = None, after: Prose | None = None) -> Chain:
        return Chain(self.start, self.steps, for_all(self.theorem), before, after)
