"""What the multipliers mean, targets given as ranges, and maximum likelihood."""

from typing import NamedTuple

import sympy
from sympy import Abs, Basic, Derivative, Expr, Function, Ge, IndexedBase, Le, Sum, Symbol, exp, log

from maxent_sym.proof.kernel import lemmas
from maxent_sym.proof.kernel.rules import Theorem, assume, require
from maxent_sym.proof.kernel.statements import Property, Proviso
from maxent_sym.proof.kernel.terms import symbol
from maxent_sym.proof.tactics.search import Search
from maxent_sym.proof.verdict import Chain, Result
from maxent_sym.symbolic.formulations import i, j, k, l, lam, m, mu, p, x
from maxent_sym.symbolic.theorem.convexity import Convexity
from maxent_sym.symbolic.theorem.divergence import divergence, term_bound
from maxent_sym.symbolic.theorem.duality import at_tangency
from maxent_sym.symbolic.theorem.proposition import INDEPENDENT, proposition
from maxent_sym.symbolic.theorem.setting import (
    D,
    H_p,
    H_r,
    Page,
    equal,
    nu,
    over_constraints,
    over_points,
    r,
    slope,
)

H_max, ell, Z, theta = sympy.symbols("H_max ell Z theta", real=True)
N = Symbol("N", integer=True, positive=True)
Lambda, g, y = (IndexedBase(name, real=True) for name in ("Lambda", "g", "y"))
branch, energy = Function("lambda", real=True), Function("E", real=True)


class Part(NamedTuple):
    chains: list[Chain]
    definitions: tuple[Basic, ...]
    supposing: list[Theorem]


def consequences(page: Page, convexity: Convexity) -> Result:
    parts = [_sensitivity(page, convexity), _ranges(page), _likelihood(page), _energy(page)]
    statement = page.say(
        "The greatest entropy {} has the slope {}. Ranges of half-width {} about the targets add {} to the dual. "
        "Maximum likelihood solves the triple. For any smooth energy, the gradient of the likelihood is the "
        "model's average of the energy's derivative minus the data's.",
        H_max,
        equal(Derivative(H_max, mu[l]), -lam[l]),
        Lambda[k],
        over_constraints(Lambda[k] * Abs(lam[k])),
    )
    return proposition(
        page,
        "consequences",
        "Sensitivity, ranges and likelihood",
        statement,
        [chain for part in parts for chain in part.chains],
        tuple(definition for part in parts for definition in part.definitions),
        [theorem for part in parts for theorem in part.supposing],
        [(convexity.independent, INDEPENDENT)],
    )


def _sensitivity(model: Page, convexity: Convexity) -> Part:
    setting = model.setting
    page = model.defining({H_max: setting.at(branch(j, mu[l]), setting.form.dual)})
    page.scope = {name: v for name, v in page.scope.items() if name != l}  # One target varies, so `l` is fixed.
    in_range, tangency, index = page.assume(Le(l, m)), at_tangency(page), page.scope[k]
    through, smooth = lemmas.implicit_function(
        page.knowing(in_range),
        page.poly(D),
        page.name(lam[k]),
        index,
        tangency,
        convexity.definite,
        symbol(page.name(branch(k, mu[l])), index.poly, page.poly(mu[l])),
    )
    moving = over_constraints((nu[k] - mu[k]) * Derivative(branch(k, mu[l]), mu[l]))
    lines = (
        page.start(Derivative(H_max, mu[l]))
        .then("=", moving - lam[l], "chain rule", page.rewriting(in_range, through, smooth))
        .then("=", -lam[l], "tangency", page.rewriting(tangency, smooth))
    )
    introduction = page.say(
        "Let {} solve the triple, and vary one target {}. The Hessian is not singular, so the solution moves "
        "along a smooth branch {}. As there is no gap, the greatest entropy {} is the dual on that branch.",
        lam,
        mu[l],
        branch(k, mu[l]),
        H_max,
    )
    return Part(
        [lines.chain(introduction)],
        page.defined(H_max),
        [in_range, tangency, *_provisos(through, Property.BRANCH)],
    )


