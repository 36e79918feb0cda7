r"""LaTeX formulas as SymPy terms. A formula is read whole, or `Unread` gives the place and the reason.

A sum, a product or a derivative operator reaches to the end of its term. An integral reaches to its
differential, or to the end of the term if the differential comes first. A function without brackets takes one
factor. Where authors differ, as in `a/bc` or `\ln x y`, brackets are asked for.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import MappingProxyType

import sympy
from sympy import Basic, Expr, Symbol

from maxent_sym.errors import InputError
from maxent_sym.model import operations
from maxent_sym.model.expression import MAX_NESTING
from maxent_sym.model.operations import FUNCTIONS
from maxent_sym.model.text import quoted
from maxent_sym.notation.reader import binders, derivatives, ellipsis, functions, names, subscripts
from maxent_sym.notation.reader.macros import Macro, Unread
from maxent_sym.notation.reader.statements import Statement, statements
from maxent_sym.notation.reader.syntax import Chain, Group, Item, Term, parse, row_of
from maxent_sym.notation.reader.tokens import Token, tokenize
from maxent_sym.notation.reader.usage import usage
from maxent_sym.notation.reader.vocabulary import Vocabulary
from maxent_sym.proof.definitions import free_symbols

MAX_SIDES = 500

_ENCLOSING = {r"\lvert": "Abs", r"\lfloor": "floor", r"\lceil": "ceiling"}
_NO_MACROS: Mapping[str, Macro] = MappingProxyType({})


@dataclass(frozen=True)
class Formula:
    """`sides[0] relations[0] sides[1] ...`, for each `(index, low, high)` in `ranges`.

    A relation is one of `=`, `:=`, `!=`, `<`, `<=`, `>` and `>=`, and `offsets` says where each stands.
    """

    sides: tuple[Expr, ...]
    relations: tuple[str, ...] = ()
    offsets: tuple[int, ...] = ()
    ranges: tuple[tuple[Symbol, Expr, Expr], ...] = ()


def from_latex(latex: str, vocabulary: Vocabulary | None = None, macros: Mapping[str, Macro] = _NO_MACROS) -> Basic:
    r"""One expression or one relation, in the standard symbols unless a `vocabulary` is given.

    >>> from_latex(r"-\sum_i p_i \ln p_i")
    -Sum(log(p[i])*p[i], (i, 1, n))
    """
    found = statements(tokenize(latex, 0, len(latex), macros))
    if len(found) != 1:
        raise Unread(f"it holds {len(found)} formulas, where one is needed")
    formula = read_statement(found[0], vocabulary or Vocabulary.standard())
    if len(formula.sides) > 2 or formula.ranges:
        raise Unread("it is more than one expression or relation")
    left, *right = formula.sides
    return functions.relation(left, formula.relations[0], right[0]) if right else left


def read_statement(statement: Statement, vocabulary: Vocabulary) -> Formula:
    """Read a statement, adding to the vocabulary the names that are new."""
    chain = parse(statement.tokens)
    if len(chain.sides) > MAX_SIDES:
        raise Unread(f"the chain has more than {MAX_SIDES} steps", statement.tokens[0].offset)
    reader = Reader(vocabulary, chain)
    with reader.at(statement.tokens[0]):
        ranges = []
        for start, end in statement.ranges:
            low, high = parse(start).sides[1], reader.value([parse(end)])
            ranges.append((vocabulary.index(start[0].value), reader.total(low), high))
        sides = vocabulary.finish([reader.total(side) for side in chain.sides])
        if free := sorted(reader.paired.intersection(map(str, free_symbols(sympy.Tuple(*sides))))):
            raise InputError(f"{free[0]} is free here, so a sum may or may not run over it. Give the limits")
    signs, offsets = (tuple(getattr(sign, part) for sign in chain.relations) for part in ("value", "offset"))
    return Formula(sides, signs, offsets, tuple(ranges))


class Reader:
    """`bound` holds the variables of the enclosing sums and integrals, and `averaged` that of an average."""

    def __init__(self, vocabulary: Vocabulary, chain: Chain) -> None:
        self.vocabulary, self.chain = vocabulary, chain
        self.usage = usage(chain, vocabulary)
        self.bound: dict[str, Symbol] = {}
        self.averaged: Symbol | None = None
        self.paired: set[str] = set()  # the indices of sums that were taken to run over pairs
        self.depth = 0

    @contextmanager
    def binding(self, *variables: Symbol) -> Iterator[None]:
        outer, self.bound = self.bound, self.bound | {variable.name: variable for variable in variables}
        yield
        self.bound = outer

    @contextmanager
    def at(self, token: Token) -> Iterator[None]:
        """Place at this token any fault that has no place yet."""
        self.depth += 1
        try:
            if self.depth > 2 * MAX_NESTING:
                raise InputError(f"it is nested more than {MAX_NESTING} deep")
            yield
        except Unread:
            raise
        except (InputError, OverflowError) as error:
            raise Unread(str(error).rstrip("."), token.offset) from None
        except (TypeError, ValueError, ArithmeticError, NotImplementedError) as error:
            raise Unread(f"this operation cannot take these arguments ({quoted(error, 120)})", token.offset) from None
        finally:
            self.depth -= 1

    def may_define(self, item: Item) -> bool:
        """Whether the item opens an equation, where a new name may be given its meaning."""
        return bool(self.chain.relations) and self.chain.sides[0][0].items[0] is item

    def values(self, group: Group) -> list[Expr]:
        if signs := [sign for chain in group for sign in chain.relations]:
            raise Unread(f"{signs[0].value} is out of place", signs[0].offset)
        return [self.total(chain.sides[0]) for chain in group]

    def value(self, group: Group) -> Expr:
        if len(group) > 1:
            raise InputError("a list stands where one value is needed")
        return self.values(group)[0]

    def total(self, terms: list[Term]) -> Expr:
        if len(row := row_of([Chain([terms], [])])) == 1 and row[0].is_("OPEN", "{") and row[0].is_bare:
            return self.value(row[0].parts[0])
        values: list[Expr] = []
        remaining = iter(terms)
        for term in remaining:
            if not term.items[0].is_("DOTS") or len(term.items) > 1:
                values.append(self.signed(term))
                continue
            with self.at(term.items[0].token):
                last = next(remaining, None)
                if last is None or last.is_negative != term.is_negative:
                    raise InputError(r"these dots lead to no last term of the same sign. Write a \sum")
                reals = [name for name, symbol in self.vocabulary.scalars.items() if not symbol.is_integer]
                end = self.signed(last)
                if end.is_Symbol and last is not terms[-1]:
                    raise InputError("it is not clear which term these dots lead to. Add brackets")
                values = ellipsis.fill(values, end, {*self.bound, *reals})
        return operations.total(values)

    def signed(self, term: Term) -> Expr:
        value = self.product(term.items)
        return -value if term.is_negative else value

    def product(self, items: list[Item]) -> Expr:
        if not items:
            raise InputError("nothing follows this operator")
        if items[-1].is_("OPERATOR", "at"):
            with self.at(items[-1].token):
                return derivatives.evaluated_at(self, items)
        factors, at = [], 0
        while at < len(items):
            item, is_divisor = items[at], items[at].is_("TIMES", "/")
            with self.at(item.token):
                if item.is_("TIMES"):
                    if not (at and item.is_bare) or at + 1 == len(items):
                        raise InputError(f"{item.value} needs a factor on each side")
                    at += 1
                elif at:
                    _require_clear_product(items[at - 1], item)
                value, end = self.factor(items, at)
                if is_divisor:
                    _require_clear_divisor(items[at:end], items[end:])
                factors.append(1 / value if is_divisor else value)
                at = end
        return operations.product(factors)

    def factor(self, items: list[Item], at: int) -> tuple[Expr, int]:
        """The factor that starts at `items[at]`, and where it ends."""
        item, following = items[at], items[at + 1] if at + 1 < len(items) else None
        with self.at(item.token):
            if item.is_binder:
                return binders.read(self, items, at)
            if item.is_("FUNCTION"):
                return functions.read(self, items, at)
            if derivative := derivatives.read(self, items, at):
                return derivative
            inner = row_of(item.parts[0]) if item.is_("OPEN", "{") and item.below else []
            if len(inner) == 1 and inner[0].is_name:  # as in {w_1}_i
                token = replace(inner[0].token, value=subscripts.whole_name(self, inner[0]))
                item = replace(item, token=token, parts=())
            if item.is_name:
                value, last = names.read(self, item, following)
                return self.raised(value, last), at + 1 + (last is not item)
            is_expectation = item.is_("EXPECTATION") and not item.above
            if is_expectation and following and following.is_bracket and not following.below:
                return self.raised(binders.average(self, following.parts[0], item.below), following), at + 2
            return self.raised(self.atom(item), item), at + 1

    def raised(self, value: Expr, item: Item) -> Expr:
        if item.above:
            match row_of(item.above):
                case [only] if only.is_("OPEN", "(") and only.is_bare and len(row_of(only.parts[0])) == 1:
                    raise InputError("a superscript in brackets may be a label or a derivative, not a power")
            value = operations.power(value, self.value(item.above))
        return FUNCTIONS["factorial"](value) if item.factorial else value

    def atom(self, item: Item) -> Expr:
        token, parts = item.token, item.parts
        if item.is_("OPEN", r"\langle") and not item.primes:
            return binders.average(self, parts[0], item.below)
        if item.is_("OPEN", ".") and item.below and not item.above:
            return derivatives.substituted(self, lambda: self.value(parts[0]), item.below)
        if item.below or item.primes or item.is_("OPEN", "."):
            raise InputError("a subscript or a prime is supported only on a name")
        match token.type:
            case "NUMBER":
                return operations.decimal_value(token.value)
            case "FRACTION" if token.value == "binom":
                return FUNCTIONS["binomial"](*map(self.value, parts))
            case "FRACTION":
                return operations.product([self.value(parts[0]), 1 / self.value(parts[1])])
            case "ROOT":
                degree = self.value(parts[0]) if parts[1:] else sympy.Integer(2)
                return operations.power(self.value(parts[-1]), 1 / degree)
            case "OPEN" if token.value in _ENCLOSING:
                return FUNCTIONS[_ENCLOSING[token.value]](self.value(parts[0]))
            case "OPEN" if token.value == "cases":
                return functions.cases(self, parts[0])
            case "OPEN":
                row = row_of(parts[0])
                if token.value == "{" and (not row or (len(row) > 1 and not item.is_bare)):
                    raise InputError("braces do not show in print, so this has two readings. Use brackets")
                return self.value(parts[0])
            case "OPERATOR":
                raise InputError("this differential or bar belongs to no integral or derivative")
        raise InputError(f"{token.value} is out of place")


def _require_clear_product(before: Item, item: Item) -> None:
    if item.is_("NUMBER"):
        raise InputError(r"a number follows a factor with nothing between. Write \cdot, or put a script in braces")
    is_fraction = item.is_("FRACTION", "frac") and all(
        [each.token.type for each in row_of(part)] == ["NUMBER"] for part in item.parts
    )
    if before.is_("NUMBER") and before.is_bare and is_fraction:
        raise InputError(r"this may be a mixed number. Write \cdot or +")


def _require_clear_divisor(divisor: list[Item], rest: list[Item]) -> None:
    if divisor[0].is_binder:
        is_clear = not any(item.is_("TIMES") for item in divisor)
    elif rest:
        after_bracket = divisor[0].is_("OPEN", "(") and not rest[0].is_("OPEN")
        is_clear = after_bracket or rest[0].is_("TIMES") or rest[0].is_binder
    else:
        is_clear = True
    if not is_clear:
        raise InputError(r"it is not clear where this denominator ends. Write \frac, or add brackets")
