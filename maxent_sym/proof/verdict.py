"""What a check answers, and the record of a checked proof: plain, immutable, picklable data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from importlib import import_module
from itertools import zip_longest
from typing import Any, Literal

from sympy import Basic, Expr

Relation = Literal["=", "<=", "<", ">=", ">"]


class Status(StrEnum):
    """Yes with a proof, no with a counterexample, or neither."""

    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Prose:
    """Plain text with inline formulas: each `{}` in `template` stands for the next of `formulas`.

    >>> from sympy.abc import t
    >>> str(Prose("Since {}, the logarithm is defined.", (t > 0,)))
    'Since t > 0, the logarithm is defined.'
    """

    template: str
    formulas: tuple[Basic, ...] = ()

    def parts(self) -> Iterator[str | Basic]:
        """The pieces of text and the formulas, in reading order."""
        for text, formula in zip_longest(self.template.split("{}", len(self.formulas)), self.formulas):
            if text:
                yield text
            if formula is not None:
                yield formula

    def render(self, text: Callable[[str], str], formula: Callable[[Basic], str]) -> str:
        """The whole, with each piece of text and each formula written by the function given for it."""
        return "".join(text(part) if isinstance(part, str) else formula(part) for part in self.parts())

    def __str__(self) -> str:
        return self.render(str, str)


@dataclass(frozen=True)
class Condition:
    """Something a proof needs and did not prove. `text` says all of it, as a clause with no full stop.

    Where the condition is a relation, `formula` is that relation, and it must hold for every value of the
    variables in `ranges`, each given as `(variable, low, high)`.
    """

    text: Prose
    formula: Basic | None = None
    ranges: tuple[tuple[Expr, Expr, Expr], ...] = ()

    def __str__(self) -> str:
        return str(self.text)


@dataclass(frozen=True)
class Lemma:
    """A textbook fact that the kernel accepts without proof."""

    name: str
    statement: Prose

    def __str__(self) -> str:
        return f"{self.name}: {self.statement}"


@dataclass(frozen=True)
class Step:
    """One line of a chain: the line above stands in `relation` to `expression`, because of `reason`."""

    relation: Relation
    expression: Expr
    reason: Prose


@dataclass(frozen=True)
class Chain:
    """A displayed calculation, `start = ... <= ...`, whose every step the kernel checked.

    `theorem` is the kernel's theorem that relates `start` to the last line. `before` introduces the display
    and `after` draws its consequence; both are whole sentences.
    """

    start: Expr
    steps: tuple[Step, ...]
    theorem: Any = None
    before: Prose | None = None
    after: Prose | None = None


@dataclass(frozen=True)
class Result:
    """One proposition and its proof. `key` is stable; `definitions` are equations for its new symbols."""

    key: str
    title: str
    statement: Prose
    chains: tuple[Chain, ...] = ()
    definitions: tuple[Basic, ...] = ()
    conditions: tuple[Condition, ...] = ()
    lemmas: tuple[Lemma, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """The answer to "is this true?". It is truthy only when proved.

    A proved claim holds wherever its `conditions` do, and rests on its `lemmas`. A refuted one has a
    `counterexample`, and may have a `hint` at a repair. An undecided one has the `remainder` of the
    difference of its sides. A theorem in several parts has them in `results`.
    """

    status: Status
    conditions: tuple[Condition, ...] = ()
    lemmas: tuple[Lemma, ...] = ()
    counterexample: Any = None
    remainder: Expr | None = None
    hint: str | None = None
    results: tuple[Result, ...] = ()

    def __bool__(self) -> bool:
        return self.status is Status.PROVED

    def __str__(self) -> str:
        rows = [
            *(("result", result.title) for result in self.results),
            *(("provided", condition) for condition in self.conditions),
            *(("lemma", lemma.name) for lemma in self.lemmas),
            ("counterexample", self.counterexample),
            ("remainder", self.remainder),
            ("hint", self.hint),
        ]
        return "\n".join([self.status, *(f"  {name}: {value}" for name, value in rows if value is not None)])

    def _latex(self, printer: Any = None) -> str:
        # Imported on demand: notation/ is built on proof/.
        return import_module("maxent_sym.notation.display").verdict_latex(self)

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self._latex()}$"
