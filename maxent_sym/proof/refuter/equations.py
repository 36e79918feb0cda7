"""Meeting equality hypotheses exactly, by solving them for some of the variables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from flint import arb, arb_mat, ctx, fmpq

from maxent_sym.proof.refuter import balls, circuit
from maxent_sym.proof.refuter.balls import Number, Undefined
from maxent_sym.proof.refuter.circuit import ONE, Node, Unsupported
from maxent_sym.proof.refuter.point import Point

_NEWTON_STEPS = 30


@dataclass(frozen=True)
class Plan:
    """With `solved` variables given by their circuits, all equations hold once the `remaining` ones do."""

    solved: dict[Node, Node]
    remaining: list[Node]
    unknowns: list[Node]


def plan(equations: Sequence[Node], variables: Sequence[Node], probe: Point) -> Plan:
    """Eliminate, for each equation in turn, the first of `variables` in which it is affine."""
    solved: dict[Node, Node] = {}
    pending, remaining = list(equations), list[Node]()
    while pending:
        equation = pending.pop(0)
        for variable in variables:
            if variable not in equation.variables:
                continue
            try:
                slope = circuit.derivative(equation, variable)
            except Unsupported:
                continue
            if variable not in slope.variables and balls.sign(probe(slope)):
                at_one = circuit.substitute(equation, {variable: ONE})
                solved[variable] = circuit.subtract(ONE, circuit.multiply(at_one, circuit.inverse(slope)))
                step = {variable: solved[variable]}
                pending, remaining = ([circuit.substitute(e, step) for e in es] for es in (pending, remaining))
                break
        else:
            remaining.append(equation)
    return Plan(solved, remaining, [v for v in variables if any(v in e.variables for e in remaining)])


def solve(plan: Plan, values: dict[Node, Number], deadline: float) -> tuple[Point, list[Node]]:
    """A point near `values` that meets the equations, and those of them that are yet to be checked."""
    start = Point(values | plan.solved, deadline)
    if all(balls.sign(start(equation)) == 0 for equation in plan.remaining):
        return start, []
    slopes = [[start(circuit.derivative(e, unknown)) for unknown in plan.unknowns] for e in plan.remaining]
    pivots = _pivots([[float(slope) for slope in row] for row in slopes])
    if not pivots:
        return start, plan.remaining
    equations, unknowns = (
        [plan.remaining[row] for row in pivots],
        [plan.unknowns[at] for at in pivots.values()],
    )
    system = _System(equations, unknowns, values | plan.solved, deadline)
    root = system.newton([arb(values[unknown]) for unknown in unknowns])
    point = system.at(map(nearest_fraction, root))
    if not _solves(point, equations):
        point = system.at(system.krawczyk(root))
    return point, [equation for equation in plan.remaining if equation not in equations]


def nearest_fraction(value: Number) -> fmpq:
    middle = arb(value).mid()
    if not 2.0**-200 < abs(middle) < 2.0**200:
        return fmpq(0)
    return fmpq(*Fraction(float(middle)).limit_denominator(1000).as_integer_ratio())


def _solves(point: Point, equations: list[Node]) -> bool:
    try:
        return all(point(equation) == 0 for equation in equations)
    except Undefined:
        return False


def _pivots(rows: list[list[float]]) -> dict[int, int]:
    """For each independent row, the first column that Gaussian elimination can use."""
    pivots = {}
    for at, row in enumerate(rows):
        column = next((column for column, entry in enumerate(row) if 1e-9 < abs(entry) < 1e100), None)
        if column is not None:
            pivots[at] = column
            for later in rows[at + 1 :]:
                share = later[column] / row[column]
                later[:] = [entry - share * other for entry, other in zip(later, row)]
                later[column] = 0
    return pivots


@dataclass(frozen=True)
class _System:
    """As many equations as unknowns."""

    equations: list[Node]
    unknowns: list[Node]
    values: dict[Node, Number]
    deadline: float

    def at(self, root: Iterable[Number]) -> Point:
        return Point(self.values | dict(zip(self.unknowns, root)), self.deadline)

    def residual(self, point: Point) -> arb_mat:
        return arb_mat([[point(equation)] for equation in self.equations])

    def jacobian(self, point: Point) -> arb_mat:
        return arb_mat([[point(circuit.derivative(e, unknown)) for unknown in self.unknowns] for e in self.equations])

    def inverse(self, point: Point) -> arb_mat:
        try:
            return self.jacobian(point).mid().inv().mid()
        except ZeroDivisionError:
            raise Undefined from None

    def newton(self, root: list[arb]) -> list[arb]:
        point = self.at(root)
        for _ in range(_NEWTON_STEPS):
            inverse = self.inverse(point)
            step = (inverse * self.residual(point)).mid().entries()
            if _norm(step) < _radius() / 64:
                return root
            for halvings in range(8):
                trial = [(value - change / 2**halvings).mid() for value, change in zip(root, step)]
                point = self.at(trial)
                try:
                    if _norm((inverse * self.residual(point)).mid().entries()) < _norm(step):
                        break
                except Undefined:
                    continue
            else:
                break
            root = trial
        raise Undefined

    def krawczyk(self, root: list[arb]) -> list[arb]:
        """Balls that hold a solution: X does if x - Y f(x) + (I - Y f'(X))(X - x) lies inside it."""
        centre, size = self.at(root), len(root)
        spread = arb(0, _radius())
        box = [value + spread for value in root]
        inverse = self.inverse(centre)
        identity = arb_mat([[int(row == column) for column in range(size)] for row in range(size)])
        contraction = identity - inverse * self.jacobian(self.at(box))
        image = contraction * arb_mat([[spread]] * size) - inverse * self.residual(centre)
        if not all(abs(shift) < _radius() for shift in image.entries()):
            raise Undefined
        return box


def _radius() -> arb:
    return arb(2) ** -(ctx.prec // 2)


def _norm(vector: list[arb]) -> arb:
    return arb(sum(map(abs, vector)))
