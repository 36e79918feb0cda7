"""Seeded random terms: the normal form, its signs and its derivative, against plain loops."""

import random
from collections import Counter
from contextlib import suppress

import pytest
import sympy
from sympy import Add, Derivative, IndexedBase, KroneckerDelta, Mul, Pow, Product, Rational, Sum, Symbol

from maxent_sym.proof.kernel.algebra import Algebra
from maxent_sym.proof.kernel.reading import Reader
from maxent_sym.proof.kernel.rules import assume
from maxent_sym.proof.kernel.statements import Fact
from maxent_sym.proof.kernel.terms import INFINITY, OutOfTime, Refusal, time_limit, variable
from maxent_sym.proof.tactics.equations import compound_first, simple_first, using
from tests.proof.plain_loops import (
    Point,
    TooLarge,
    Undefined,
    difference_quotient,
    evaluate,
    holds,
    mp,
    sign,
    value_of,
)

BATCHES, PER_BATCH, POINTS, WITH_HYPOTHESES = 5, 400, 4, 200

n, m = Symbol("n", integer=True, nonnegative=True), Symbol("m", integer=True, positive=True)
i, j, k = sympy.symbols("i j k", integer=True)
t, u, s, z = Symbol("t", real=True), Symbol("u"), Symbol("s", positive=True), Symbol("z", nonnegative=True)
x, A = IndexedBase("x", real=True), IndexedBase("A", real=True)
p, w = IndexedBase("p", positive=True), IndexedBase("w", nonnegative=True)
F, c, y = sympy.Function("F"), Symbol("c", real=True), IndexedBase("y", real=True)


class Terms:
    """Bound indices reuse the names of free ones, and nothing is evaluated as it is built."""

    def __init__(self, seed):
        self.rng, self.seen = random.Random(seed), []

    def index(self, bound):
        pick = self.rng.choice
        return pick([*bound * 6, i, j, sympy.Integer(1), n]) + pick([0] * 10 + [1, -1])

    def leaf(self, bound):
        pick = self.rng.choice
        match self.rng.randrange(10):
            case 0:
                return pick([sympy.Integer(-1), sympy.Integer(2), sympy.S.One, Rational(1, 2), sympy.Integer(6)])
            case 1 | 2:
                return pick([t, t, u, s, z, n, *bound])
            case 3:
                return pick(
                    [
                        A[self.index(bound), self.index(bound)],
                        KroneckerDelta(self.index(bound), self.index(bound)),
                    ]
                )
        return pick([x, x, p, w])[self.index(bound)]

    def term(self, depth, bound=()):
        if self.seen and self.rng.random() < 0.15:  # Repeats make things cancel.
            return self.rng.choice(self.seen)
        self.seen.append(self.compound(depth, bound) if depth else self.leaf(bound))
        return self.seen[-1]

    def compound(self, depth, bound):
        pick = self.rng.choice

        def part(inner=bound):
            return self.term(self.rng.choice([depth - 1, depth - 1, max(depth - 2, 0)]), inner)

        match self.rng.randrange(14):
            case 0 | 1:
                return Add(part(), pick([part(), sympy.S.One]), evaluate=False)
            case 2:
                return Add(part(), Mul(-1, part(), evaluate=False), evaluate=False)
            case 3 | 4:
                return Mul(part(), part(), evaluate=False)
            case 5:
                return Mul(part(), Pow(part(), -1, evaluate=False), evaluate=False)
            case 6 | 7:
                exponent = pick(
                    [
                        2,
                        2,
                        -2,
                        3,
                        Rational(1, 2),
                        Rational(-1, 2),
                        Rational(3, 2),
                        t,
                        s,
                        z,
                        m,
                        n,
                        n - 1,
                        t + 1,
                        *bound,
                    ]
                )
                return Pow(part(), exponent, evaluate=False)
            case 8 | 9:
                return pick([sympy.exp, sympy.log] * 3 + [sympy.Abs] * 2 + [sympy.sign, sympy.tanh, sympy.cosh])(
                    part(), evaluate=False
                )
            case 10:
                return pick(
                    [
                        F(part()),
                        Mul(part(), KroneckerDelta(self.index(bound), self.index(bound)), evaluate=False),
                    ]
                )
        index = pick([i, j, k])
        low, high = pick(
            [(1, n)] * 5
            + [(1, m)] * 3
            + [(0, n), (0, n - 1), (2, m), (1, m - 1), (1, n + 1), (1, 2), (m, m + n)]
            + [(1, b) for b in bound if b != index]
        )
        body = part((*bound, index))
        return pick([Sum] * 5 + [Product])(body, (index, low, high)) if body.is_commutative else body


