"""Formulas in finitely many real variables, as graphs of a few operations.

Nothing here cancels, so a circuit is defined only where the formula that it came from is.
"""

from collections.abc import Mapping
from typing import Any

from flint import fmpq


class Unsupported(Exception):
    """The formula holds something that the search cannot evaluate."""


class Node:
    """An operation on `args`. Nodes are compared by identity.

    number, pi, variable, add, multiply, power   as named; a number is its `data`
    call      the function named `data`
    branch    (test, a, b, c) is a, b or c as the test is negative, zero or positive
    guard     (value, other) is the value, wherever the other is defined too
    integral  (body, low, high) over the variable `data`; a limit may be `infinity`, whose `data` is its sign
    series    (body, low): the sum as the variable `data` counts up from low
    limit     (value, body) is the value if it is defined, or else the limit of the body as `data` grows
    near      its argument, of which a whole neighbourhood must be safe
    undefined has no value
    """

    __slots__ = ("args", "data", "derivatives", "operation", "variables")

    def __init__(self, operation: str, *args: "Node", data: Any = None) -> None:
        self.operation, self.args, self.data = operation, args, data
        self.derivatives: dict[Node, Node] = {}
        self.variables: frozenset[Node] = frozenset([self] if operation == "variable" else ())
        for arg in args:
            if not arg.variables <= self.variables:
                self.variables |= arg.variables
        if operation in ("integral", "series", "limit"):
            self.variables -= {data}


def number(value: Any, denominator: int = 1) -> Node:
    return Node("number", data=fmpq(value) / denominator)


ZERO, ONE, MINUS_ONE = number(0), number(1), number(-1)
PI, UNDEFINED = Node("pi"), Node("undefined")


def add(*terms: Node) -> Node:
    constant, rest = fmpq(0), []
    for term in terms:
        for part in term.args if _is_shifted(term) else (term,):
            if part.operation == "number":
                constant += part.data
            else:
                rest.append(part)
    return _join("add", [number(constant), *rest] if constant or not rest else rest)


def multiply(*factors: Node) -> Node:
    constant, rest = fmpq(1), []
    for factor in factors:
        if factor.operation == "number":
            constant *= factor.data
        else:
            rest.append(factor)
    if len(rest) == 1 and _is_shifted(rest[0]):
        # So that 1 - y is exactly -u at y = 1 + u, which bounds at the end of an integral need.
        return add(*(multiply(number(constant), part) for part in rest[0].args))
    return _join("multiply", [number(constant), *rest] if constant != 1 or not rest else rest)


def _is_shifted(node: Node) -> bool:
    return node.operation == "add" and len(node.args) == 2 and node.args[0].operation == "number"


def _join(operation: str, args: list[Node]) -> Node:
    return args[0] if len(args) == 1 else Node(operation, *args)


def subtract(left: Node, right: Node) -> Node:
    return add(left, multiply(MINUS_ONE, right))


def power(base: Node, exponent: Node) -> Node:
    return base if exponent.data == 1 and exponent.operation == "number" else Node("power", base, exponent)


def inverse(node: Node) -> Node:
    return power(node, MINUS_ONE)


def call(name: str, argument: Node) -> Node:
    return Node("call", argument, data=name)


def branch(test: Node, negative: Node, zero: Node, positive: Node) -> Node:
    if test.operation == "number":
        return negative if test.data < 0 else positive if test.data else zero
    return Node("branch", test, negative, zero, positive)


def substitute(node: Node, values: Mapping[Node, Node]) -> Node:
    """The circuit with `values` in place of variables."""
    done = dict(values)

    def visit(node: Node) -> Node:
        if node.variables.isdisjoint(values):
            return node
        if node not in done:
            args = map(visit, node.args)
            build = {"add": add, "multiply": multiply}.get(node.operation)
            done[node] = build(*args) if build else Node(node.operation, *args, data=node.data)
        return done[node]

    return visit(node)


def derivative(node: Node, variable: Node) -> Node:
    """A circuit that, wherever both it and `node` are defined, is the derivative of `node`."""
    if variable not in node.variables:
        return ZERO
    if variable not in node.derivatives:
        node.derivatives[variable] = _derivative(node, variable)
    return node.derivatives[variable]


def _derivative(node: Node, variable: Node) -> Node:
    if node.operation == "limit":
        return UNDEFINED
    args = node.args
    slopes = [] if node.operation in ("integral", "series") else [derivative(arg, variable) for arg in args]
    match node.operation:
        case "variable":
            return ONE
        case "add":
            return add(*slopes)
        case "multiply":
            varying = (at for at, arg in enumerate(args) if variable in arg.variables)
            return add(*(multiply(*args[:at], slopes[at], *args[at + 1 :]) for at in varying))
        case "power":
            base, exponent = args
            if variable not in exponent.variables:
                return multiply(exponent, power(base, add(exponent, MINUS_ONE)), slopes[0])
            rate = add(multiply(slopes[1], call("log", base)), multiply(exponent, slopes[0], inverse(base)))
            return multiply(node, rate)
        case "call":
            return multiply(_slope(node), slopes[0])
        case "branch":
            if variable not in args[0].variables:
                return branch(args[0], *slopes[1:])
            # Only a continuous test keeps its sign nearby, and the indicator of a condition jumps.
            return Node("guard", branch(args[0], slopes[1], UNDEFINED, slopes[3]), slopes[0])
        case "guard" | "near":
            return slopes[0]
        case _:
            return _leibniz(node, variable)


def _slope(node: Node) -> Node:
    (argument,) = node.args
    match node.data:
        case "exp":
            return node
        case "log":
            return inverse(argument)
        case "sin":
            return call("cos", argument)
        case "cos":
            return multiply(MINUS_ONE, call("sin", argument))
        case "atan":
            return inverse(add(ONE, power(argument, number(2))))
        case "erf":
            bell = call("exp", multiply(MINUS_ONE, power(argument, number(2))))
            return multiply(number(2), power(PI, number(-1, 2)), bell)
        case "gamma":
            return multiply(node, call("digamma", argument))
    raise Unsupported(f"the derivative of {node.data}")


def _leibniz(node: Node, variable: Node) -> Node:
    """The rule holds if the new integrand is dominated for all nearby values, which `near` asks for."""
    body, *limits = node.args
    terms = []
    if variable in body.variables:
        slope = substitute(derivative(body, variable), {variable: Node("near", variable)})
        terms.append(Node(node.operation, slope, *limits, data=node.data))
    for sign, limit in zip((MINUS_ONE, ONE), limits):
        if variable in limit.variables:
            smooth = Node("guard", body, derivative(body, node.data))
            edge = substitute(smooth, {node.data: limit})
            terms.append(multiply(sign, edge, derivative(limit, variable)))
    return add(*terms)
