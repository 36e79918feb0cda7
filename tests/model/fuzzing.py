"""Seeded hostile input for the readers: `python -m tests.model.fuzzing READER SEED COUNT`.

Each input must end in a result or an `InputError`, within the caps. The others are printed.
"""

import json
import random
import re
import signal
import sys
import tempfile
from pathlib import Path

import sympy

from maxent_sym import InputError, Problem
from maxent_sym.cli.workers import cap
from maxent_sym.model.expression import parse
from maxent_sym.model.operations import CONSTANTS, FUNCTIONS
from maxent_sym.solution.references.layout import read
from maxent_sym.solution.references.verification import verify

TESTS = Path(__file__).parents[1]
CPU_SECONDS, BYTES = 5, 2 * 2**30
NAMES = {name: sympy.Symbol(name) for name in "xy"}
NUMBERS = [
    "0",
    "1",
    "2",
    "3",
    "-1",
    "0.5",
    "1/3",
    "7.25",
    "60",
    "999",
    "10000",
    "1e9",
    "1e-9",
    "1e300",
    "1e-99999",
]
SIGNS = ["+", "-", "*", "/", "^", "**", "<", ">=", "==", "!="]
SCRAPS = [
    *"()[]{},.=\"'#\\\n\t\x00\x1b²−é٣ ",
    "9" * 5000,
    "[" * 3000,
    "1e999999999999",
    "nan",
    "inf",
    "__import__",
]
SETS = [
    "Interval({}, {})",
    "Range({}, {})",
    "FiniteSet({}, {})",
    "Interval({}, {})^2",
    "Range({}) * Range({})",
]


def expression(rng, depth=3):
    kind = rng.random()
    if not depth or kind < 0.15:
        return rng.choice(rng.choice([NUMBERS, NUMBERS, [*NAMES], [*CONSTANTS]]))
    parts = [expression(rng, depth - 1) for _ in range(3)]
    if kind < 0.55:
        return f"({parts[0]}){rng.choice(SIGNS)}({parts[1]})"
    if kind < 0.6:
        return "Piecewise(({}, x < {}), ({}, True))".format(*parts)
    return f"{rng.choice([*FUNCTIONS])}({', '.join(parts[: rng.choice([1, 1, 1, 2])])})"


def scrambled(rng, text):
    start = rng.randrange(len(text) + 1)
    end = start + rng.choice([0, 1, 1, 5, 50])
    return text[:start] + rng.choice(["", rng.choice(SCRAPS), text[start:end] * 2]) + text[end:]


def value(rng, depth=2):
    """Anything that both JSON and TOML can say."""
    kind = rng.random()
    if depth and kind < 0.2:
        return [value(rng, depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 6]))]
    if depth and kind < 0.27:
        return {rng.choice(["values", "target", "x", "1", "0"]): value(rng, depth - 1) for _ in range(2)}
    if kind < 0.37:
        return rng.choice(SETS).format(expression(rng, 1), expression(rng, 1))
    if kind < 0.7:
        return expression(rng, rng.randrange(3))
    return rng.choice([0, 1, -1, 2, 17, 1000, 10**18, 0.5, 1e308, 5e-324, True, "", "a", "0x1p0", "-0x3p4000"])


def toml(data):
    if isinstance(data, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(each)}" for key, each in data.items()) + "}"
    return f"[{', '.join(map(toml, data))}]" if isinstance(data, list) else json.dumps(data)


def expression_text(rng):
    return scrambled(rng, expression(rng)) if rng.random() < 0.2 else expression(rng)


def problem_text(rng):
    if rng.random() < 0.4:
        text = rng.choice(sorted(TESTS.glob("cases/*.toml"))).read_text()
        number = rng.choice(list(re.finditer(r'"[^"]*"|[0-9.]+', text)))
        swapped = text[: number.start()] + toml(value(rng)) + text[number.end() :]
        return rng.choice([swapped, scrambled(rng, text)])
    table = {"support": [1, 2, 3, 4, 5, 6], "constraints": {expression(rng, 1): rng.choice([2, value(rng)])}}
    table[rng.choice(["support", "support", "moments", "prior", "variables", "parameters", "constraints"])] = value(rng)
    return "\n".join(f"{key} = {toml(each)}" for key, each in table.items())


def reference_text(rng):
    text = rng.choice(sorted(TESTS.glob("solution/format1/*.json"))).read_text()
    if rng.random() < 0.15:
        return scrambled(rng, text)
    record = json.loads(text)
    holder, key = record, rng.choice([*record, *["problem", "proposal"] * 6 * ("proposal" in record)])
    while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.9:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if rng.random() < 0.1:
        del holder[key]
    else:
        holder[key] = rng.choice([None, value(rng), value(rng), rng.choice(NUMBERS), [holder[key]] * 2])
    return json.dumps(record)


READERS = {
    "expression": (expression_text, lambda path: parse(path.read_text(), NAMES)),
    "problem": (problem_text, Problem.from_file),
    "reference": (reference_text, lambda path: verify(read(path))),
}


class TooSlow(BaseException):
    """SymPy swallows ordinary exceptions in places."""


def _too_slow(*_):
    raise TooSlow


def main(reader, seed, count):
    generate, run = READERS[reader]
    signal.signal(signal.SIGPROF, _too_slow)
    outcomes = {"results": 0, "refusals": 0, "faults": 0}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        for number in range(seed, seed + count):
            path.write_text(text := generate(random.Random(number)))
            cap(20 * CPU_SECONDS, BYTES)
            try:
                signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
                try:
                    run(path)
                finally:
                    signal.setitimer(signal.ITIMER_PROF, 0)
                outcomes["results"] += 1
            except InputError:
                outcomes["refusals"] += 1
            except (Exception, TooSlow) as error:
                outcomes["faults"] += 1
                print(number, repr(error)[:120], repr(text[:300]), file=sys.stderr, flush=True)
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
