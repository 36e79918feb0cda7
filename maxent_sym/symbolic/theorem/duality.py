"""The duality gap is a divergence. Hence the primal, the dual and the triple have the same solutions."""

from sympy import Ge, log

from maxent_sym.proof.kernel import lemmas
from maxent_sym.proof.kernel.rules import Theorem, assume
from maxent_sym.proof.kernel.terms import symbol
from maxent_sym.proof.verdict import Result
from maxent_sym.symbolic.formulations import Omega, i, k, lam, mu, p
from maxent_sym.symbolic.theorem.attainment import attainment
from maxent_sym.symbolic.theorem.convexity import TANGENT, Convexity
from maxent_sym.symbolic.theorem.divergence import coincide, divergence, down_to_zero
from maxent_sym.symbolic.theorem.proposition import ATTAINED, INTERIOR, proposition
from maxent_sym.symbolic.theorem.setting import (
    D,
    D_eta,
    H_p,
    H_r,
    Lines,
    Page,
    equal,
    eta,
    nu,
    over_constraints,
    over_points,
    r,
    slope,
    u,
)


def at_tangency(page: Page) -> Theorem:
    """The assumption that `lambda` solves the triple."""
    return page.assume(page.setting.form.tangency)


def duality_gap(page: Page) -> Result:
    feasible, tangency = list(map(page.assume, page.feasible(r))), at_tangency(page)
    closed = page.assume(equal(D, H_r))
    chains = [
        _gap(page, feasible).chain(
            page.say("Let {} be any distribution that meets the targets. A point where it is 0 adds nothing.", r[i])
        ),
        _no_gap(page, tangency).chain(page.say("At the tangency, the exponential form closes the gap.")),
        _unique(page, closed, feasible).chain(
            page.say("If {} closes it, then every term of the divergence is 0.", r[i])
        ),
    ]
    statement = page.say(
        "For every feasible distribution {}, the dual minus its objective {} is the Kullback-Leibler divergence "
        "{}. So the gap is 0 at the tangency, and the maximiser is unique.",
        r[i],
        H_r,
        divergence(r[i], p[i]),
    )
    definitions = page.defined(H_r, H_p)
    return proposition(
        page, "duality-gap", "The duality gap", statement, chains, definitions, [*feasible, tangency, closed]
    )


def _gap(page: Page, feasible: list[Theorem]) -> Lines:
    context = page.rewriting(*feasible)
    lines = (
        page.start(D - H_r)
        .then(
            "=",
            -over_points(r[i] * log(p[i] / page.setting.q)) - H_r,
            page.say("{} meets the targets", r[i]),
            context,
        )
        .then("=", divergence(r[i], p[i]), "join the logarithms", context)
    )
    return down_to_zero(lines, r[i], p[i], *feasible)


def _no_gap(page: Page, tangency: Theorem) -> Lines:
    return (
        page.start(D - H_p)
        .then("=", over_constraints(lam[k] * (nu[k] - mu[k])), "the exponential form")
        .then("=", 0, page.say("{}", equal(nu[k], mu[k])), page.rewriting(tangency))
    )


def _unique(page: Page, closed: Theorem, feasible: list[Theorem]) -> Lines:
    _, same = coincide(page, r[i], p[i], closed, *feasible)
    return page.start(r[i]).then("=", p[i], "the case of equality", page.knowing(*feasible), same)


def equivalence(page: Page, convexity: Convexity) -> Result:
    setting, tangency = page.setting, at_tangency(page)
    feasible = list(map(page.assume, page.feasible(r)))
    gap, at_solution = _gap(page, feasible).theorem, page.rewriting(tangency)

    least = assume(lemmas.least_at(page.poly(D), page.name(lam[k]), page.name(eta[k])))
    level = lemmas.fermat(page.knowing(), page.poly(D), symbol(page.name(lam[k]), page.scope[k].poly), least)
    triple = page.start(slope(log(Omega), k) - mu[k]).then("=", slope(D, k), "definition of the dual")
    triple = triple.then("=", 0, "Fermat's theorem", by=level)

    greatest = page.schema([u[i]], page.feasible(u), Ge(H_r, setting.objective(u), evaluate=False))
    beaten = page.rewriting(triple.theorem).apply(greatest, {page.name(u[i]): page.family(p[i], i)})
    tight = (
        page.start(D)
        .then("=", H_p, "no gap at the tangency", by=_no_gap(page, triple.theorem).theorem)
        .then(
            "<=",
            H_r,
            page.say("{} is feasible, and {} is a maximiser", p[i], r[i]),
            page.rewriting(triple.theorem, *feasible[:1]),
            beaten,
        )
    )
    closed = page.knowing(gap, tight.theorem).deduce(page.fact(equal(D, H_r)))

    chains = [
        page.start(over_points(p[i] * setting.f()))
        .then("=", slope(log(Omega), k), "the gradient is the moments")
        .then("=", mu[k], "tangency", at_solution)
        .chain(page.say("Suppose that {} solves the triple. Then {} is feasible,", lam, p[i])),
        page.start(H_r)
        .then("<=", D, "the gap is a divergence", page.knowing(*feasible), gap)
        .then("=", H_p, "no gap at the tangency", by=_no_gap(page, tangency).theorem)
        .chain(page.say("and no feasible {} does better, so it solves the primal.", r[i])),
        page.start(D_eta)
        .then(">=", TANGENT, "convexity", by=convexity.above_tangent)
        .then("=", D, "tangency", at_solution)
        .chain(page.say("No other multipliers {} do better in the dual.", eta)),
        triple.chain(page.say("Conversely, where the dual is least, the triple holds.")),
        tight.chain(page.say("Let the dual be least at {}, and let {} be any solution of the primal.", lam, r[i])),
        _unique(page, closed, feasible).chain(page.say("So {} closes the gap, and is the exponential form.", r[i])),
    ]
    statement = page.say(
        "The multipliers {} minimise the dual if and only if they solve the triple, {}. The exponential form "
        "at such multipliers is then the one solution of the primal.",
        lam,
        equal(slope(log(Omega), k), mu[k]),
    )
    supposing, title = [tangency, *feasible, greatest], "The three formulations agree"
    if not setting.is_finite:
        return proposition(page, "equivalence", title, statement, chains, (), supposing, [(least, ATTAINED)])
    existence = attainment(page)
    return proposition(
        page,
        "equivalence",
        title,
        statement,
        [*chains, *existence.chains],
        existence.definitions,
        [*supposing, least, existence.sublevel],
        [(theorem, INTERIOR) for theorem in existence.interior],
        [existence.attained],
    )
