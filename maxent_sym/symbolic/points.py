"""Sums over many points that SymPy can differentiate and evaluate, and that cost nothing to write down."""

from typing import Any

import sympy
from sympy import Expr, Indexed, IndexedBase, Sum, Symbol

from maxent_sym.model.column import Column


class _Values(Symbol):
    """A name that carries a column."""

    column: Column

    def __new__(cls, name: str, column: Column) -> "_Values":
        self = Symbol.__xnew__(cls, name, real=True)
        self.column = column
        return self

    def __getnewargs_ex__(self) -> tuple[Any, ...]:
        return (self.name, self.column), {}

    def _hashable_content(self) -> tuple[Any, ...]:
        return self.name, hash(self.column), (self.column,)


class Entry(Indexed):
    """The i-th number of a column. It turns into that number once its last index is one."""

    def __new__(cls, base: IndexedBase, *indices: Any) -> Any:
        index = sympy.sympify(indices[-1], strict=True)
        if index.is_Integer and 1 <= index <= len(base.label.column):
            return base.label.column[int(index) - 1]
        return super().__new__(cls, base, *indices)

    @classmethod
    def of(cls, name: str, column: Column, *indices: Any) -> "Entry":
        return cls(IndexedBase(_Values(name, column)), *indices)

    @property
    def free_symbols(self) -> set[Expr]:
        return self.indices[-1].free_symbols


class PointSum(Sum):
    """A sum that is evaluated term by term. SymPy's own `evalf` stops at the first small term."""

    def terms(self) -> list[Expr]:
        ((index, first, last),) = self.limits
        return [self.function.xreplace({index: value}) for value in sympy.Range(first, last + 1)]

    def doit(self, **hints: Any) -> Expr:
        return sympy.Add(*self.terms())

    def _eval_evalf(self, prec: int) -> Expr | None:
        return None if self.free_symbols else self.doit()._eval_evalf(prec)
