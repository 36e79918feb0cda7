"""What the names in a derivation stand for. Plain text and LaTeX share it, so that they mean the same."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, fields
from typing import Any

import sympy
from sympy import Basic, Expr, Function, Indexed, IndexedBase, Integral, S, Sum, Symbol
from sympy.core.function import AppliedUndef

from maxent_sym.errors import InputError
from maxent_sym.notation.reader.syntax import Signature
from maxent_sym.proof.definitions import substitute

Range = tuple[Expr, Expr]
Axis = tuple[str, int]  # an array, and the place of a subscript

n, m = sympy.symbols("n m", integer=True, positive=True)
_POINTS, _CONSTRAINTS = (S.One, n), (S.One, m)
_LETTERS = {_POINTS: "ij", _CONSTRAINTS: "kl"}
_USUAL_RANGES = {letter: span for span, letters in _LETTERS.items() for letter in letters}
_STANDARD_ARRAYS = {"x": _POINTS, "p": _POINTS, "q": _POINTS, "lambda": _CONSTRAINTS, "mu": _CONSTRAINTS}
_POSITIVE = ("p", "q")


@dataclass
class Vocabulary:
    """A name may stand for a scalar, an array and a function at once, as in `p`, `p_i` and `p(x)`.

    A name that is met without having been declared is real. `declared` holds those that were, and `ranges`
    the limits declared for indices and variables of integration. `shown` holds the first limits that a sum
    wrote out for each axis and each letter, and `axes` those that earlier formulas settled on.
    """

    scalars: dict[str, Symbol] = field(default_factory=dict)
    arrays: dict[str, IndexedBase] = field(default_factory=dict)
    functions: dict[str, Any] = field(default_factory=dict)
    declared: set[str] = field(default_factory=set)
    arities: dict[Any, int] = field(default_factory=dict)
    ranges: dict[str, Range] = field(default_factory=dict)
    shown: dict[Axis | str, Range] = field(default_factory=dict)
    axes: dict[Axis, Range] = field(default_factory=dict)
    usual: dict[Axis, Range] = field(default_factory=dict)  # of the standard arrays
    averages: dict[str, tuple[Expr, Symbol]] = field(default_factory=dict)
    definitions: dict[Expr, Expr] = field(default_factory=dict)
    signatures: dict[str, Signature] = field(default_factory=dict)  # what a name was first said to depend on
    calls: dict[str, frozenset[Signature]] = field(default_factory=dict)  # of each function under its own name
    laws: dict[tuple[str, Signature], str] = field(default_factory=dict)  # the function that each form of p is
    constants: dict[Symbol, Expr] = field(default_factory=dict)
    vectors: set[str] = field(default_factory=set)  # arrays that have been written with a symbolic index

    @classmethod
    def standard(cls) -> "Vocabulary":
        """With the sizes n and m, the indices i, j, k and l, Omega, and the arrays x, p, q, lambda and mu."""
        vocabulary = cls()
        scalars = n, m, Symbol("Omega", positive=True), *sympy.symbols("i j k l", integer=True)
        vocabulary.scalars |= {symbol.name: symbol for symbol in scalars}
        for name, span in _STANDARD_ARRAYS.items():
            vocabulary.array(name)
            vocabulary.usual[name, 0] = span
        return vocabulary

    def copy(self) -> "Vocabulary":
        return Vocabulary(**{each.name: copy(getattr(self, each.name)) for each in fields(self)})

    def add(self, *meanings: Any) -> None:
        """Declare Symbols, IndexedBases and undefined functions under their own names."""
        for meaning in meanings:
            is_scalar, is_array = isinstance(meaning, Symbol), isinstance(meaning, IndexedBase)
            (self.scalars if is_scalar else self.arrays if is_array else self.functions)[meaning.name] = meaning
            self.declared.add(meaning.name)

    def scalar(self, name: str) -> Symbol:
        return self.scalars.setdefault(name, Symbol(name, real=True))

    def index(self, name: str) -> Symbol:
        index = self.scalars.setdefault(name, Symbol(name, integer=True))
        if not index.is_integer:
            raise InputError(f"{name} is an index here, but a real number elsewhere. Declare it as an integer")
        return index

    def array(self, name: str) -> IndexedBase:
        return self.arrays.setdefault(name, IndexedBase(name, **_sign(name)))

    def function(self, name: str, like: str | None = None) -> Any:
        return self.functions.setdefault(name, Function(name, **_sign(like or name)))

    def _note(self, formula: Basic) -> None:
        """Hold each array and function to one number of arguments, and remember the ranges of sums."""
        for use in sorted(formula.atoms(Indexed, AppliedUndef), key=str):
            head, count = (use.base, use.rank) if isinstance(use, Indexed) else (use.func, len(use.args))
            if self.arities.setdefault(head, count) != count:
                raise InputError(f"{use} does not match the {self.arities[head]} place(s) that {head} has elsewhere")
        for total in sorted(formula.atoms(Sum), key=sympy.default_sort_key):
            for index, low, high in total.limits:
                for axis in _axes(total.function, index):
                    if _is_whole((low, high), axis):
                        self.axes.setdefault(axis, self.shown.get(axis, (low, high)))

    def learn(self, index: Symbol, span: Range, body: Expr) -> None:
        """Note the limits that a sum shows, if they are a whole range or continue one."""
        for key in (*_axes(body, index), *[index.name] * bool(span[1].free_symbols)):
            if key in self.shown and span[0] == self.shown[key][1] + 1:
                self.shown[key] = self.shown[key][0], span[1]
            elif _is_whole(span, key):
                self.shown.setdefault(key, span)

    def _meant(self, span: Range) -> Range:
        r"""What stands for a standard range here: after `\sum_{i=1}^N`, the points are counted by N."""
        shown = next((self.shown[letter] for letter in _LETTERS[span] if letter in self.shown), span)
        return span if shown[1].has(n, m) else shown

    def range_of(self, variable: Symbol, body: Expr) -> Range:
        """The limits of a sum or integral that shows none."""
        if variable.name in self.ranges:
            return self.ranges[variable.name]
        axes, known = _axes(body, variable), self.shown | self.axes
        spans = {known[axis] for axis in axes if axis in known}
        if spans <= _LETTERS.keys():  # The author's own range overrides those of the standard arrays.
            spans |= {self._meant(self.usual[axis]) for axis in axes if axis in self.usual and axis not in known}
        if len(spans) == 1:
            return spans.pop()
        if not spans and variable.is_integer and variable.name in self.shown:
            return self.shown[variable.name]
        if not spans and variable.is_integer and variable.name in _USUAL_RANGES:
            return self._meant(_USUAL_RANGES[variable.name])
        if not spans and variable.is_integer and _only_labels(variable, body):
            size = f"N_{variable.name}"
            return S.One, self.scalars.setdefault(size, Symbol(size, integer=True, positive=True))
        example = f"{'index' if variable.is_integer else 'range'} {variable} in a..b"
        raise InputError(f"the range of {variable} is not clear. Give its limits, or declare '{example}'")

    def weight(self, label: str) -> tuple[Expr, Symbol]:
        """The weight of an average, and the variable that it runs over. An array is its own label."""
        if label in self.averages:
            return self.averages[label]
        if (label or "p") in self.arrays:
            return self.arrays[label or "p"][self.index("i")], self.index("i")
        raise InputError(f"the average labelled {label} is not known. Declare it, as in 'average {label} = q[i]'")

    def average(self, body: Expr, label: str) -> Expr:
        weight, variable = self.weight(label)
        entries = body.atoms(Indexed)
        if any(
            a.base == b.base and a.indices[-1] == variable != b.indices[-1] and b.indices[-1] in body.free_symbols
            for a in entries
            for b in entries
        ):
            raise InputError(
                f"this average is over {variable}, which seems to label a component here. Declare 'average'"
            )
        limits = variable, *self.range_of(variable, weight * body)
        return self.bind(Sum if variable.is_integer else Integral, weight * body, limits)

    def bind(self, kind: type, body: Expr, limits: tuple[Symbol, Expr, Expr]) -> Expr:
        """A sum, product or integral. One that is a constant stays behind a symbol until `finish`.

        SymPy would estimate it in floats, slowly and without proof, to simplify what is built on it.
        """
        if limits[0].name in {entry.base.name for entry in body.atoms(Indexed)}:
            raise InputError(f"{limits[0]} is both an array and the variable of a sum or an integral. Rename one")
        total = kind(body, limits)
        if total.free_symbols or total.has(AppliedUndef):
            return total
        self.constants[stand_in := sympy.Dummy(real=True)] = total
        return stand_in

    def finish(self, sides: Sequence[Expr]) -> tuple[Expr, ...]:
        """The sides of a formula that has been read."""
        formula = sympy.Tuple(*sides)
        if formula.has(sympy.nan, sympy.zoo, sympy.AccumBounds):
            raise InputError("its value is undefined, as after a division by zero")
        while self.constants:
            formula = substitute(formula, dict([self.constants.popitem()]))
        self._note(formula)
        return formula.args

    def definition_of(self, name: str) -> tuple[Expr, Expr] | None:
        return next(((left, right) for left, right in self.definitions.items() if name_of(left) == name), None)


def name_of(term: Expr) -> str | None:
    """The name of a symbol, of an entry's array or of an applied function."""
    if isinstance(term, Symbol | AppliedUndef):
        return term.name
    return term.base.name if isinstance(term, Indexed) else None


