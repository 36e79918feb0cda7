"""Write every generated document in this folder: `python -m derivations.regenerate`."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from maxent_sym.model.files import write_atomically

FOLDER = Path(__file__).parent
SOURCES = (
    "theorems",
    "audit_reports",
    "catalogue",
)
"""The modules in this folder whose `documents()` yields paths, relative to it, and their texts."""


def documents(source: str) -> Iterator[tuple[str, str]]:
    return import_module(f"derivations.{source}").documents()


def main() -> None:
    for source in SOURCES:
        for name, text in documents(source):
            path = FOLDER / name
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, text)
            print(path.relative_to(FOLDER.parent))


if __name__ == "__main__":
    main()
