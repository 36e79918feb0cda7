"""The grammar of a formula. It finds brackets, scripts, terms and relations.

A term stays a flat row of items. How far a sum or a logarithm reaches, and whether `f(x)` is a product,
depend on what the names mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from maxent_sym.notation.reader.macros import Unread
from maxent_sym.notation.reader.tokens import Token

GRAMMAR = """
start: chain
chains: chain (COMMA chain)*
chain: total (RELATION total)*
total: [SIGN] term (SIGN term)*
term: item+
item: atom script*
atom: NAME | WORD | NUMBER | FUNCTION | OPERATOR | EXPECTATION | TIMES | DOTS
    | group
    | FRACTION group group
    | ROOT group
    | ROOT_OF_DEGREE group group
group: OPEN chains CLOSE
script: SUB group | SUP group | PRIME | BANG

%declare NAME WORD NUMBER FUNCTION OPERATOR EXPECTATION TIMES DOTS FRACTION ROOT ROOT_OF_DEGREE
%declare OPEN CLOSE SUB SUP PRIME BANG SIGN RELATION COMMA
"""


@dataclass(frozen=True)
class Item:
    """A token, with its bracketed `parts` (of a group, a fraction or a root) and its scripts."""

    token: Token
    parts: tuple["Group", ...] = ()
    below: "Group | None" = None
    above: "Group | None" = None
    primes: int = 0
    factorial: bool = False

    def is_(self, kind: str, *values: str) -> bool:
        return self.token.type == kind and (not values or self.token.value in values)

    @property
    def value(self) -> str:
        return self.token.value

    @property
    def is_bracket(self) -> bool:
        return self.is_("OPEN", "(", "[", r"\{", r"\lbrace")

    @property
    def is_binder(self) -> bool:
        return self.is_("OPERATOR", "sum", "prod", "int", "lim")

    @property
    def is_name(self) -> bool:
        return self.token.type in ("NAME", "WORD")

    @property
    def is_bare(self) -> bool:
        return not (self.below or self.above or self.primes or self.factorial)

    def walk(self) -> Iterator[list["Item"]]:
        """Every row of items inside this one."""
        for group in (*self.parts, self.below, self.above):
            yield from rows_in(group)


class Term(NamedTuple):
    is_negative: bool
    items: list[Item]


class Chain(NamedTuple):
    """Sums of terms, with a relation between each and the next."""

    sides: list[list[Term]]
    relations: list[Token]
    is_given: bool = False  # whether it follows the bar of `p(x | y)`

    def walk(self) -> Iterator[list[Item]]:
        for side in self.sides:
            for term in side:
                yield term.items
                for item in term.items:
                    yield from item.walk()


Group = list[Chain]
Signature = tuple[str, ...]

GIVEN = "given"


def rows_in(group: Group | None) -> Iterator[list[Item]]:
    for chain in group or ():
        yield from chain.walk()


def row_of(group: Group | None) -> list[Item]:
    """The items of a group that is one term with no sign, or else none."""
    if group and len(group) == 1 and not group[0].relations:
        ((first, *others),) = group[0].sides
        if not others and not first.is_negative:
            return first.items
    return []


def letter(chain: Chain) -> str:
    """The letter that stands alone there, with any number below it, or else nothing."""
    match row_of([chain]):
        case [item] if item.is_name and not (item.above or item.factorial):
            return item.value + "".join(each.value for each in row_of(item.below) if each.is_("NUMBER"))
    return ""


def signature(group: Group) -> Signature:
    """The letters of a list of arguments, and its bar."""
    return tuple(word for chain in group for word in (*[GIVEN] * chain.is_given, letter(chain)))


def parse(tokens: list[Token]) -> Chain:
    from lark import Token as Terminal
    from lark import UnexpectedToken

    if bad := [token for token in tokens if token.type == "BAD"]:
        raise Unread(bad[0].value, bad[0].offset)
    parser = _parser().parse_interactive()
    for token, following in zip(tokens, [*tokens[1:], tokens[-1]]):
        kind = "ROOT_OF_DEGREE" if token.type == "ROOT" and following.value == "[" else token.type
        try:
            parser.feed_token(Terminal(kind, token))
        except UnexpectedToken:
            raise Unread(f"{token.value} is out of place", token.offset) from None
    try:
        return parser.feed_eof()
    except UnexpectedToken:
        raise Unread("the formula ends too soon", tokens[-1].offset) from None


class _Shapes:
    """What each rule of the grammar builds. A terminal's `value` is its Token."""

    def start(self, children: list[Any]) -> Chain:
        return children[0]

    def chains(self, children: list[Any]) -> Group:
        bars = [False, *(comma.value.value == "|" for comma in children[1::2])]
        return [chain._replace(is_given=bar) for chain, bar in zip(children[::2], bars)]

    def chain(self, children: list[Any]) -> Chain:
        return Chain(children[::2], [relation.value for relation in children[1::2]])

    def total(self, children: list[Any]) -> list[Term]:
        return [
            Term(bool(sign) and sign.value.value == "-", items) for sign, items in zip(children[::2], children[1::2])
        ]

    def term(self, children: list[Any]) -> list[Item]:
        return children

    def group(self, children: list[Any]) -> Item:
        return Item(children[0].value, (children[1],))

    def atom(self, children: list[Any]) -> Item:
        head, *groups = children
        if not isinstance(head, Item):
            return Item(head.value, tuple(group.parts[0] for group in groups))
        row = row_of(head.parts[0])
        is_lone = len(row) == 1 and row[0].is_bare and (row[0].is_("FRACTION") or not row[0].parts)
        return row[0] if head.is_("OPEN", "{") and is_lone else head

    def script(self, children: list[Any]) -> tuple[Token, Group | None]:
        return children[0].value, children[1].parts[0] if children[1:] else None

    def item(self, children: list[Any]) -> Item:
        item = children[0]
        for token, group in children[1:]:
            place = {"SUB": "below", "SUP": "above", "PRIME": "primes", "BANG": "factorial"}[token.type]
            if item.factorial or (place != "primes" and getattr(item, place)) or (item.above and not group):
                raise Unread(f"this {token.value} needs brackets to show what it applies to", token.offset)
            item = replace(item, **{place: group or getattr(item, place) + 1})
        return item


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(GRAMMAR, parser="lalr", lexer="basic", transformer=_Shapes())
