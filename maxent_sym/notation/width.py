"""How wide a formula will be set, estimated from its LaTeX. The estimate errs on the wide side."""

import re
from collections.abc import Iterator

TOKEN = re.compile(r"\\[A-Za-z]+|\\.|\S")

_CASES = re.compile(r"\\begin\{cases\}((?:(?!\\begin).)*?)\\end\{cases\}")
_SCRIPT = 0.78
_OPERATOR_NAMES = {"ln", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "min", "max", "log", "lim"}
_EMS = {
    **dict.fromkeys("+-", 1.23),
    **dict.fromkeys([*"=<>", r"\le", r"\ge", r"\ne", r"\in", r"\to", r"\approx", r"\times"], 1.35),
    **dict.fromkeys("0123456789/", 0.5),
    **dict.fromkeys([*",;:", r"\{", r"\}"], 0.5),
    **dict.fromkeys("()[]ijlt", 0.41),
    **dict.fromkeys([*".|!'", r"\lvert", r"\rvert"], 0.3),
    **dict.fromkeys([*"MWmw", r"\infty", r"\quad", r"\sqrt", r"\int"], 1.05),
    **dict.fromkeys([r"\left", r"\right", r"\biggl", r"\biggr", r"\,", r"\;", r"\ "], 0.28),
    **dict.fromkeys([r"\mathrm", r"\mathit", r"\mathbb", r"\mathcal", r"\operatorname", r"\text"], 0.0),
    **dict.fromkeys([r"\qquad", r"\ldots", r"\dots", r"\cdots"], 2.0),
    **{f"\\{name}": 0.45 * len(name) + 0.2 for name in _OPERATOR_NAMES},
}


def width(latex: str) -> float:
    r"""The width in ems, in display style.

    >>> width(r"\frac{a + b}{2}") < width("a + b + c")
    True
    """
    latex = _CASES.sub(lambda cases: r"\{ \quad " + max(cases[1].split("\\\\"), key=width), latex)
    return _row(iter(TOKEN.findall(latex)))


def _row(tokens: Iterator[str]) -> float:
    """The width up to the brace that closes this group."""
    total = scripts = 0.0
    stacked = False  # Whether scripts go above and below the last atom.
    for token in tokens:
        if token == "}":
            break
        if token in ("_", "^"):
            scripts = max(scripts, _SCRIPT * _atom(next(tokens, ""), tokens) + (0.2 if stacked else 0.05))
        else:
            stacked = token in (r"\sum", r"\prod")
            total += scripts + (0 if stacked else _atom(token, tokens))
            scripts = 1.65 * stacked
    return total + scripts


def _atom(token: str, tokens: Iterator[str]) -> float:
    if token == "{":
        return _row(tokens)
    if token in (r"\frac", r"\binom"):
        above, below = (_atom(next(tokens, ""), tokens) for _ in range(2))
        return max(above, below) + (0.25 if token == r"\frac" else 1.5)
    return _EMS.get(token, 0.85 if token.lstrip("\\")[:1].isupper() else 0.6)
