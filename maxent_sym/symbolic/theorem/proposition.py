"""A result as it is printed, once every assumption of its theorems is accounted for."""

from collections.abc import Iterable, Sequence

from sympy import Basic

from maxent_sym.proof.conditions import lemmas_of
from maxent_sym.proof.kernel.lemmas import LEMMAS
from maxent_sym.proof.kernel.rules import Theorem, require
from maxent_sym.proof.kernel.statements import Property, Proviso, Statement
from maxent_sym.proof.verdict import Chain, Condition, Prose, Result, Status, Verdict
from maxent_sym.symbolic.formulations import Omega, i, lam, mu, q
from maxent_sym.symbolic.theorem.setting import Page, Setting

INTERIOR = Condition(
    Prose(
        "some distribution with no zero meets the targets; that is, {} is in the relative interior of the "
        "convex hull of the observables' values",
        (mu,),
    )
)
ATTAINED = Condition(Prose("the dual has a least value"))
INDEPENDENT = Condition(
    Prose(
        "the observables and the constant 1 are linearly independent on the support (for uniqueness of {})",
        (lam,),
    )
)
_PROVISOS = {
    Property.CONVERGES: Condition(Prose("each integral or series that appears converges absolutely")),
    Property.DOMINATED: Condition(Prose("each integral or series may be differentiated term by term")),
    Property.CONTINUOUS: Condition(Prose("the integrands are continuous")),
    Property.INTERIOR: Condition(Prose("{} is finite near the least point of the dual", (Omega,))),
}


def positive_prior(setting: Setting) -> Condition:
    """The prior's name is declared positive, so this is no assumption of a theorem, yet it is a condition."""
    return Condition(Prose("the prior {} is positive", (setting.lift(q[i]),)))


def proposition(
    page: Page,
    key: str,
    title: str,
    statement: Prose,
    chains: Sequence[Chain],
    definitions: tuple[Basic, ...] = (),
    supposing: Iterable[Theorem] = (),
    provided: Iterable[tuple[Theorem, Condition]] = (),
    also: Iterable[Theorem] = (),
) -> Result:
    """`supposing` holds the assumptions that the text itself makes, and `provided` those that are conditions.

    `also` holds theorems that the text draws in words. Any other assumption but a proviso is an error.
    """
    theorems = [*(chain.theorem for chain in chains), *also]
    named: dict[Statement, Condition | None] = {theorem.statement: None for theorem in supposing}
    named |= {theorem.statement: condition for theorem, condition in provided}
    named |= {theorem.statement: None for theorem in page.standing}  # An interval has its ends in order.
    used = frozenset().union(*(theorem.assumptions for theorem in theorems))
    properties = {each.property if isinstance(each, Proviso) else each for each in used.difference(named)}
    require(properties.issubset(_PROVISOS), f"a proof of {key} that assumes more than it says")
    conditions = [positive_prior(page.setting)] * page.setting.prior
    conditions += [condition for assumption, condition in named.items() if condition and assumption in used]
    conditions += [condition for each, condition in _PROVISOS.items() if each in properties]
    return Result(
        key,
        title,
        statement,
        tuple(chains),
        definitions,
        tuple(dict.fromkeys(conditions)),
        lemmas_of(theorems),
    )


def verdict_of(results: tuple[Result, ...]) -> Verdict:
    conditions = dict.fromkeys(condition for result in results for condition in result.conditions)
    lemmas = tuple(lemma for lemma in LEMMAS if any(lemma in result.lemmas for result in results))
    return Verdict(Status.PROVED, tuple(conditions), lemmas, results=results)
