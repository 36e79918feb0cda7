"""A derivation as steps, each claim with the definitions and hypotheses in force at its line."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from maxent_sym.audit import declarations, plain
from maxent_sym.audit.scanning import Directive, Display, scan
from maxent_sym.audit.scope import Scope
from maxent_sym.audit.steps import Kind, Step
from maxent_sym.errors import InputError
from maxent_sym.model.text import quoted
from maxent_sym.notation.reader.formula import Formula, read_statement
from maxent_sym.notation.reader.functions import relation
from maxent_sym.notation.reader.macros import Macro, Unread
from maxent_sym.notation.reader.statements import statements
from maxent_sym.notation.reader.tokens import tokenize
from maxent_sym.notation.reader.vocabulary import Vocabulary
from maxent_sym.proof.deadline import latest

MAX_STEPS = 2000
LANGUAGES = ("text", "latex", "markdown")

_SECONDS_TO_READ = 10
_ROLES = ("claim", "assume", "define")
_UNMARKED = ""  # a claim, unless it is an equation for a new name
_KEYWORD = re.compile(r"([a-z]+)(?::(?!=)\s*|\s+|$)(.*)", re.DOTALL)


def read_steps(source: str, language: str) -> list[Step]:
    document = _Document(source)
    if language == "text":
        for offset, text in plain.lines(source):
            document.line(offset, text, may_be_bare=True)
    else:
        for found in scan(source, is_markdown=language == "markdown"):
            if isinstance(found, Display):
                document.display(found)
            elif isinstance(found, Directive):
                document.line(found.offset, found.text, may_be_bare=False)
            else:
                document.unread(found, found.offset, "claim")
    return document.steps


class _Document:
    def __init__(self, source: str) -> None:
        self.line_starts = [0, *(match.end() for match in re.finditer("\n", source))]
        self.steps: list[Step] = []
        self.scope = Scope()
        self.preamble: Scope | None = None
        self.macros: dict[str, Macro] = {}
        self.next_role = _UNMARKED
        self.previous: Formula | None = None

    def add(self, offset: int, kind: Kind, **details: Any) -> None:
        if len(self.steps) == MAX_STEPS:
            raise InputError(f"The derivation has more than {MAX_STEPS:,} steps. Split it into several files.")
        line = bisect_right(self.line_starts, offset)
        self.steps.append(Step(line, offset - self.line_starts[line - 1] + 1, kind, **details))

    def unread(self, error: InputError, offset: int, role: str) -> None:
        self.previous = None
        self.scope.is_complete &= role in ("claim", _UNMARKED)
        reason = str(error).rstrip(".")
        self.add(error.offset if isinstance(error, Unread) else offset, Kind.UNREAD, text=reason)

    def line(self, offset: int, text: str, *, may_be_bare: bool) -> None:
        """A line of a plain file, or a directive in a comment."""
        keyword, rest = match.groups() if (match := _KEYWORD.fullmatch(text)) else ("", "")
        if keyword == "section":
            self.preamble = self.preamble or self.scope
            self.scope, self.previous = self.preamble.copy(), None
            self.add(offset, Kind.SECTION, text=rest)
        elif keyword == "note":
            self.add(offset, Kind.NOTE, text=rest)
        elif keyword in declarations.KEYWORDS:
            self.declare(offset, keyword, rest)
        elif keyword in (*_ROLES, "skip") and not rest and not may_be_bare:
            self.next_role = keyword
        elif keyword in _ROLES and (math := re.fullmatch(r"\$+([^$]*)\$+", rest)):
            self.formulas(Display(math[1], 0, len(math[1]), self.macros), keyword, lambda _: offset)
        elif keyword in _ROLES or may_be_bare:
            role, text = (keyword, rest) if keyword in _ROLES else (_UNMARKED, text)
            continues = bool(plain.RELATION.match(text))
            self.statement(partial(plain.read, "0 " * continues + text, offset), offset, role, continues, text)
        else:
            known = ", ".join((*_ROLES, "skip", "section", "note", *declarations.KEYWORDS))
            self.unread(
                InputError(f"{quoted(text)} is not a directive. Start it with one of {known}"),
                offset,
                "declare",
            )

    def declare(self, offset: int, keyword: str, text: str) -> None:
        try:
            self.scope.declare(keyword, text)
        except InputError as error:
            self.unread(error, offset, "declare")
        else:
            self.add(offset, Kind.DECLARATION, text=f"{keyword} {text.strip()}")

    def display(self, display: Display) -> None:
        role, self.next_role, self.macros = self.next_role, _UNMARKED, display.macros
        if role == "skip":
            self.previous = None
        else:
            self.formulas(display, role, lambda offset: offset)

    def formulas(self, display: Display, role: str, place: Callable[[int], int]) -> None:
        try:
            tokens = tokenize(display.source, display.start, display.end, display.macros)
        except Unread as error:
            self.unread(Unread(str(error), place(error.offset)), 0, role)
            return
        for statement in statements([replace(token, offset=place(token.offset)) for token in tokens]):
            first = statement.tokens[0]
            if continues := first.type == "RELATION":
                statement.tokens.insert(0, replace(first, type="NUMBER", value="0"))
            self.statement(partial(read_statement, statement), first.offset, role, continues, first.value)

    def statement(
        self, read: Callable[[Vocabulary], Formula], offset: int, role: str, continues: bool, opening: str
    ) -> None:
        """Record a formula's steps, or else change nothing. If it `continues`, its first side is a dummy."""
        scope = self.scope.copy()
        try:
            formula = latest(map(scope.read, [read]), _SECONDS_TO_READ)
            if formula is None:
                raise InputError(f"SymPy did not build it within {_SECONDS_TO_READ} seconds. Split it into steps")
            if continues:
                if self.previous is None:
                    raise InputError("this continues a formula that is missing or was not read")
                sides = self.previous.sides[-1], *formula.sides[1:]
                formula = replace(formula, sides=sides, ranges=self.previous.ranges + formula.ranges)
            if not formula.relations and role != _UNMARKED:
                raise InputError(f"'{role}' needs an equation or an inequality")
            links = list(_links(formula, role, scope, continues))
        except RecursionError:
            self.unread(InputError("it is nested too deeply"), offset, role)
        except InputError as error:
            self.unread(error, offset, role)
            self.scope.doubtful |= set(re.findall(r"^[^\W_]+", opening))
        else:
            self.scope, self.previous = scope, formula
            for at, (kind, details) in zip(formula.offsets or [offset], links):
                self.add(at, kind, **details)


def _links(formula: Formula, role: str, scope: Scope, continues: bool) -> Iterator[tuple[Kind, dict[str, Any]]]:
    if not formula.relations:
        yield Kind.EXPRESSION, {"formula": formula.sides[0]}
    for at, (left, sign, right) in enumerate(zip(formula.sides, formula.relations, formula.sides[1:])):
        link, opens = relation(left, sign, right), at == 0 and not continues
        is_definition = opens and (role == "define" or (role == _UNMARKED and scope.introduces(link)))
        if is_definition or sign == ":=":
            scope.define(link, formula.ranges)
            yield Kind.DEFINITION, {"formula": link}
        elif role == "assume":
            scope.assume(link, formula.ranges)
            yield Kind.HYPOTHESIS, {"formula": link}
        else:
            yield Kind.CLAIM, scope.claim(link, formula.ranges)
