"""Another solver's numbers, as a command is given them."""

import json
import os
import re
from typing import Any

import numpy as np

from maxent_sym.errors import InputError
from maxent_sym.model.data.table import MAX_FILE_BYTES, read_table
from maxent_sym.model.files import read_text
from maxent_sym.model.text import quoted

_SEPARATORS = re.compile(r"[\s,;\[\]]+")


def read_numbers(given: str, name: str) -> list[Any]:
    """Numbers with every digit kept: listed in `given` itself, or in the file that it names.

    A file holds such a list, as JSON or as NumPy prints it; a JSON object with the key `name`; or a table,
    whose column of that name, or else its last, is taken.

    >>> read_numbers("[0.37, -1e-3]", "multipliers")
    ['0.37', '-1e-3']
    """
    if not os.path.exists(given):
        if re.search(r"\.[A-Za-z]{3,4}$", given):
            raise InputError(f"Cannot read the {name}: there is no file {quoted(given)}.")
        return _listed(given)
    text = read_text(given, max_bytes=MAX_FILE_BYTES).strip()
    if text.startswith("{"):
        return _from_object(text, given, name)
    if text.startswith("[") or "\n" not in text:
        return _listed(text)
    table = read_table(given)
    stem = name.removesuffix("s").removesuffix("ie")  # So that the singular matches too.
    named = [j for j, each in enumerate(table.names) if each.lower().startswith(stem)]
    column = table.at(named[0] if len(named) == 1 else len(table.names) - 1)
    if np.any(column.codes < 0):
        raise InputError(f"A value is missing on {column.place(-1)} in {given}. Give one for each row.")
    levels = column.numbers
    return [levels[code] for code in column.codes]


def _listed(text: str) -> list[str]:
    if "." not in text and "[" not in text and (pair := re.search("[0-9]+,[0-9]+", text)):
        raise InputError(
            f"{quoted(pair[0])} may be one number or two. Write decimals with a point, or put a space after each comma."
        )
    return [each.strip('"') for each in _SEPARATORS.split(text) if each]


def _from_object(text: str, source: str, name: str) -> list[Any]:
    try:
        numbers = json.loads(text, parse_float=str, parse_int=str).get(name)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON: {error}.") from None
    if not isinstance(numbers, list):
        raise InputError(f'{source} has no list under the key "{name}". Put the numbers there.')
    return numbers