def _ranges(page: Page) -> Part:
    miss = equal(g[k], over_points(r[i] * page.setting.f()) - mu[k])
    missing = page.assume(miss)
    nonnegative, normalised, _ = map(page.assume, page.feasible(r))
    inside = page.assume(Le(Abs(g[k]), Lambda[k]))
    cost, pull = over_constraints(Lambda[k] * Abs(lam[k])), over_constraints(lam[k] * g[k])
    law, context = page.rewriting(nonnegative, normalised, missing), page.knowing(inside)
    plan = Search().plan(context, page.fact(Ge(Lambda[k] * Abs(lam[k]) + lam[k] * g[k], 0)))
    require(plan, "the bound on one range")
    assert plan is not None
    slack = equal(lam[k] * (nu[k] - mu[k]), -Lambda[k] * Abs(lam[k]))
    active = page.assume(slack)
    at_ends = context.total(context.instance(active, page.scope[k].poly), page.scope[k])
    chains = [
        page.start(H_r)
        .then("=", D - pull - divergence(r[i], p[i]), "the exponential form", law)
        .then(
            "<=",
            D - pull,
            "a divergence is not negative",
            law,
            page.total(term_bound(page, r[i], p[i], nonnegative)),
        )
        .then(
            "<=",
            D + cost,
            page.say("{}", Le(Abs(g[k]), Lambda[k])),
            by=context.total(plan(context), page.scope[k]),
        )
        .chain(page.say("Now let the distribution {} miss each target by {}, within its range.", r[i], miss)),
        page.start(H_p)
        .then("=", D - over_constraints(lam[k] * (nu[k] - mu[k])), "the exponential form")
        .then("=", D + cost, "each is at that end", by=[(-1, at_ends)])
        .chain(page.say("The bound is met when each moment is at the end that its multiplier selects, {}.", slack)),
    ]
    return Part(chains, (), [nonnegative, normalised, missing, inside, active])


def _data_mean(page: Page, value: Expr) -> Expr:
    """Over the observed frequencies of the points or, for a density, over the observations themselves."""
    if not page.setting.is_continuous:
        return over_points(r[i] * value)
    limits = page.setting.limits
    observed = {name: y[j, at] if len(limits) > 1 else y[j] for at, (name, _, _) in enumerate(limits, 1)}
    return Sum(page.lift(value).xreplace(observed), (j, 1, N)) / N


def _likelihood(model: Page) -> Part:
    setting = model.setting
    page = model.defining({ell: _data_mean(model, log(p[i]))})
    data = [
        page.assume(equal(_data_mean(page, value), mean)) for value, mean in ((sympy.S.One, 1), (setting.f(), mu[k]))
    ]
    context, seen = (
        page.rewriting(*data),
        ("observations {}", y[j]) if setting.is_continuous else ("frequencies {}", r[i]),
    )
    chains = [
        page.start(ell)
        .then(
            "=",
            (_data_mean(page, log(setting.q)) if setting.prior else 0) - D,
            "the data meet the targets",
            context,
        )
        .chain(page.say(f"Let the targets be the means under the {seen[0]}. The mean log-likelihood is", seen[1])),
        page.start(slope(ell, k))
        .then("=", mu[k] - nu[k], "the gradient is the moments", context)
        .chain(page.say("So it is greatest where the dual is least, and its equations are the triple's.")),
    ]
    return Part(chains, page.defined(ell), data)


def _energy(model: Page) -> Part:
    level = energy(x[i], theta)
    likelihood = Symbol("ell_theta", real=True)
    definitions = {Z: over_points(exp(-level)), likelihood: _data_mean(model, -level - log(Z))}
    page = Page(model.setting, definitions, model)
    normalised = page.assume(equal(_data_mean(page, sympy.S.One), 1))
    force = Derivative(level, theta)
    lines = (
        page.start(Derivative(likelihood, theta))
        .then(
            "=",
            -Derivative(log(Z), theta) - _data_mean(page, force),
            "the data have mass 1",
            page.rewriting(normalised),
        )
        .then("=", over_points(exp(-level) * force) / Z - _data_mean(page, force), "chain rule")
    )
    introduction = page.say(
        "Finally, let the model be {}, for any energy that is smooth in a parameter {}.",
        exp(-level) / Z,
        theta,
    )
    return Part(
        [lines.chain(introduction)],
        page.defined(Z, likelihood),
        [normalised, *_provisos(lines.theorem, Property.SMOOTH)],
    )


def _provisos(theorem: Theorem, kind: Property) -> list[Theorem]:
    return [assume(each) for each in theorem.assumptions if isinstance(each, Proviso) and each.property is kind]
