"""What the printer writes, the reader reads as the same term."""

from math import inf
from random import Random

import pytest
import sympy as sp

from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.reader.formula import from_latex
from maxent_sym.notation.reader.vocabulary import Vocabulary
from tests.proof.identities import IDENTITIES

n, m = sp.symbols("n m", integer=True, positive=True)
INDICES = sp.symbols("i j k", integer=True, positive=True)
SCALARS = (*sp.symbols("t y beta lambda_0 x1 rate T_c e d", real=True), sp.Symbol("Omega", positive=True))
ARRAYS = (
    *(sp.IndexedBase(name, real=True) for name in ("x", "lambda", "counts", "w_1")),
    sp.IndexedBase("p", positive=True),
)
TABLE = sp.IndexedBase("f", real=True)
FUNCTIONS = (sp.Function("g", real=True), sp.Function("rho", positive=True))
CALLS = (
    sp.exp,
    sp.log,
    sp.exp,
    sp.log,
    sp.sqrt,
    sp.Abs,
    sp.cosh,
    sp.tanh,
    sp.sin,
    sp.atanh,
    sp.erf,
    sp.gamma,
    sp.zeta,
    sp.floor,
    sp.sign,
    sp.factorial,
)


def leaf(rng):
    i, j = rng.sample(INDICES, 2)
    entries = [rng.choice(ARRAYS)[rng.choice([i, i, i + 1, n, 2, 12])], TABLE[i, j], sp.KroneckerDelta(i, j)]
    numbers = [
        sp.Integer(rng.randint(1, 12)),
        sp.Rational(rng.randint(-5, 5) or 1, rng.randint(2, 4)),
        sp.pi,
        n,
    ]
    return rng.choice([rng.choice(SCALARS), rng.choice(SCALARS), entries[0], rng.choice(entries), rng.choice(numbers)])


def term(rng, depth):
    if not depth:
        return leaf(rng)
    a, b, y, z = term(rng, depth - 1), term(rng, rng.randrange(depth)), *rng.sample(SCALARS[:4], 2)
    forms = [
        *[lambda: a + b, lambda: a - b, lambda: a * b, lambda: a * b, lambda: a / b] * 2,
        lambda: a ** rng.choice([2, -2, sp.Rational(3, 2), leaf(rng), -y, y + 1]),
        *[lambda: rng.choice(CALLS)(a)] * 3,
        lambda: rng.choice(FUNCTIONS)(a),
        *[lambda: sp.Sum(a, (rng.choice(INDICES), 1, rng.choice([n, m, n - 1, sp.oo])))] * 2,
        lambda: sp.Product(a, (rng.choice(INDICES), 1, n)),
        lambda: sp.Integral(a, (y, *rng.choice([(0, 1), (-sp.oo, sp.oo), (-1, z)]))),
        lambda: sp.Derivative(a, *rng.choice([[y], [y, y], [y, z], [ARRAYS[1][INDICES[2]]]])),
        lambda: sp.Subs(sp.Derivative(a, y), y, rng.choice([0, z])),
        lambda: sp.Piecewise((a, y > z), (b, True)),
        lambda: sp.Piecewise((a, rng.choice([(y > z) & (y < 1), (y > z) | (y < 1) & (z > 0)])), (b, True)),
        lambda: sp.log(rng.choice(FUNCTIONS)(a) / rng.choice(SCALARS)),
        lambda: sp.Derivative(sp.Derivative(a, z) * b, y),
        lambda: sp.Max(y, z, 0) * a,
    ]
    found = rng.choice(forms)()
    return a if found.is_number and found.has(sp.Sum, sp.Product, sp.Integral, sp.Subs) else found


def vocabulary_of(formula):
    vocabulary = Vocabulary()
    arrays = formula.atoms(sp.IndexedBase)
    vocabulary.add(*arrays, *(formula.atoms(sp.Symbol) - {array.label for array in arrays}))
    vocabulary.add(*(call.func for call in formula.atoms(sp.core.function.AppliedUndef)))
    return vocabulary


def settled(formula):
    """SymPy multiplies a number into a bracket, or not, by the order in which a product was built."""
    if formula.is_Atom or isinstance(formula, sp.Indexed):
        return formula
    rebuilt = formula.func(*map(settled, formula.args))
    return sp.expand_mul(rebuilt, deep=False) if rebuilt.is_Mul else rebuilt


@pytest.mark.parametrize("seed", range(6))
def test_random_terms(seed):
    rng = Random(seed)
    for _ in range(100):
        formula = term(rng, rng.randint(1, 4))
        if not formula.has(sp.nan, sp.zoo, sp.I, sp.re, sp.arg):
            latex = to_latex(formula, room=rng.choice([inf, inf, 8, 3]))
            read = from_latex(latex, vocabulary_of(formula))
            assert read == formula or settled(read) == settled(formula), latex


def test_the_everyday_identities():
    for identity in IDENTITIES:
        for formula in identity.true, *identity.hypotheses:
            read = from_latex(to_latex(formula), vocabulary_of(formula))
            assert read.rel_op == formula.rel_op
            assert list(map(settled, read.args)) == list(map(settled, formula.args)), identity.name


def test_special_functions_and_limits():
    t, y = SCALARS[:2]
    bessel, limit = sp.besseli(1, t) ** 2 / sp.besseli(0, t), sp.Limit(sp.sin(t) / t, t, 0)
    for formula in sp.digamma(t) * y, sp.polygamma(1, t) ** 2, bessel, sp.log(limit), limit * sp.Limit(y, y, -1, "+-"):
        assert from_latex(to_latex(formula), vocabulary_of(formula)) == formula
