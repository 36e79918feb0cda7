"""A solution as plain data: numbers as decimal strings, and error bounds that cover the rounding to them."""

import sys
from collections.abc import Sequence
from decimal import ROUND_UP, Context, Decimal
from typing import Any

from flint import arb

from maxent_sym.model.balls import from_mpf, largest, to_mpf
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.solution.report import decimal
from maxent_sym.solution.solution import Solution

_FLOAT_LENGTH = 17


def results(solution: Solution) -> dict[str, Any]:
    """Everything but the problem and the proposal, under the names of the solution's attributes."""
    in_floats, errors = isinstance(solution.entropy, float), solution.errors
    # One digit more than was asked for keeps the relative error, rounding included, below 10**-digits.
    short = _FLOAT_LENGTH if in_floats else solution.digits + 1
    long = short + solution.extra_digits
    values: dict[str, Any] = {"multipliers": None}
    bounds: dict[str, Any] = {"multipliers": None}
    with precision(bits_for(long) + 32):
        if solution.multipliers is not None and errors.multipliers is not None:
            texts = values["multipliers"] = _multipliers(solution, long)
            bounds["multipliers"] = list(map(_bound, texts, solution.multipliers, errors.multipliers))
        for name, length in ("log_partition", long), ("entropy", short), ("objective", short):
            value = getattr(solution, name)
            values[name] = None if value is None else _text(value, length)
            bounds[name] = None if value is None else _bound(values[name], value, getattr(errors, name))
        values["probabilities"], bounds["probabilities"] = (
            (None, None)
            if solution.probabilities is None
            else _probabilities(solution.probabilities, errors.probabilities, short)
        )
    return {
        "status": str(solution.status),
        "digits": solution.digits,
        "certified": solution.certified,
        **values,
        "errors": bounds,
        "extra_digits": solution.extra_digits,
        "surviving_digits": solution.surviving_digits,
        "formulation": str(solution.formulation),
        "backend": str(solution.backend),
    }


def as_ball(value: Any) -> arb:
    """A float or an mpmath number, exactly."""
    return arb(value) if isinstance(value, float) else from_mpf(value)


def rounded_up(bound: arb) -> str:
    """A decimal of two digits that is no smaller than any number in the ball.

    >>> rounded_up(arb(0.001234)), rounded_up(arb(0))
    ('1.3e-3', '0')
    """
    if bound.is_zero():
        return "0"
    with precision(64):
        mantissa, _, exponent = decimal(to_mpf((bound.abs_upper() * 1.0001).upper()), 6).partition("e")
    mantissa, _, shift = f"{Context(2, ROUND_UP).plus(Decimal(mantissa)):e}".partition("e")
    return f"{mantissa}e{int(exponent or 0) + int(shift)}"


def _text(value: Any, length: int) -> str:
    return (repr(float(value)) if value else "0") if isinstance(value, float) else decimal(value, length)


def _multipliers(solution: Solution, length: int) -> list[str]:
    """Where floats are too short to rebuild `p`, the search's own digits follow theirs."""
    texts = [_text(each, length) for each in solution.multipliers]
    if solution.extra_digits <= 2 or not isinstance(solution.entropy, float):
        return texts
    longer = (decimal(each, length) for each in solution.proposal.multipliers)
    return [new if float(new) == float(old) else old for old, new in zip(texts, longer, strict=True)]


def _bound(text: str, value: Any, error: Any) -> str:
    return rounded_up(abs(arb(text) - as_ball(value)) + as_ball(error))


def _probabilities(values: Sequence[Any], error: Any, length: int) -> tuple[list[str], str]:
    texts = [_text(each, length) for each in values]
    if isinstance(values[0], float):
        rounding = arb(sys.float_info.epsilon / 2)
    else:
        rounding = largest(from_mpf(each) / arb(text) - 1 for each, text in zip(values, texts) if each)
    return texts, rounded_up(rounding + (1 + rounding) * as_ball(error))
