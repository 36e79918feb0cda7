"""Closed forms at a point, for what balls cannot settle: that a transcendental value is exactly 0."""

import sympy
from flint import fmpq
from sympy import Expr

from maxent_sym.model.numbers import from_rational
from maxent_sym.proof.refuter import balls
from maxent_sym.proof.refuter.balls import Undefined
from maxent_sym.proof.refuter.circuit import Node
from maxent_sym.proof.refuter.point import Point

_MAX_NODES = 250
_MAX_BITS = 64


def closed_form(node: Node, point: Point) -> Expr | None:
    """The exact value of a node that is defined at the point, unless it is long or has no closed form."""
    done: dict[Node, Expr] = {}

    def visit(node: Node) -> Expr:
        if node not in done:
            if len(done) > _MAX_NODES:
                raise Undefined
            value = point(node)
            done[node] = from_rational(value) if isinstance(value, fmpq) else convert(node)
        return done[node]

    def convert(node: Node) -> Expr:
        # SymPy factors the numbers under roots and logarithms, and expands whole powers.
        if node.operation in ("power", "call") and not all(map(is_small, node.args)):
            raise Undefined
        match node.operation:
            case "add" | "multiply" | "power":
                return {"add": sympy.Add, "multiply": sympy.Mul, "power": sympy.Pow}[node.operation](
                    *map(visit, node.args)
                )
            case "call":
                return getattr(sympy, node.data)(visit(node.args[0]))
            case "pi":
                return sympy.pi
            case "guard" | "near":
                return visit(node.args[0])
            case "variable" if isinstance(solution := point.values[node], Node):
                return visit(solution)
            case "branch" if (sign := balls.sign(point(node.args[0]))) is not None:
                return visit(balls.chosen(node, sign))
        raise Undefined

    def is_small(node: Node) -> bool:
        value = point(node)
        return abs(value) < 1000 and (not isinstance(value, fmpq) or value.height_bits() < _MAX_BITS)

    try:
        return visit(node)
    except Undefined:
        return None


def is_zero(node: Node, point: Point) -> bool:
    """Whether the value is certainly 0."""
    if (sign := balls.sign(point(node))) is not None:
        return sign == 0
    value = closed_form(node, point)
    if value is None or sympy.count_ops(value) > 4 * _MAX_NODES:
        return False
    return sympy.expand(sympy.together(sympy.expand_log(value, factor=True)).as_numer_denom()[0]) == 0
