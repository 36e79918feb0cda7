"""What every derivation offers once it can make a document."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from maxent_sym.errors import InputError
from maxent_sym.model.files import PathLike, write_atomically
from maxent_sym.model.text import quoted
from maxent_sym.notation.typeset.document import Document
from maxent_sym.notation.typeset.latex import as_latex
from maxent_sym.notation.typeset.markdown import as_markdown
from maxent_sym.notation.typeset.pdf import compile_latex
from maxent_sym.notation.typeset.text import as_text

SUFFIXES = (".tex", ".md", ".pdf", ".txt")


def checked_suffix(path: PathLike, *, fragment: bool = False) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot tell a format from {quoted(str(path))}. End it in {', '.join(SUFFIXES)}.")
    if fragment and suffix != ".tex":
        raise InputError(f"A fragment is LaTeX, and {quoted(str(path))} is not. End the name in .tex.")
    return suffix


class WrittenUp(ABC):
    """Each format prints the same document, with the numbers of `solution` if one is given."""

    @abstractmethod
    def document(self, solution: Any = None) -> Document: ...

    @abstractmethod
    def _latex(self, printer: object = None) -> str:
        """A summary in math mode, for `sympy.latex` and Jupyter."""

    def latex(self, solution: Any = None, *, fragment: bool = False) -> str:
        """A file for pdflatex, or a `fragment` without preamble that needs amsmath and amssymb."""
        return as_latex(self.document(solution), fragment=fragment)

    def markdown(self, solution: Any = None) -> str:
        """Markdown whose formulas GitHub renders."""
        return as_markdown(self.document(solution))

    def text(self, solution: Any = None) -> str:
        """Plain text for a terminal."""
        return as_text(self.document(solution))

    def save(self, path: PathLike, solution: Any = None, *, fragment: bool = False) -> None:
        """Write a .tex, .md or .txt file, or a .pdf where pdflatex is installed."""
        content: str | bytes
        match checked_suffix(path, fragment=fragment):
            case ".tex":
                content = self.latex(solution, fragment=fragment)
            case ".md":
                content = self.markdown(solution)
            case ".txt":
                content = self.text(solution) + "\n"
            case _:
                content = compile_latex(self.latex(solution)).pdf
        write_atomically(path, content)

    def __str__(self) -> str:
        return self.text()

    def _repr_latex_(self) -> str:
        return f"$\\displaystyle {self._latex()}$"
