"""The classical families, as a table of integrals gives them. `recognition` checks each before using it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import sympy
from sympy import Dummy, Eq, Expr, Interval, S, besseli, cos, digamma, exp, gamma, log, oo, pi, sin, sqrt

from maxent_sym.model.support import Points, Support

MAX_TRIALS = 1000  # SymPy multiplies out the binomial law's constant.

M1, M2 = MEANS = sympy.symbols("M1 M2", cls=Dummy, real=True)
_CENTRE, _RATE = Dummy("c", real=True), Dummy("theta", real=True, nonzero=True)
_A, _B, _KAPPA = (Dummy(name, positive=True) for name in ("alpha", "beta", "kappa"))


@dataclass(frozen=True)
class Family:
    """The laws `base exp(natural . statistics) / Z`, in their usual parameters.

    `parameters` gives these from the `MEANS` of the statistics, which must meet the `conditions`. A parameter
    that it leaves out is the root of the `equations`, each solved for a term that is not elementary.
    """

    name: str
    statistics: tuple[Expr, ...]
    log_normaliser: Callable[..., Expr]
    """`ln Z`, of the natural parameters."""
    natural: tuple[Expr, ...]
    density: Expr
    parameters: Mapping[Dummy, Expr]
    conditions: tuple[sympy.Basic, ...]
    equations: tuple[Eq, ...] = ()
    base: Expr = field(default=S.One)


def families(support: Support, x: Expr, observables: list[Expr], prior: Expr) -> Iterator[Family]:
    """The families that live on this support. The observables and the prior suggest centres and shapes."""
    if isinstance(support, Points):
        (points,), trials = support.columns, len(support) - 1
        if trials <= MAX_TRIALS and prior.has(sympy.binomial) and set(points) == set(range(trials + 1)):
            yield _binomial(x, trials)
    elif isinstance(support, sympy.Range):
        yield from (_geometric(x - support.start), _poisson(x - support.start))
    elif support == S.Reals:
        yield from _on_the_line(x, observables)
    elif isinstance(support, Interval) and support.end is oo:
        yield from _on_a_half_line(x - support.start, prior)
        if not support.start.is_nonpositive:
            yield _pareto(x, support.start)
    elif isinstance(support, Interval) and support.start is -oo:
        yield from _on_a_half_line(support.end - x, prior)
    elif isinstance(support, Interval):
        yield from (
            _truncated_exponential(x, support.start, support.end),
            _beta(x, support.start, support.end),
        )
        if support.end - support.start == 2 * pi:
            yield _von_mises(x)


def _on_the_line(x: Expr, observables: list[Expr]) -> Iterator[Family]:
    yield _normal(x)
    for observable in observables:
        for kink in observable.atoms(sympy.Abs):
            slope = kink.args[0].diff(x)
            if slope.is_number and slope:
                y = sympy.expand(kink.args[0] / slope)
                yield from (_laplace(y), _asymmetric_laplace(y))
        if (curvature := observable.diff(x, 2)).is_number and curvature:
            yield _centred_normal(sympy.expand(observable.diff(x) / curvature))


def _on_a_half_line(y: Expr, prior: Expr) -> Iterator[Family]:
    yield from (_exponential(y), _gamma(y), _log_normal(y))
    names = {0: "half-normal", 1: "Rayleigh", 2: "Maxwell-Boltzmann"}
    if (degree := prior.as_coeff_exponent(y)[1]).is_Integer and degree >= 0:
        yield _with_power_prior("gamma", y, degree, 1)
        yield _with_power_prior(names.get(degree, "chi"), y, degree, 2)


def _geometric(y: Expr) -> Family:
    density = (_A / (1 + _A)) ** y / (1 + _A)
    natural = (log(_A / (1 + _A)),)
    return Family("geometric", (y,), lambda t: -log(1 - exp(t)), natural, density, {_A: M1}, (M1 > 0,))


def _poisson(y: Expr) -> Family:
    base = 1 / sympy.factorial(y)
    return Family("Poisson", (y,), exp, (log(_A),), _A**y * exp(-_A) * base, {_A: M1}, (M1 > 0,), base=base)


def _binomial(x: Expr, trials: int) -> Family:
    base = sympy.binomial(trials, x)
    return Family(
        "binomial",
        (x,),
        lambda t: trials * log(1 + exp(t)),
        (log(_A / _B),),
        base * (_A / (_A + _B)) ** x * (_B / (_A + _B)) ** (trials - x),
        {_A: M1, _B: trials - M1},
        (M1 > 0, trials > M1),
        base=base,
    )


def _exponential(y: Expr) -> Family:
    return Family("exponential", (y,), lambda t: log(-1 / t), (-1 / _A,), exp(-y / _A) / _A, {_A: M1}, (M1 > 0,))


def _with_power_prior(name: str, y: Expr, degree: Expr, order: int) -> Family:
    """Under the prior `y**degree`, the statistic `y**order` has a gamma law of known shape."""
    shape, base = (degree + 1) / order, y**degree
    return Family(
        name,
        (y**order,),
        lambda t: log(gamma(shape) / order) + shape * log(-1 / t),
        (-_A,),
        order * _A**shape / gamma(shape) * base * exp(-_A * y**order),
        {_A: shape / M1},
        (M1 > 0,),
        base=base,
    )


def _normal(y: Expr, name: str = "normal", jacobian: Expr = S.One) -> Family:
    """The law under which `y` is normal. The `jacobian` is `exp(-y)` or 1."""
    shift = 0 if jacobian is S.One else 1
    return Family(
        name,
        (y, y**2),
        lambda s, t: log(-pi / t) / 2 - (s + shift) ** 2 / (4 * t),
        (_CENTRE / _A - shift, -1 / (2 * _A)),
        jacobian * exp(-((y - _CENTRE) ** 2) / (2 * _A)) / sqrt(2 * pi * _A),
        {_CENTRE: M1, _A: M2 - M1**2},
        (M2 - M1**2 > 0,),
    )


def _log_normal(y: Expr) -> Family:
    return _normal(log(y), "log-normal", 1 / y)


def _centred_normal(y: Expr) -> Family:
    density = exp(-(y**2) / (2 * _A)) / sqrt(2 * pi * _A)
    return Family("normal", (y**2,), lambda t: log(-pi / t) / 2, (-1 / (2 * _A),), density, {_A: M1}, (M1 > 0,))


def _laplace(y: Expr) -> Family:
    density = exp(-abs(y) / _A) / (2 * _A)
    return Family("Laplace", (abs(y),), lambda t: log(-2 / t), (-1 / _A,), density, {_A: M1}, (M1 > 0,))


def _asymmetric_laplace(y: Expr) -> Family:
    """The parameters are the scales of the right and the left tail."""
    natural = (1 / _B - 1 / _A) / 2, -(1 / _A + 1 / _B) / 2
    both = M2 + sqrt(M2**2 - M1**2)
    return Family(
        "Laplace",
        (y, abs(y)),
        lambda s, t: log(-1 / (t + s) - 1 / (t - s)),
        natural,
        exp(natural[0] * y + natural[1] * abs(y)) / (_A + _B),
        {_A: (both + M1) / 2, _B: (both - M1) / 2},
        (abs(M1) < M2,),
    )


def _pareto(x: Expr, start: Expr) -> Family:
    return Family(
        "Pareto",
        (log(x),),
        lambda t: (t + 1) * log(start) + log(-1 / (t + 1)),
        (-_A - 1,),
        _A * start**_A * x ** (-_A - 1),
        {_A: 1 / (M1 - log(start))},
        (start > 0, log(start) < M1),
    )


def _gamma(y: Expr) -> Family:
    return Family(
        "gamma",
        (y, log(y)),
        lambda s, t: sympy.loggamma(t + 1) - (t + 1) * log(-s),
        (-_B, _A - 1),
        _B**_A * y ** (_A - 1) * exp(-_B * y) / gamma(_A),
        {_B: _A / M1},
        (M1 > 0, exp(M2) < M1),
        (Eq(digamma(_A), log(_A / M1) + M2, evaluate=False),),
    )


def _beta(x: Expr, start: Expr, end: Expr) -> Family:
    length = end - start
    return Family(
        "beta",
        (log(x - start), log(end - x)),
        lambda s, t: log(gamma(s + 1) * gamma(t + 1) / gamma(s + t + 2)) + (s + t + 1) * log(length),
        (_A - 1, _B - 1),
        (x - start) ** (_A - 1)
        * (end - x) ** (_B - 1)
        * gamma(_A + _B)
        / (gamma(_A) * gamma(_B) * length ** (_A + _B - 1)),
        {},
        (exp(M1) + exp(M2) < length,),
        tuple(
            Eq(digamma(shape), digamma(_A + _B) + mean - log(length), evaluate=False)
            for shape, mean in zip((_A, _B), MEANS)
        ),
    )


def _truncated_exponential(x: Expr, start: Expr, end: Expr) -> Family:
    """About the midpoint, the mean is Langevin's function of the rate."""
    y, half = x - (start + end) / 2, (end - start) / 2
    return Family(
        "truncated exponential",
        (y,),
        lambda t: log(2 * sympy.sinh(half * t) / t),
        (_RATE,),
        _RATE * exp(_RATE * y) / (2 * sympy.sinh(half * _RATE)),
        {},
        (abs(M1) < half, sympy.Ne(M1, 0)),
        (Eq(sympy.cosh(half * _RATE), (M1 + 1 / _RATE) / half * sympy.sinh(half * _RATE), evaluate=False),),
    )


def _von_mises(x: Expr) -> Family:
    resultant = sqrt(M1**2 + M2**2)
    cosine, sine = sympy.symbols("cosine sine", cls=Dummy, real=True)
    return Family(
        "von Mises",
        (cos(x), sin(x)),
        lambda s, t: log(2 * pi * besseli(0, sqrt(s**2 + t**2))),
        (cosine, sine),
        exp(cosine * cos(x) + sine * sin(x)) / (2 * pi * besseli(0, sqrt(cosine**2 + sine**2))),
        {cosine: _KAPPA * M1 / resultant, sine: _KAPPA * M2 / resultant},
        (M1**2 + M2**2 > 0, M1**2 + M2**2 < 1),
        (Eq(besseli(1, _KAPPA), resultant * besseli(0, _KAPPA), evaluate=False),),
    )
