"""How many displays of some documents are read: `python -m tests.benchmarks.source_equations FOLDER`.

Each display of each .txt file is read by itself: with the standard symbols alone, and then with the
declarations below. With `--show`, each is printed beside its reading, to compare by eye.
"""

import sys
from pathlib import Path

from maxent_sym.audit.scanning import Display, scan
from maxent_sym.audit.scope import Scope
from maxent_sym.notation.reader.formula import read_statement
from maxent_sym.notation.reader.macros import Unread
from maxent_sym.notation.reader.statements import statements
from maxent_sym.notation.reader.tokens import tokenize

DECLARATIONS = (
    ("real", "f(k, x)"),
    ("range", "x, x_prime in -oo..oo"),
    ("average", "model = p(x)"),
    ("average", "data = r(x)"),
)


def reading(display: Display, scope: Scope) -> str:
    vocabulary = scope.copy().vocabulary
    tokens = tokenize(display.source, display.start, display.end, display.macros)
    tokens = tokens[tokens[0].type == "RELATION" :]  # A display may continue the one before it.
    formulas = [read_statement(statement, vocabulary) for statement in statements(tokens)]
    return "\n    ".join(f"{formula.sides} {formula.relations} {formula.ranges}" for formula in formulas)


def main(folder: Path, show: bool) -> None:
    declared = Scope()
    for declaration in DECLARATIONS:
        declared.declare(*declaration)
    for path in sorted(folder.glob("*.txt")):
        found = scan(path.read_text(encoding="utf-8"), is_markdown=True)
        displays = [display for display in found if isinstance(display, Display)]
        counts = [0, 0]
        for display in displays:
            outcomes = []
            for at, scope in enumerate((Scope(), declared)):
                try:
                    outcomes.append(reading(display, scope))
                    counts[at] += 1
                except Unread as error:
                    outcomes.append(f"unread: {error}")
            if show:
                print(display.source[display.start : display.end], *dict.fromkeys(outcomes), sep="\n    ")
        print(f"{path.name}: {counts[0]} of {len(displays)} displays are read, {counts[1]} with declarations")


if __name__ == "__main__":
    main(Path(sys.argv[1]), "--show" in sys.argv)
