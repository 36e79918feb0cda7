"""A SymPy formula as a circuit, once its sizes and indices have values. Sums are written out term by term."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import reduce
from typing import Any

import sympy
from flint import fmpq
from sympy import Basic, Dummy, Expr, Idx, Lambda, Symbol, cos, exp, gamma, log, sin, sqrt
from sympy.core.function import AppliedUndef

from maxent_sym.model.numbers import rational
from maxent_sym.proof.definitions import approach, substitute
from maxent_sym.proof.refuter import circuit
from maxent_sym.proof.refuter.balls import Undefined
from maxent_sym.proof.refuter.circuit import MINUS_ONE, ONE, UNDEFINED, ZERO, Node, Unsupported
from maxent_sym.proof.refuter.point import Point

MAX_NODES = 60_000
_MAX_ZERO = 3  # the order of a denominator's zero, in a limit
SIGNS = {"==": (0,), "!=": (-1, 1), "<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}

Scope = Mapping[Basic, Node]

_CALLS = {exp, log, sin, cos, gamma, sympy.atan, sympy.erf, sympy.zeta, sympy.floor}
_REWRITES: dict[Any, Any] = {
    sympy.cosh: lambda a: (exp(a) + exp(-a)) / 2,
    sympy.sinh: lambda a: (exp(a) - exp(-a)) / 2,
    sympy.tanh: lambda a: 1 - 2 / (exp(2 * a) + 1),
    sympy.coth: lambda a: 1 + 2 / (exp(2 * a) - 1),
    sympy.sech: lambda a: 2 / (exp(a) + exp(-a)),
    sympy.csch: lambda a: 2 / (exp(a) - exp(-a)),
    sympy.tan: lambda a: sin(a) / cos(a),
    sympy.cot: lambda a: cos(a) / sin(a),
    sympy.atanh: lambda a: (log(1 + a) - log(1 - a)) / 2,
    sympy.asinh: lambda a: log(a + sqrt(a**2 + 1)),
    sympy.acosh: lambda a: log(a + sqrt(a**2 - 1)),
    sympy.asin: lambda a: 2 * sympy.atan(a / (1 + sqrt(1 - a**2))),
    sympy.acos: lambda a: sympy.pi / 2 - sympy.asin(a),
    sympy.erfc: lambda a: 1 - sympy.erf(a),
    sympy.ceiling: lambda a: -sympy.floor(-a),
    sympy.factorial: lambda a: gamma(a + 1),
    sympy.loggamma: lambda a: log(gamma(a)),
    sympy.binomial: lambda a, b: gamma(a + 1) / (gamma(b + 1) * gamma(a - b + 1)),
}


class TooLarge(Exception):
    """These sizes make more terms than the search will write out."""


class Builder:
    """Builds circuits over shared variables: one for each symbol and array entry that it meets.

    An undefined function becomes a member of a family, whose coefficients are variables too. Those in
    `positive` are positive everywhere.
    """

    def __init__(self, decaying: bool, positive: Collection[Any] = ()) -> None:
        self.decaying, self.positive = decaying, positive
        self.variables: dict[Expr, Node] = {}
        self.functions: dict[Any, Lambda] = {}
        self.indices: dict[Any, set[tuple[Expr, int]]] = defaultdict(set)  # by axis: each index and its value
        self.has_integrals = False
        self._built: dict[tuple[Any, ...], Node] = {}
        self._symbols: dict[Basic, tuple[Basic, ...]] = {}

    def build(self, formula: Basic, scope: Scope) -> Node:
        """The circuit of an expression, or the indicator of a condition."""
        key = formula, *(_key(scope.get(symbol)) for symbol in self._symbols_of(formula))
        if key not in self._built:
            if len(self._built) > MAX_NODES:
                raise TooLarge
            self._built[key] = self._build(formula, scope)
        return self._built[key]

    def integer(self, formula: Basic, scope: Scope) -> int:
        node = self.build(formula, scope)
        if node.variables:
            raise Unsupported(f"the index {formula}")
        value = node.data if node.operation == "number" else Point({}, 0)(node)
        if getattr(value, "q", None) != 1:
            raise Undefined
        return int(value.p)

    def _symbols_of(self, formula: Basic) -> tuple[Basic, ...]:
        if formula not in self._symbols:
            inner = (symbol for arg in formula.args for symbol in self._symbols_of(arg))
            self._symbols[formula] = (formula,) if isinstance(formula, Symbol | Idx) else tuple(dict.fromkeys(inner))
        return self._symbols[formula]

    def _variable(self, name: Expr) -> Node:
        if name not in self.variables:
            self.variables[name] = Node("variable")
        return self.variables[name]

    def _build(self, formula: Basic, scope: Scope) -> Node:
        if formula.is_Rational:
            return circuit.number(rational(formula))
        match formula:
            case sympy.Indexed():
                axes = enumerate(formula.indices)
                return self._variable(formula.base[[self._index((formula.base, at), i, scope) for at, i in axes]])
            case Symbol() | Idx():
                return scope.get(formula) or self._variable(formula)
            case sympy.Sum() | sympy.Product() | sympy.Integral():
                return self._bind(formula, formula.limits, scope)
            case sympy.Derivative():
                return self._differentiate(formula, scope)
            case sympy.Subs():
                fresh = {name: Node("variable") for name in formula.variables}
                values = zip(fresh.values(), (self.build(value, scope) for value in formula.point))
                return circuit.substitute(self.build(formula.expr, {**scope, **fresh}), dict(values))
            case sympy.Limit():
                return self._limit(formula, scope)
            case sympy.polygamma() | sympy.digamma() if formula.args[:-1] in ((), (0,)):
                return circuit.call("digamma", self.build(formula.args[-1], scope))
            case sympy.KroneckerDelta():
                left, right = (self._index(formula, index, scope) for index in formula.args[:2])
                return ONE if left == right else ZERO
            case sympy.Piecewise():
                node = UNDEFINED
                for value, condition in reversed(formula.args):
                    node = circuit.branch(self.build(condition, scope), node, node, self.build(value, scope))
                return node
        return self._apply(formula, [self.build(arg, scope) for arg in formula.args])

    def _apply(self, formula: Basic, args: list[Node]) -> Node:
        head = formula.func
        if head in _CALLS and len(args) == 1:
            return circuit.call(head.__name__, args[0])
        if head in _REWRITES:
            names = [Symbol(f"a{at}") for at in range(len(args))]
            return self.build(_REWRITES[head](*names), dict(zip(names, args)))
        match formula:
            case sympy.Add():
                return circuit.add(*args)
            case sympy.Mul() | sympy.And():
                return circuit.multiply(*args)
            case sympy.Pow():
                return circuit.power(*args)
            case AppliedUndef():
                if head not in self.functions:
                    self.functions[head] = _family(formula, self.decaying, head in self.positive)
                return self.build(self.functions[head].expr, dict(zip(self.functions[head].variables, args)))
            case sympy.Rel():
                truth = (ONE if sign in SIGNS[formula.rel_op] else ZERO for sign in (-1, 0, 1))
                return circuit.branch(circuit.subtract(*args), *truth)
            case sympy.Or():
                return circuit.branch(circuit.add(*args), ZERO, ZERO, ONE)
            case sympy.Not():
                return circuit.subtract(ONE, args[0])
            case sympy.Abs():
                return circuit.branch(args[0], circuit.multiply(MINUS_ONE, args[0]), ZERO, args[0])
            case sympy.sign():
                return circuit.branch(args[0], MINUS_ONE, ZERO, ONE)
            case sympy.Heaviside():
                return circuit.branch(args[0], ZERO, args[1], ONE)
            case sympy.Max():
                return reduce(lambda a, b: circuit.branch(circuit.subtract(a, b), b, a, a), args)
            case sympy.Min():
                return reduce(lambda a, b: circuit.branch(circuit.subtract(a, b), a, a, b), args)
        constants = {
            sympy.pi: circuit.PI,
            sympy.E: circuit.call("exp", ONE),
            sympy.true: ONE,
            sympy.false: ZERO,
        }
        if formula in constants:
            return constants[formula]
        raise Unsupported(str(formula) if formula.is_Atom else head.__name__)

    def _index(self, axis: Any, index: Expr, scope: Scope) -> int:
        value = self.integer(index, scope)
        summed = any(isinstance(scope.get(symbol), _Counter) for symbol in self._symbols_of(index))
        self.indices[axis].add((None if summed else index, value))
        return value

    def _bind(self, formula: Basic, limits: tuple[Any, ...], scope: Scope) -> Node:
        if not limits:
            return self.build(formula.function, scope)
        if len(limits[-1]) != 3:
            raise Unsupported("an integral without limits")
        (name, low, high), inner = limits[-1], limits[:-1]
        if isinstance(formula, sympy.Integral):
            ends = [
                Node("infinity", data=int(sympy.sign(end))) if end.is_infinite else self.build(end, scope)
                for end in (low, high)
            ]
            operation = "integral"
        elif isinstance(formula, sympy.Sum) and high is sympy.oo:
            ends, operation = [circuit.number(self.integer(low, scope))], "series"
        else:
            first, last = self.integer(low, scope), self.integer(high, scope)
            if last < first - 1:  # Conventions differ on what such a sum means.
                raise Undefined
            if last - first > MAX_NODES:
                raise TooLarge
            terms = [self._bind(formula, inner, {**scope, name: _Counter(at)}) for at in range(first, last + 1)]
            return circuit.add(*terms) if isinstance(formula, sympy.Sum) else circuit.multiply(*terms)
        variable, self.has_integrals = Node("variable"), True
        return Node(operation, self._bind(formula, inner, {**scope, name: variable}), *ends, data=variable)

    def _limit(self, formula: sympy.Limit, scope: Scope) -> Node:
        """The limit of a quotient of smooth terms, or else of the term as `u` grows and carries it to the point."""
        (body, name, point, _), side, x, u = formula.args, approach(formula), Node("variable"), Node("variable")
        if point.is_infinite:
            far = side / (small := Dummy(positive=True))
            body, name, point, side = substitute(body, {name: far}), small, sympy.S.Zero, 1
            body = body.replace(lambda part: part.is_Pow and part.base == far, lambda part: far**part.exp)
        if name.is_integer:
            raise Unsupported("a limit in integers")
        quotient = body.replace(sympy.coth, lambda a: sympy.cosh(a) / sympy.sinh(a)).as_numer_denom()
        (above, below), end = (self.build(part, {**scope, name: x}) for part in quotient), self.build(point, scope)
        path = circuit.add(end, circuit.multiply(circuit.number(side), circuit.inverse(u)))
        along = self.build(body, {**scope, name: path}) if side else UNDEFINED
        return Node("limit", _hopital(above, below, x, end, _MAX_ZERO), along, data=u)

    def _differentiate(self, formula: sympy.Derivative, scope: Scope) -> Node:
        # A symbol that stands for a value here is set free while it varies.
        fresh = {name: Node("variable") for name, _ in formula.variable_count if name in scope}
        inner = {**scope, **fresh}
        node = self.build(formula.expr, inner)
        for name, order in formula.variable_count:
            if not isinstance(name, Symbol | sympy.Indexed):
                raise Unsupported(f"a derivative with respect to {name}")
            if (count := self.integer(order, scope)) < 0:
                raise Undefined
            if count > 12:
                raise TooLarge
            for _ in range(count):
                node = Node("guard", circuit.derivative(node, self.build(name, inner)), node)
        return circuit.substitute(node, {variable: scope[name] for name, variable in fresh.items()})


class _Counter(Node):
    """The value of an index of summation, as opposed to that of a free index."""

    def __init__(self, value: int) -> None:
        super().__init__("number", data=fmpq(value))


def _hopital(above: Node, below: Node, x: Node, point: Node, times: int) -> Node:
    """The quotient at the point, or where both parts are exactly 0, the limit of the quotient of their slopes."""
    try:
        slopes = circuit.derivative(above, x), circuit.derivative(below, x)
    except Unsupported:
        return UNDEFINED
    top, bottom, *smooth = (circuit.substitute(part, {x: point}) for part in (above, below, *slopes))
    plain = Node("guard", circuit.multiply(top, circuit.inverse(bottom)), circuit.add(*smooth))
    further = _hopital(*slopes, x, point, times - 1) if times else UNDEFINED
    return circuit.branch(bottom, plain, circuit.branch(top, UNDEFINED, further, UNDEFINED), plain)


def _key(node: Node | None) -> Any:
    return (type(node), int(node.data.p), int(node.data.q)) if node and node.operation == "number" else node


def _family(applied: AppliedUndef, decaying: bool, signed: bool) -> Lambda:
    """Quadratics, or bells, whose tails can be integrated. Both respect a declared sign."""
    if applied.is_integer or applied.is_nonpositive or applied.is_extended_real is False:
        raise Unsupported(f"the assumptions on {applied.func}")
    ys = [Dummy(f"y{at + 1}" if len(applied.args) > 1 else "y") for at in range(len(applied.args))]
    signed = signed or applied.is_nonnegative or applied.is_nonzero

    def any_real() -> Expr:
        return Dummy(real=True)

    def positive() -> Expr:
        return Dummy(positive=True)

    cross = any_real() * sympy.Mul(*ys) if len(ys) > 1 else 0
    line = sum(any_real() * y for y in ys) + cross
    if decaying:
        bell = -sum(positive() * y**2 for y in ys)
        return Lambda(tuple(ys), positive() * exp(line + bell) if signed else (any_real() + line) * exp(bell))
    if signed:
        return Lambda(tuple(ys), positive() + (any_real() + line) ** 2)
    return Lambda(tuple(ys), any_real() + line + sum(any_real() * y**2 for y in ys))
