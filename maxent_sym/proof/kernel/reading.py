"""SymPy expressions as normal forms, with the conditions that define them, collected before anything cancels."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import sympy
from gmpy2 import mpq
from sympy import Basic, Expr, Idx, Integral, Product

from maxent_sym.errors import InputError
from maxent_sym.model.numbers import exact
from maxent_sym.model.text import quoted
from maxent_sym.proof.definitions import (
    BINDERS,
    Definitions,
    approach,
    by_head,
    head_and_arguments,
    hidden_variable,
    require_arity,
)
from maxent_sym.proof.kernel import calculus, powers, sums
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.statements import (
    Clause,
    Fact,
    Property,
    Proviso,
    definedness,
    free_in,
    is_about_signs,
    size,
)
from maxent_sym.proof.kernel.terms import (
    ANY,
    FACTORIAL,
    INFINITE,
    INFINITY,
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    NULL,
    ONE,
    PI,
    POSITIVE,
    ZERO,
    Atom,
    Name,
    Poly,
    Refusal,
    add,
    constant,
    multiply,
    product,
    symbol,
    variable,
    variables_in,
)

Scope = Mapping[Basic, Atom]  # the symbols that stand for variables

RELATIONS = {"==": NULL, "!=": NONZERO, "<": NEGATIVE, "<=": NONPOSITIVE, ">": POSITIVE, ">=": NONNEGATIVE}

_MAX_ORDER = 64
_REAL_EVERYWHERE = (sympy.sin, sympy.cos, sympy.atan, sympy.erf, sympy.floor, sympy.ceiling)
_u = sympy.Dummy("u")
_IN_OTHER_WORDS = {
    sympy.cosh: (sympy.exp(_u) + sympy.exp(-_u)) / 2,
    sympy.sinh: (sympy.exp(_u) - sympy.exp(-_u)) / 2,
    sympy.tanh: (sympy.exp(2 * _u) - 1) / (sympy.exp(2 * _u) + 1),
    sympy.coth: (sympy.exp(2 * _u) + 1) / (sympy.exp(2 * _u) - 1),
    sympy.sech: 2 * sympy.exp(_u) / (sympy.exp(2 * _u) + 1),
    sympy.csch: 2 * sympy.exp(_u) / (sympy.exp(2 * _u) - 1),
    sympy.atanh: sympy.log((1 + _u) / (1 - _u)) / 2,
    sympy.asinh: sympy.log(_u + sympy.sqrt(_u**2 + 1)),
    sympy.tan: sympy.sin(_u) / sympy.cos(_u),
    sympy.cot: sympy.cos(_u) / sympy.sin(_u),
    sympy.erfc: 1 - sympy.erf(_u),
    sympy.loggamma: sympy.log(sympy.gamma(_u)),
    sympy.digamma: sympy.Derivative(sympy.log(sympy.gamma(_u)), _u),
}


class Reading(NamedTuple):
    """A term that has the expression's value wherever `conditions` hold."""

    poly: Poly
    conditions: tuple[Clause, ...]


