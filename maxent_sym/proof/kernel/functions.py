"""All that the normal form knows of special functions, beyond that equal arguments give equal values."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sympy
from gmpy2 import mpq

from maxent_sym.proof.kernel import powers
from maxent_sym.proof.kernel.terms import (
    BINOMIAL,
    FACTORIAL,
    GAMMA,
    NONNEGATIVE,
    ONE,
    PI,
    POSITIVE,
    Atom,
    Name,
    Poly,
    constant,
    symbol,
)

if TYPE_CHECKING:
    from maxent_sym.proof.kernel.algebra import Algebra

TABULATED = (sympy.sin, sympy.cos, sympy.atan, sympy.erf)
SINE, COSINE = WAVES = Name(sympy.sin), Name(sympy.cos)  # They lie between -1 and 1.
_MAX_STEPS = 32  # of a recurrence


def slope(algebra: Algebra, call: Atom) -> Poly | None:
    """The derivative, by its argument, of a function that is smooth everywhere."""
    inner = call.args[0]
    match call.head[0].symbol:
        case sympy.sin:
            return symbol(COSINE, inner).poly
        case sympy.cos:
            return -symbol(SINE, inner).poly
        case sympy.atan:
            return powers.inverse(algebra, ONE + inner**2)
        case sympy.erf:
            root = powers.power(algebra, symbol(PI).poly, constant(mpq(-1, 2)))
            return (root * powers.exp(algebra, -(inner**2))).scaled(2)
    return None


def is_regular(algebra: Algebra, call: Atom) -> bool:
    """Whether the function is seen to be smooth and positive at the call's arguments."""
    if call.head[0] == BINOMIAL:
        top, bottom = call.args
        return algebra.sign(bottom) | algebra.sign(top - bottom) <= NONNEGATIVE
    return call.head[0] == GAMMA and algebra.sign(call.args[0]) == POSITIVE


def reduced(algebra: Algebra, call: Atom) -> Poly:
    """The call after `gamma(t + 1) = t gamma(t)` for `t > 0`, and the like for factorials, or its value at 0."""
    name, orders = call.head
    if name.symbol in TABULATED and not call.args[0]:
        return ONE if name == COSINE else call.args[0]
    if name not in (GAMMA, FACTORIAL, BINOMIAL) or any(orders) or algebra.blind:
        return call.poly
    if name == BINOMIAL:
        return ONE if not call.args[1] and is_regular(algebra, call) else call.poly
    (t,) = call.args
    if name == GAMMA and t.is_integer and algebra.sign(t) == POSITIVE:
        return reduced(algebra, symbol(FACTORIAL, t - ONE))
    if 1 <= t.offset <= _MAX_STEPS and algebra.sign(factor := t - ONE if name == GAMMA else t) == POSITIVE:
        return factor * reduced(algebra, symbol(name, t - ONE))
    return ONE if name == FACTORIAL and not t else call.poly
