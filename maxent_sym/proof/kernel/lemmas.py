"""The textbook facts that the kernel accepts without proof: all of them, each beside the rule that applies it."""

from collections.abc import Callable

import sympy
from sympy.abc import t

from maxent_sym.proof.kernel import powers, standard
from maxent_sym.proof.kernel.algebra import Algebra, Family, Values
from maxent_sym.proof.kernel.calculus import derivative
from maxent_sym.proof.kernel.functions import TABULATED, WAVES
from maxent_sym.proof.kernel.reading import Reader
from maxent_sym.proof.kernel.rules import Context, Theorem, _derived, assume, require
from maxent_sym.proof.kernel.statements import (
    Fact,
    Property,
    Proviso,
    Schema,
    continuity,
    definedness,
    free_in,
    is_finite,
    size,
)
from maxent_sym.proof.kernel.terms import (
    ANY,
    INFINITE,
    INFINITY,
    NONNEGATIVE,
    NONZERO,
    NULL,
    ONE,
    PI,
    POSITIVE,
    ZERO,
    Atom,
    Kind,
    Name,
    Poly,
    all_atoms,
    constant,
    like,
    product,
    symbol,
    variable,
    variables_in,
)
from maxent_sym.proof.verdict import Lemma, Prose

LOG_BOUND = Lemma(
    "Tangent to the logarithm",
    Prose("For {}, {}, with equality only at {}.", (t > 0, sympy.log(t) <= t - 1, sympy.Eq(t, 1))),
)
LINEARITY = Lemma(
    "Linearity and Fubini's theorem",
    Prose("Integrals and series that converge absolutely may be split into terms and taken in any order."),
)
LEIBNIZ = Lemma(
    "Differentiation under the integral sign",
    Prose(
        "An integral or a series may be differentiated, or varied, term by term where the derivative has a "
        "locally uniform integrable bound. A moving limit adds its speed times a continuous integrand."
    ),
)
CHAIN_RULE = Lemma(
    "Chain rule and Schwarz's theorem",
    Prose("A function with continuous partial derivatives obeys the chain rule, and their order is immaterial."),
)
VANISHING = Lemma(
    "Vanishing integrand",
    Prose("A continuous function that is never negative, and whose integral is 0, is 0 everywhere."),
)
FERMAT = Lemma(
    "Fermat's theorem",
    Prose("Where a differentiable function is least, inside its domain, its partial derivatives are 0."),
)
COERCIVE = Lemma(
    "Attainment of a coercive minimum",
    Prose(
        "A continuous function of finitely many linear forms has a least value if the forms are bounded on "
        "each of its sublevel sets."
    ),
)
IMPLICIT = Lemma(
    "Implicit function theorem",
    Prose(
        "A stationary point of a smooth function, at which the Hessian is not singular, lies on a smooth "
        "branch of stationary points as a parameter varies."
    ),
)
STANDARD_TOTALS = Lemma(
    "Standard sums and integrals",
    Prose(
        "Sums and integrals of powers, the binomial, geometric and exponential series, and the exponential, "
        "Gaussian and gamma integrals have their usual values."
    ),
)
FUNDAMENTAL = Lemma(
    "Fundamental theorem of calculus",
    Prose("The integral of a derivative that is continuous on a closed interval is the change across it."),
)
PYTHAGORAS = Lemma(
    "Pythagorean identity",
    Prose("For every real {}, {}.", (t, sympy.Eq(sympy.sin(t) ** 2 + sympy.cos(t) ** 2, 1, evaluate=False))),
)
RANGES = Lemma(
    "Change of range",
    Prose("A sum or an integral may be split at a point, or its variable changed linearly, and differences telescope."),
)
LEMMAS = tuple(each for each in globals().values() if isinstance(each, Lemma))

# These are built into the normal form and the derivative. Each use leaves a proviso.
BUILT_IN = {
    Property.CONVERGES: LINEARITY,
    Property.DOMINATED: LEIBNIZ,
    Property.SMOOTH: CHAIN_RULE,
    Property.CONTINUOUS: LEIBNIZ,
}


