"""Expression text, read by recursive descent against an allow-list. Nothing is ever executed."""

import difflib
import operator
import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NoReturn

import sympy

from maxent_sym.errors import InputError
from maxent_sym.model import operations
from maxent_sym.model.operations import CONSTANTS, FUNCTIONS, as_number
from maxent_sym.model.patience import OutOfTime, within
from maxent_sym.model.text import quoted

MAX_LENGTH = 250_000
MAX_TOKENS = 20_000
MAX_NESTING = 40
MAX_SECONDS = 4

NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
NAME = r"[^\W\d]\w*"
_TOKEN = re.compile(rf"({NUMBER})|({NAME}(?:\.{NAME})?)|(\*\*|[<>=!]=|\S)")
_TYPOGRAPHY = str.maketrans({"−": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "∞": "oo"})
_RELATIONS = {"<": sympy.Lt, "<=": sympy.Le, ">": sympy.Gt, ">=": sympy.Ge, "==": sympy.Eq, "!=": sympy.Ne}
_NOTHING: Mapping[str, Any] = MappingProxyType({})


def parse(
    text: str,
    names: Mapping[str, Any] = _NOTHING,
    functions: Mapping[str, Callable[..., Any]] = _NOTHING,
) -> Any:
    """Read `text`, in which `names` and `functions` may appear beside the built-in ones.

    `^` is a power, `ln` is `log`, decimals are exact, and any name may be used, `lambda` too.
    Arguments in round brackets, as in `(i, 1, n)`, are tuples; `p[i]` indexes an `IndexedBase`.

    >>> parse("-lambda^2 + ln(0.5)", {"lambda": sympy.Symbol("lambda")})
    -lambda**2 - log(2)
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"Cannot read {quoted(text)}: it is longer than {MAX_LENGTH:,} characters.")
    reader = _Reader(text.translate(_TYPOGRAPHY), names, functions)
    try:
        return within(MAX_SECONDS, reader.whole)
    except OutOfTime:
        reader.fail(f"SymPy works on it for over {MAX_SECONDS} seconds. Simplify it, or give its values as numbers")


class _Reader:
    """One method per level of precedence, loosest first."""

    def __init__(self, text: str, names: Mapping[str, Any], functions: Mapping[str, Callable[..., Any]]):
        self.text, self.names, self.functions = text, names, functions
        self.tokens = list(_TOKEN.finditer(text))
        self.position = self.depth = 0

    def whole(self) -> Any:
        if len(self.tokens) > MAX_TOKENS:
            self.fail(f"it has more than {MAX_TOKENS:,} symbols")
        value = self.relation()
        if self.position < len(self.tokens):
            self.unexpected()
        if isinstance(value, sympy.Basic) and value.has(sympy.nan, sympy.zoo, sympy.AccumBounds):
            self.fail("its value is undefined, as after a division by zero")
        return value

    def relation(self) -> Any:
        left, links = self.total(), []
        while sign := self.take(*_RELATIONS):
            right = self.total()
            links.append(self.apply(_RELATIONS[sign], self.number(left), self.number(right)))
            left = right
        return self.apply(sympy.And, *links) if links else left

    def total(self) -> Any:
        terms = [self.product()]
        while sign := self.take("+", "-"):
            term = self.product()
            terms.append(term if sign == "+" else self.apply(operator.neg, self.number(term)))
        return terms[0] if len(terms) == 1 else self.apply(operations.total, terms)

    def product(self) -> Any:
        factors = [self.signed()]
        while sign := self.take("*", "/"):
            factor = self.signed()
            factors.append(factor if sign == "*" else self.apply(operator.pow, self.number(factor), -1))
        return factors[0] if len(factors) == 1 else self.apply(operations.product, factors)

    def signed(self) -> Any:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"it is nested more than {MAX_NESTING} deep")
        if sign := self.take("+", "-"):
            value = self.signed()
            value = value if sign == "+" else self.apply(operator.neg, self.number(value))
        else:
            value = self.atom()
            if self.take("^", "**"):
                value = self.apply(operations.power, value, self.signed())
        self.depth -= 1
        return value

    def atom(self) -> Any:
        if self.take("("):
            items = self.items(")")
            return items[0] if len(items) == 1 else sympy.Tuple(*items)
        if self.position == len(self.tokens) or self.tokens[self.position][3]:
            self.unexpected()
        number, name, _ = self.tokens[self.position].groups()
        self.position += 1
        if number:
            return operations.decimal_value(number)
        if self.take("("):
            return self.apply(self.look_up(name, "function", self.functions, FUNCTIONS), *self.items(")"))
        value = self.look_up(name, "name", self.names, CONSTANTS)
        if self.take("["):
            if not isinstance(value, sympy.IndexedBase):
                self.fail(f"{name} takes no index")
            return self.apply(operator.getitem, value, tuple(self.items("]")))
        return value

    def items(self, closing: str) -> list[Any]:
        items = [self.relation()]
        while self.take(","):
            items.append(self.relation())
        if not self.take(closing):
            self.unexpected()
        return items

    def take(self, *signs: str) -> str | None:
        if self.position < len(self.tokens) and (sign := self.tokens[self.position][3]) in signs:
            self.position += 1
            return sign
        return None

    def look_up(self, name: str, kind: str, given: Mapping[str, Any], built_in: Mapping[str, Any]) -> Any:
        for table in given, built_in:
            try:
                return table[name]
            except KeyError:
                continue
        if kind == "function" and name in self.names:
            self.fail(f"{name} is not a function. For a product, write {name}*(...)")
        close = difflib.get_close_matches(name[:40], [*given, *built_in], 1) or list(given)[:12]
        remedy = f". Did you mean {' or '.join(close)}?" if close else ""
        return self.fail(f"the {kind} {quoted(name)} is not known{remedy}")

    def number(self, value: Any) -> Any:
        return self.apply(as_number, value)

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return function(*arguments)
        except OverflowError as error:
            self.fail(str(error))
        except InputError:
            raise
        except Exception as error:  # SymPy and mpmath refuse arguments with errors of every kind.
            self.fail(f"the operation before {self.place()} cannot take these arguments ({quoted(error, 120)})")

    def place(self) -> str:
        at_end = self.position == len(self.tokens)
        return "the end" if at_end else f"column {self.tokens[self.position].start() + 1}"

    def unexpected(self) -> NoReturn:
        if self.position == len(self.tokens):
            self.fail("it ends too soon")
        token = self.tokens[self.position]
        remedy = ". Write a product with *, as in 2*x" if token[3] in (None, "(") else ""
        self.fail(f"{quoted(token[0])} at {self.place()} is out of place{remedy}")

    def fail(self, reason: str) -> NoReturn:
        raise InputError(f"Cannot read {quoted(self.text)}: {reason}{'' if reason[-1] == '?' else '.'}") from None
