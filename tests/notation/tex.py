"""Compiling with pdflatex, for tests."""

import re
import shutil

import pytest

from maxent_sym.notation.typeset.pdf import compile_latex

needs_tex = pytest.mark.skipif(shutil.which("pdflatex") is None, reason="pdflatex is not installed")


def faults(source: str) -> list[str]:
    """What the log says was set badly. A source that does not compile raises an error."""
    return re.findall(r"Overfull.*|Missing character.*", compile_latex(source).log)


def in_article(fragment: str) -> str:
    """The fragment in the narrowest page, with the fewest packages, that it claims to suit."""
    preamble = r"\documentclass[12pt]{article}\usepackage{amsmath,amssymb}"
    return rf"{preamble}\begin{{document}}{fragment}\end{{document}}"
