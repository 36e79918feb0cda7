"""The first two moments of N spins give the Ising energy: the derivation, checked by the kernel."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import sympy
from sympy import Derivative, Eq, Expr, IndexedBase, KroneckerDelta, Sum, Symbol, exp, log

from maxent_sym.errors import InputError
from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.typeset.document import Block, Display, Document, Heading, Paragraph, Row, say
from maxent_sym.notation.typeset.proofs import basis
from maxent_sym.notation.typeset.proofs import proposition as written
from maxent_sym.proof.verdict import Result, Verdict
from maxent_sym.symbolic.article.formats import WrittenUp
from maxent_sym.symbolic.formulations import i, j, k, lam, lam0, n, p, x
from maxent_sym.symbolic.theorem.divergence import coincide, divergence, down_to_zero
from maxent_sym.symbolic.theorem.proposition import proposition, verdict_of
from maxent_sym.symbolic.theorem.setting import D, H_p, H_r, L, Page, Setting, equal, over_points, r

# State i of n gives spin j of N the value x[i, j]. Sums bind j and k; a and b are free.
N, a, b = sympy.symbols("N a b", integer=True, positive=True)
h, J, m, C, E = (IndexedBase(name, real=True) for name in "hJmCE")
Z = Symbol("Z", positive=True)


def _over_spins(summand: Expr) -> Expr:
    return Sum(summand, (j, 1, N))


def _over_pairs(summand: Expr) -> Expr:
    return Sum(summand, (k, 1, N), (j, 1, N))


def _entropy(law: IndexedBase) -> Expr:
    return -over_points(law[i] * log(law[i]))


def _mean(law: IndexedBase, *spins: Symbol) -> Expr:
    return over_points(sympy.prod([law[i], *(x[i, spin] for spin in spins)]))


_FIELDS = _over_spins(h[j] * x[i, j])
_LAGRANGIAN = (
    _entropy(p)
    + lam0 * (_mean(p) - 1)
    + _over_spins(h[j] * (_mean(p, j) - m[j]))
    + _over_pairs(lam[j, k] * (_mean(p, j, k) - C[j, k]))
)
_ENERGY = -_FIELDS - _over_pairs(J[j, k] * x[i, j] * x[i, k]) / 2
_PARTITION_FUNCTION = over_points(exp(-E[i]))
_DENSITY = exp(-E[i]) / Z
_DUAL = log(Z) - _over_spins(h[j] * m[j]) - _over_pairs(J[j, k] * C[j, k]) / 2
_MODEL = {E[i]: _ENERGY, Z: _PARTITION_FUNCTION, p[i]: _DENSITY, D: _DUAL, H_p: _entropy(p), H_r: _entropy(r)}
_COUPLING = (1 - KroneckerDelta(j, k)) * (lam[j, k] + lam[k, j])


def _both_ways(expression: Expr) -> Expr:
    """The derivative by a coupling, which is both `J[a, b]` and `J[b, a]`."""
    return Derivative(expression, J[a, b]) + Derivative(expression, J[b, a])


@dataclass(frozen=True, repr=False)
class IsingDerivation(WrittenUp):
    """For symbolic `N`. In the formulas, `x[i, j]` is spin `j` in state `i` of `n`, and `E[i]` its energy.

    >>> [result.key for result in IsingDerivation().prove().results]
    ['ising-energy', 'moment-equations', 'ising-maximum']
    """

    primal = _LAGRANGIAN
    energy = _ENERGY
    partition_function = _PARTITION_FUNCTION.xreplace({E[i]: _ENERGY})
    density = exp(-_ENERGY) / partition_function
    dual = _DUAL.xreplace({Z: partition_function})
    triple = sympy.Tuple(equal(_mean(p, a), m[a]), equal(_mean(p, a, b), C[a, b]))
    """The moment equations."""

    def prove(self) -> Verdict:
        """Have the kernel check the energy, the moment equations, and that their solution is the maximum."""
        return _verdict()

    def document(self, solution: object = None) -> Document:
        if solution is not None:
            raise InputError("The Ising derivation holds for every fit, and takes none. Print the fit itself.")
        return Document("The Ising model from maximum entropy", tuple(_blocks()))

    def __repr__(self) -> str:
        return "derive(Ising)"

    def _latex(self, printer: object = None) -> str:
        return r",\quad ".join(to_latex(each) for each in (equal(p[i], _DENSITY), equal(E[i], _ENERGY)))


@cache
def _verdict() -> Verdict:
    return verdict_of((_energy(), _moment_equations(), _maximum()))


def _page(definitions: Mapping[Expr, Expr]) -> Page:
    page = Page(Setting(powers=False, prior=False), definitions)
    page.scope = {i: page.scope[i]} | {spin: page.variable(spin, sympy.S.One, N) for spin in (a, b)}
    return page


def _energy() -> Result:
    page = _page({L: _LAGRANGIAN, J[j, k]: _COUPLING, E[i]: _ENERGY, Z: _PARTITION_FUNCTION})
    gradient, pairs, trace = (
        Derivative(L, p[i]),
        _over_pairs(lam[j, k] * x[i, j] * x[i, k]),
        _over_spins(lam[j, j]),
    )
    binary, stationary = page.assume(equal(x[i, a] ** 2, 1)), page.assume(equal(gradient, 0))
    normalised, constant = page.assume(equal(_mean(p), 1)), exp(lam0 - 1 + trace)
    halves = _over_pairs(J[j, k] * x[i, j] * x[i, k]) / 2
    solved = page.start(p[i]).then(
        "=", constant * exp(-E[i]), "first-order condition", page.rewriting(binary, stationary)
    )
    mass = (
        page.start(1)
        .then("=", _mean(p), "normalisation", page.rewriting(normalised))
        .then("=", constant * Z, page.say("definition of {}", Z), by=page.total(solved.theorem))
    )
    chains = [
        page.start(gradient)
        .then("=", lam0 - 1 - log(p[i]) + _FIELDS + pairs, "differentiate term by term")
        .chain(page.say("Differentiate the Lagrangian by one {}, which is positive.", p[i])),
        page.start(pairs)
        .then("=", halves + _over_spins(lam[j, j] * x[i, j] ** 2), page.say("exchange {} and {}", j, k))
        .then("=", halves + trace, page.say("{}", equal(x[i, j] ** 2, 1)), page.rewriting(binary))
        .chain(page.say("Only the symmetric part of the multipliers counts, and their diagonal adds a constant.")),
        solved.chain(page.say("Set the derivative to 0 and solve.")),
        mass.chain(page.say("The total mass fixes the constant factor.")),
        page.start(p[i])
        .then("=", _DENSITY, "substitute for the factor", by=[(1, solved.theorem), (-_DENSITY, mass.theorem)])
        .chain(),
        page.start(J[a, b])
        .then("=", J[b, a], page.say("definition of {}", J))
        .chain(page.say("The couplings are symmetric,")),
        page.start(J[a, a])
        .then("=", 0, page.say("definition of {}", J))
        .chain(page.say("and none joins a spin to itself.")),
    ]
    statement = page.say(
        "A positive distribution at which the Lagrangian is stationary is the Ising law {}, with {} and {}.",
        equal(p[i], _DENSITY),
        equal(J[a, b], J[b, a]),
        equal(J[a, a], 0),
    )
    supposing, definitions = [binary, stationary, normalised], page.defined(L, J[j, k], E[i], Z)
    return proposition(page, "ising-energy", "The Ising energy", statement, chains, definitions, supposing)


def _moment_equations() -> Result:
    page = _page(_MODEL)
    symmetric = page.assume(equal(C[a, b], C[b, a]))
    case = page.knowing().instance(symmetric, page.poly(a), page.poly(b))
    first, second = _mean(p, a), _mean(p, a, b)
    chains = [
        page.start(Derivative(D, h[a]))
        .then("=", over_points(x[i, a] * exp(-E[i])) / Z - m[a], "the chain rule")
        .then("=", first - m[a], "the Ising law")
        .chain(page.say("Differentiate by a field.")),
        page.start(_both_ways(D))
        .then("=", over_points(x[i, a] * x[i, b] * exp(-E[i])) / Z - (C[a, b] + C[b, a]) / 2, "the chain rule")
        .then("=", second - C[a, b], page.say("{} is symmetric", C), by=[(sympy.S.Half, case)])
        .chain(page.say("A coupling stands in the sum twice, as {} and as {}.", J[a, b], J[b, a])),
    ]
    statement = page.say(
        "The dual is stationary in the fields and the couplings just where the Ising law has the given "
        "moments: "
        "{} and {}.",
        *IsingDerivation.triple,
    )
    definitions = page.defined(p[i], D)
    return proposition(page, "moment-equations", "The moment equations", statement, chains, definitions, [symmetric])


def _maximum() -> Result:
    page = _page(_MODEL)

    def moments(law: IndexedBase) -> list[Eq]:
        return [equal(_mean(law, a), m[a]), equal(_mean(law, a, b), C[a, b])]

    feasible = list(map(page.assume, [sympy.Ge(r[i], 0), equal(_mean(r), 1), *moments(r)]))
    solved, tied = list(map(page.assume, moments(p))), page.assume(equal(D, H_r))
    likelihood = (
        page.start(over_points(r[i] * log(p[i])))
        .then("=", -over_points(r[i] * E[i]) - log(Z), "the Ising law", page.rewriting(*feasible))
        .then("=", -D, page.say("{} has the moments", r[i]), page.rewriting(*feasible))
    )
    gap = page.start(D - H_r).then("=", divergence(r[i], p[i]), "the line above", page.rewriting(*feasible))
    same = coincide(page, r[i], p[i], tied, *feasible)[1]
    chains = [
        likelihood.chain(
            page.say("Let {} be any distribution with the moments, such as the frequencies in the data.", r[i]),
            page.say("So to minimise the dual is to maximise the likelihood."),
        ),
        down_to_zero(gap, r[i], p[i], *feasible).chain(page.say("The dual bounds the entropy of {}.", r[i])),
        page.start(H_p)
        .then("=", over_points(p[i] * E[i]) + log(Z), "the Ising law")
        .then("=", D, "the moment equations", page.rewriting(*solved))
        .chain(page.say("An Ising law with the moments attains the bound.")),
        page.start(r[i])
        .then("=", p[i], "the case of equality", page.knowing(*feasible), same)
        .chain(page.say("If {} attains it too, every term of the divergence is 0.", r[i])),
    ]
    statement = page.say(
        "An Ising law that solves the moment equations has a greater entropy than any other distribution "
        "with "
        "those moments, and its entropy is {}.",
        D,
    )
    supposing, definitions = [*feasible, *solved, tied], page.defined(H_p, H_r)
    return proposition(page, "ising-maximum", "The maximum", statement, chains, definitions, supposing)


def _blocks() -> Iterator[Block]:
    yield Heading("The problem")
    yield Paragraph(
        say(
            "There are {} spins, each 1 or its negative. Number their {} joint states by {}, "
            "and let {} be the value of spin {} "
            "in state {}. We seek the distribution {} of greatest entropy with given means {} and second "
            "moments {}.",
            *(N, equal(n, 2**N), i, x[i, j], j, i, p[i], m[a], C[a, b]),
        )
    )
    yield Display(tuple(Row(each.lhs, "=", each.rhs) for each in IsingDerivation.triple))
    yield Heading("The derivation")
    for number, result in enumerate(_verdict().results, 1):
        yield from written(result, f"Proposition {number}")
    yield Heading("What this rests on")
    yield from basis(_verdict())
    yield Paragraph(
        say(
            "No step uses which states occur, so the same holds on any set of them. "
            "Moments that force some states "
            "to have probability 0 are met by no finite parameters, "
            "but by an Ising law on the states that remain."
        )
    )