def log_bound(context: Context, a: Poly, b: Poly) -> Theorem:
    """`a ln(a/b) - a + b >= 0` for `a >= 0` and `b > 0`: the lemma at `t = b/a`, or `b > 0` if `a` is 0."""
    signs = POSITIVE if context.sign(a - b) <= NONZERO else NONNEGATIVE
    return context._conclude(Fact(_log_gap(context, a, b), signs), (), [a, b], lemma=LOG_BOUND)


def log_equality(context: Context, a: Poly, b: Poly, equality: Theorem) -> Theorem:
    """If that bound is an equality, then `a = b`."""
    used = context.deduce(Fact(_log_gap(context, a, b), NULL), [(ONE, equality)])
    return context._conclude(Fact(a - b, NULL), [used], [a, b], lemma=LOG_BOUND)


def _log_gap(context: Context, a: Poly, b: Poly) -> Poly:
    require(context.sign(a) <= NONNEGATIVE and context.sign(b) <= POSITIVE, "a logarithm of a negative term")
    return a * (powers.log(context.algebra, a) - powers.log(context.algebra, b)) - a + b


def vanishing(context: Context, nonnegative: Theorem, bound: Atom, zero: Theorem) -> Theorem:
    """If terms that are never negative have the total 0, each is 0. For a sum, that needs no lemma."""
    require(nonnegative.fact.signs <= NONNEGATIVE, "terms that may be negative")
    whole = context.total(nonnegative, bound)
    used = context.deduce(Fact(whole.poly, NULL), [(ONE, zero)])
    if not bound.is_integer:
        context.algebra.need(*continuity(nonnegative.poly, bound))
    lemma = None if bound.is_integer else VANISHING
    return context._conclude(Fact(nonnegative.poly, NULL), [whole, used, nonnegative], [bound.poly], lemma=lemma)


def least_at(function: Poly, point: Name, rival: Name) -> Schema:
    """The statement that `function` is least at the array `point`."""
    require(rival not in function.free and point.signs == rival.signs == ANY, "arrays that are not free to vary")
    require(not (point.integer or rival.integer), "arrays that are not free to vary")
    elsewhere = Algebra().substitute(function, {point: _family(lambda k: symbol(rival, k).poly)})
    return Schema((rival,), frozenset(), Fact(elsewhere - function, NONNEGATIVE))


def fermat(context: Context, function: Poly, entry: Atom, least: Theorem) -> Theorem:
    """Where `function` is least, its derivative by `entry` is 0."""
    point, schema = entry.head[0], least.statement
    require(isinstance(schema, Schema) and schema == least_at(function, point, *schema.names), "not a minimum")
    blind = Algebra()
    slope = derivative(blind, function, entry)
    context.algebra.need(*blind.needs)
    # Where a continuous term is not 0, it is not 0 nearby. No other condition is known to be open.
    if any(point in free_in(clause) and clause[1] != NONZERO for clause in definedness(function)):
        context.algebra.need(Proviso(Property.INTERIOR, (function,)))
    return context._conclude(Fact(slope, NULL), [least], [function, entry.poly], lemma=FERMAT)


def coercive(
    outer: Poly, forms: Name, form: Family, point: Name, level: Name, bounds: tuple[Theorem, Theorem]
) -> Theorem:
    """`outer`, with the linear `form` of `point` in place of the array `forms`, has a least value.

    `bounds` say, for each index, that `form - low` and `high - form` are not negative wherever the function
    is at most `level`. Beyond that they assume nothing of `point` or `level`.
    """
    blind, (lower, upper) = Algebra(), bounds
    function = blind.substitute(outer, {forms: form})
    sublevel = Fact(symbol(level).poly - function, NONNEGATIVE)
    parents = [_derived(each.statement, [each], discharged=[sublevel]) for each in bounds]
    assumptions = lower.assumptions.union(upper.assumptions) - {sublevel}
    context = Context(map(assume, assumptions))
    varying = {point, level, forms}
    require(all(name.signs == ANY and not name.integer for name in varying), "names that are not free to vary")
    require(all(free_in(a).isdisjoint(varying) for a in assumptions), "an assumption about what varies")
    require(outer.free.isdisjoint({point, level}) and form.body.free.isdisjoint({level, forms}), "a hidden name")
    (index,) = lower.fact.over
    require(upper.fact.over == (index,) and is_finite(index), "not finitely many forms")
    value = context.algebra.simplify(blind.substitute(form.body, {form.parameters[0]: index.poly}))
    for bound, side in ((lower, 1), (upper, -1)):
        end = context.algebra.simplify(bound.fact.poly - value.scaled(side))
        require(bound.fact.signs <= NONNEGATIVE and point not in end.free, "a form that is not bounded")
    anywhere = variable(-INFINITY, INFINITY, True).poly
    probe = Algebra()
    require(point not in derivative(probe, value, symbol(point, anywhere)).free, "a form that is not linear")
    derivative(probe, outer, symbol(forms, anywhere))
    context.algebra.need(*probe.needs, *definedness(outer))  # So that it is differentiable everywhere.
    entries = (atom for atom in all_atoms(outer) if atom.kind is Kind.APPLY and atom.head[0] == forms)
    require(all(context.algebra.within(index, atom.args[0]) for atom in entries), "a form outside the range")
    attained = Proviso(Property.ATTAINED, (function, symbol(point, ZERO).poly))
    theorem = context._conclude(attained, parents, lemma=COERCIVE)
    require(all(free_in(a).isdisjoint(varying) for a in theorem.assumptions), "a function that is not continuous")
    return theorem


