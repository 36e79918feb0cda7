"""Operations on exact rationals and on balls. A result is exact or encloses the truth."""

from typing import Any

from flint import acb, arb, fmpq

from maxent_sym.proof.refuter.circuit import Node

Number = Any  # fmpq or arb; under an integral sign, also acb

_EXACT_BITS = 20_000
_EXACT_VALUES = {("exp", 0): 1, ("log", 1): 0, ("sin", 0): 0, ("cos", 0): 1, ("atan", 0): 0, ("erf", 0): 0}


class Undefined(Exception):
    """The formula has no real value at this point, or none that could be enclosed."""


def sign(value: Number) -> int | None:
    """-1, 0 or 1, if that is certain."""
    return 1 if value > 0 else -1 if value < 0 else 0 if value == 0 else None


def finite(value: Number) -> Number:
    if isinstance(value, fmpq) or value.is_finite():
        return value
    raise Undefined


def power(base: Number, exponent: Number) -> Number:
    """The real power, in which 0**0 is 1. A complex base must keep clear of the branch cut."""
    if isinstance(exponent, fmpq) and exponent.q == 1:
        return _whole_power(base, int(exponent.p))
    if isinstance(base, acb) or isinstance(exponent, acb):
        return finite((call("log", base) * exponent).exp())
    if base == 0 and exponent > 0:
        return fmpq(0)
    if not base > 0:
        raise Undefined
    if isinstance(base, fmpq) and isinstance(exponent, fmpq) and exponent.q < 100:
        degree = int(exponent.q)
        root = fmpq(base.p.root(degree), base.q.root(degree))
        if root**degree == base:
            return _whole_power(root, int(exponent.p))
    return finite(arb(base) ** arb(exponent))


def _whole_power(base: Number, exponent: int) -> Number:
    if isinstance(base, fmpq):
        if exponent < 0 and base == 0:
            raise Undefined
        if base.height_bits() * abs(exponent) < _EXACT_BITS:
            return base**exponent
    if isinstance(base, acb):
        return finite(base**exponent)
    return finite((acb(base) ** exponent).real)  # arb's own power fails on a ball that holds 0.


def call(name: str, argument: Number) -> Number:
    if isinstance(argument, fmpq):
        if argument.q == 1 and (known := _EXACT_VALUES.get((name, int(argument.p)))) is not None:
            return fmpq(known)
        if name == "floor":
            return fmpq(argument.floor())
        argument = arb(argument)
    if isinstance(argument, acb):
        if name == "log":
            return finite(argument.log(analytic=True))
        if name == "floor" or (name == "atan" and argument.real.contains(0) and not abs(argument.imag) < 1):
            raise Undefined
    return finite(getattr(argument, name)())


def chosen(node: Node, test_sign: int) -> Node:
    """The argument of a branch that applies when its test has this sign."""
    return node.args[2 + test_sign]
