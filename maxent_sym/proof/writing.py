"""Normal forms as SymPy expressions, and a theorem's assumptions as conditions that a reader can check."""

from collections.abc import Iterable, Iterator
from itertools import chain, count

import sympy
from sympy import Basic, Expr, IndexedBase, Symbol

from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.reading import RELATIONS
from maxent_sym.proof.kernel.statements import Clause, Fact, Property, free_in
from maxent_sym.proof.kernel.terms import (
    INFINITE,
    INFINITY,
    NONNEGATIVE,
    NONZERO,
    Atom,
    Kind,
    Name,
    Poly,
    Rational,
    multiply,
)
from maxent_sym.proof.verdict import Condition, Prose

_OPERATORS = {signs: operator for operator, signs in RELATIONS.items()}
_WORDS = {
    Property.DEFINED: "{} has a real value",
    Property.CONVERGES: "{} converges absolutely",
    Property.DOMINATED: "the differentiation under the sum or integral sign that gives {} is valid",
    Property.SMOOTH: "{} exists and is continuous",
    Property.CONTINUOUS: "{} has a continuous integrand",
    Property.INTERIOR: "{} is finite near this point",
}


class Writer:
    """Bound variables take the symbols in `used` where they can: each is a variable and its user's symbol.

    A logarithm is of an absolute value, unless `algebra` knows the sign.
    """

    def __init__(self, used: Iterable[tuple[Atom, Basic]] = (), algebra: Algebra | None = None) -> None:
        self.used, self.algebra = list(used), algebra or Algebra(())

    def term(self, poly: Poly, scope: dict[Atom, Basic] | None = None) -> Expr:
        if poly in INFINITE:
            return sympy.oo if poly == INFINITY else -sympy.oo
        return sympy.Add(
            *(
                sympy.Mul(_number(c), *(self._atom(atom, scope or {}) ** _number(e) for atom, e in monomial))
                for monomial, c in poly.terms.items()
            )
        )

    def condition(self, clause: Clause) -> Condition:
        scope = self._naming(clause.over, free_in(clause), {})
        ranges = tuple((scope[v], *(self.term(end, scope) for end in v.args)) for v in clause.over)
        formula = None
        if isinstance(clause, Fact):
            formula = self._relation(clause, scope)
            template, formulas = "{}", [formula]
        elif clause.property is Property.POWER:
            base, exponent = (self.term(part, scope) for part in clause.terms)
            template, formulas = "{} is real", [sympy.Pow(base, exponent, evaluate=False)]
        else:
            template, formulas = _WORDS[clause.property], [self.term(clause.terms[0], scope)]
        for at, (v, limits) in enumerate(zip(clause.over, ranges)):
            template += " and" if at else " for"
            template += " {} from {} to {}" if v.is_integer else " {} between {} and {}"
            formulas += limits
        return Condition(Prose(template, tuple(formulas)), formula, ranges)

    def _sides(self, poly: Poly, scope: dict[Atom, Basic]) -> tuple[Expr, Expr]:
        """The terms with a plus sign, and those with a minus sign."""
        left = Poly({monomial: c for monomial, c in poly.terms.items() if c > 0})
        return self.term(left, scope), self.term(left - poly, scope)

    def _relation(self, fact: Fact, scope: dict[Atom, Basic]) -> Basic:
        poly = fact.poly
        if fact.signs == NONZERO and len(poly.terms) == 1 and poly.atoms:  # Exponents add nothing.
            poly = multiply(atom.content for atom in poly.atoms if atom.kind is not Kind.EXP)
        sides = self._sides(poly, scope)
        relation = sympy.Rel(*sides, _OPERATORS[fact.signs], evaluate=False)
        if sides[0].is_number and not sides[1].is_number:
            return sympy.Ne(*sides[::-1], evaluate=False) if fact.signs == NONZERO else relation.reversed
        return relation

    def _atom(self, atom: Atom, scope: dict[Atom, Basic]) -> Expr:
        if atom.kind is Kind.VARIABLE:
            return scope[atom]
        if atom.kind in (Kind.TOTAL, Kind.PRODUCT):
            inner = self._naming(atom.head, atom.free, scope)
            body = self.term(atom.args[0], inner)
            for v in reversed(atom.head):
                binder = sympy.Product if atom.kind is Kind.PRODUCT else sympy.Sum if v.is_integer else sympy.Integral
                body = binder(body, (inner[v], *(self.term(end, scope) for end in v.args)))
            return body
        args = [self.term(arg, scope) for arg in atom.args]
        match atom.kind:
            case Kind.APPLY:
                return _applied(atom.head[0], atom.head[1], args)
            case Kind.LOG:
                is_plain = self.algebra.sign(atom.args[0]) <= NONNEGATIVE
                return sympy.log(args[0] if is_plain else sympy.Abs(args[0], evaluate=False))
            case Kind.DELTA:
                return sympy.KroneckerDelta(*self._sides(atom.args[0], scope))
            case Kind.GROUP:
                return args[0]
            case Kind.EXP if len(logs := [a for a in sympy.Mul.make_args(args[0]) if a.func is sympy.log]) == 1:
                return logs[0].args[0] ** (args[0] / logs[0])
        return {Kind.EXP: sympy.exp, Kind.POWER: sympy.Pow, Kind.SIGN: sympy.sign}[atom.kind](*args)

    def _naming(self, bound: Iterable[Atom], free: frozenset[object], scope: dict[Atom, Basic]) -> dict[Atom, Basic]:
        """The scope with a symbol for each bound variable, spelt unlike anything that it could capture."""
        taken = {str(name.symbol) for name in free if isinstance(name, Name)} | set(map(str, scope.values()))
        scope = dict(scope)
        for v in bound:
            scope[v] = next(name for name in self._candidates(v) if str(name) not in taken)
            taken.add(str(scope[v]))
        return scope

    def _candidates(self, v: Atom) -> Iterator[Basic]:
        # A symbol's declarations may make SymPy simplify, so only one that had this very range will do.
        yield from (name for own, name in self.used if (own.is_integer, own.args) == (v.is_integer, v.args))
        letters = "ijkl" if v.is_integer else "xyzu"
        for spelling in chain(letters, (f"{letters[0]}{at}" for at in count(1))):
            yield Symbol(spelling, integer=True) if v.is_integer else Symbol(spelling, real=True)


def _number(value: Rational) -> Expr:
    return sympy.Rational(int(value.numerator), int(value.denominator))


def _applied(name: Name, orders: tuple[int, ...], args: list[Expr]) -> Expr:
    if not args:
        return name.symbol
    if isinstance(name.symbol, IndexedBase):
        return name.symbol[args]
    if not any(orders):
        return name.symbol(*args)
    plain = [a.is_Symbol and not any(b.has(a) for b in args[:at] + args[at + 1 :]) for at, a in enumerate(args)]
    held = [a if is_plain or not order else sympy.Dummy("u") for a, order, is_plain in zip(args, orders, plain)]
    slope = sympy.Derivative(name.symbol(*held), *((a, order) for a, order in zip(held, orders) if order))
    moved = [(dummy, a) for dummy, a in zip(held, args) if dummy != a]
    return sympy.Subs(slope, *zip(*moved)) if moved else slope
