"""Bounds on a function of u for every u past some point, and so on the tail of its integral or sum."""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from flint import arb, fmpq

from maxent_sym.proof.refuter import balls
from maxent_sym.proof.refuter.balls import Number, Undefined
from maxent_sym.proof.refuter.circuit import Node


class Growth(NamedTuple):
    """The value is c * u**a * exp(b * u**d), with c, a and b somewhere in their balls. d is exact."""

    c: arb
    a: arb = arb(0)
    b: arb = arb(0)
    d: arb = arb(0)


def tail(body: Node, u: Node, start: arb, constant: Callable[[Node], Number]) -> arb:
    """A ball that holds both the integral of `body` from `start` up, and its sum over the integers above."""
    bounds = _Bounds(u, start, constant)
    growth = bounds.of(body)
    if growth.b == 0:
        if not growth.a < -1:
            raise Undefined
        excess = growth.a.upper() + 1
        return growth.c * _up_to(start**excess / -excess)
    # The body is at most sup(body * u**2) / u**2.
    return bounds.span(growth._replace(a=growth.a + 2)) * _up_to(1 / start)


def limit(body: Node, u: Node, start: arb, constant: Callable[[Node], Number]) -> arb:
    """A ball that holds every value of `body` from `start` up, and so its limit."""
    bounds = _Bounds(u, start, constant)
    return bounds.span(bounds.of(body))


def _up_to(bound: arb) -> arb:
    return balls.finite(bound).union(0)


class _Bounds:
    def __init__(self, u: Node, start: arb, constant: Callable[[Node], Number]) -> None:
        self.u, self.start, self.constant = u, start, constant
        self.known = {u: Growth(arb(1), arb(1))}

    def of(self, node: Node) -> Growth:
        if node not in self.known:
            self.known[node] = self.find(node) if self.u in node.variables else Growth(arb(self.constant(node)))
        return self.known[node]

    def find(self, node: Node) -> Growth:
        match node.operation:
            case "add":
                return self.add([self.of(arg) for arg in node.args])
            case "multiply":
                return reduce(self.multiply, map(self.of, node.args))
            case "power":
                base, exponent = node.args
                if self.u in exponent.variables:
                    return self.exp(self.multiply(self.of(exponent), self.log(self.of(base))))
                degree = self.constant(exponent)
                if base.data == "gamma" and degree < 0:
                    (c, a, b, d), degree = self.over_gamma(self.of(base.args[0])), -degree
                else:
                    c, a, b, d = self.of(base)
                return Growth(arb(balls.power(c, degree)), a * degree, b * degree, d)
            case "call":
                return self.call(node.data, self.of(node.args[0]))
            case "branch" if sign := balls.sign(self.of(node.args[0]).c):
                return self.of(balls.chosen(node, sign))
            case "guard":
                self.of(node.args[1])
                return self.of(node.args[0])
        raise Undefined

    def call(self, name: str, argument: Growth) -> Growth:
        if name in ("sin", "cos", "atan", "erf"):
            return Growth(arb(0, 2))
        if name in ("exp", "log"):
            return getattr(self, name)(argument)
        return Growth(balls.call(name, self.span(argument)))

    def over_gamma(self, x: Growth) -> Growth:
        """Cutting Euler's integral at any k > 0 shows that gamma(x) >= k**(x - 1) exp(-k), for x >= 1."""
        k = self.start
        if not (x.b == 0 and x.a >= 0 and x.c * k**x.a >= 1):
            raise Undefined
        return self.multiply(Growth(_up_to(k * k.exp())), self.exp(x._replace(c=-x.c * k.log())))

    def span(self, growth: Growth) -> arb:
        """A ball of all its values."""
        c, a, b, d = growth
        if b == 0 and a == 0:
            return c
        a, b = a.upper(), b.upper()
        if b <= 0 and a + b * d * self.start**d <= 0:  # Then it falls from `start` on.
            return c * _up_to(self.start**a * (b * self.start**d).exp())
        raise Undefined

    def multiply(self, first: Growth, second: Growth) -> Growth:
        if first.b == 0 or (second.b != 0 and second.d > first.d):
            first, second = second, first
        if second.b == 0 or second.d == first.d:
            share = arb(1)
        elif second.d < first.d:
            share = _up_to(self.start ** (second.d - first.d))
        else:
            raise Undefined
        return Growth(first.c * second.c, first.a + second.a, first.b + second.b * share, first.d)

    def add(self, terms: list[Growth]) -> Growth:
        """Factor out the term that dominates, or else an envelope a little above one of them."""
        envelopes = [Growth(arb(1), a.upper(), (b.upper() + abs(b.upper()) / 8).upper(), d) for _, a, b, d in terms]
        for leader in *terms, *envelopes:
            divisor = Growth(arb(1), -leader.a, -leader.b, leader.d)
            try:
                parts = [t.c if t is leader else self.span(self.multiply(t, divisor)) for t in terms]
            except Undefined:
                continue
            return leader._replace(c=sum(parts))
        raise Undefined

    def exp(self, argument: Growth) -> Growth:
        if argument.b == 0 and argument.a > 0 and argument.a.is_exact():
            return Growth(arb(1), b=argument.c, d=argument.a)
        return Growth(balls.call("exp", self.span(argument)))

    def log(self, argument: Growth) -> Growth:
        c, a, b, d = argument
        terms = [Growth(balls.call("log", c))]
        if not a.is_zero():
            terms.append(Growth(a * _up_to(arb(3)), arb(fmpq(1, 8))))  # 0 <= ln u <= 3 u**(1/8)
        if not b.is_zero():
            terms.append(Growth(b, d))
        return self.add(terms)