def implicit_function(
    context: Context, function: Poly, point: Name, index: Atom, stationary: Theorem, definite: Theorem, branch: Atom
) -> tuple[Theorem, Theorem]:
    """A function `branch(index, parameter)` that is smooth, and equals `point[index]` at the present parameter.

    `stationary` says that the gradient of `function` in `point` is 0, and `definite` that only the direction 0
    makes its Hessian form 0. The theorems assume that `branch` names the stationary point nearby.
    """
    blind, schema = Algebra(), definite.statement
    require(isinstance(schema, Schema) and len(schema.names) == 1, "no statement about every direction")
    assert isinstance(schema, Schema)
    other, (direction,) = like(index), schema.names
    gradient = derivative(blind, function, symbol(point, index.poly))
    hessian = derivative(blind, gradient, symbol(point, other.poly))
    along, across = (symbol(direction, v.poly).poly for v in (index, other))
    flat = assume(Fact(blind.total([index, other], along * hessian * across), NULL))
    require(direction not in function.free.union(*map(free_in, definite.assumptions)), "a direction that is not free")
    inner = Context([*context.premises, flat])
    zero = inner.instance(inner.apply(definite, {}), index.poly)
    require(zero.poly == along and zero.fact.signs == NULL, "a Hessian that may be singular")
    zero = _derived(zero.statement, [zero], discharged=[flat.statement])
    require(all(direction not in free_in(a) for a in zero.assumptions), "a Hessian that may be singular")
    level = context.deduce(Fact(gradient, NULL), [(ONE, context.instance(stationary, index.poly))])
    name, parameter = branch.head[0], branch.args[1].atom
    require(parameter is not None and name not in function.free and branch.args[0] == index.poly, "a bad branch")
    assert parameter is not None
    derivative(blind, gradient, parameter)
    context.algebra.need(*blind.needs)
    named = assume(Proviso(Property.BRANCH, (branch.poly, gradient), (index,)))
    slope = Atom(Kind.APPLY, (name, (0, 1)), *branch.args).poly
    claims = (
        Fact(branch.poly - symbol(point, index.poly).poly, NULL, (index,)),
        Proviso(Property.SMOOTH, (slope,), (index,)),
    )
    through, smooth = (context._conclude(c, [named, zero, level], bound=[index], lemma=IMPLICIT) for c in claims)
    return through, smooth


def standard_total(context: Context, total: Atom) -> Theorem:
    """The value of a total that the table has. It then converges absolutely."""
    require(total.kind is Kind.TOTAL and len(total.head) == 1, "not a single total")
    (v,), body = context.algebra.open(total)
    result = standard.value(context, v, body)
    return context._conclude(Fact(total.poly - result, NULL), lemma=STANDARD_TOTALS)


