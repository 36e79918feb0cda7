"""Users' text, written so that it stays text in LaTeX and in Markdown.

The LaTeX needs no font encoding beyond the default. A character that pdflatex cannot set appears as its code
point, as in `[U+4E2D]`, so that different labels never look alike.
"""

import re
import unicodedata
from itertools import groupby
from string import ascii_letters, digits

from maxent_sym.model.text import printable

_GREEK_NAMES = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega epsilon phi vartheta "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
GREEK = dict(zip("αβγδεζηθικλμνξπρςστυφχψωϵϕϑΓΔΘΛΞΠΣΥΦΨΩ", _GREEK_NAMES.split(), strict=True))
"""The name of each Greek letter that LaTeX has a command for."""

_ESCAPED = {character: "\\" + character for character in "#$%&_{}"}
_SIGNS = {
    **{letter: "\\" + name for letter, name in GREEK.items()},
    **{character: character for character in "<>|"},
    "\\": r"\backslash",
    "~": r"\sim",
    "^": r"{}^{\wedge}",
    "`": r"{}^{\backprime}",
    '"': r"{}^{\prime\prime}",
    "°": r"{}^{\circ}",
    "²": "{}^2",
    "³": "{}^3",
    "µ": r"\mu",
    "−": "-",
    "±": r"\pm",
    "×": r"\times",
    "·": r"\cdot",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "∞": r"\infty",
    "→": r"\to",
    "↑": r"\uparrow",
    "↓": r"\downarrow",
}
# Every accent of these letters is in the default fonts, but for the ogonek.
_ACCENTED = {
    letter
    for letter in map(chr, range(0xC0, 0x17F))
    if len(parts := unicodedata.normalize("NFD", letter)) == 2 and parts[1] != "\N{COMBINING OGONEK}"
}
_PLAIN = {*ascii_letters, *digits, *" !'()*+,-./:;=?@[]", *"ßæÆøØœŒłŁ–—‘’“”", *_ACCENTED}
_LIGATURE = re.compile(r"([-,'])(?=\1)")


def latex_text(text: str) -> str:
    r"""The text, for LaTeX's text mode.

    >>> print(latex_text("50% of a_b < α"))
    50\% of a\_b \ensuremath{<} \ensuremath{\alpha}
    """
    pieces = (
        rf"\ensuremath{{{_SIGNS[character]}}}" if character in _SIGNS else _ESCAPED.get(character, character)
        for character in _settable(text)
    )
    return _LIGATURE.sub(r"\1{}", "".join(pieces))


def math_text(text: str, font: str = "text") -> str:
    r"""The text, for math mode. MathJax obeys no command inside `\text`, so the signs stand outside it.

    >>> print(math_text("top_speed"))
    \text{top}\_\text{speed}
    """
    pieces = []
    for is_plain, run in groupby(_settable(text), _PLAIN.__contains__):
        if is_plain:
            # Lines can break between the groups, and no ligature forms across them.
            parts = re.findall("(?:[^A-Zmw\\n]{1,2}|.){1,8}", _LIGATURE.sub("\\1\n", "".join(run)))
            pieces += [rf"\{font}{{{part}}}" for part in parts]
        else:
            pieces += [_ESCAPED.get(character) or f"{{{_SIGNS[character]}}}" for character in run]
    return "".join(pieces)


def signs_as_code_points(latex: str) -> str:
    """The LaTeX with a code point for each sign that `math_text` spelt with a symbol that only looks like it."""
    for character in '^`"°²³~':
        latex = latex.replace(f"{{{_SIGNS[character]}}}", f"[U+{ord(character):04X}]")
    return latex


def from_code_points(text: str) -> str:
    """The text with each code point as its character again.

    >>> from_code_points(signs_as_code_points(math_text("^°")) + "[U+6C34]")
    '^°水'
    """
    return re.sub(r"\[U\+([12]?[0-9A-F]{4})\]", lambda found: printable(chr(int(found[1], 16))), text)


def markdown_text(text: str) -> str:
    r"""The text, for the inside of a line of GitHub's Markdown.

    >>> print(markdown_text("a|b costs $5 <b>"))
    a\|b costs \$5 \<b\>
    """
    return re.sub(r"[\\`*_\[\]<>&|$~#@]|:(?=\S)|(?<=www)\.", r"\\\g<0>", printable(text))


def _settable(text: str) -> str:
    return "".join(
        character
        if character in _PLAIN or character in _ESCAPED or character in _SIGNS
        else f"[U+{ord(character):04X}]"
        for character in unicodedata.normalize("NFC", text)
    )