class Reader:
    """Every symbol is real, and those in `integers` are integers whatever they are declared to be.

    With `zero_log`, the product of `t` and `ln(t u)` is 0 at `t = 0`. `summands` logs what was summed,
    `varied` what was differentiated by, and `kinks` each sign that the rule for a derivative or a limit
    needed, with the conditions that define what it was applied to.
    """

    def __init__(
        self, definitions: Definitions | None = None, integers: Iterable[Basic] = (), zero_log: bool = False
    ) -> None:
        self.definitions, self.integers, self.zero_log = by_head(definitions), frozenset(integers), zero_log
        self.summands: list[tuple[Atom, Poly, Basic]] = []
        self.varied: list[Poly] = []
        self.kinks: list[tuple[Clause, tuple[Clause, ...]]] = []
        self._read: dict[Any, Reading] = {}

    def read(self, expression: Expr, scope: Scope | None = None) -> Reading:
        """The conditions are for all values of each variable that is not in `scope`."""
        scope = {name: v for name, v in (scope or {}).items() if expression.has(name)}
        key = expression, frozenset(scope.items())
        if key not in self._read:
            algebra = Algebra()
            poly = self._term(algebra, expression, scope)
            algebra.need(*definedness(poly))
            outer = frozenset().union(*(v.free for v in scope.values()))
            closed = (algebra.quantify(need, variables_in(free_in(need) - outer)) for need in list(algebra.needs))
            self._read[key] = Reading(poly, tuple(dict.fromkeys(closed)))
        return self._read[key]

    def relation(self, relation: Basic, scope: Scope | None = None) -> tuple[Fact, tuple[Clause, ...]]:
        if not isinstance(relation, sympy.Rel):
            raise Refusal(f"{quoted(relation)}, which is not an equation or an inequality")
        left, right = (self.read(side, scope) for side in relation.args)
        return Fact(left.poly - right.poly, RELATIONS[relation.rel_op]), left.conditions + right.conditions

    def name(self, expression: Expr) -> Name:
        """The name of a symbol, of an entry's array or of a call's function."""
        declared = expression.label if isinstance(expression, Idx) else expression
        if declared.is_extended_real is False or (declared.is_complex and not declared.is_real):
            raise Refusal(f"{quoted(expression)}, which is not real")
        excluded = {1: declared.is_nonpositive, -1: declared.is_nonnegative, 0: declared.is_zero is False}
        head, _ = head_and_arguments(expression) or (None, ())
        integer = bool(expression.is_integer) or expression in self.integers
        return Name(head, integer, frozenset(sign for sign in ANY if not excluded[sign]))

    def _term(self, algebra: Algebra, expression: Expr, scope: Scope) -> Poly:
        def part(inner: Expr) -> Poly:
            if isinstance(inner, (*BINDERS, sympy.Derivative, sympy.Limit)):  # Costly, and often repeated.
                return _at(algebra, self.read(inner, scope), {})
            return self._term(algebra, inner, scope)

        if expression in scope:
            return scope[expression].poly
        if expression.is_Rational or expression.is_Float:
            expression = exact(expression)
            return constant(mpq(expression.p, expression.q))
        if (named := head_and_arguments(expression)) is not None:
            return self._named(algebra, expression, named[0], [part(argument) for argument in named[1]])
        match expression:
            case sympy.Add():
                return add(map(part, expression.args))
            case sympy.Mul() if self.zero_log and (weighted := _weighted_log(expression)) is not None:
                weight, rest, others = map(part, weighted)
                algebra.need(Fact(weight, NONNEGATIVE), Fact(rest, POSITIVE))
                return others * weight * (powers.log(algebra, weight) + powers.log(algebra, rest))
            case sympy.Mul():
                return multiply(map(part, expression.args))
            case sympy.Pow():
                return _power(algebra, *map(part, expression.args))
            case sympy.Sum() | sympy.Integral() | sympy.Product():
                return self._bind(algebra, expression, expression.limits, scope)
            case sympy.Derivative():
                return self._differentiate(algebra, expression, scope)
            case sympy.Subs() if all(v.is_Symbol and v not in self.definitions for v in expression.variables):
                inner = {name: v for name, v in scope.items() if name not in expression.variables}
                values = {self.name(v): part(value) for v, value in zip(expression.variables, expression.point)}
                return _at(algebra, self.read(expression.expr, inner), values)
            case sympy.Limit() if expression.args[1] not in self.definitions:
                return self._limit(algebra, expression, scope)
            case sympy.Piecewise() if expression.args[-1].cond is sympy.true:
                return self._cases(algebra, expression, scope)
            case sympy.KroneckerDelta() if len(expression.args) == 2:
                return powers.delta(algebra, part(expression.args[0]) - part(expression.args[1]))
            case sympy.Max() | sympy.Min():
                side = 1 if isinstance(expression, sympy.Max) else -1
                return reduce(
                    lambda a, b: (a + b + powers.absolute(algebra, a - b).scaled(side)).scaled(mpq(1, 2)),
                    map(part, expression.args),
                )
            case sympy.Function() if _is_constant(expression) and expression.is_extended_real is False:
                raise Refusal(f"{quoted(expression)}, which is not real")
            case sympy.Function() if _is_plain_call(expression):
                return self._call(algebra, expression.func, [part(arg) for arg in expression.args])
            case sympy.UnevaluatedExpr():
                return part(expression.args[0])
        if expression is sympy.E or expression is sympy.pi:
            return powers.exp(algebra, ONE) if expression is sympy.E else symbol(PI).poly
        raise Refusal(f"{quoted(expression)}, which the kernel does not read")

    def _named(self, algebra: Algebra, expression: Expr, head: Any, arguments: list[Poly]) -> Poly:
        if head not in self.definitions:
            return symbol(self.name(expression), *(powers.divided(algebra, arg) for arg in arguments)).poly
        parameters, body = self.definitions[head]
        require_arity(expression, parameters)
        return _at(algebra, self.read(body), {self.name(p): value for p, value in zip(parameters, arguments)})

    def _call(self, algebra: Algebra, function: Any, arguments: list[Poly]) -> Poly:
        if function is sympy.log:
            algebra.need(*(Fact(argument, POSITIVE) for argument in arguments))
            value, *base = (powers.log(algebra, argument) for argument in arguments)
            return value * _power(algebra, base[0], -ONE) if base else value
        if function is sympy.polygamma and not arguments[0]:
            function, arguments = sympy.digamma, arguments[1:]
        if function in _IN_OTHER_WORDS:
            return _at(algebra, self.read(_IN_OTHER_WORDS[function]), {self.name(_u): arguments[0]})
        if function in (known := {sympy.exp: powers.exp, sympy.Abs: powers.absolute, sympy.sign: powers.sign}):
            return known[function](algebra, arguments[0])
        if function is sympy.factorial and arguments[0].is_integer:
            algebra.need(Fact(arguments[0], NONNEGATIVE))
            return symbol(FACTORIAL, *arguments).poly
        if function is sympy.DiracDelta:
            raise Refusal("Dirac's delta, which is not a function")
        # Of any other function, the kernel knows only that equal arguments give equal values.
        value = symbol(Name(function), *(powers.divided(algebra, arg) for arg in arguments)).poly
        if function not in _REAL_EVERYWHERE:
            algebra.need(Proviso(Property.DEFINED, (value,)))
        return value

    def _limit(self, algebra: Algebra, expression: Expr, scope: Scope) -> Poly:
        body, moving, end, _ = expression.args
        name, point, side = self.name(moving), self.end(algebra, end, scope), approach(expression)
        if name in point.free:
            raise Refusal("a limit whose point depends on its variable")
        poly, conditions = self.read(body, {other: v for other, v in scope.items() if other != moving})
        fixed = tuple(condition for condition in conditions if name not in free_in(condition))
        algebra.need(*fixed)
        is_far = point in INFINITE or bool(side and not point and calculus.growth_rates(poly, name, -1))
        nearby = {name: variable(ZERO, INFINITY, False).poly.scaled(side) if is_far else point}
        for condition in (condition for condition in conditions if condition not in fixed):
            if condition[1] == NULL:
                raise Refusal("a limit of a limit that exists only where an equation holds")
            there = algebra.specialise(condition, nearby)
            if there[1] != NONZERO or (there[0] and not is_far):  # A denominator may vanish at the point itself.
                algebra.need(there)
        if is_far:
            poly = algebra.substitute(poly, {name: product({symbol(name): 1 if point else -1}, side)})
            poly, point = calculus.from_infinity(algebra, poly, name), ZERO
        try:
            value = calculus.limit(algebra, poly, name, point)
        except Refusal:
            raise Refusal(f"{quoted(expression)}, which is not seen to be a quotient of smooth terms") from None
        self.kinks += ((need, fixed) for need in algebra.needs if is_about_signs(need) and need[1] != NULL)
        return value

    def _cases(self, algebra: Algebra, expression: Expr, scope: Scope) -> Poly:
        """Each value times the indicator of its case. A value may rely on its own test, if its term need not."""
        result = ZERO
        for value, test in reversed(expression.args):
            poly, conditions = self.read(value, scope)
            given = {self.relation(part, scope)[0] for part in sympy.And.make_args(test) if part.is_Relational}
            _declared(algebra, [*(c for c in conditions if c not in given), *definedness(poly)], value)
            result += self._indicator(algebra, test, scope) * (poly - result)
        return result

    def _indicator(self, algebra: Algebra, test: Basic, scope: Scope) -> Poly:
        if isinstance(test, sympy.And) or test is sympy.true:
            return multiply(self._indicator(algebra, part, scope) for part in test.args)
        if isinstance(test, sympy.Or):
            return ONE - multiply(ONE - self._indicator(algebra, part, scope) for part in test.args)
        (poly, signs, _), conditions = self.relation(test, scope)
        _declared(algebra, conditions, test)
        s = powers.sign(algebra, poly)
        return add((s * s + s.scaled(side)).scaled(mpq(1, 2)) if side else ONE - s * s for side in signs)

    def _bind(self, algebra: Algebra, expression: Expr, limits: tuple[Any, ...], scope: Scope) -> Poly:
        if not limits:
            return _at(algebra, self.read(expression.function, scope), {})
        if len(limits[-1]) != 3:
            raise Refusal("an integral without limits")
        name, *ends = limits[-1]
        low, high = (self.end(algebra, end, scope) for end in ends)
        bound = variable(low, high, not isinstance(expression, Integral))
        if low == INFINITY or high == -INFINITY:
            raise Refusal("a range that runs backwards from infinity")
        if bound.is_integer and not all(end.is_integer or end in INFINITE for end in (low, high)):
            raise Refusal("a sum whose limits are not integers")
        if bound.is_integer and (length := size(bound)) is not None:
            algebra.need(Fact(length, NONNEGATIVE))
        body = self._bind(algebra, expression, limits[:-1], {**scope, name: bound})
        if not bound.is_integer and self.name(name) in body.free:
            raise hidden_variable(name)
        self.summands.append((bound, body, name))
        return (sums.product_over if isinstance(expression, Product) else sums.total)(algebra, bound, body)

    def end(self, algebra: Algebra, end: Expr, scope: Scope) -> Poly:
        """The end of a range, which may be infinite."""
        if end in (sympy.oo, -sympy.oo):
            return INFINITY if end is sympy.oo else -INFINITY
        return self._term(algebra, end, scope)

    def _differentiate(self, algebra: Algebra, expression: Expr, scope: Scope) -> Poly:
        operand = self.read(expression.expr, scope)
        if any(isinstance(condition, Fact) and condition.signs == NULL for condition in operand.conditions):
            raise Refusal("a derivative of a limit that exists only where an equation holds")
        poly, before = _at(algebra, operand, {}), len(algebra.needs)
        for name, count in expression.variable_count:
            if name in scope and not scope[name].is_integer and self.name(name) in poly.free:
                raise hidden_variable(name)
            if name not in scope and (head_and_arguments(name) or (None,))[0] in self.definitions:
                raise InputError(f"{quoted(name)} is defined, so nothing can be differentiated by it.")
            by, order = self._term(algebra, name, scope).atom, self._term(algebra, count, scope)
            if by is None or not order.is_integer or not 0 <= (order.number or 0) <= _MAX_ORDER:
                raise Refusal(f"the derivative by {quoted(name)} of order {quoted(count)}")
            self.varied.append(by.poly)
            if order.number is None:
                poly = calculus.repeated(algebra, poly, by, order)
            for _ in range(int(order.number or 0)):
                poly = calculus.derivative(algebra, poly, by)
        added = list(algebra.needs)[before:]
        self.kinks += ((need, operand.conditions) for need in added if isinstance(need, Fact) and need.signs == NONZERO)
        return poly


