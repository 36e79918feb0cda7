"""Small mistakes in a formula: a flipped sign, a wrong index, a dropped factor."""

import random

import sympy
from sympy import Add, Indexed, Mul


def _local_changes(node):
    if isinstance(node, Add):
        yield from (("sign", node - 2 * term) for term in node.args)
    if isinstance(node, Mul):
        yield from (("factor", Mul(*node.args[:at], *node.args[at + 1 :])) for at in range(len(node.args)))
    if isinstance(node, Indexed):
        yield "index", node.base[(*node.indices[:-1], node.indices[-1] + 1)]


def _changes(node):
    yield from _local_changes(node)
    # The limits of a sum and the variables of a derivative stay as they are.
    count = 1 if isinstance(node, sympy.Sum | sympy.Integral | sympy.Derivative | sympy.Subs) else len(node.args)
    for at, arg in enumerate(() if isinstance(node, Indexed) else node.args[:count]):
        for kind, changed in _changes(arg):
            yield kind, node.func(*node.args[:at], changed, *node.args[at + 1 :])


def mutants(expression, per_kind):
    """The negated expression, and up to `per_kind` seeded mutants of each kind."""
    found = {"sign": [], "factor": [], "index": []}
    for kind, changed in _changes(expression):
        found[kind].append(changed)
    rng = random.Random(0)
    chosen = [each for group in found.values() for each in rng.sample(group, min(per_kind, len(group)))]
    return [each for each in dict.fromkeys([-expression, expression + 1, *chosen]) if each != expression]
