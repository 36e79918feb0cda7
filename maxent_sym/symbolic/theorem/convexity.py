"""The derivatives of ln Omega are moments and covariances, and the dual is convex."""

from typing import NamedTuple

from sympy import Ge, IndexedBase, Le, Symbol, log

from maxent_sym.proof.kernel.algebra import Family
from maxent_sym.proof.kernel.rules import Theorem, abstract, for_all
from maxent_sym.proof.kernel.terms import Name, Poly
from maxent_sym.proof.verdict import Chain, Result
from maxent_sym.symbolic.formulations import Omega, i, j, k, l, lam, mu, p
from maxent_sym.symbolic.theorem.divergence import coincide, divergence, down_to_zero, each_term_zero
from maxent_sym.symbolic.theorem.proposition import INDEPENDENT, proposition
from maxent_sym.symbolic.theorem.setting import (
    D,
    D_eta,
    Omega_eta,
    Page,
    equal,
    eta,
    nu,
    over_constraints,
    over_points,
    s,
    slope,
    v,
)

c, theta, D_zeta = (Symbol(name, real=True) for name in ("c", "theta", "D_zeta"))
zeta = IndexedBase("zeta", real=True)

TANGENT = D + over_constraints((nu[k] - mu[k]) * (eta[k] - lam[k]))


class Convexity(NamedTuple):
    result: Result
    independent: Theorem  # the assumption
    above_tangent: Theorem  # D_eta - TANGENT >= 0
    definite: Theorem  # for every direction: if the Hessian form is 0, so is the direction


def convexity(page: Page) -> Convexity:
    combination = over_constraints(v[k] * page.setting.f())
    independent = page.schema([v[k], c], [equal(combination, c)], equal(v[k], 0))
    flat, definite, second_order = _hessian_form(page, independent)
    above = down_to_zero(
        page.start(D_eta - TANGENT).then("=", divergence(p[i], s[i]), "expand the logarithm"), p[i], s[i]
    )
    introduction = page.say(
        "Let {} be the exponential form at other multipliers {}. The dual lies above its tangent:", s[i], eta
    )
    touching, strictly = _strictness(page, independent)
    mixed, shares, chord = _chord(page, above.theorem)
    chains = [*_derivatives(page), *second_order, above.chain(introduction), chord, *strictly]
    statement = page.say(
        "The gradient of {} is the vector of moments {}, and its Hessian is their covariance. The dual is "
        "convex, and strictly so when the observables and the constant 1 are independent on the support.",
        log(Omega),
        nu,
    )
    definitions = mixed.defined(nu[k], Omega_eta, s[i], D_eta, zeta[k], D_zeta)
    result = proposition(
        page,
        "convexity",
        "Moments and convexity",
        statement,
        chains,
        definitions,
        [flat, touching, *shares],
        [(independent, INDEPENDENT)],
    )
    return Convexity(result, independent, above.theorem, abstract(for_all(definite), page.name(v[k])))


def _derivatives(page: Page) -> list[Chain]:
    form, short, f = page.setting.form, page.setting.short, page.setting.f
    return [
        page.start(slope(log(Omega), k))
        .then("=", short(form.tangency.lhs), "chain rule")
        .then("=", over_points(p[i] * f()), "the exponential form")
        .then("=", nu[k], page.say("definition of {}", nu[k]))
        .chain(page.say("The first derivatives of {} are the moments.", log(Omega))),
        page.start(slope(log(Omega), k, l))
        .then("=", short(form.dual_hessian), "quotient rule")
        .then("=", over_points(p[i] * f(k) * f(l)) - nu[k] * nu[l], "the exponential form")
        .then("=", over_points(p[i] * (f(k) - nu[k]) * (f(l) - nu[l])), "the total mass is 1")
        .chain(page.say("The second derivatives are the covariances.")),
    ]


def _hessian_form(page: Page, independent: Theorem) -> tuple[Theorem, Theorem, list[Chain]]:
    f = page.setting.f
    form = over_constraints(v[k] * over_constraints(v[l] * slope(D, k, l), l))
    square = p[i] * over_constraints(v[k] * (f() - nu[k])) ** 2
    term = page.knowing().deduce(page.fact(Ge(square, 0, evaluate=False)))
    flat, mean = page.assume(equal(form, 0)), over_constraints(v[k] * nu[k])
    level = page.start(over_constraints(v[k] * f())).then(
        "=", mean, "each square is 0", page.knowing(each_term_zero(page, term, flat))
    )
    context = page.knowing(level.theorem)
    null = context.instance(context.apply(independent, {page.name(c): page.poly(mean)}), page.scope[k].poly)
    return (
        flat,
        null,
        [
            page.start(form)
            .then("=", over_points(square), "the covariances")
            .then(">=", 0, "no term is negative", by=page.total(term))
            .chain(page.say("The dual has the same Hessian. In any direction {}, it gives a sum of squares.", v)),
            level.chain(page.say("If that is 0, a combination of the observables is constant on the support.")),
            page.start(v[k])
            .then("=", 0, "independence", by=null)
            .chain(page.say("With independent observables, therefore, the Hessian is positive definite:")),
        ],
    )


def _chord(model: Page, above: Theorem) -> tuple[Page, list[Theorem], Chain]:
    setting = model.setting
    page = model.defining(
        {zeta[k]: theta * lam[k] + (1 - theta) * eta[k], D_zeta: setting.at(zeta[j], setting.form.dual)}
    )
    shares = [page.assume(Ge(theta, 0)), page.assume(Le(theta, 1))]
    here, there = page.name(lam[k]), page.name(eta[k])
    everywhere, context = abstract(above, here, there), page.knowing(*shares)
    first, second = (
        context.apply(everywhere, {here: page.family(zeta[k], k), there: page.family(end[k], k)}) for end in (lam, eta)
    )
    lines = page.start(theta * D + (1 - theta) * D_eta).then(
        ">=",
        D_zeta,
        page.say("the tangent at {}, twice", zeta),
        context,
        [(theta, first), (1 - theta, second)],
    )
    return page, shares, lines.chain(page.say("So it is convex: for {} from 0 to 1,", theta))


def _strictness(page: Page, independent: Theorem) -> tuple[Theorem, list[Chain]]:
    touching = page.assume(equal(D_eta, TANGENT))
    term, same = coincide(page, p[i], s[i], touching)
    shift = log(Omega_eta) - log(Omega)
    level = (
        page.start(over_constraints((eta[k] - lam[k]) * page.setting.f()))
        .then("=", shift - log(p[i] / s[i]), "the two exponential forms")
        .then("=", shift, page.say("{}", equal(p[i], s[i])), by=[(-1 / p[i], term), (-1 / p[i], same)])
    )
    context = page.knowing(level.theorem)
    values: dict[Name, Poly | Family] = {
        page.name(v[k]): page.family(eta[k] - lam[k], k),
        page.name(c): page.poly(shift),
    }
    null = context.instance(context.apply(independent, values), page.scope[k].poly)
    return touching, [
        level.chain(page.say("If the dual touches its tangent at {}, every term of the divergence is 0.", eta)),
        page.start(eta[k])
        .then("=", lam[k], "independence", by=null)
        .chain(page.say("With independent observables it touches only once, so it is strictly convex:")),
    ]
