"""The sign of an exact constant: by balls where it is not zero, and by algebra where it is."""

import sympy
from flint import arb
from sympy import Expr

from maxent_sym.errors import UndecidedError
from maxent_sym.model.evaluation import MAX_EXTRA_BITS, ball, evaluate
from maxent_sym.model.precision import precision
from maxent_sym.model.text import quoted

_MAX_SIMPLIFIED = 400  # operations; `simplify` has no time limit of its own


def sign(number: Expr) -> int:
    if number.is_Rational:
        return (number.p > 0) - (number.p < 0)
    if number.is_infinite:
        return 1 if number > 0 else -1
    with precision(256):
        value = arb(evaluate(number, {})[0])
        if value.contains(0):
            if vanishes(number):
                return 0
            value = ball(number)
    if value.contains(0):
        raise UndecidedError(
            f"Cannot tell whether {quoted(number)} is 0: algebra does not show it, and "
            f"{MAX_EXTRA_BITS:,} bits do not rule it out. "
            "Write the targets and the observables in the same terms, or as rationals."
        )
    return 1 if value > 0 else -1


def vanishes(expression: Expr) -> bool:
    """Whether SymPy's algebra reduces the expression to 0."""
    factored = expression.replace(
        lambda each: isinstance(each, sympy.log) and each.args[0].is_Rational,
        lambda each: sum(
            power * sympy.log(factor) for factor, power in sympy.factorrat(each.args[0], limit=10**5).items()
        ),
    )
    numerator = sympy.expand(sympy.together(sympy.expand_log(factored)).as_numer_denom()[0])
    return numerator == 0 or (sympy.count_ops(numerator) <= _MAX_SIMPLIFIED and sympy.simplify(numerator) == 0)