def _at(algebra: Algebra, reading: Reading, values: Mapping[Name, Poly]) -> Poly:
    """The value of a reading at `values`. Its conditions there become needs."""
    values = {name: value for name, value in values.items() if value != symbol(name).poly}
    for condition in reading.conditions:
        if free_in(condition).isdisjoint(values):
            algebra.need(condition)
        elif isinstance(condition, Fact) or condition.property is not Property.CONVERGES:
            algebra.need(algebra.specialise(condition, values))
        else:
            algebra.specialise(condition, values)  # Forming the integral anew notes that it must converge.
    return algebra.substitute(reading.poly, values)


def _declared(algebra: Algebra, conditions: Sequence[Clause], case: Basic) -> None:
    if not all(map(Algebra(()).holds, conditions)):
        raise Refusal(f"{quoted(case)}, in a case that may not be defined everywhere")
    algebra.need(*conditions)  # A declaration says nothing of a value that is put in later.


def _power(algebra: Algebra, base: Poly, exponent: Poly) -> Poly:
    if (number := exponent.number) is None:
        algebra.need(Proviso(Property.POWER, (base, exponent)))
    elif (signs := (NONZERO if number < 0 else ANY) & (ANY if exponent.is_integer else NONNEGATIVE)) != ANY:
        algebra.need(Fact(base, signs))
    return powers.power(algebra, base, exponent)


def _is_constant(call: Expr) -> bool:
    """Free of symbols, even bound ones: asked about a product, SymPy may evaluate it without end."""
    return not call.has(sympy.Symbol)


def _is_plain_call(call: Expr) -> bool:
    """Not `Piecewise`, say, nor an integral transform, which binds a symbol."""
    return all(isinstance(arg, Expr) and arg.free_symbols <= call.free_symbols for arg in call.args)


def _weighted_log(expression: Expr) -> tuple[Expr, Expr, Expr] | None:
    """`c * t * log(t * u)` as `(t, u, c)`."""
    for factor in expression.args:
        for weight in sympy.Mul.make_args(factor.args[0]) if isinstance(factor, sympy.log) else ():
            if weight in expression.args:
                others = list(expression.args)
                others.remove(factor)
                others.remove(weight)
                return weight, factor.args[0] / weight, sympy.Mul(*others)
    return None
