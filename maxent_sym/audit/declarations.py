"""Declarations: the signs of names, the ranges of indices, and what an average means."""

import re
from collections.abc import Collection

from sympy import Function, IndexedBase, Symbol

from maxent_sym.audit import plain
from maxent_sym.errors import InputError
from maxent_sym.model.expression import NAME
from maxent_sym.model.text import quoted
from maxent_sym.notation.escape import GREEK
from maxent_sym.notation.reader.vocabulary import Vocabulary
from maxent_sym.proof.definitions import head_and_arguments

_FACTS = ("real", "positive", "nonnegative", "negative", "nonpositive", "nonzero", "integer")
KEYWORDS = (*_FACTS, "function", "index", "range", "average")

_ITEM = re.compile(rf"\s*\\?({NAME})\s*(\[[^\]]*\]|\([^)]*\))?\s*(?:,|$|(?<=\s))")


def declare(keyword: str, text: str, vocabulary: Vocabulary, used: Collection[str]) -> None:
    """Apply one declaration. `used` holds the names whose meaning earlier lines have relied on."""
    if keyword == "average":
        _average(text, vocabulary)
    elif keyword in ("index", "range"):
        _range(keyword, text, vocabulary, used)
    else:
        words = [keyword]
        while (word := re.match(r"(\w+)\s+(?=[\\\w])", text)) and word[1] in (*_FACTS, "function"):
            words, text = [*words, word[1]], text[word.end() :]
        _names(words, text, vocabulary, used)


def _names(words: list[str], text: str, vocabulary: Vocabulary, used: Collection[str]) -> None:
    facts = {word: True for word in ("real", *words) if word != "function"}
    if sum(word.endswith(("positive", "negative")) for word in facts) > 1:
        raise InputError("give a name one sign")
    text, at = re.sub("[${}]", "", text).strip(), 0
    while at < len(text):
        if not (item := _ITEM.match(text, at)):
            raise InputError(f"{quoted(text[at:].strip())} is not a name. List names as in 'positive beta, E[i], U(y)'")
        name, shape, at = GREEK.get(item[1], item[1]), (item[2] or " ")[0], item.end()
        stem, _, label = name.partition("_")
        if label and shape == " " and all(letter in "ijkl" for letter in label):
            name, shape = stem, "["
        kind = Function if shape == "(" or "function" in words else IndexedBase if shape == "[" else Symbol
        table = {Function: vocabulary.functions, IndexedBase: vocabulary.arrays, Symbol: vocabulary.scalars}[kind]
        if name == "e" and kind is Symbol:
            raise InputError("e is always Euler's number. Choose another name")
        meaning = kind(name, **facts)
        if name in used and name in table and not _same(table[name], meaning):
            raise InputError(f"{name} is already in use with other properties. Declare it before its first use")
        vocabulary.add(meaning)
        if item[2]:
            vocabulary.arities[meaning] = item[2].count(",") + 1


def _same(first: object, second: object) -> bool:
    return first == second and getattr(first, "assumptions0", None) == getattr(second, "assumptions0", None)


def _range(keyword: str, text: str, vocabulary: Vocabulary, used: Collection[str]) -> None:
    names, _, span = text.partition(" in ")
    low, dots, high = span.partition("..")
    if not dots:
        raise InputError(f"write '{'index a in 1..n' if keyword == 'index' else 'range y in 0..oo'}'")
    if keyword == "index" and re.fullmatch(NAME, size := high.strip()) and size not in (*vocabulary.scalars, "oo"):
        vocabulary.add(Symbol(size, integer=True, positive=True))
    ends = [plain.read(end, 0, vocabulary).sides for end in (low, high)]
    for written in names.replace("\\", "").replace(",", " ").split():
        name = GREEK.get(written, written)
        if name not in vocabulary.declared:
            _names(["integer" if keyword == "index" else "real"], name, vocabulary, used)
        if bool(vocabulary.scalar(name).is_integer) != (keyword == "index") or len(ends[0] + ends[1]) > 2:
            raise InputError("'index' is for integers and 'range' for real numbers, each with two limits")
        vocabulary.ranges[name] = ends[0][0], ends[1][0]


def _average(text: str, vocabulary: Vocabulary) -> None:
    label, _, weight = (part.strip() for part in text.partition("="))
    found = plain.read(weight, 0, vocabulary).sides if weight and re.fullmatch(f"({NAME})?", label) else ()
    match [(side, head_and_arguments(side)) for side in found]:
        case [(side, (_, (Symbol() as variable,)))]:
            vocabulary.averages[label] = side, variable
        case _:
            raise InputError("give a weight in one variable, as in 'average data = q[i]' or 'average = p(x)'")
