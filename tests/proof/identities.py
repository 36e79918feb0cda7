"""Everyday identities and inequalities of the field, each beside a false variant.

The list was written before the prover and the search for counterexamples were tuned.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import sympy as sp
from sympy import Derivative as D
from sympy import (
    Eq,
    Ge,
    IndexedBase,
    Integral,
    KroneckerDelta,
    Le,
    Sum,
    Symbol,
    cosh,
    exp,
    log,
    oo,
    sinh,
    tanh,
)


@dataclass(frozen=True)
class Identity:
    name: str
    true: sp.Basic
    false: sp.Basic
    hypotheses: tuple[sp.Basic, ...] = ()
    definitions: Mapping[sp.Expr, sp.Expr] = field(default_factory=dict)


n, m = sp.symbols("n m", integer=True, positive=True)
i, j, k, l = sp.symbols("i j k l", integer=True, positive=True)
beta, T, alpha, s, V = sp.symbols("beta T alpha s V", positive=True)
t, h, c, y, theta, nu = sp.symbols("t h c y theta nu", real=True)
E, x, A, M, N, f, lam, mu = sp.symbols("E x A M N f lambda mu", cls=IndexedBase, real=True)
p, q, r, P, counts = (IndexedBase(name, positive=True) for name in ["p", "q", "r", "P", "counts"])
Z, Omega = sp.Function("Z"), Symbol("Omega", positive=True)
energy, density = sp.Function("U", real=True), sp.Function("rho", positive=True)


def total(term, index=i, upper=n):
    return Sum(term, (index, 1, upper))


def equation(name, lhs, rhs, wrong, *hypotheses, definitions=None):
    return Identity(name, Eq(lhs, rhs, evaluate=False), Eq(lhs, wrong, evaluate=False), hypotheses, definitions or {})


def at_most(name, lhs, rhs, wrong, *hypotheses, definitions=None):
    return Identity(name, Le(lhs, rhs, evaluate=False), Le(lhs, wrong, evaluate=False), hypotheses, definitions or {})


def entropy(law):
    return -total(law[i] * log(law[i]))


def divergence(first, second):
    return total(first[i] * log(first[i] / second[i]))


def normalised(law, upper=n):
    return Eq(total(law[i], upper=upper), 1)


def average(observable, exponent):
    """The mean of `observable` under weights exp(exponent), both written in the index i."""
    return total(observable * exp(exponent)) / total(exp(exponent))


def thermodynamics():
    canonical = {Z(beta): total(exp(-beta * E[i])), p[i]: exp(-beta * E[i]) / Z(beta)}
    U, second = total(p[i] * E[i]), total(p[i] * E[i] ** 2)
    lnZ = log(Z(beta))
    yield equation("mean energy", -D(lnZ, beta), U, -U, definitions=canonical)
    yield equation("canonical normalisation", total(p[i]), 1, n, definitions=canonical)
    yield equation("canonical entropy", entropy(p), lnZ + beta * U, lnZ - beta * U, definitions=canonical)
    yield equation("energy fluctuations", D(lnZ, beta, 2), second - U**2, second, definitions=canonical)
    yield equation(
        "entropy against temperature", D(entropy(p), beta), -beta * (second - U**2), -(second - U**2),
        definitions=canonical,
    )  # fmt: skip
    yield equation("occupation from a level", D(-lnZ / beta, E[j]), p[j], beta * p[j], Le(j, n), definitions=canonical)
    free, mean = -T * log(total(exp(-E[i] / T))), average(E[i], -E[i] / T)
    variance = average(E[i] ** 2, -E[i] / T) - mean**2
    yield equation("heat capacity", D(mean, T), variance / T**2, variance / T)
    yield equation("Gibbs-Helmholtz", D(free / T, T), -mean / T**2, mean / T**2)
    yield equation("entropy from free energy", -D(free, T), (mean - free) / T, (mean + free) / T)
    yield equation(
        "shift of the energy zero", log(total(exp(-beta * (E[i] + c)))),
        log(total(exp(-beta * E[i]))) - beta * c, log(total(exp(-beta * E[i]))) - c,
    )  # fmt: skip
    yield equation(
        "independent subsystems", log(total(total(exp(-beta * (E[i] + A[j])), j, m))),
        log(total(exp(-beta * E[i]))) + log(total(exp(-beta * A[j]), j, m)),
        log(total(exp(-beta * E[i]))) * log(total(exp(-beta * A[j]), j, m)),
    )  # fmt: skip
    grand = -beta * (E[i] - nu * N[i])
    yield equation(
        "particle number", D(log(total(exp(grand))), nu), beta * average(N[i], grand), average(N[i], grand),
    )  # fmt: skip
    yield equation(
        "free energy perturbation", average(exp(-beta * (A[i] - E[i])), -beta * E[i]),
        total(exp(-beta * A[i])) / total(exp(-beta * E[i])),
        total(exp(-beta * E[i])) / total(exp(-beta * A[i])),
    )  # fmt: skip
    yield equation(
        "Fermi function", -D(log(1 + exp(-beta * c)), c) / beta, 1 / (exp(beta * c) + 1),
        1 / (exp(beta * c) + 2),
    )  # fmt: skip
    yield equation("Bose function", D(log(1 - exp(-beta * s)), beta), s / (exp(beta * s) - 1), s / (exp(beta * s) + 1))
    yield equation("ideal gas law", D(n * T * log(V * T ** sp.Rational(3, 2)), V), n * T / V, 3 * n * T / (2 * V))
    yield at_most(
        "Gibbs-Bogoliubov", -log(total(exp(-E[i]))), total(q[i] * E[i]) - entropy(q),
        total(q[i] * E[i]) - 2 * entropy(q), normalised(q),
    )  # fmt: skip


def cumulants():
    mgf = total(p[i] * exp(t * x[i]))

    def tilted(order):
        return total(p[i] * x[i] ** order * exp(t * x[i])) / mgf

    def raw(order):
        return total(p[i] * x[i] ** order)

    m1, m2, m3, m4 = map(tilted, (1, 2, 3, 4))
    yield equation("first cumulant", D(log(mgf), t), m1, m1 * mgf)
    yield equation("second cumulant", D(log(mgf), t, 2), m2 - m1**2, m2 + m1**2)
    yield equation("third cumulant", D(log(mgf), t, 3), m3 - 3 * m2 * m1 + 2 * m1**3, m3 - 3 * m2 * m1 + m1**3)
    fourth = m4 - 4 * m3 * m1 + 12 * m2 * m1**2 - 6 * m1**4
    yield equation("fourth cumulant", D(log(mgf), t, 4), fourth - 3 * m2**2, fourth - 2 * m2**2)
    yield equation("third moment", sp.Subs(D(mgf, t, 3), t, 0), raw(3), raw(1) ** 3)
    centred = x[j] - raw(1)
    yield equation("variance", total(p[j] * centred**2, j), raw(2) - raw(1) ** 2, raw(2) - raw(1), normalised(p))
    yield equation(
        "third central moment", total(p[j] * centred**3, j), raw(3) - 3 * raw(1) * raw(2) + 2 * raw(1) ** 3,
        raw(3) - 3 * raw(1) * raw(2) + 3 * raw(1) ** 3, normalised(p),
    )  # fmt: skip
    pairs = total(total(p[i] * p[j] * (x[i] - x[j]) ** 2, j))
    yield equation("variance from pairs", raw(2) - raw(1) ** 2, pairs / 2, pairs, normalised(p))
    yield equation(
        "cumulants of a shifted variable", log(total(p[i] * exp(t * (x[i] + c)))), log(mgf) + t * c,
        log(mgf) + c,
    )  # fmt: skip
    yield at_most("variance is not negative", raw(1) ** 2, raw(2), raw(2) / 2, normalised(p))
    yield at_most("Jensen for the exponential", exp(t * raw(1)), mgf, mgf / 2, normalised(p))
    yield Identity("convex generating function", Ge(D(log(mgf), t, 2), 0), sp.Gt(D(log(mgf), t, 2), 0))
    yield equation(
        "mean of the exponential law", Integral(y * s * exp(-s * y), (y, 0, oo)), 1 / s, s,
    )  # fmt: skip
    yield equation(
        "Gaussian generating function", Integral(exp(t * y - y**2 / 2), (y, -oo, oo)),
        sp.sqrt(2 * sp.pi) * exp(t**2 / 2), sp.sqrt(2 * sp.pi) * exp(t**2),
    )  # fmt: skip


def responses():
    field_on = -beta * (E[i] - h * M[i])

    def mean(observable):
        return average(observable, field_on)

    yield equation(
        "susceptibility", D(mean(M[i]), h), beta * (mean(M[i] ** 2) - mean(M[i]) ** 2),
        mean(M[i] ** 2) - mean(M[i]) ** 2,
    )  # fmt: skip
    yield equation(
        "fluctuation and response", D(mean(A[i]), h), beta * (mean(A[i] * M[i]) - mean(A[i]) * mean(M[i])),
        beta * mean(A[i] * M[i]),
    )  # fmt: skip
    two = t * A[i] + h * M[i]
    yield equation("Maxwell relation", D(average(A[i], two), h), D(average(M[i], two), t), -D(average(M[i], two), t))
    yield equation("single spin", D(log(2 * cosh(beta * h)), h), beta * tanh(beta * h), beta * sinh(beta * h))
    yield equation(
        "Curie law", D(tanh(beta * h), h), beta * (1 - tanh(beta * h) ** 2), beta * (1 + tanh(beta * h) ** 2)
    )
    a = Symbol("a", integer=True, positive=True)
    weight = q[i] * exp(total(lam[a] * f[a, i], a, m))
    family = {Omega: total(weight), p[i]: weight / Omega}
    fk, fl, fkl = (total(p[i] * g) for g in (f[k, i], f[l, i], f[k, i] * f[l, i]))
    in_range = Le(k, m), Le(l, m)
    yield equation("gradient of ln Omega", D(log(Omega), lam[k]), fk, Omega * fk, *in_range, definitions=family)
    yield equation(
        "Hessian of ln Omega", D(log(Omega), lam[k], lam[l]), fkl - fk * fl, fkl, *in_range,
        definitions=family,
    )  # fmt: skip
    yield equation(
        "response of one probability", D(p[j], lam[k]), p[j] * (f[k, j] - fk), p[j] * f[k, j], Le(k, m),
        Le(j, n), definitions=family,
    )  # fmt: skip
    yield equation(
        "strong duality", -divergence(p, q), log(Omega) - total(lam[k] * mu[k], k, m),
        log(Omega) + total(lam[k] * mu[k], k, m), Eq(mu[k], fk), definitions=family,
    )  # fmt: skip
    softmax = {p[i]: exp(x[i]) / total(exp(x[l]), l)}
    yield equation(
        "softmax Jacobian", D(p[i], x[j]), p[i] * (KroneckerDelta(i, j) - p[j]), p[i] * (1 - p[j]), Le(i, n),
        Le(j, n), definitions=softmax,
    )  # fmt: skip
    boltzmann = exp(-beta * energy(y))
    area = Integral(boltzmann, (y, 0, 1))
    yield equation(
        "mean energy on an interval", -D(log(area), beta), Integral(energy(y) * boltzmann, (y, 0, 1)) / area,
        Integral(energy(y) * boltzmann, (y, 0, 1)),
    )  # fmt: skip
    yield equation(
        "Hellmann-Feynman", D(-log(total(exp(-energy(theta, x[i])))), theta),
        average(D(energy(theta, x[i]), theta), -energy(theta, x[i])),
        -average(D(energy(theta, x[i]), theta), -energy(theta, x[i])),
    )  # fmt: skip


def generalised_entropies():
    def power_sum(law, order=alpha, upper=n):
        return total(law[i] ** order, upper=upper)

    def renyi(sum_of_powers):
        return log(sum_of_powers) / (1 - alpha)

    def tsallis(sum_of_powers):
        return (1 - sum_of_powers) / (alpha - 1)

    joint = total(total((p[i] * q[j]) ** alpha, j, m))
    first, second = power_sum(p), power_sum(q, upper=m)
    yield equation("Renyi is additive", renyi(joint), renyi(first) + renyi(second), renyi(first) * renyi(second))
    both, product = tsallis(first) + tsallis(second), tsallis(first) * tsallis(second)
    yield equation(
        "Tsallis is pseudo-additive", tsallis(joint), both + (1 - alpha) * product,
        both + (alpha - 1) * product,
    )  # fmt: skip
    yield equation(
        "Tsallis from Renyi", tsallis(first), (exp((1 - alpha) * renyi(first)) - 1) / (1 - alpha),
        (exp((1 - alpha) * renyi(first)) - 1) / (alpha - 1),
    )  # fmt: skip
    yield equation("Renyi of the uniform law", renyi(total((1 / n) ** alpha)), log(n), alpha * log(n))
    yield equation("Shannon from the power sum", sp.Subs(D(first, alpha), alpha, 1), -entropy(p), entropy(p))
    escort = {r[i]: p[i] ** alpha / total(p[j] ** alpha, j)}
    yield equation(
        "slope of Renyi", D(renyi(first), alpha), -divergence(r, p) / (1 - alpha) ** 2,
        -divergence(p, r) / (1 - alpha) ** 2, definitions=escort,
    )  # fmt: skip
    yield equation(
        "entropy of the escort law", entropy(r), log(first) - alpha * total(r[i] * log(p[i])),
        log(first) - alpha * total(p[i] * log(p[i])), definitions=escort,
    )  # fmt: skip
    yield equation(
        "gradient of Tsallis", D(tsallis(first), p[j]), alpha * p[j] ** (alpha - 1) / (1 - alpha),
        alpha * p[j] ** alpha / (1 - alpha), Le(j, n),
    )  # fmt: skip

    def deformed(u):
        return (u ** (1 - alpha) - 1) / (1 - alpha)

    yield equation(
        "deformed logarithm of a product", deformed(s * V),
        deformed(s) + deformed(V) + (1 - alpha) * deformed(s) * deformed(V), deformed(s) + deformed(V),
    )  # fmt: skip
    yield equation(
        "Tsallis as a mean surprise", tsallis(first), total(p[i] * deformed(1 / p[i])),
        -total(p[i] * deformed(p[i])), normalised(p),
    )  # fmt: skip
    yield at_most("collision entropy", -log(power_sum(p, 2)), entropy(p), entropy(p) / 2, normalised(p))


def likelihoods():
    cross = -total(p[i] * log(q[i]))
    yield equation("cross-entropy", cross, entropy(p) + divergence(p, q), entropy(p) + divergence(q, p))
    yield equation(
        "divergence from uniform", total(p[i] * log(n * p[i])), log(n) - entropy(p), log(n) + entropy(p),
        normalised(p),
    )  # fmt: skip
    yield equation(
        "Jeffreys divergence", divergence(p, q) + divergence(q, p), total((p[i] - q[i]) * log(p[i] / q[i])),
        2 * divergence(p, q),
    )  # fmt: skip
    yield equation(
        "three-point identity", divergence(p, r) - divergence(p, q), total(p[i] * log(q[i] / r[i])),
        total(q[i] * log(q[i] / r[i])),
    )  # fmt: skip
    yield equation(
        "entropy of independent variables", -total(total(p[i] * q[j] * log(p[i] * q[j]), j, m)),
        entropy(p) - total(q[j] * log(q[j]), j, m), entropy(p) + total(q[j] * log(q[j]), j, m), normalised(p),
        normalised(q, m),
    )  # fmt: skip
    marginal = {r[i]: total(P[i, l], l, m)}
    yield equation(
        "chain rule", -total(total(P[i, j] * log(P[i, j]), j, m)),
        entropy(r) - total(total(P[i, j] * log(P[i, j] / r[i]), j, m)),
        entropy(r) - total(total(P[i, j] / r[i] * log(P[i, j] / r[i]), j, m)), definitions=marginal,
    )  # fmt: skip
    mixture = {r[i]: (p[i] + q[i]) / 2}
    yield equation(
        "Jensen-Shannon", (divergence(p, r) + divergence(q, r)) / 2,
        entropy(r) - (entropy(p) + entropy(q)) / 2, entropy(r) - entropy(p) - entropy(q), definitions=mixture,
    )  # fmt: skip
    softmax = {q[i]: exp(x[i]) / total(exp(x[l]), l)}
    yield equation(
        "gradient of softmax loss", D(cross, x[j]), q[j] - p[j], p[j] - q[j], normalised(p), Le(j, n),
        definitions=softmax,
    )  # fmt: skip
    model = {q[i]: exp(theta * x[i]) / total(exp(theta * x[l]), l)}
    score = D(log(q[i]), theta)
    yield equation("the score has mean zero", total(q[i] * score), 0, 1, definitions=model)
    yield equation(
        "Fisher information", total(q[i] * score**2), -total(q[i] * D(log(q[i]), theta, 2)),
        total(q[i] * D(log(q[i]), theta, 2)), definitions=model,
    )  # fmt: skip
    yield equation(
        "likelihood gradient", D(total(counts[i] * log(q[i])), theta),
        total(counts[i] * x[i]) - total(counts[i]) * total(q[i] * x[i]),
        total(counts[i] * x[i]) - total(q[i] * x[i]), definitions=model,
    )  # fmt: skip
    yield equation(
        "normal likelihood", D(total(-((x[i] - c) ** 2) / (2 * s**2) - log(s)), c),
        (total(x[i]) - n * c) / s**2, (total(x[i]) - c) / s**2,
    )  # fmt: skip
    yield equation(
        "evidence lower bound", log(total(p[i])),
        total(q[i] * log(p[i] / q[i])) + total(q[i] * log(q[i] * total(p[j], j) / p[i])),
        total(q[i] * log(p[i] / q[i])), normalised(q),
    )  # fmt: skip
    yield equation(
        "stationary point", p[j], exp(c - 1 + t * x[j]), exp(c + t * x[j]),
        Eq(-log(p[i]) - 1 + c + t * x[i], 0),
    )  # fmt: skip
    yield equation(
        "differential cross-entropy", -Integral(density(y) * log(exp(-energy(y)) / s), (y, 0, 1)),
        Integral(density(y) * energy(y), (y, 0, 1)) + log(s),
        Integral(density(y) * energy(y), (y, 0, 1)) - log(s), Eq(Integral(density(y), (y, 0, 1)), 1),
    )  # fmt: skip
    yield at_most("Gibbs' inequality", entropy(p), cross, entropy(q), normalised(p), normalised(q))
    yield at_most("entropy is at most ln n", entropy(p), log(n), log(n) / 2, normalised(p))
    yield at_most(
        "divergence and chi-square", divergence(p, q), total((p[i] - q[i]) ** 2 / q[i]),
        total((p[i] - q[i]) ** 2), normalised(p), normalised(q),
    )  # fmt: skip
    yield at_most(
        "log-sum inequality", total(p[i]) * log(total(p[i]) / total(q[i])), divergence(p, q),
        divergence(q, p),
    )  # fmt: skip
    yield at_most("tangent of the logarithm", log(s), s - 1, 1 - 1 / s)


TOPICS = {
    "Thermodynamics": tuple(thermodynamics()),
    "Cumulants": tuple(cumulants()),
    "Response functions": tuple(responses()),
    "Renyi and Tsallis entropies": tuple(generalised_entropies()),
    "Cross-entropy and likelihood": tuple(likelihoods()),
}
IDENTITIES = tuple(identity for topic in TOPICS.values() for identity in topic)
