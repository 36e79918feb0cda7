"""What is in force at a line of a derivation: names, definitions and hypotheses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy
from sympy import Basic, Derivative, Expr, Indexed, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.audit import declarations
from maxent_sym.errors import InputError
from maxent_sym.notation.reader.formula import Formula, relation
from maxent_sym.notation.reader.vocabulary import Vocabulary, name_of, total_indices
from maxent_sym.proof.definitions import BINDERS, free_symbols

Ranges = Sequence[tuple[Symbol, Expr, Expr]]


@dataclass
class Scope:
    """`used` holds every name met so far, and `committed` those in a claim or a hypothesis."""

    vocabulary: Vocabulary = field(default_factory=Vocabulary.standard)
    hypotheses: tuple[Basic, ...] = ()
    used: frozenset[str] = frozenset()
    committed: frozenset[str] = frozenset()
    is_complete: bool = True

    def copy(self) -> "Scope":
        return Scope(self.vocabulary.copy(), self.hypotheses, self.used, self.committed, self.is_complete)

    def declare(self, keyword: str, text: str) -> None:
        vocabulary = self.vocabulary.copy()
        declarations.declare(keyword, text, vocabulary, self.used)
        self.vocabulary = vocabulary

    def read(self, read: Callable[[Vocabulary], Formula]) -> Formula:
        """Read a formula. A new name that is the limit of a sum, as N often is, is a positive integer."""
        before = self.vocabulary.copy()
        formula = read(self.vocabulary)
        totals = sympy.Tuple(*formula.sides).atoms(sympy.Sum, sympy.Product)
        ends = {
            symbol
            for total in totals
            for limits in total.limits
            for end in limits[1:]
            for symbol in end.atoms(Symbol)
        }
        if sizes := sorted(
            symbol.name for symbol in ends if not symbol.is_integer and symbol.name in self.vocabulary.scalars
        ):
            if known := [name for name in sizes if name in before.scalars]:
                raise InputError(
                    f"{known[0]} is the limit of a sum here, but a real number above. Declare it as an integer"
                )
            before.add(*(Symbol(name, integer=True, positive=True) for name in sizes))
            self.vocabulary, formula = before, read(before)
        self.used |= _names(sympy.Tuple(*formula.sides))
        return formula

    def introduces(self, link: Basic) -> bool:
        """Whether an equation has, alone on its left, a name of which nothing has been said."""
        name, vocabulary = name_of(link.lhs), self.vocabulary
        is_new = name not in vocabulary.declared | self.committed and not vocabulary.definition_of(name or "")
        return (
            link.rel_op == "==" and _is_pattern(link.lhs) and is_new and name not in self._closure(link.rhs)
        )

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
            raise InputError(
                f"the index {stray[0]} is free on the right of this definition, but is not on its left"
            )
        self._require_whole(ranges)
        self._require_dependence(right)
        vocabulary.definitions[left] = right
        if isinstance(left, AppliedUndef) and name in vocabulary.scalars and name not in vocabulary.declared:
            vocabulary.definitions[vocabulary.scalars[name]] = left

    def assume(self, link: Basic, ranges: Ranges) -> None:
        self._require_whole(ranges)
        self._require_dependence(link)
        self.hypotheses += (link,)
        self.committed |= _names(link)

    def claim(self, link: Basic, ranges: Ranges) -> dict[str, Any]:
        """The fields of the claim's step."""
        vocabulary = self.vocabulary
        self._require_dependence(link)
        self.committed |= _names(link)
        spans = {
            symbol: vocabulary.ranges[symbol.name]
            for symbol in free_symbols(link)
            if symbol.name in vocabulary.ranges
        }
        spans |= {index: (low, high) for index, low, high in ranges}
        for index in self._free_indices(link) - spans.keys():
            spans[index] = sympy.S.One, sympy.oo
        bounds = [
            relation(symbol, sign, end)
            for symbol in sorted(spans, key=str)
            for sign, end in zip((">=", "<="), spans[symbol])
            if not end.is_infinite
        ]
        return {
            "formula": link,
            "hypotheses": (*self.hypotheses, *bounds),
            "definitions": tuple(vocabulary.definitions.items()),
            "remarks": tuple(self._remarks(link)),
            "is_complete": self.is_complete,
        }

    def _remarks(self, link: Basic) -> list[str]:
        """What to tell the author if the claim fails."""
        loose = sorted(index.name for index in free_symbols(link) & total_indices(link))
        remarks = [f"{name} also stands outside its sum. A sum ends at the next + or -." for name in loose]
        if unknown := sorted(name for name in self._unknown(link) if name[0].isupper()):
            remarks.append(f"Neither declared nor defined, so free to take any value: {', '.join(unknown)}.")
        name = name_of(link.lhs)
        if link.rel_op == "==" and name in self._unknown(link.lhs) | self.vocabulary.declared - self._closure(
            link.rhs
        ):
            if not self.vocabulary.definition_of(name) and not any(
                name in _names(h) for h in self.hypotheses
            ):
                remarks.append(f"If this line defines {name}, mark it with 'define'.")
        return remarks

    def _free_indices(self, formula: Basic) -> set[Symbol]:
        """The free indices that the author has not declared as other integers."""
        indices = {
            s for entry in formula.atoms(Indexed) for index in entry.indices for s in index.atoms(Symbol)
        }
        usual = {
            s
            for s in free_symbols(formula)
            if s.name in ("i", "j", "k", "l") and s.name not in self.vocabulary.declared
        }
        return usual | {
            s
            for s in indices & free_symbols(formula)
            if s.name not in self.vocabulary.declared and not s.is_positive
        }

    def _closure(self, formula: Basic) -> set[str]:
        """The names in a formula, and in the definitions that it leads to."""
        names, pending = set(), _names(formula)
        while pending:
            names.add(name := pending.pop())
            if definition := self.vocabulary.definition_of(name):
                formal = {arg.name for arg in definition[0].args if isinstance(arg, Symbol)}
                pending |= _names(definition[1]) - formal - names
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
                if left is not None and (
                    hidden := set(binder.variables) & free_symbols(right) - free_symbols(left)
                ):
                    raise InputError(
                        f"{name} was defined for one value of {min(map(str, hidden))}. Define it as a function of it"
                    )
        for slope in sorted(formula.atoms(Derivative), key=str):
            for name in (name_of(variable) or "" for variable, _ in slope.variable_count):
                if self.vocabulary.definition_of(name):
                    raise InputError(
                        f"{name} is defined above, so it cannot be varied. Move this line up, or start a section"
                    )
                if name not in self._closure(slope.expr) and (unknown := sorted(self._unknown(slope.expr))):
                    raise InputError(
                        f"nothing says how {unknown[0]} depends on {name}. Define it, or declare it if it is constant"
                    )

    def _require_whole(self, ranges: Ranges) -> None:
        for index, low, high in ranges:
            if low not in (0, 1) or not isinstance(high, Symbol):
                raise InputError(
                    f"a definition or a hypothesis holds for every {index}, and cannot be limited to {low}..{high}"
                )


def _is_pattern(left: Expr) -> bool:
    if isinstance(left, Symbol):
        return not left.is_integer
    places = (
        left.indices
        if isinstance(left, Indexed)
        else left.args
        if isinstance(left, AppliedUndef)
        else (None,)
    )
    return all(isinstance(place, Symbol) for place in places) and len(set(places)) == len(places)


def _names(formula: Basic) -> set[str]:
    return {term.name for term in formula.atoms(Symbol, AppliedUndef)}