def total_indices(formula: Basic) -> set[Symbol]:
    """The indices that the sums in a formula bind."""
    return {index for total in formula.atoms(Sum, sympy.Product) for index in total.variables}


def _is_whole(span: Range, of: Axis | str) -> bool:
    """Whether it runs from 0 or 1 to a size. But lambda_0 and mu_0 stand apart from the constraints."""
    low, high = span
    size = high + 1 if low == 0 and high.is_Add else high
    is_size = size.is_Number or (size.is_Symbol and (size.is_positive or not size.is_integer))
    return low in (0, 1) and bool(is_size) and (span != (0, m) or of[0] not in ("lambda", "mu", "k", "l"))


def _only_labels(index: Symbol, body: Expr) -> bool:
    """Whether an index only picks out entries and values, so that its own values do not matter."""
    picked = [use for use in body.atoms(Indexed, AppliedUndef) if index in use.args]
    return bool(picked) and not body.xreplace({use: sympy.Dummy() for use in picked}).has(index)


def _sign(name: str) -> dict[str, bool]:
    return {"positive" if name in _POSITIVE else "real": True}


def _axes(body: Expr, index: Symbol) -> list[Axis]:
    """The axes of arrays on which `index` stands, outside any inner sum that binds it again."""
    if isinstance(body, Indexed):
        return [(body.base.name, at) for at, each in enumerate(body.indices) if each == index]
    if isinstance(body, Sum) and index in body.variables:
        return []
    return [axis for arg in body.args for axis in _axes(arg, index)]