def agree(found, expected, digits):
    return abs(found - expected) <= mp.mpf(10) ** -digits * (1 + abs(expected))


def random_case(seed):
    """An expression, and what to differentiate it by, if anything."""
    terms = Terms(seed)
    expression = terms.term(terms.rng.choice([2, 3, 3, 4]))
    return expression, terms.rng.choice([None, None, None, t, s, x[j], p[1], w[i]])


def compare(seed):
    """A term is defined just where its conditions hold, and there both normal forms have its value and sign."""
    try:
        expression, by = random_case(seed)
    except (TypeError, ValueError, AttributeError):  # SymPy will not build a sum of what is undefined.
        return
    try:
        blind, conditions = Reader().read(expression if by is None else Derivative(expression, by))
        algebra = Algebra(each for each in conditions if isinstance(each, Fact))
        simple = algebra.simplify(blind)
        signs = algebra.sign(simple) & algebra.sign(blind)
    except Refusal:
        return
    conditions += tuple(Algebra().quantify(need) for need in algebra.needs)
    for point in (Point(f"{seed} {attempt}") for attempt in range(POINTS)):
        with suppress(TooLarge):
            if (expected := reference(expression, by, conditions, point)) is not None and abs(expected) < 1e15:
                case = seed, expression, by, point
                for form in (blind, simple):
                    assert agree(value_of(form, point, {}), expected, 35 if by is None else 10), case
                assert sign(value_of(simple, point, {})) in signs, case
                yield "values" if by is None else "derivatives"


def reference(expression, by, conditions, point):
    is_allowed = all(holds(condition, point) for condition in conditions)
    try:
        value = evaluate(expression, point, {})
    except Undefined:
        assert not is_allowed, ("not defined", expression, point)
        return None
    if not is_allowed:  # What leaves an empty sum must be defined by itself, and a derivative needs more.
        assert point.met_empty_range or by is not None, ("defined", expression, point)
        return None
    with suppress(Undefined):  # At the edge of the domain, a derivative is one-sided.
        return value if by is None else difference_quotient(expression, by, point)


@pytest.mark.parametrize("batch", range(BATCHES))
def test_normal_forms_signs_and_derivatives_agree_with_plain_loops(batch):
    seeds = range(batch * PER_BATCH, (batch + 1) * PER_BATCH)
    tally = Counter(kind for seed in seeds for kind in compare(seed))
    assert min(tally["values"], tally["derivatives"]) > PER_BATCH


def under_hypotheses(seed):
    """Name parts of a term by equations, some for every index, and state signs that hold at a point."""
    terms, point = Terms(seed), Point(seed)
    try:
        expression = terms.term(3)
        parts = terms.rng.sample(terms.seen, min(3, len(terms.seen)))
        named, signed, general = parts[0], parts[-1], parts[len(parts) // 2]
        point[c] = evaluate(named, point, {})
        relation = {-1: "<", 0: "==", 1: terms.rng.choice([">", ">=", "!="])}[sign(evaluate(signed, point, {}))]
        for at in range(-3, 9):
            point[y, at] = evaluate(general, point, {i: mp.mpf(at)})
        expected = evaluate(expression + c + y[j], point, {})
    except (TypeError, ValueError, AttributeError, Undefined, TooLarge):
        return False
    reader, index = Reader(), variable(-INFINITY, INFINITY, True)
    # A random equation may define a term by itself, and then rewriting need not end.
    with suppress(Refusal, TooLarge, OutOfTime), time_limit(0.1):
        poly, conditions = reader.read(Add(expression, c, y[j], evaluate=False))
        given = [
            reader.relation(sympy.Rel(*pair, evaluate=False))[0] for pair in ((c, named, "=="), (signed, 0, relation))
        ]
        given.append(reader.relation(sympy.Eq(y[i], general, evaluate=False), {i: index})[0]._replace(over=(index,)))
        for preference in (compound_first, simple_first):
            context = using(map(assume, [*given, *conditions]), preference)
            simple = context.algebra.simplify(poly)
            if not point.met_empty_range and abs(expected) < 1e15:
                assert agree(value_of(simple, point, {}), expected, 35), (seed, expression, parts, point)
                assert sign(expected) in context.algebra.sign(simple), (seed, expression, parts, point)
        return not point.met_empty_range
    return False


def test_hypotheses_that_hold_at_a_point_never_change_a_value_there():
    assert sum(map(under_hypotheses, range(WITH_HYPOTHESES))) > WITH_HYPOTHESES / 3
