"""Trying a claim at points that meet its hypotheses. The order is fixed, so results repeat."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from random import Random
from typing import NamedTuple

import sympy
from flint import arb, fmpq
from sympy import Basic, Dummy, Expr

from maxent_sym.model.numbers import from_rational, rational
from maxent_sym.model.precision import precision
from maxent_sym.proof.claims import general_symbols
from maxent_sym.proof.definitions import Definitions, unfold
from maxent_sym.proof.refuter import balls, circuit, equations, exact, samples
from maxent_sym.proof.refuter.balls import Number, Undefined
from maxent_sym.proof.refuter.circuit import Node, Unsupported
from maxent_sym.proof.refuter.concrete import SIGNS
from maxent_sym.proof.refuter.counterexample import Counterexample
from maxent_sym.proof.refuter.instances import Instance, instances
from maxent_sym.proof.refuter.point import Point

_BITS, _QUADRATURE_BITS = 384, 40
_VISITS = 5  # to an instance, before the next is opened
_MAX_INSTANCES = 48
_PLANS = 6
_RETRIES = 4
_CLOSED_FORMS = 30  # attempts to show symbolically that a value is 0


class Draw(NamedTuple):
    """Values for the variables, the plan that adjusts them to the equations, and the precision."""

    values: dict[Node, fmpq]
    choice: int
    bits: int


@dataclass(frozen=True)
class Trial:
    """A point at which the hypotheses hold and both sides are defined."""

    arena: "Arena"
    point: Point
    draw: Draw
    fails: bool

    def value(self, formula: Basic) -> Number:
        """The value here of a formula in the same symbols."""
        node = self.arena.instance.build(formula)
        if not node.variables <= self.point.values.keys():
            raise Undefined
        with precision(self.draw.bits):
            return self.point(node)


class Search:
    """A search that can be paused. `tried` counts the points so far at which the claim could be tested."""

    def __init__(self, claim: sympy.Rel, hypotheses: Sequence[Basic], definitions: Definitions | None = None) -> None:
        general = general_symbols(claim, hypotheses, definitions)
        claim, *hypotheses = (unfold(formula, definitions) for formula in (claim, *hypotheses))
        self.claim, self.rng = claim, Random(0)
        self.tried = self.attempts = 0
        self.obstacle: str | None = None
        self.closed_forms_left = _CLOSED_FORMS
        self.deadline = 0.0
        constants = set().union(*(formula.atoms(sympy.Rational) for formula in (claim, *hypotheses)))
        self.constants = [rational(value) for value in sorted(constants) if value not in (0, 1, -1)][-20:]
        self.extra_bits = 2 * min(max((value.height_bits() for value in self.constants), default=0), 4000)
        self._arenas = self._schedule(instances(claim, hypotheses, general))

    def run(self, attempts: int, deadline: float) -> Trial | None:
        """The first trial in which the claim fails, within so many more attempts."""
        self.deadline = deadline
        try:
            for _, arena in zip(range(attempts), self._arenas):
                if time.monotonic() > deadline:
                    break
                self.attempts += 1
                if trial := arena.visit():
                    self.tried += 1
                    if trial.fails:
                        return trial
        except Unsupported as error:
            self.obstacle = str(error)
        return None

    def _schedule(self, fresh: Iterator[Instance]) -> Iterator["Arena"]:
        arenas = []
        for _, instance in zip(range(_MAX_INSTANCES), fresh):
            arenas.append(Arena(instance, self))
            yield from [arenas[-1]] * _VISITS
            yield from arenas[:4] if len(arenas) > 2 else ()
        for turn in count() if arenas else ():
            yield arenas[turn % len(arenas)]
            yield arenas[turn % min(len(arenas), 3)]


class Arena:
    """The search within one instance."""

    def __init__(self, instance: Instance, search: Search) -> None:
        self.instance, self.search = instance, search
        self.names = dict(sorted(instance.builder.variables.items(), key=lambda item: _order(item[0])))
        self.domains = {variable: samples.domain(name) for name, variable in self.names.items()}
        self.difference = circuit.subtract(instance.lhs, instance.rhs)
        self.signs = SIGNS[search.claim.rel_op]
        self.plans: dict[int, tuple[equations.Plan, set[Node]]] = {}
        self.turn = -1
        self.seen: set[tuple[object, ...]] = set()
        self.blamed: frozenset[Node] = frozenset()  # the variables of the hypothesis that last failed
        self.closest: tuple[float, dict[Node, fmpq], int] | None = None

    def visit(self) -> Trial | None:
        self.turn += 1
        rng, choice = self.search.rng, max(self.turn - 2, 0) % _PLANS
        if self.closest and self.turn > 9 and self.turn % 3:
            values, choice = samples.nudged(self.closest[1], self.domains, rng), self.closest[2]
        else:
            values = samples.sample(self.domains, self.turn, self.search.constants, rng)
        bits = _QUADRATURE_BITS if self.instance.builder.has_integrals else _BITS + self.search.extra_bits
        if self.turn % 16 == 10:
            bits *= 5
        if (key := (choice if self.instance.constraints else 0, bits, *map(str, values.values()))) in self.seen:
            return None
        self.seen.add(key)
        trial = self.attempt(values, choice, bits)
        for _ in range(_RETRIES):
            # Keep what met the other hypotheses, and draw again what broke this one.
            if trial or not self.blamed or time.monotonic() > self.search.deadline:
                break
            blamed = {variable: domain for variable, domain in self.domains.items() if variable in self.blamed}
            redrawn = samples.sample(blamed, 99, self.search.constants, rng)
            values = values | dict(rng.sample(list(redrawn.items()), rng.randint(1, len(redrawn))))
            trial = self.attempt(values, choice, bits)
        if trial and not trial.fails and self.signs != (0,):
            with precision(bits):
                lhs, rhs = trial.point(self.instance.lhs), trial.point(self.instance.rhs)
                margin = float(abs(lhs - rhs) / (abs(lhs) + abs(rhs) + arb(1)))
            if margin > 1e-30 and (self.closest is None or margin < self.closest[0]):
                self.closest = margin, values, choice
        return trial

    def attempt(self, values: dict[Node, fmpq], choice: int, bits: int) -> Trial | None:
        self.blamed = frozenset()
        with suppress(Undefined), precision(bits):
            plan, imposed = self.plan(values, choice)
            point, unchecked = equations.solve(plan, values, self.search.deadline)
            for node, signs in self.instance.constraints:
                value = point(node)
                is_met = node in imposed and 0 in signs  # One circuit may be under several constraints.
                if not is_met and balls.sign(value) not in signs:
                    if 0 not in signs or balls.sign(value) is not None:
                        self.blamed = node.variables
                        return None
                    unchecked = [*unchecked, node]
            if not all(domain.holds(point(variable)) for variable, domain in self.domains.items()):
                return None
            sign = balls.sign(point(self.difference))
            if sign in self.signs or (sign is None and 0 in self.signs):
                is_near = all(arb(point(node)).contains(0) for node in unchecked)
                return Trial(self, point, Draw(values, choice, bits), fails=False) if is_near else None
            if all(self.is_zero(node, point) for node in unchecked):
                return Trial(
                    self,
                    point,
                    Draw(values, choice, bits),
                    fails=sign is not None or self.is_zero(self.difference, point),
                )
        return None

    def is_zero(self, node: Node, point: Point) -> bool:
        if (sign := balls.sign(point(node))) is not None:
            return sign == 0
        self.search.closed_forms_left -= 1
        return self.search.closed_forms_left >= 0 and exact.is_zero(node, point)

    def plan(self, values: dict[Node, fmpq], choice: int) -> tuple[equations.Plan, set[Node]]:
        """How to meet the equations. Some plans also make an inequality tight, to search its boundary."""
        if choice not in self.plans:
            rng, constraints = self.search.rng, self.instance.constraints
            imposed = [node for node, signs in constraints if signs == (0,)]
            weak = [node for node, signs in constraints if 0 in signs and len(signs) == 2 and node.variables]
            imposed += [rng.choice(weak)] if weak and choice in (2, 5) else []

            # Solving for an unrestricted variable that few equations share disturbs least.
            def disturbance(variable: Node) -> tuple[int, ...]:
                domain = self.domains[variable]
                return domain.rational, sum(variable in e.variables for e in imposed), -len(domain.signs)

            variables = sorted(self.domains, key=disturbance, reverse=True)[::-1]
            if choice > 1:
                rng.shuffle(variables)
            self.plans[choice] = (
                equations.plan(imposed, variables, Point(values, self.search.deadline)),
                set(imposed),
            )
        return self.plans[choice]

    def simplest(self, trial: Trial) -> Trial:
        """A failing trial, with each value made as simple as keeps it failing."""
        values, choice, bits = trial.draw
        slow = self.instance.builder.has_integrals or self.plans[choice][0].remaining
        for variable in list(self.domains)[: 4 if slow else 16]:
            for value in samples.SIMPLEST:
                if value == values[variable] or variable in self.plans[choice][0].solved:
                    break
                if self.domains[variable].holds(value) and time.monotonic() < self.search.deadline:
                    simpler = self.attempt(values | {variable: value}, choice, bits)
                    if simpler and simpler.fails:
                        trial, values = simpler, values | {variable: value}
                        break
        return trial

    def counterexample(self, trial: Trial) -> Counterexample:
        instance = self.instance
        with precision(trial.draw.bits):
            values = {name: _shown(variable, trial.point) for name, variable in self.names.items()}
            sides = [_shown(node, trial.point) for node in (instance.lhs, instance.rhs, self.difference)]
        integers = [(name, sympy.Integer(value)) for name, value in instance.integers.items()]
        reals = [(name, value) for name, value in values.items() if not isinstance(name, Dummy)]
        functions = [(name, _member(family, values)) for name, family in instance.builder.functions.items()]
        return Counterexample((*integers, *reals, *functions), *sides)


def _order(name: Expr) -> tuple[object, ...]:
    if isinstance(name, sympy.Indexed):
        return 1, str(name.base), *name.indices
    return (2,) if isinstance(name, Dummy) else (0, str(name))


def _member(family: sympy.Lambda, values: dict[Expr, Expr]) -> sympy.Lambda:
    arguments = {name: sympy.Symbol(name.name) for name in family.variables}
    return sympy.Lambda(tuple(arguments.values()), family.expr.xreplace(values | arguments))


def _shown(node: Node, point: Point) -> Expr:
    value = point(node)
    if isinstance(value, fmpq):
        return from_rational(value)
    if value.is_zero():
        return sympy.S.Zero
    if (form := exact.closed_form(node, point)) is not None:
        return form
    digits = min(value.rel_accuracy_bits() * 3 // 10 - 1, 40)
    if digits < 1 and abs(value) < 1e-6 and value.contains(0):
        return sympy.Float(0)
    mantissa, exponent = value.mid().man_exp()
    return sympy.Float(sympy.Float((int(mantissa < 0), abs(int(mantissa)), int(exponent)), 60), max(digits, 1))
