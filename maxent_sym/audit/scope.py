"""What is in force at a line of a derivation: names, definitions and hypotheses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import sympy
from sympy import Basic, Derivative, Expr, Idx, Indexed, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.audit import declarations
from maxent_sym.errors import InputError
from maxent_sym.notation.reader.formula import Formula
from maxent_sym.notation.reader.functions import relation
from maxent_sym.notation.reader.vocabulary import Range, Vocabulary, name_of, total_indices
from maxent_sym.proof.definitions import BINDERS, free_symbols, head_and_arguments, substitute

Ranges = Sequence[tuple[Symbol, Expr, Expr]]


@dataclass
class Scope:
    """`used` holds every name met so far, and `committed` those in a claim or a hypothesis.

    `doubtful` holds the names that opened an unread formula, which may have defined them.
    """

    vocabulary: Vocabulary = field(default_factory=Vocabulary.standard)
    hypotheses: tuple[Basic, ...] = ()
    used: frozenset[str] = frozenset()
    committed: frozenset[str] = frozenset()
    doubtful: frozenset[str] = frozenset()
    is_complete: bool = True

    def copy(self) -> "Scope":
        return replace(self, vocabulary=self.vocabulary.copy())

    def declare(self, keyword: str, text: str) -> None:
        vocabulary = self.vocabulary.copy()
        declarations.declare(keyword, text, vocabulary, self.used)
        self.vocabulary = vocabulary

    def read(self, read: Callable[[Vocabulary], Formula]) -> Formula:
        """Read a formula. A new name that is the limit of a sum, as N often is, is a positive integer."""
        before = self.vocabulary.copy()
        formula = read(self.vocabulary)
        totals = sympy.Tuple(*formula.sides).atoms(sympy.Sum, sympy.Product)
        ends = sympy.Tuple(*(end for total in totals for limits in total.limits for end in limits[1:]))
        if sizes := {s.name for s in ends.atoms(Symbol) if not s.is_integer} & self.vocabulary.scalars.keys():
            if known := sizes & before.scalars.keys():
                raise InputError(f"{min(known)} is a limit of a sum, but was real above. Declare it an integer")
            before.add(*(Symbol(name, integer=True, positive=True) for name in sizes))
            self.vocabulary = before.copy()
            formula = read(self.vocabulary)
        if len(totals) > 1 and self.vocabulary.shown != before.shown:  # A sum may take its limits from a later one.
            self.vocabulary = replace(before, shown=self.vocabulary.shown)
            formula = read(self.vocabulary)
        self.used |= _names(sympy.Tuple(*formula.sides))
        return formula

    def introduces(self, link: Basic) -> bool:
        """Whether an equation has, alone on its left, a name of which nothing has been said."""
        name, vocabulary = name_of(link.lhs), self.vocabulary
        is_new = name not in vocabulary.declared | self.committed and not vocabulary.definition_of(name or "")
        return link.rel_op == "==" and _is_pattern(link.lhs) and is_new and name not in self._closure(link.rhs)

    def define(self, link: Basic, ranges: Ranges) -> None:
        left, right, vocabulary = link.lhs, link.rhs, self.vocabulary
        name = name_of(left)
        if link.rel_op != "==" or name is None or not _is_pattern(left):
            raise InputError(
                "a definition is an equation for a name, such as Z, p[i] or M(t). Assume any other equation"
            )
        if vocabulary.definition_of(name):
            raise InputError(f"{name} is already defined. Start a new section to define it again")
        if name in self._closure(right):
            raise InputError(f"{name} is defined in terms of itself")
        if stray := sorted(index.name for index in self._free_indices(right) - left.atoms(Symbol)):
            raise InputError(f"the index {stray[0]} is free on the right of this definition, but is not on its left")
        for index, low, high in ranges:
            if low not in (0, 1) or not isinstance(high, Symbol):
                raise InputError(f"a definition holds for every {index}, not only from {low} to {high}. Assume it")
        self._require_dependence(right)
        vocabulary.definitions[left] = right
        if isinstance(left, AppliedUndef) and name in vocabulary.scalars and name not in vocabulary.declared:
            vocabulary.definitions[vocabulary.scalars[name]] = left

    def assume(self, link: Basic, ranges: Ranges) -> None:
        """A free subscript stands for every value in its range, which starts at 1 unless it is given."""
        self._require_dependence(link)
        spans, subscripts = self._spans(link, ranges), _subscripts(link)
        if stray := [index for index, _, _ in ranges if index not in subscripts]:
            raise InputError(f"a hypothesis can range over a subscript only, and {stray[0]} is not one")
        general = {index: Symbol(index.name, integer=True, positive=True) for index in self._free_indices(link)}
        general |= {index: Idx(index, span) for index, span in spans.items() if index in subscripts}
        self.hypotheses += (substitute(link, {i: general[i] for i in general.keys() & subscripts}),)
        self.committed |= _names(link)

    def claim(self, link: Basic, ranges: Ranges) -> dict[str, Any]:
        """The fields of the claim's step."""
        self._require_dependence(link)
        self.committed |= _names(link)
        spans = {index: self._usual_span(index, link) for index in self._free_indices(link)}
        spans |= self._spans(link, ranges)
        bounds = [
            relation(symbol, sign, end)
            for symbol in sorted(spans, key=str)
            for sign, end in zip((">=", "<="), spans[symbol])
            if not end.is_infinite
        ]
        stems = {name.partition("_")[0] for name in self._unknown(link)}
        needed = self._closure(sympy.Tuple(link, *self.hypotheses, *bounds))
        return {
            "formula": link,
            "hypotheses": (*self.hypotheses, *bounds),
            "definitions": tuple(each for each in self.vocabulary.definitions.items() if name_of(each[0]) in needed),
            "remarks": tuple(self._remarks(link)),
            "is_complete": self.is_complete and stems.isdisjoint(self.doubtful),
        }

    def _spans(self, link: Basic, ranges: Ranges) -> dict[Symbol, Range]:
        """The ranges that the author gave to the free symbols."""
        declared = self.vocabulary.ranges
        spans = {symbol: declared[symbol.name] for symbol in free_symbols(link) if symbol.name in declared}
        return spans | {index: (low, high) for index, low, high in ranges}

    def _usual_span(self, index: Symbol, link: Basic) -> Range:
        if any(index in entry.indices for entry in link.atoms(Indexed)):
            with suppress(InputError):
                return self.vocabulary.range_of(index, link)
        return sympy.S.One, sympy.oo

    def _remarks(self, link: Basic) -> Iterator[str]:
        """What to tell the author if the claim fails."""
        for name in sorted(index.name for index in free_symbols(link) & total_indices(link)):
            yield f"{name} also stands outside its sum. A sum ends at the next + or -."
        if unknown := sorted(name for name in self._unknown(link) if name[0].isupper() or "_" in name):
            yield f"Neither declared nor defined, so free to take any value: {', '.join(unknown)}."
        if link.rel_op == "==" and _is_pattern(link.lhs):
            constrained = self._closure(sympy.Tuple(link.rhs, *self.hypotheses, *self.vocabulary.definitions))
            if name_of(link.lhs) not in constrained:
                yield f"If this line defines {name_of(link.lhs)}, mark it with 'define'."

    def _free_indices(self, formula: Basic) -> set[Symbol]:
        """The free indices that the author has not declared as other integers."""
        subscripts = {index for index in _subscripts(formula) if not index.is_positive}
        usual = {symbol for symbol in free_symbols(formula) if symbol.name in ("i", "j", "k", "l")}
        return {index for index in subscripts | usual if index.name not in self.vocabulary.declared}

    def _closure(self, formula: Basic) -> set[str]:
        """The names in a formula, and in the definitions that it leads to."""
        names, pending = set(), _names(formula)
        while pending:
            names.add(name := pending.pop())
            for left, right in self.vocabulary.definitions.items():
                if name_of(left) == name:
                    formal = {arg.name for arg in left.args if isinstance(arg, Symbol)}
                    pending |= _names(right) - formal - names
        return names

    def _unknown(self, formula: Basic) -> set[str]:
        vocabulary = self.vocabulary
        integers = {symbol.name for symbol in formula.atoms(Symbol) if symbol.is_integer}
        integers |= {name for name, symbol in vocabulary.scalars.items() if symbol.is_integer}
        return {
            name
            for name in self._closure(formula) - vocabulary.declared - integers
            if not vocabulary.definition_of(name)
        }

    def _require_dependence(self, formula: Basic) -> None:
        """Refuse what would make a name constant where its author surely means it to vary."""
        for binder in sorted(formula.atoms(*BINDERS), key=str):
            for name in sorted(_names(binder.function)):
                left, right = self.vocabulary.definition_of(name) or (None, None)
                hidden = set() if left is None else free_symbols(right) - free_symbols(left)
                if bound := sorted(map(str, hidden.intersection(binder.variables))):
                    raise InputError(f"{name} was defined for one {bound[0]}. Define {name}({bound[0]}) instead")
        for slope in sorted(formula.atoms(Derivative), key=str):
            for name in (name_of(variable) or "" for variable, _ in slope.variable_count):
                if self.vocabulary.definition_of(name):
                    raise InputError(f"{name} is defined above, so it cannot be varied. Start a new section")
                if name not in self._closure(slope.expr) and (unknown := self._unknown(slope.expr)):
                    raise InputError(f"nothing says how {min(unknown)} depends on {name}. Define or declare it")


def _is_pattern(left: Expr) -> bool:
    head, places = head_and_arguments(left) or (None, ())
    distinct = {place for place in places if isinstance(place, Symbol)}
    return head is not None and len(distinct) == len(places) and not (isinstance(left, Symbol) and left.is_integer)


def _subscripts(formula: Basic) -> set[Symbol]:
    indices = (index for entry in formula.atoms(Indexed) for index in entry.indices)
    return free_symbols(sympy.Tuple(*indices)) & free_symbols(formula)


def _names(formula: Basic) -> set[str]:
    sides = {limit.args[3] for limit in formula.atoms(sympy.Limit)}  # SymPy keeps the side as a symbol.
    return {term.name for term in formula.atoms(Symbol, AppliedUndef) - sides}
