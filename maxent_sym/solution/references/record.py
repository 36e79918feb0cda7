"""A solution as plain data: numbers as decimal strings, and error bounds that cover the rounding to them."""

import sys
from decimal import ROUND_UP, Context, Decimal
from typing import Any, NamedTuple

from flint import arb

from maxent_sym.model.balls import from_mpf, largest, to_mpf
from maxent_sym.model.precision import bits_for, precision
from maxent_sym.solution.report import decimal
from maxent_sym.solution.solution import Solution

_FLOAT_LENGTH = 17


class Decimals(NamedTuple):
    """A solution's numbers, or their error bounds, as strings. None stands where it has none."""

    multipliers: Any
    log_partition: Any
    entropy: Any
    objective: Any
    probabilities: Any


def results(solution: Solution) -> dict[str, Any]:
    """The solution's attributes, ready for JSON."""
    texts = decimals(solution)
    return {
        "status": str(solution.status),
        "digits": solution.digits,
        "certified": solution.certified,
        **texts._asdict(),
        "errors": bounds(solution, texts)._asdict(),
        **remarks(solution),
    }


def remarks(solution: Solution) -> dict[str, Any]:
    return {
        "extra_digits": solution.extra_digits,
        "surviving_digits": solution.surviving_digits,
        "formulation": str(solution.formulation),
        "backend": str(solution.backend),
    }


def decimals(solution: Solution) -> Decimals:
    short, long = _lengths(solution)
    return Decimals(
        None if solution.multipliers is None else _multipliers(solution, long),
        None if solution.log_partition is None else _text(solution.log_partition, long),
        _text(solution.entropy, short),
        _text(solution.objective, short),
        None if solution.probabilities is None else [_text(each, short) for each in solution.probabilities],
    )


def bounds(solution: Solution, texts: Decimals) -> Decimals:
    """The solution's own bounds, widened to hold for `texts`."""

    def bound(text: str, value: Any, error: Any) -> Any:
        return text and rounded_up(abs(arb(text) - as_ball(value)) + as_ball(error))

    errors = solution.errors
    with precision(bits_for(_lengths(solution)[1]) + 32):
        return Decimals(
            texts.multipliers and [*map(bound, texts.multipliers, solution.multipliers, errors.multipliers or ())],
            bound(texts.log_partition, solution.log_partition, errors.log_partition),
            bound(texts.entropy, solution.entropy, errors.entropy),
            bound(texts.objective, solution.objective, errors.objective),
            texts.probabilities and _relative_bound(solution, texts.probabilities),
        )


def in_floats(solution: Solution) -> bool:
    return isinstance(solution.entropy, float)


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


def _lengths(solution: Solution) -> tuple[int, int]:
    """One digit more than was asked for keeps the relative error, rounding included, below `10**-digits`."""
    short = _FLOAT_LENGTH if in_floats(solution) else solution.digits + 1
    return short, short + solution.extra_digits


def _text(value: Any, length: int) -> str:
    return repr(float(value)) if value and isinstance(value, float) else decimal(value, length).removesuffix(".")


def _multipliers(solution: Solution, length: int) -> list[str]:
    """Where floats are too short to rebuild `p`, the search's own digits follow theirs."""
    texts = [_text(each, length) for each in solution.multipliers]
    if solution.extra_digits <= 2 or not in_floats(solution):
        return texts
    longer = [_text(each, length) for each in solution.proposal.multipliers]
    return [new if float(new) == float(old) else old for old, new in zip(texts, longer, strict=True)]


def _relative_bound(solution: Solution, texts: list[str]) -> str:
    if in_floats(solution):
        rounding = arb(sys.float_info.epsilon / 2)
    else:
        rounding = largest(from_mpf(p) / arb(text) - 1 for p, text in zip(solution.probabilities, texts) if p)
    return rounded_up(rounding + (1 + rounding) * as_ball(solution.errors.probabilities))
