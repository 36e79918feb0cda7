"""The options of the energy-based models, and their checks."""

from enum import StrEnum
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted

MAX_LISTED_SPINS = 24

_Choice = TypeVar("_Choice", bound=StrEnum)


class Method(StrEnum):
    AUTO = "auto"
    EXACT = "exact"
    PSEUDOLIKELIHOOD = "pseudolikelihood"
    MONTECARLO = "montecarlo"


class Coding(StrEnum):
    SPIN = "spin"
    BINARY = "binary"


def choice(options: type[_Choice], given: object, what: str) -> _Choice:
    """The option of this name, whatever its case, spaces and hyphens."""
    try:
        return options("".join(filter(str.isalnum, str(given).lower())))
    except ValueError:
        raise InputError(f"The {what} is {quoted(given)}. Choose one of: {', '.join(options)}.") from None


def whole_number(given: Any, what: str, low: int, high: int) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or not low <= int(given) <= high:
        raise InputError(f"{what} is {quoted(given)}. Give a whole number from {low} to {high:,}.")
    return int(given)


def generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(f"rng is {quoted(rng)}. Give a NumPy generator, or a seed of 0 or more.") from None


def check_listable(n: int, remedy: str) -> None:
    if n > MAX_LISTED_SPINS:
        raise InputError(f"States are listed for at most {MAX_LISTED_SPINS} spins, not {n}. Use {remedy}.")
