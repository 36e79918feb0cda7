"""On finitely many points the dual has a least value, if a distribution with no zero meets the targets."""

from typing import NamedTuple

from sympy import Basic, Gt, Symbol, exp, log

from maxent_sym.proof.kernel import lemmas
from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.rules import Theorem, assume, for_all
from maxent_sym.proof.kernel.statements import Fact
from maxent_sym.proof.kernel.terms import NONNEGATIVE, ONE, POSITIVE
from maxent_sym.proof.verdict import Chain
from maxent_sym.symbolic.formulations import i, k, lam, mu, p
from maxent_sym.symbolic.theorem.setting import D, Page, over_constraints, over_points, u, w

c = Symbol("c", real=True)


class Attainment(NamedTuple):
    chains: list[Chain]
    definitions: tuple[Basic, ...]
    interior: list[Theorem]  # the assumption
    sublevel: Theorem  # assumed in the chains, and discharged by the lemma
    attained: Theorem


def attainment(model: Page) -> Attainment:
    q, (index,) = model.setting.q, model.point
    page = model.defining({u[i]: over_constraints(lam[k] * (model.setting.f() - mu[k]))})
    through_forms = log(over_points(q * exp(u[i])))
    outer, forms, form = model.poly(through_forms), model.name(u[i]), page.family(u[i], i)
    sublevel = assume(Fact(page.poly(c) - Algebra().substitute(outer, {forms: form}), NONNEGATIVE))
    interior = list(map(page.assume, page.feasible(w, Gt)))
    plain, witnessed = page.knowing(), page.rewriting(*interior)

    at_most_one = plain.one_term(plain.deduce(Fact(page.poly(p[i]), POSITIVE)), index)
    tangent = lemmas.log_bound(plain, ONE, page.poly(p[i]))
    upper = (
        page.start(u[i])
        .then("=", D + log(p[i]) - log(q), "the exponential form")
        .then(
            "<=",
            c - log(q),
            page.say("{} and {}", p[i] <= 1, c >= D),
            by=[(-1, each) for each in (at_most_one, tangent, sublevel)],
        )
    )
    room = c - log(q) - u[i]
    term = witnessed.deduce(Fact(page.poly(w[i] * room), NONNEGATIVE), [(page.poly(-w[i]), upper.theorem)])
    ceiling = c - over_points(w[i] * log(q)) if model.setting.prior else c
    lower = (
        page.start(w[i] * room)
        .then("<=", over_points(w[i] * room), "no term is negative", by=plain.one_term(term, index))
        .then("=", ceiling, page.say("{} meets the targets", w[i]), witnessed)
    )
    bounds = (
        witnessed.deduce(Fact(page.poly(ceiling / w[i] - room), NONNEGATIVE), [(page.poly(-1 / w[i]), lower.theorem)]),
        plain.deduce(Fact(page.poly(room), NONNEGATIVE), [(-ONE, upper.theorem)]),
    )
    attained = lemmas.coercive(
        outer, forms, form, page.name(lam[k]), page.name(c), (for_all(bounds[0]), for_all(bounds[1]))
    )
    chains = [
        page.start(D)
        .then("=", through_forms, "take the targets inside")
        .chain(
            page.say(
                "It remains to show that the dual has a least value. It depends on {} only through the forms {}.",
                lam,
                u[i],
            )
        ),
        upper.chain(page.say("Where the dual is at most {}, each form is bounded above.", c)),
        lower.chain(
            page.say("If a positive distribution {} meets the targets, each is also bounded below.", w[i]),
            page.say("So the dual is coercive in these forms, and it attains its minimum."),
        ),
    ]
    return Attainment(chains, page.defined(u[i]), interior, sublevel, attained)
