"""The value of a circuit at a point: exact where it is rational, and otherwise a ball that holds it."""

import time
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import add, mul

from flint import acb, arb, ctx, fmpq

from maxent_sym.proof.refuter import balls, circuit, tails
from maxent_sym.proof.refuter.balls import Number, Undefined
from maxent_sym.proof.refuter.circuit import MINUS_ONE, ZERO, Node

_MAX_TERMS = 2048


class Point:
    """Call it, inside `precision`, with a node. `values` gives each variable a number or a circuit."""

    def __init__(self, values: Mapping[Node, Number | Node], deadline: float) -> None:
        self.values, self.deadline = values, deadline
        self.known: dict[Node, Number] = {}
        self.analytic = False

    def __call__(self, node: Node) -> Number:
        value = self.known.get(node)
        if value is None:
            value = self.known[node] = self.evaluate(node)
        return value

    def evaluate(self, node: Node) -> Number:
        args = node.args
        match node.operation:
            case "multiply":
                return reduce(mul, map(self, args))
            case "add":
                return reduce(add, map(self, args))
            case "number":
                return node.data
            case "variable":
                value = self.values[node]
                return self(value) if isinstance(value, Node) else value
            case "power":
                return balls.power(self(args[0]), self(args[1]))
            case "call":
                return balls.call(node.data, self(args[0]))
            case "guard" | "near":
                return [self(arg) for arg in args][0]  # noqa: RUF015 (each must be defined)
            case "branch":
                return self.branch(node)
            case "integral":
                return self.integral(node)
            case "series":
                return self.series(node)
            case "limit":
                return self.limit(node)
            case "pi":
                return arb.pi()
        raise Undefined

    def branch(self, node: Node) -> Number:
        test = self(node.args[0])
        if (sign := balls.sign(test.real if isinstance(test, acb) else test)) is not None:
            return self(balls.chosen(node, sign))
        if self.analytic:
            raise Undefined
        values = [self(arg) for arg in node.args[1:]]
        kind = acb if any(isinstance(value, acb) for value in values) else arb
        return reduce(kind.union, map(kind, values))

    def integral(self, node: Node) -> Number:
        (body, low, high), y = node.args, node.data
        if self.is_regular(body, y, low) and self.is_regular(body, y, high):
            return self.quadrature(body, y, self(low), self(high))
        ends = [end for end in (low, high) if end.operation != "infinity"]
        if len(ends) == 1:
            direction = high.data if low in ends else low.data
            middle = circuit.add(ends[0], circuit.number(direction))
        else:
            middle = circuit.multiply(circuit.number(1, 2), circuit.add(*ends)) if ends else ZERO
        return self.outwards(body, y, middle, high) - self.outwards(body, y, middle, low)

    def is_regular(self, body: Node, y: Node, end: Node) -> bool:
        try:
            _Beneath(self, y, acb(self(end)), analytic=False)(body)
        except Undefined:
            return False
        return True

    def outwards(self, body: Node, y: Node, middle: Node, end: Node) -> Number:
        """The integral from `middle` to `end`, which is moved to u = oo if it is infinite or singular."""
        if self.is_regular(body, y, end):
            return self.quadrature(body, y, self(middle), self(end))
        u = Node("variable")
        if end.operation == "infinity":
            path = circuit.add(middle, circuit.multiply(circuit.number(end.data), circuit.add(u, MINUS_ONE)))
        else:
            path = circuit.add(end, circuit.multiply(circuit.subtract(middle, end), circuit.inverse(u)))
        moved = circuit.multiply(circuit.substitute(body, {y: path}), circuit.derivative(path, u))
        start, rest = self.cut(moved, u, [arb(2) ** bits for bits in (3, 4, 5, 6, 8, 12, 24, 48, 96, 192, 384)])
        s = Node("variable")
        stretched = circuit.substitute(circuit.multiply(moved, u), {u: circuit.call("exp", s)})
        return self.quadrature(stretched, s, fmpq(0), start.log()) + rest

    def series(self, node: Node) -> Number:
        (body, low), u = node.args, node.data
        first = int(self(low).p)
        start, rest = self.cut(body, u, [arb(max(first, 0) + (_MAX_TERMS >> shift)) for shift in range(7, -1, -1)])
        terms = range(first, int(start.unique_fmpz()) + 1)
        return sum(_Beneath(self, u, fmpq(count), analytic=False)(body) for count in terms) + rest

    def limit(self, node: Node) -> Number:
        (value, body), u = node.args, node.data
        if any(isinstance(self(variable), acb) for variable in node.variables):
            raise Undefined
        with suppress(Undefined):
            return self(value)
        ball = tails.limit(body, u, arb(2) ** ctx.prec, self)
        if not ball.rad() < _tolerance():  # The body may go on oscillating.
            raise Undefined
        return ball

    def cut(self, body: Node, u: Node, starts: list[arb]) -> tuple[arb, arb]:
        """The first start whose tail is negligible, or else the last that has a bound, with the bound."""
        if any(isinstance(self(variable), acb) for variable in body.variables - {u}):
            raise Undefined
        nearby, found = (
            _Nearby({variable: self(variable) for variable in body.variables - {u}}, self.deadline),
            None,
        )
        for start in starts:
            try:
                found = start, tails.tail(body, u, start, nearby)
            except Undefined:
                continue
            if abs(found[1]) < _tolerance():
                break
        if found is None:
            raise Undefined
        return found

    def quadrature(self, body: Node, y: Node, low: Number, high: Number) -> Number:
        def integrand(value: acb, analytic: bool) -> acb:
            try:  # FLINT cannot pass an exception on.
                return acb(_Beneath(self, y, value, analytic)(body))
            except Undefined:
                return acb("nan")

        tolerance = _tolerance()
        total = acb.integral(
            integrand, low, high, rel_tol=tolerance, abs_tol=tolerance, eval_limit=ctx.prec**2, use_heap=True
        )
        return balls.finite(total if isinstance(self, _Beneath) and self.is_complex else total.real)


def _tolerance() -> arb:
    return arb(2) ** -(ctx.prec * 3 // 4)


class _Beneath(Point):
    """The point `outer`, with a value for the variable of an integral or series.

    With `analytic`, a result also shows that the formula is holomorphic on the ball, as quadrature needs.
    """

    def __init__(self, outer: Point, variable: Node, value: Number, analytic: bool) -> None:
        if time.monotonic() > outer.deadline:
            raise Undefined
        super().__init__({variable: value}, outer.deadline)
        self.outer, self.variable, self.analytic = outer, variable, analytic or outer.analytic
        self.is_complex: bool = isinstance(value, acb) or (isinstance(outer, _Beneath) and outer.is_complex)

    def evaluate(self, node: Node) -> Number:
        return super().evaluate(node) if self.variable in node.variables else self.outer(node)


class _Nearby(Point):
    """A point at which each variable that was differentiated under an integral sign is a small ball."""

    def evaluate(self, node: Node) -> Number:
        value = super().evaluate(node)
        return value + arb(0, 2.0**-20) if node.operation == "near" else value
