r"""One display as its separate statements. A row, a column or a `\quad` may continue a formula or start one."""

import re
from dataclasses import dataclass, field

from maxent_sym.model.text import quoted
from maxent_sym.notation.reader.tokens import Token

_QUANTIFIER = re.compile(r"for( all| each| every)?", re.IGNORECASE)
_REMARK = re.compile(r"\(?(by|using|from|since) .*|\((?!if|for|when|where|assum).*\)", re.IGNORECASE)
_OPERATORS = ("RELATION", "SIGN", "TIMES")


@dataclass
class Statement:
    r"""`ranges` holds, for each `k = 1, \dots, m` after the formula, the tokens of `k = 1` and of `m`."""

    tokens: list[Token]
    ranges: list[tuple[list[Token], list[Token]]] = field(default_factory=list)


@dataclass
class _Part:
    """The tokens between two separators, and the separators before them."""

    gaps: list[str]
    tokens: list[Token] = field(default_factory=list)

    @property
    def types(self) -> list[str]:
        return [token.type for token in outermost(self.tokens)]


def outermost(tokens: list[Token]) -> list[Token]:
    """The tokens that no bracket encloses."""
    found, depth = [], 0
    for token in tokens:
        depth -= token.type == "CLOSE"
        found += [token] if depth <= 0 else []
        depth += token.type == "OPEN"
    return found


def statements(tokens: list[Token]) -> list[Statement]:
    parts, found, at = _parts(tokens), [], 0
    has_relation = False
    while at < len(parts):
        part, first = parts[at], parts[at].tokens[0]
        types, last = part.types, found[-1] if found else None
        if last and (length := _range_length(parts[at : at + 4])):
            last.ranges.append((part.tokens, parts[at + length - 1].tokens))
            at += length
            continue
        at += 1
        is_quantified = any(_QUANTIFIER.fullmatch(gap) for gap in part.gaps)
        if types == ["DOTS"] and "row" in part.gaps and last and last.tokens[-1].type not in _OPERATORS:
            continue
        if last and is_quantified and types == ["NAME"]:
            continue  # Every claim is for all values of its symbols.
        if not last:
            found.append(Statement(list(part.tokens)))
        elif is_quantified:
            last.tokens.append(
                _bad(first, "only a range such as k = 1, \\dots, m can follow 'for'. Assume the condition")
            )
        elif first.type == "RELATION" or last.tokens[-1].type in _OPERATORS:
            last.tokens += part.tokens
        elif "RELATION" in types and first.type != "TIMES" and has_relation:
            starts_row = part.gaps[-1] in ("row", ",") and first.value == "-"
            if first.type == "SIGN" and not starts_row:
                unclear = [_bad(first, "this may continue the formula before it or start another")]
                last.tokens += (unclear if first.value == "-" else []) + part.tokens
            elif "quad" in part.gaps and "row" not in part.gaps and _is_condition(part.tokens):
                last.tokens.append(
                    _bad(first, "this may be a condition or another claim. Assume it, or start a row")
                )
            else:
                found.append(Statement(list(part.tokens)))
                has_relation = False
        elif first.type in _OPERATORS and "," not in part.gaps:
            starts_next = (
                first.value == "-" and part.gaps == ["row"] and _starts_with_relation(parts[at : at + 1])
            )
            if starts_next and has_relation:
                found.append(Statement([]))
                has_relation = False
            found[-1].tokens += part.tokens
        elif _starts_with_relation(parts[at : at + 1]) and (has_relation or "row" in part.gaps):
            found.append(Statement(list(part.tokens)))
            has_relation = False
        else:
            last.tokens += [_bad(first, "no operator joins this to the formula before it"), *part.tokens]
        has_relation |= "RELATION" in types
    return found


def _starts_with_relation(parts: list[_Part]) -> bool:
    """Whether the same row goes on, after `&`, with a relation."""
    return bool(parts) and parts[0].tokens[0].type == "RELATION" and "row" not in parts[0].gaps


def _is_condition(tokens: list[Token]) -> bool:
    r"""As in `\quad x > 0`: an inequality on a lone name."""
    return (
        len(tokens) > 1
        and tokens[0].type in ("NAME", "NUMBER")
        and tokens[1].type == "RELATION"
        and tokens[1].value != "="
    )


def _parts(tokens: list[Token]) -> list[_Part]:
    parts, outer = [_Part([])], set(map(id, outermost(tokens)))
    for token in tokens:
        is_text = token.type == "TEXT"
        is_gap = token.type in ("GAP", "COMMA") or (
            is_text
            and (
                token.value in ("and", ",", ".")
                or _QUANTIFIER.fullmatch(token.value)
                or _REMARK.fullmatch(token.value)
            )
        )
        if is_gap and id(token) in outer:
            parts += [_Part([])] if parts[-1].tokens else []
            parts[-1].gaps.append("," if token.type == "COMMA" else token.value)
        else:
            parts[-1].tokens.append(
                _bad(token, f"the text {quoted(token.value)} is not a formula") if is_text else token
            )
    return [part for part in parts if part.tokens]


def _range_length(parts: list[_Part]) -> int:
    r"""How many of the parts make up `k = 1, \dots, m` or `k = 1, 2, \dots, m`."""
    values = [[token.value for token in part.tokens] for part in parts]
    if (
        parts[0].types != ["NAME", "RELATION", "NUMBER"]
        or values[0][1] != "="
        or values[0][2] not in tuple("0123")
    ):
        return 0
    second = int(values[1:2] == [[str(int(values[0][2]) + 1)]])
    return 3 + second if values[1 + second : 2 + second] == [["..."]] and len(parts) > 2 + second else 0


def _bad(token: Token, reason: str) -> Token:
    return Token("BAD", reason, token.offset)
