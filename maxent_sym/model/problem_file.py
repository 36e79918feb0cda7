"""Problem files: TOML whose keys are the arguments of `Problem`."""

import difflib
import re
import tomllib
from decimal import Decimal
from typing import Any

from maxent_sym.errors import InputError
from maxent_sym.model.files import PathLike, read_text
from maxent_sym.model.text import quoted

MAX_FILE_BYTES = 64_000_000
KEYS = ("support", "variables", "parameters", "moments", "constraints", "prior")
# The time and the memory that `tomllib` takes grow with the square of a dotted key's length.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){40}""")


def read_arguments(path: PathLike) -> dict[str, Any]:
    text = read_text(path, max_bytes=MAX_FILE_BYTES)
    if key := _LONG_KEY.search(text):
        raise InputError(f"{path} has a key with too many dots, {quoted(key[0])}. Keys have three parts at most.")
    try:
        table = tomllib.loads(text, parse_float=_number)
    except RecursionError:
        raise InputError(f"{path} nests its lists too deeply. A support needs two levels at most.") from None
    except (ValueError, ArithmeticError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Put straight quotes round expressions, as in "x^2" = "9/2".'
        ) from None
    return arguments_from(table, str(path))


def arguments_from(table: dict[str, Any], source: str) -> dict[str, Any]:
    for key in table:
        if key not in KEYS:
            close = difflib.get_close_matches(key[:40], KEYS, 1)
            remedy = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(KEYS)}."
            raise InputError(f"{source} has the unknown key {quoted(key)}. {remedy}")
    constraints = table.get("constraints")
    if isinstance(constraints, dict) and (misplaced := set(KEYS) & set(constraints) - _variable_names(table)):
        raise InputError(f"In {source}, {min(misplaced)} stands under [constraints]. Move it above that line.")
    if "support" not in table:
        raise InputError(f"{source} has no support. Add a line such as: support = [1, 2, 3, 4, 5, 6]")
    if isinstance(moments := table.get("moments"), dict):
        orders = {int(k) if k.isdecimal() and len(k) < 9 else k: target for k, target in moments.items()}
        if len(orders) < len(moments):
            raise InputError(f"{source} gives one order twice under [moments]. Keep one.")
        return {**table, "moments": orders}
    return table


def _variable_names(table: dict[str, Any]) -> set[str]:
    names = table.get("variables")
    return set(map(str, names)) if isinstance(names, list) else {str(names)}


def _number(text: str) -> float | Decimal:
    """Keep every digit that was written. A float does so for most numbers, and is far quicker to use."""
    return value if repr(value := float(text)) == text else Decimal(text)
