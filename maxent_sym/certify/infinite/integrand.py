"""Rigorous bounds on the integrand `q exp(lambda . f)`, on a panel and on a tail.

Theorem (Trefethen, Approximation Theory and Approximation Practice, 8.2 and 19.3). Let `F` be analytic with
`|F| <= M` inside the ellipse with foci -1 and 1 whose semi-axes add up to `rho`. Then a polynomial of degree
`d` is within `2 M rho**-d / (rho - 1)` of it on [-1, 1], and the n-point Gauss rule errs by at most
`64 M rho**(2 - 2n) / (15 (rho**2 - 1))`.

Every bound here is a logarithm, and covers the integrand times 1, any feature, any product of two features,
and any extra.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flint import acb, acb_poly, arb, arb_poly, fmpq
from sympy import S

from maxent_sym.certify.basis import Chebyshev, in_chebyshev
from maxent_sym.certify.infinite.charts import Chart, V
from maxent_sym.certify.infinite.growth import CONSTANT, Expansion, Tail, add, scaled, times
from maxent_sym.certify.infinite.setting import Panel, Setting
from maxent_sym.certify.infinite.taylor import NotAnalytic, expand
from maxent_sym.model.balls import largest
from maxent_sym.model.evaluation import ball

_INFINITY = arb("inf")


class Bound(NamedTuple):
    """Upper bounds over a panel or an ellipse around it."""

    exponent: arb
    feature: arb
    extra: arb

    def log_size(self, power: int) -> arb:
        return (self.exponent + ((1 + self.feature) ** power + self.extra).log()).upper()


UNBOUNDED = Bound(_INFINITY, _INFINITY, _INFINITY)


class Integrand:
    """With `weighted` false the exponent is `lambda . f` alone, without the prior and the Jacobian."""

    def __init__(self, setting: Setting, multipliers: Sequence[arb], *, weighted: bool = True) -> None:
        self.setting, self.multipliers, self.weighted = setting, multipliers, weighted
        self.x = setting.problem.variables[0]
        self._parts = [self._split(chart) for chart in setting.charts]

    def _split(self, chart: Chart) -> tuple[arb_poly, list[tuple[arb, Any]]]:
        """The exponent as a polynomial in x, if that is one in v too, plus multiples of other terms."""
        powers: dict[int, arb] = {}
        others = []
        weight = [(arb(1), term) for term in chart.log_weight.as_ordered_terms()] if self.weighted else []
        for multiplier, term in (*zip(self.multipliers, chart.observables, strict=True), *weight):
            factor, rest = (term, self.x**0) if term.is_number else term.as_coeff_Mul()
            base, order = (self.x, rest * 0) if rest == 1 else rest.as_base_exp()
            if base == self.x and order.is_Integer and 0 <= order.p <= 1000 and not (chart.rate and order):
                powers[order.p] = powers.get(order.p, 0) + multiplier * ball(factor)
            else:
                others.append((multiplier, term))
        return arb_poly([powers.get(k, 0) for k in range(max(powers, default=0) + 1)]), others

    def degree(self, chart: int) -> int:
        return int(self._parts[chart][0].degree())

    def near(self, panel: Panel) -> "Local":
        return Local(self, panel, *self._parts[panel.chart])

    def tail_exponent(self, panel: Panel) -> tuple[Tail, Expansion]:
        chart = self.setting.charts[panel.chart]
        tail, jacobian = chart.tail(self.x, panel.low)
        pairs = zip(self.multipliers, chart.observables, strict=True)
        terms = [scaled(tail.of(f), each) for each, f in pairs if not each.is_zero()]
        return tail, add(*terms, *((tail.of(chart.log_weight), jacobian) if self.weighted else ()))

    def log_tail(self, panel: Panel, tilt: arb) -> arb | None:
        """The log of a bound on the tail's integral of `(1 + G + H) exp(tilt * G)` times the integrand.

        `G` bounds the features and `H` the extras, so it holds for any coefficients within `tilt` in the
        1-norm. None means that no tail has such a bound.
        """
        chart, basis = self.setting.charts[panel.chart], self.setting.basis
        tail, exponent = self.tail_exponent(panel)
        one: Expansion = {CONSTANT: fmpq(1)}

        def size(function: Any, frame: Any) -> Expansion:
            return tail.size(scaled(add(tail.of(function), {CONSTANT: -frame.centre}), frame.scale))

        if isinstance(basis, Chebyshev):  # |T_k(t)| <= max(1, 2 |t|)**k
            feature, factor = one, tail.size(add(one, scaled(size(self.x, basis.frame), 2)))
            for _ in basis.orders:
                feature = times(feature, factor)
        else:
            feature = add(*map(size, chart.observables, basis.frames))
        extra = add(*(tail.size(tail.of(each)) for each in (chart.log_prior, *chart.extras)))
        return tail.log_integral(add(exponent, scaled(feature, tilt), tail.log(tail.size(add(one, feature, extra)))))


class Local:
    """The exponent on one panel, as a Chebyshev series in the panel's own coordinate, plus a remainder."""

    def __init__(self, integrand: Integrand, panel: Panel, polynomial: arb_poly, others: list[tuple[arb, Any]]) -> None:
        self.integrand, self.others = integrand, others
        self.chart = chart = integrand.setting.charts[panel.chart]
        features = () if isinstance(integrand.setting.basis, Chebyshev) else chart.observables
        self.measured = [*features, *(each for each in (chart.log_prior, *chart.extras) if each is not S.Zero)]
        self.half = arb(panel.high - panel.low) / 2
        self.middle = arb(panel.low + panel.high - chart.is_lattice) / 2
        self.length = 12 + (len(chart.observables) if chart.rate else 0)
        self.line = [each.real for each in chart.point_series(acb(self.middle), self.half, 2)]
        self.exact_part = polynomial(arb_poly(self.line)) if polynomial.degree() > 0 else polynomial
        self.exact_series = in_chebyshev(self.exact_part)
        self.taylor = acb_poly([acb("nan")])
        try:
            self.taylor = self._on_box(acb(self.middle), self.length)[0] if others else acb_poly()
            smooth = arb_poly([each.real for each in self.taylor.coeffs()])
            self.series = in_chebyshev(self.exact_part + smooth) if others else self.exact_series
        except NotAnalytic:
            self.series = [arb("nan")]
        self.sizes, self.exact_sizes = (
            arb_poly([0, *(each.abs_upper() for each in series[1:])]) for series in (self.series, self.exact_series)
        )
        self.real = self.on_ellipse(arb(1))
        if self.real is UNBOUNDED:  # Plain interval arithmetic copes with a kink.
            self.real = self.on_ellipse(arb(1), analytic=False)

    def at_middle(self) -> arb:
        return self.exact_part[0] + self.taylor[0].real

    def height(self) -> arb:
        """A guess at the log of the panel's integral that errs low. It only sets tolerances."""
        if not self.series[0].is_finite():
            return -_INFINITY
        ends = sum(self.series), sum(self.series[::2]) - sum(self.series[1::2]), self.at_middle()
        slope = sum((k * k * abs(each) for k, each in enumerate(self.series)), arb(1))
        remainder = self.real.exponent - self.series[0] - self.sizes(arb(1))
        between = slope / (2 * self.half) if self.chart.is_lattice else 0  # Only whole numbers count.
        return max(each.mid() for each in map(arb, ends)) - abs(remainder) - between - (slope / self.half).log()

    def on_ellipse(self, rho: arb, *, analytic: bool = True) -> Bound:
        """On the ellipse, `|T_k| <= (rho**k + rho**-k) / 2`. At `rho = 1` it is the panel itself."""
        reach = (rho + 1 / rho) / 2
        box = acb(self.middle + arb(0, (self.half * reach).upper()), arb(0, (self.half * (rho - reach)).abs_upper()))
        try:
            rest, values = self._on_box(box, 1 if not analytic else self.length + 1 if self.others else 2)
        except NotAnalytic:
            return UNBOUNDED
        # The first bound is the sharper far out on a tail, and the second where terms cancel.
        exponents = [self.exact_series[0] + (self.exact_sizes(rho) + self.exact_sizes(1 / rho)) / 2 + rest[0].real]
        if analytic and self.others and self.series[0].is_finite():
            polynomial = self.series[0] + (self.sizes(rho) + self.sizes(1 / rho)) / 2
            exponents += [polynomial + each for each in self._remainders(rest, reach)]
        exponent = min((each.upper() for each in exponents if each.is_finite()), default=_INFINITY)
        bound = Bound(exponent, *self._sizes(box, reach, values))
        return bound if all(each.is_finite() for each in bound) else UNBOUNDED

    def _remainders(self, on_box: acb_poly, reach: arb) -> Iterator[arb]:
        """Bounds on what the Taylor polynomial misses: Taylor's remainder at order k, plus its own later terms.

        Enclosures of high derivatives over a wide box are poor, so a low order is often the best.
        """
        later = arb(0)
        for k in range(self.length, 0, -1):
            power, term = reach**k, self.taylor[k]
            yield (on_box[k] - term).abs_upper() * power + later
            later += term.abs_upper() * power

    def _on_box(self, box: acb, length: int) -> tuple[acb_poly, list[acb]]:
        """The Taylor coefficients of the terms that are not in the polynomial, and the values of `measured`."""
        if not self.others and not self.measured:
            return acb_poly(), []
        at = {V: [box, acb(self.half)][:length], self.integrand.x: self.chart.point_series(box, self.half, length)}
        found = expand([*(term for _, term in self.others), *self.measured], at, length)
        terms = (acb_poly(series.coeffs()) * acb(multiplier) for (multiplier, _), series in zip(self.others, found))
        return sum(terms, acb_poly()), [each[0] for each in found[len(self.others) :]]

    def _sizes(self, box: acb, reach: arb, values: list[acb]) -> tuple[arb, arb]:
        chart, basis = self.chart, self.integrand.setting.basis
        if not isinstance(basis, Chebyshev):
            features = (frame(value) for frame, value in zip(basis.frames, values))
            return largest(features), largest(values[len(basis.frames) :])
        # |T_m(t)| <= T_m(s), where 2 s is the sum of the distances from t to -1 and to 1.
        if chart.rate:
            t = basis.frame(chart.point_series(box, self.half, 1)[0])
            s = ((t - 1).abs_upper() + (t + 1).abs_upper()) / 2
        else:
            centre, half = basis.frame(self.line[0]), abs(self.line[1]) * basis.frame.scale
            s = half * reach + (abs(centre - half + 1) + abs(centre + half - 1)) / 2
        return (s.upper().max(1).upper().acosh() * len(basis.orders)).exp().upper(), largest(values)

    def log_error(self, rho: arb) -> tuple[arb, arb]:
        """`(c, r)` such that a rule of n nodes errs by at most `exp(c - n r)`."""
        bound = self.on_ellipse(rho)
        if bound is UNBOUNDED:
            return _INFINITY, rho.log()
        if self.chart.is_lattice:  # Positive weights that sum polynomials of degree n - 1 exactly.
            return bound.log_size(2) + (8 * self.half * rho / (rho - 1)).log(), rho.log()
        return bound.log_size(2) + (64 * self.half * rho * rho / (15 * (rho * rho - 1))).log(), 2 * rho.log()
