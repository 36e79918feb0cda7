"""For powers, the moment generating function is a ratio of partition functions."""

from sympy import Derivative, Function, KroneckerDelta, Subs, Symbol, exp, log

from maxent_sym.proof.verdict import Result
from maxent_sym.symbolic.formulations import Omega, i, j, k, lam, m, p, x
from maxent_sym.symbolic.theorem.proposition import proposition
from maxent_sym.symbolic.theorem.setting import Page, equal, over_points, slope

t, Omega_t = Symbol("t", real=True), Symbol("Omega_t", real=True)
M = Function("M", real=True)


def generating_function(model: Page) -> Result:
    """`model` is a page whose observables are powers."""
    form = model.setting.form
    shifted = model.setting.at(lam[j] + t * KroneckerDelta(j, 1), form.partition_function)
    page = model.defining({M(t): over_points(p[i] * exp(t * x[i])), Omega_t: shifted})
    repeated = Derivative(M(t), (t, k))
    chains = [
        page.start(M(t))
        .then("=", over_points(form.weight * exp(t * x[i])) / Omega, "the exponential form")
        .then("=", Omega_t / Omega, page.say("{} joins {}", t, lam[1]))
        .chain(page.say("Let {} be {} with {} in place of {}.", Omega_t, Omega, lam[1] + t, lam[1])),
        page.start(repeated)
        .then("=", over_points(p[i] * x[i] ** k * exp(t * x[i])), page.say("induction on {}", k))
        .chain(page.say("Each derivative in {} brings down one more factor.", t)),
        page.start(Subs(repeated, t, 0))
        .then("=", over_points(p[i] * x[i] ** k), page.say("put {}", equal(t, 0)))
        .then("=", slope(log(Omega), k), "the gradient is the moments")
        .chain(page.say("For {} from 1 to {}, that is a derivative of {}.", k, m, log(Omega))),
    ]
    statement = page.say(
        "When the observables are powers, the moment generating function is {}, in which {} is added to the "
        "first multiplier. For {} from 1 to {}, its derivative of order {} at {} is {}.",
        equal(M(t), Omega_t / Omega), t, k, m, k, equal(t, 0), slope(log(Omega), k),
    )  # fmt: skip
    definitions = page.defined(M(t), Omega_t)
    return proposition(page, "generating-function", "The moment generating function", statement, chains, definitions)