def fundamental(context: Context, total: Atom, primitive: Poly, x: Name) -> Theorem:
    """The value of an integral, from a term whose derivative by `x` is the integrand. It converges absolutely."""
    require(total.kind is Kind.TOTAL and len(total.head) == 1 and x not in total.free, "not a single total")
    algebra, blind = context.algebra, Algebra()
    (v,), body = algebra.open(total)
    require(not v.is_integer and size(v) is not None, "not an integral over a bounded interval")
    slope = derivative(blind, primitive, symbol(x))
    needs = (*definedness(primitive), *definedness(slope), *blind.needs)
    algebra.need(*(algebra.specialise(need, {x: point}) for need in needs for point in (v.poly, *v.args)))
    require(context.sign(algebra.substitute(slope, {x: v.poly}) - body) == NULL, "not an antiderivative")
    first, last = (algebra.substitute(primitive, {x: end}) for end in v.args)
    return context._conclude(Fact(total.poly - last + first, NULL), lemma=FUNDAMENTAL)


def split(context: Context, v: Atom, body: Poly, point: Poly) -> Theorem:
    """The total over `v` is that up to a point and that after it."""
    require(point.is_integer >= v.is_integer and point.free.isdisjoint(INFINITY.free), "not a point")
    spans = v.args, (v.args[0], point), (point + ONE if v.is_integer else point, v.args[1])
    variables = (variable(low, high, v.is_integer) for low, high in spans)
    whole, first, second = (context.summed(u, _value(context, body, {v: u.poly})) for u in variables)
    return context._conclude(Fact(whole - first - second, NULL), (), [point], lemma=RANGES)


def change(context: Context, v: Atom, body: Poly, slope: Poly, shift: Poly) -> Theorem:
    """The total over `v` is one over `u`, where `u = slope * v + shift`."""
    (side, *others), scale = context.sign(slope) or ANY, powers.inverse(context.algebra, slope)
    require(side and not others and (slope.free | shift.free).isdisjoint(INFINITY.free), "a slope of unknown sign")
    require(not v.is_integer or (slope in (ONE, -ONE) and shift.is_integer), "a change that skips integers")
    low, high = [end.scaled(side) if end in INFINITE else slope * end + shift for end in v.args][::side]
    w, u = like(v), variable(low, high, v.is_integer)
    old = context.summed(w, _value(context, body, {v: w.poly}))
    new = context.summed(u, _value(context, body, {v: (u.poly - shift) * scale})) * scale.scaled(side)
    return context._conclude(Fact(old - new, NULL), (), [scale, shift], lemma=RANGES)


def telescope(context: Context, poly: Poly, n: Name, start: int) -> Theorem:
    """A term is its value at `n = start`, plus the sum of its increments from there."""
    require(n.integer, "a size that is not an integer")
    k = variable(constant(int(start)), (end := symbol(n).poly) - ONE, True)
    first, before, after, last = (_value(context, poly, {n: each}) for each in (k.args[0], k.poly, k.poly + ONE, end))
    increments = context.summed(k, context.algebra.simplify(after - before))
    return context._conclude(Fact(last - first - increments, NULL), lemma=RANGES)


def _value(context: Context, poly: Poly, values: Values) -> Poly:
    """The term at values where nothing yet says that it is defined."""
    clauses = (Algebra().quantify(each, variables_in(free_in(each) - poly.free)) for each in definedness(poly))
    context.algebra.need(*(context.algebra.specialise(clause, values) for clause in clauses))
    return context.algebra.substitute(poly, values)


def special_value(call: Atom) -> Theorem:
    """SymPy's value of a function such as `cos` at a rational, or at a rational multiple of pi."""
    require(call.kind is Kind.APPLY and call.head[0].symbol in TABULATED and call.head[1] == (0,), "no such table")
    (argument,), unit = call.args, sympy.S.One
    if argument.atoms:
        argument, unit = argument * product({symbol(PI): -1}), sympy.pi
    require(not argument.atoms, "a value that is not in the table")
    value = Reader().read(call.head[0].symbol(unit * sympy.Rational(*map(int, argument.offset.as_integer_ratio()))))
    return Context()._conclude(Fact(call.poly - value.poly, NULL))


def pythagoras(angle: Poly) -> Theorem:
    sine, cosine = (symbol(wave, angle).poly for wave in WAVES)
    return Context()._conclude(Fact(sine**2 + cosine**2 - ONE, NULL), (), [angle], lemma=PYTHAGORAS)


def _family(entry: Callable[[Poly], Poly]) -> Family:
    index = Name(object(), integer=True)
    return Family((index,), entry(symbol(index).poly))
