"""Normal forms in the light of some facts: substitution, simplification and the use of equations."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from maxent_sym.proof.kernel import functions, powers, signs, sums
from maxent_sym.proof.kernel.factors import cancels, factorise
from maxent_sym.proof.kernel.matching import guesses, shape
from maxent_sym.proof.kernel.statements import Clause, Fact, Property, Proviso, free_in, gaps
from maxent_sym.proof.kernel.terms import (
    ANY,
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    NULL,
    ONE,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Monomial,
    Name,
    Poly,
    Rational,
    Refusal,
    Signs,
    add,
    constant,
    multiply,
    product,
    relabelled,
    term,
    tick,
    variable,
    variables_in,
)

_MAX_PASSES = 6
_MAX_DEPTH = 12  # of questions about signs within one another; a recurrence would raise them without end
AnyClause = TypeVar("AnyClause", bound=Clause)


class Family(NamedTuple):
    """The value of an array or a function: `body`, with its arguments in place of `parameters`."""

    parameters: tuple[Name, ...]
    body: Poly


# From a variable or the name of a symbol to a term, or from the name of an array to a family.
Values = Mapping[Any, Poly | Family]


class Rewrite(NamedTuple):
    """An equation, to be used to get rid of its monomial `head`."""

    equation: Fact
    head: Monomial


class Algebra:
    """Every result is right wherever `facts`, `rewrites` and `needs` hold.

    A blind algebra has no facts and ignores declared signs, so its results may be differentiated and
    substituted into. `needs` grows as it works; each need is meant for all values of its variables.
    """

    def __init__(self, facts: Iterable[Fact] | None = None, rewrites: Sequence[Rewrite] = ()) -> None:
        self.blind, self.rewrites = facts is None, rewrites
        self.needs: dict[Clause, None] = {}
        self._depth = 0
        given = list(facts or ())
        self._know(given)
        for _ in range(2 if given else 0):  # One fact may simplify another.
            known = len(self.facts)
            self._know([*self.facts, *(new for fact in given for new in self._consequences(fact))])
            if len(self.facts) == known:
                break

    def _know(self, facts: Iterable[Fact]) -> None:
        self.facts = sorted(dict.fromkeys(facts), key=lambda fact: len(fact.poly.terms))
        self._signs: dict[Poly, Signs] = {}
        self._instances: dict[Monomial, list[tuple[Poly, Signs]]] = {}
        self._images: dict[tuple[Atom, Any], Poly] = {}

    def _consequences(self, fact: Fact) -> Iterator[Fact]:
        """The fact simplified, and what it says about each of its factors."""
        over, (poly,) = self.reopen(fact.over, [fact.poly], {})
        poly = self.simplify(poly)
        found = [(poly, fact.signs)]
        if poly.is_integer and fact.signs in (POSITIVE, NEGATIVE):
            found.append((poly.scaled(*fact.signs) - ONE, NONNEGATIVE))
        coefficient, factors = factorise(poly)
        for atom, exponent in factors:
            others = signs.of_factors(self, coefficient, tuple(f for f in factors if f[0] != atom))
            possible = (s for s in ANY if signs.times(signs.raised(frozenset({s}), exponent), others) & fact.signs)
            found.append((atom.content, frozenset(possible)))
        for each, known in found:
            if each.atoms and known and known != ANY:
                yield self.quantify(Fact(each, known), over)

    def need(self, *clauses: Clause) -> None:
        self.needs.update(dict.fromkeys(clauses))

    def sign(self, poly: Poly) -> Signs:
        """The signs that the term may have, wherever it is defined."""
        if not poly.atoms:
            return signs.of_number(poly.offset)
        if poly not in self._signs and self._depth < _MAX_DEPTH:
            tick()
            self._signs[poly] = ANY  # What a circular question is told.
            self._depth += 1
            try:
                for bound in signs.bounds(self, poly):
                    self._signs[poly] &= bound
                    if len(self._signs[poly]) < 2:
                        break
            finally:
                self._depth -= 1
        return self._signs.get(poly, ANY)

    def holds(self, clause: Clause) -> bool:
        """Whether the clause is seen to be true, given that its terms are defined."""
        if isinstance(clause, Fact):
            _, (poly,) = self.reopen(clause.over, [clause.poly], {})
            return self.sign(poly) <= clause.signs or self.sign(self.simplify(poly)) <= clause.signs
        if clause.property in (Property.DEFINED, Property.SMOOTH):
            call = Algebra().reopen(clause.over, clause.terms, {})[1][0].atom
            return call is not None and call.kind is Kind.APPLY and functions.is_regular(self, call)
        if clause.property is not Property.POWER:
            return False
        base, exponent = map(self.simplify, self.reopen(clause.over, clause.terms, {})[1])
        real = exponent.is_integer or self.sign(base) <= NONNEGATIVE
        return real and (self.sign(base) <= NONZERO or self.sign(exponent) <= NONNEGATIVE)

    def within(self, bound: Atom, value: Poly, values: Values | None = None) -> bool:
        """Whether `value` lies in the range of the variable, once `values` are put into that range."""
        low, high = (self.substitute(end, values or {}) for end in bound.args)
        if bound.is_integer and not value.is_integer:
            return False
        own = value.atom
        if own and own.kind is Kind.VARIABLE and (own.is_integer, *own.args) == (bound.is_integer, low, high):
            return True
        inside = NONNEGATIVE if bound.is_integer else POSITIVE
        return all(self.sign(gap) <= inside for gap in gaps((low, high), value))

    def instances(self, monomial: Monomial) -> list[tuple[Poly, Signs]]:
        """The cases of the facts in which the monomial appears."""
        if monomial not in self._instances:
            found = self._instances[monomial] = []
            for fact in self.facts:
                for pattern in fact.poly.terms:
                    found += ((case, fact.signs) for case in self._cases(fact, pattern, monomial))
        return self._instances[monomial]

    def _cases(self, fact: Fact, pattern: Monomial, target: Monomial) -> Iterator[Poly]:
        if pattern == target if not fact.over else shape(pattern) == shape(target):
            for values in guesses(fact.over, pattern, target):
                in_range = all(self.within(v, values[v], values) for v in fact.over)
                if in_range and target in (case := self.substitute(fact.poly, values)).terms:
                    yield case

    def total(self, bound: Sequence[Atom], body: Poly) -> Poly:
        for v in reversed(bound):
            body = sums.total(self, v, body)
        return body

    def open(self, binder: Atom) -> tuple[list[Atom], Poly]:
        """The body of a total or a product, in fresh variables."""
        bound, (body,) = self.reopen(binder.head, binder.args, {})
        return bound, body

    def reopen(
        self, bound: Sequence[Atom], bodies: Sequence[Poly], values: Values, labelled: bool = False
    ) -> tuple[list[Atom], list[Poly]]:
        """Substitute under the variables `bound`, which become fresh ones and so capture nothing."""
        inner, fresh = dict(values), []
        for at, v in enumerate(bound):
            low, high = (self.substitute(end, inner) for end in v.args)
            fresh.append(variable(low, high, v.is_integer, (-1, at) if labelled else None))
            inner[v] = fresh[-1].poly
        return fresh, [self.substitute(body, inner) for body in bodies]

    def specialise(self, clause: AnyClause, values: Values, labelled: bool = False) -> AnyClause:
        if isinstance(clause, Fact):
            over, (poly,) = self.reopen(clause.over, [clause.poly], values, labelled)
            return Fact(poly, clause.signs, tuple(over))  # type: ignore[return-value]
        over, terms = self.reopen(clause.over, clause.terms, values, labelled)
        return Proviso(clause.property, tuple(terms), tuple(over))  # type: ignore[return-value]

    def quantify(self, clause: AnyClause, over: Sequence[Atom] | None = None) -> AnyClause:
        """The clause for all values of `over`, or of every variable in it."""
        over = variables_in(free_in(clause)) if over is None else over
        if not over and all(v.head[0][0] < 0 for v in clause.over):
            return clause
        clause = clause._replace(over=(*over, *clause.over))  # type: ignore[assignment]
        # Equal clauses get equal labels, unless a variable stays free that might have one of them.
        return self.specialise(clause, {}, labelled=all(v.head[0][0] >= 0 for v in variables_in(free_in(clause))))

    def substitute(self, poly: Poly, values: Values) -> Poly:
        """The term with `values` put in, all at once. The values of variables must lie in their ranges."""
        if poly.free.isdisjoint(values):
            return poly

        def image(atom: Atom) -> Poly | None:
            used = {key: value for key, value in values.items() if key in atom.free}
            if not used:
                return None
            return self._image(atom, frozenset(used.items()), lambda: self._substituted(atom, used))

        return self._map(poly, image)

    def _substituted(self, atom: Atom, values: Values) -> Poly:
        if atom.is_rigid and (variables := _relabelling(atom, values)):
            return relabelled(atom, variables).poly
        if atom.kind in (Kind.TOTAL, Kind.PRODUCT):
            bound, (body,) = self.reopen(atom.head, atom.args, values)
            return self._bind(atom.kind, bound, body)
        value = values.get(atom.head[0] if atom.kind is Kind.APPLY else atom)
        if isinstance(value, Poly):
            if atom.is_integer and not value.is_integer:
                raise Refusal("a fraction in place of an integer")
            return value
        if atom.kind is Kind.VARIABLE:
            raise Refusal("a change to the range of a free variable")
        args = [self.substitute(arg, values) for arg in atom.args]
        if value is None:
            return self._build(atom, args)
        if any(atom.head[1]) or len(args) != len(value.parameters):
            raise Refusal("a family in place of a derivative")
        return self.substitute(value.body, dict(zip(value.parameters, args)))

    def simplify(self, poly: Poly) -> Poly:
        """The normal form, under the facts and the rewrites."""
        for _ in range(_MAX_PASSES):
            poly, before = self._pass(poly), poly
            if poly == before:
                break
        return ZERO if len(poly.terms) > 1 and cancels(poly) else poly

    def _pass(self, poly: Poly) -> Poly:
        return self._rewritten(self._map(poly, lambda atom: self._image(atom, None, lambda: self._simplified(atom))))

    def _simplified(self, atom: Atom) -> Poly:
        if atom.kind is Kind.VARIABLE:
            return atom.poly
        if atom.kind not in (Kind.TOTAL, Kind.PRODUCT):
            return self._build(atom, [self._pass(arg) for arg in atom.args])
        bound = [variable(self._pass(v.args[0]), self._pass(v.args[1]), v.is_integer) for v in atom.head]
        body = self._pass(self.substitute(atom.args[0], {old: new.poly for old, new in zip(atom.head, bound)}))
        for first, after in sums.subsets(bound) if self.rewrites else ():
            inner = self.total(first, body)
            if (rewritten := self._rewritten(inner)) != inner:
                return self.total(after, rewritten)
        return self._bind(atom.kind, bound, body)

    def _rewritten(self, poly: Poly) -> Poly:
        return add(self._rewrite(m).scaled(c) for m, c in poly.terms.items()) if self.rewrites else poly

    def _rewrite(self, monomial: Monomial) -> Poly:
        """Use the first equation that applies, by putting equals for equals."""
        own = dict(monomial)
        for equation, head in self.rewrites:
            if not equation.over and term(head).atom is None and all(own.get(a, 0) >= e > 0 for a, e in head):
                value = term(head) - equation.poly.scaled(1 / equation.poly.terms[head])
                return product(own | {a: own[a] - e for a, e in head}) * value
            if len(head) == 1:
                ((_, degree),) = head
                for atom, exponent in monomial:
                    target = frozenset({(atom, degree)})
                    for case in self._cases(equation, head, target) if degree == 1 or exponent >= degree > 0 else ():
                        value = term(target) - case.scaled(1 / case.terms[target])
                        if degree == 1:
                            return product(own | {atom: 0}) * powers.power(self, value, constant(exponent))
                        return product(own | {atom: exponent - degree}) * value
        return term(monomial)

    def _image(self, atom: Atom, key: Any, compute: Callable[[], Poly]) -> Poly:
        if (atom, key) not in self._images:
            self._images[atom, key] = compute()
        return self._images[atom, key]

    def _map(self, poly: Poly, image: Callable[[Atom], Poly | None]) -> Poly:
        """The term with each atom replaced by its image, if it has one."""
        parts = []
        for monomial, coefficient in poly.terms.items():
            simple: dict[Atom, Rational] = {}
            compound = []
            for atom, exponent in monomial:
                new = image(atom)
                if (single := atom if new is None else new.atom) is None or (single is not atom and exponent != 1):
                    compound.append(powers.power(self, new or ZERO, constant(exponent)))
                else:
                    simple[single] = simple.get(single, 0) + exponent
            parts.append(multiply([product(simple, coefficient), *compound]))
        return add(parts)

    def _bind(self, kind: Kind, bound: list[Atom], body: Poly) -> Poly:
        return self.total(bound, body) if kind is Kind.TOTAL else sums.product_over(self, bound[0], body)

    def _build(self, atom: Atom, args: list[Poly]) -> Poly:
        """An atom like this one, with other arguments."""
        match atom.kind:
            case Kind.GROUP:
                return args[0]
            case Kind.EXP:
                return powers.exp(self, *args)
            case Kind.POWER:
                return powers.power(self, *args)
            case Kind.SIGN:
                return powers.sign(self, *args)
            case Kind.DELTA:
                return powers.delta(self, *args)
            case Kind.LOG if self.sign(args[0]) <= NONZERO or self.sign(args[0]) == NULL:
                return powers.log(self, *args) if self.sign(args[0]) != NULL else ZERO
        built = Atom(atom.kind, atom.head, *(powers.divided(self, arg) for arg in args))
        return functions.reduced(self, built) if atom.kind is Kind.APPLY else built.poly


def _relabelling(atom: Atom, values: Values) -> dict[Atom, Atom] | None:
    """The values as variables, if all they do is rename some apart from all others, keeping their ranges."""
    variables: dict[Atom, Atom] = {}
    for old, value in values.items():
        new = value.atom if isinstance(old, Atom) and isinstance(value, Poly) else None
        if new is None or new.kind is not Kind.VARIABLE or (new.is_integer, new.args) != (old.is_integer, old.args):
            return None
        if new in atom.free or new in variables.values() or 0 < new.head[0][0] <= atom.height:
            return None
        variables[old] = new
    return variables
