"""Theorems, and the rules of inference. These rules and the lemmas are the only ways to make a theorem."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import InitVar, dataclass
from typing import Any

from maxent_sym.proof.kernel import signs
from maxent_sym.proof.kernel.algebra import Algebra, Family, Rewrite
from maxent_sym.proof.kernel.statements import (
    Clause,
    Fact,
    Proviso,
    Schema,
    Statement,
    definedness,
    free_in,
    is_finite,
    size,
    terms_of,
)
from maxent_sym.proof.kernel.terms import (
    ANY,
    INFINITY,
    NONNEGATIVE,
    NULL,
    Atom,
    Monomial,
    Name,
    Poly,
    Refusal,
    Signs,
    variable,
    variables_in,
)
from maxent_sym.proof.verdict import Lemma

_SEAL = object()


@dataclass(frozen=True)
class Theorem:
    """For all real values of the names, and all values of `variables` in their ranges: `assumptions` imply
    `statement`. Names have the signs that they are declared to have. The proof used `lemmas`."""

    statement: Statement
    assumptions: frozenset[Statement]
    variables: frozenset[Atom]
    lemmas: frozenset[Lemma]
    seal: InitVar[object] = None

    def __post_init__(self, seal: object) -> None:
        if seal is not _SEAL:
            raise TypeError("Only the kernel's rules make a Theorem.")

    @property
    def fact(self) -> Fact:
        require(isinstance(self.statement, Fact), "a theorem that is not about a sign")
        return self.statement  # type: ignore[return-value]

    @property
    def poly(self) -> Poly:
        """The term whose sign the theorem gives, at one value of each variable."""
        require(not self.fact.over, "a general theorem where one case of it is wanted")
        return self.fact.poly


def require(holds: Any, complaint: str) -> None:
    if not holds:
        raise Refusal(complaint)


def _derived(
    statement: Statement,
    parents: Iterable[Theorem],
    assumed: Iterable[Statement] = (),
    discharged: Iterable[Statement] = (),
    bound: Iterable[Atom] = (),
    lemmas: Iterable[Lemma] = (),
) -> Theorem:
    """A theorem that inherits from its parents all that it does not discharge or bind."""
    parents, bound = list(parents), frozenset(bound)
    assumptions = frozenset().union(*(p.assumptions for p in parents)).difference(discharged).union(assumed)
    variables = frozenset(variables_in(free_in(statement))).union(*(p.variables for p in parents)) - bound
    require(all(v.head[0][0] == 0 for v in variables), "a free variable with the label of a bound one")
    if bound:
        in_use = frozenset().union(*map(free_in, assumptions), *(v.free for v in variables))
        require(bound.isdisjoint(in_use), "binding a variable about which something is assumed")
    return Theorem(statement, assumptions, variables, frozenset(lemmas).union(*(p.lemmas for p in parents)), _SEAL)


def assume(statement: Statement) -> Theorem:
    return _derived(statement, (), [statement])


def cut(theorem: Theorem, proof: Theorem) -> Theorem:
    """Replace an assumption by whatever its proof assumes."""
    rest = _derived(theorem.statement, [theorem], discharged=[proof.statement])
    return _derived(theorem.statement, [rest, proof])


def generalise(theorem: Theorem, *bound: Atom) -> Theorem:
    """What holds for an arbitrary value of a variable holds for all. Give outer variables first."""
    fact = theorem.fact
    require(all(v.free.isdisjoint(bound[at + 1 :]) for at, v in enumerate(bound)), "variables out of order")
    require(set(bound).isdisjoint(fact.over), "a variable bound twice")
    return _derived(fact._replace(over=(*bound, *fact.over)), [theorem], bound=bound)


def for_all(theorem: Theorem) -> Theorem:
    return generalise(theorem, *variables_in(theorem.variables)) if theorem.variables else theorem


def abstract(theorem: Theorem, *names: Name) -> Theorem:
    """The theorem for all values of some names. What it assumes about them becomes its premises."""
    premises = frozenset(a for a in theorem.assumptions if not free_in(a).isdisjoint(names))
    require(not any(isinstance(premise, Schema) for premise in premises), "a schema as a premise")
    require(all(v.free.isdisjoint(names) for v in theorem.variables), "a name in the range of a free variable")
    return _derived(Schema(names, premises, theorem.fact), [theorem], discharged=premises)  # type: ignore[arg-type]


class Context:
    """The rules that compute. Their conclusions rest on `premises`, and on the equations in `rewrites`.

    A conclusion must be defined. Where that is not evident, it becomes an assumption of the theorem.
    """

    def __init__(self, premises: Iterable[Theorem] = (), rewrites: Iterable[tuple[Theorem, Monomial]] = ()) -> None:
        self.premises, self.rewrites = tuple(premises), tuple(rewrites)
        require(all(t.fact.signs == NULL and head in t.fact.poly.terms for t, head in self.rewrites), "a bad rewrite")
        self._parents = [*self.premises, *(theorem for theorem, _ in self.rewrites)]
        self._given = {theorem.statement for theorem in self._parents}
        self._given |= {Algebra().quantify(each) for each in self._given if isinstance(each, Proviso)}
        self._variables = frozenset().union(*(theorem.variables for theorem in self._parents))
        self.algebra = Algebra(
            (theorem.statement for theorem in self._parents if isinstance(theorem.statement, Fact)),
            [Rewrite(theorem.fact, head) for theorem, head in self.rewrites],
        )
        # What it took to simplify totals in the premises may not be justified by those premises.
        self._settled: dict[Clause, Clause | None] = {}
        if self.algebra.needs:
            self._settle(Algebra(f for f in self._given if isinstance(f, Fact) and not f.poly.height))

    def deduce(self, goal: Clause, parts: Iterable[tuple[Poly, Theorem]] = ()) -> Theorem:
        """The goal is a sum of multiples of theorems, and a rest, whose signs together give it its own."""
        algebra, parts = self.algebra, list(parts)
        if not parts:
            require(goal in self._given or algebra.holds(goal), "a goal that does not follow")
            return self._conclude(goal)
        if not isinstance(goal, Fact) or goal.over:
            raise Refusal("a general goal from particular parts")
        rest, total = goal.poly, NULL
        for factor, theorem in parts:
            rest -= factor * theorem.poly
            total = signs.plus(total, signs.times(self.sign(factor), theorem.fact.signs))
        require(signs.plus(total, self.sign(rest)) <= goal.signs, "a goal that does not follow")
        return self._conclude(goal, [theorem for _, theorem in parts], [factor for factor, _ in parts])

    def instance(self, theorem: Theorem, *values: Poly) -> Theorem:
        """One case of a general fact."""
        fact = theorem.fact
        chosen = dict(zip(fact.over, values, strict=True))
        require(all(self.algebra.within(v, chosen[v], chosen) for v in chosen), "a value outside its range")
        return self._conclude(Fact(self.algebra.substitute(fact.poly, chosen), fact.signs), [theorem], values)

    def apply(self, theorem: Theorem, values: Mapping[Name, Poly | Family]) -> Theorem:
        """One case of a schema, whose premises must be evident or become assumptions."""
        schema = theorem.statement
        require(isinstance(schema, Schema) and set(values) <= set(schema.names), "values for the wrong names")
        require(all(name.signs == ANY and not name.integer for name in values), "a name with declarations")
        assert isinstance(schema, Schema)
        for value in values.values():
            if isinstance(value, Family):  # It must be defined whatever its arguments.
                anywhere = {name: variable(-INFINITY, INFINITY, name.integer).poly for name in value.parameters}
                value = Algebra().substitute(value.body, anywhere)
            self.algebra.need(*definedness(value))
        self.algebra.need(*(self.algebra.specialise(premise, values) for premise in schema.premises))
        return self._conclude(self.algebra.specialise(schema.conclusion, values), [theorem])

    def total(self, theorem: Theorem, bound: Atom) -> Theorem:
        """Sum or integrate a fact over a variable."""
        result = signs.of_total(self.algebra, theorem.fact.signs, bound)
        return self._conclude(Fact(self.summed(bound, theorem.poly), result), [theorem], bound=[bound])

    def one_term(self, theorem: Theorem, bound: Atom) -> Theorem:
        """A finite sum of terms that are not negative is at least each of them."""
        require(is_finite(bound), "a total that is not a finite sum")
        require(theorem.fact.signs <= NONNEGATIVE, "terms that may be negative")
        whole = self.total(theorem, bound)
        return self._conclude(Fact(whole.poly - theorem.poly, NONNEGATIVE), [whole, theorem], [bound.poly])

    def cases(self, poly: Poly, branches: Mapping[Signs, Theorem]) -> Theorem:
        """What holds whatever the sign of a term, holds."""
        require(self.sign(poly) <= frozenset().union(*branches), "a missing case")
        statements = {theorem.statement for theorem in branches.values()}
        require(len(statements) == 1, "cases with different conclusions")
        (statement,) = statements
        parents = [_derived(statement, [t], discharged=[Fact(poly, case)]) for case, t in branches.items()]
        return self._conclude(statement, parents, [poly])

    def sign(self, poly: Poly) -> Signs:
        return self.algebra.sign(self.algebra.simplify(poly))

    def summed(self, bound: Atom, body: Poly) -> Poly:
        if bound.is_integer and (length := size(bound)) is not None:
            self.algebra.need(Fact(length, NONNEGATIVE))
        self.algebra.need(*definedness(bound.poly))
        return self.algebra.total([bound], body)

    def _conclude(
        self,
        statement: Statement,
        parents: Sequence[Theorem] = (),
        terms: Sequence[Poly] = (),
        bound: Sequence[Atom] = (),
        lemma: Lemma | None = None,
    ) -> Theorem:
        """The last step of every rule and lemma, and not a rule itself. `terms` are those that the step used."""
        for poly in (*terms, *(() if isinstance(statement, Schema) else terms_of(statement))):
            self.algebra.need(*definedness(poly))
        self._settle(self.algebra)
        # Whatever was learnt from a variable's range holds only if that range is not empty.
        witnesses = [_derived(Fact(poly, ANY), ()) for poly in terms]
        assumed = filter(None, self._settled.values())
        lemmas = [lemma] if lemma else []
        return _derived(statement, [*self._parents, *parents, *witnesses], assumed, (), bound, lemmas)

    def _settle(self, judge: Algebra) -> None:
        """Each new need is given, or evident, or is assumed for all values of its variables."""
        while new := [need for need in self.algebra.needs if need not in self._settled]:
            for need in new:
                local = need._replace(over=(*variables_in(free_in(need) - self._variables), *need.over))
                general = None if judge.holds(local) else Algebra().quantify(need)
                self._settled[need] = None if general in self._given else general
