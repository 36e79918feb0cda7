"""From the Lagrangian to the exponential form, and from there to the dual."""

from sympy import Derivative, exp, log

from maxent_sym.proof.verdict import Result
from maxent_sym.symbolic.formulations import Omega, i, j, lam, lam0, mu, p
from maxent_sym.symbolic.theorem.proposition import proposition
from maxent_sym.symbolic.theorem.setting import D, L, Page, equal, over_constraints, over_points


def exponential_form(model: Page) -> Result:
    form = model.setting.form
    page = Page(model.setting, {L: form.lagrangian, Omega: form.partition_function}, model)  # p is unknown here.
    gradient, mass = Derivative(L, p[i]), over_points(p[i])
    stationary, normalised = page.assume(equal(gradient, 0)), page.assume(equal(mass, 1))
    solved, both = page.rewriting(stationary), page.rewriting(stationary, normalised)
    chains = [
        page.start(gradient)
        .then("=", form.stationarity, "differentiate term by term")
        .chain(page.say("Differentiate the Lagrangian by one {}, which is positive.", p[i])),
        page.start(p[i])
        .then("=", form.stationary_point, "first-order condition", solved)
        .chain(page.say("Set this derivative to 0 and solve.")),
        page.start(1)
        .then("=", mass, "normalisation", page.rewriting(normalised))
        .then("=", exp(lam0 - 1) * Omega, page.say("definition of {}", Omega), solved)
        .chain(page.say("The derivative in {} is 0 when the total mass is 1.", lam0)),
        page.start(lam0).then("=", 1 - log(Omega), "take logarithms", both).chain(page.say("This fixes {}.", lam0)),
        page.start(p[i])
        .then("=", form.weight / Omega, page.say("substitute for {}", lam0), both)
        .chain(page.say("So it drops out of the solution.")),
    ]
    statement = page.say(
        "A positive distribution at which the Lagrangian is stationary has the form {}, with {}.",
        equal(p[i], form.weight / Omega),
        equal(lam0, 1 - log(Omega)),
    )
    definitions = page.defined(L, Omega)
    return proposition(
        page,
        "exponential-form",
        "The exponential form",
        statement,
        chains,
        definitions,
        [stationary, normalised],
    )


def dual(page: Page) -> Result:
    setting = page.setting
    exponent = over_constraints(lam[j] * setting.f(j), j)
    gaps = over_constraints(lam[j] * (over_points(p[i] * setting.f(j)) - mu[j]), j)
    value = page.setting.definitions[D]
    chains = [
        page.start(log(p[i] / setting.q))
        .then("=", exponent - log(Omega), "take logarithms")
        .chain(page.say("From here on, {} is the exponential form, as a function of {}.", p[i], lam)),
        page.start(L)
        .then("=", setting.form.objective + gaps, page.say("{}", equal(over_points(p[i]), 1)))
        .then("=", log(Omega) - over_points(p[i] * exponent) + gaps, "substitute for the logarithm")
        .then("=", value, "the terms in the observables cancel")
        .chain(page.say("Substitute it into the Lagrangian.")),
    ]
    statement = page.say("At the exponential form, the Lagrangian equals the dual {}.", equal(D, value))
    return proposition(page, "dual", "The dual", statement, chains, page.defined(p[i], D))
