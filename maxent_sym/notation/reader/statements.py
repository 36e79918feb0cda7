r"""A display as its statements. A row, a column or a `\quad` may continue a formula or start one."""

import re
from dataclasses import dataclass, field

from maxent_sym.model.text import quoted
from maxent_sym.notation.reader.tokens import Token

_QUANTIFIER = re.compile(r"for( all| each| every)?", re.IGNORECASE)
_REMARK = re.compile(r"\(?(by|using|from|since) .*|\(.*\)", re.IGNORECASE)
_REASON = re.compile(r"\(?(by|using|from|since|because)\b", re.IGNORECASE)
_PROVISO = re.compile(r"\b(if|for|when|where|at|with)\b|assum|provided|positive|negative|zero|[<>=]", re.IGNORECASE)
_STARTS, _CONTINUES, _SAYS_NOTHING = "starts", "continues", "says nothing"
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
    parts, at, has_relation = _parts(tokens), 0, False
    found: list[Statement] = []
    has_columns = False  # Whether the last statement began beside another, in a further column of its row.
    while at < len(parts):
        part = parts[at]
        if found and (length := _range_length(parts[at : at + 4])):
            found[-1].ranges.append((part.tokens, parts[at + length - 1].tokens))
            at += length
            continue
        at += 1
        # As in `a &= b`, the relation of this part may stand in the next.
        leads = any(p.tokens[0].type == "RELATION" and "row" not in p.gaps for p in parts[at : at + 1])
        role = _role(part, found[-1].tokens[-1], has_relation, leads) if found else _STARTS
        if role == _CONTINUES and has_columns and "row" in part.gaps and found[-1].tokens[-1].type not in _OPERATORS:
            found.append(Statement([]))
            role, has_columns = "this may continue either column of the row above. Repeat its left side", False
        if role == _STARTS:
            has_columns = bool(found) and "&" in part.gaps and "row" not in part.gaps
            found.append(Statement([]))
            has_relation = False
        elif role == _SAYS_NOTHING:
            continue
        elif role != _CONTINUES and "BAD" not in part.types:
            found[-1].tokens.append(_bad(part.tokens[0], role))
        found[-1].tokens += part.tokens
        has_relation |= "RELATION" in part.types
    return found


def _role(part: _Part, last: Token, has_relation: bool, leads: bool) -> str:
    """What a part does after a statement that so far ends with `last`, or else why that is not clear."""
    first, types, is_new_row = part.tokens[0], part.types, "row" in part.gaps
    if any(map(_QUANTIFIER.fullmatch, part.gaps)):
        if types == ["NAME"]:  # Every claim is for all values of its symbols.
            return _SAYS_NOTHING
        return r"only a range such as k = 1, \dots, m can follow 'for'. Assume the condition"
    if first.type == "RELATION" or last.type in _OPERATORS or (last.type == "BAD" and not is_new_row):
        return _CONTINUES
    if types == ["DOTS"] and is_new_row:
        return _SAYS_NOTHING
    is_whole = "RELATION" in types
    if first.value == "-" and has_relation and (is_whole or leads):
        if part.gaps[-1] in ("row", ","):
            return _STARTS
        return "this may continue the formula before it or start another"
    if first.type in _OPERATORS and "," not in part.gaps:
        return _CONTINUES
    if is_whole and not is_new_row and _is_condition(part.tokens):
        return "this may be a condition or another claim. Assume it, or start a row"
    if (is_whole and has_relation) or (leads and (has_relation or is_new_row)):
        return _STARTS
    return "no operator joins this to the formula before it"


def _is_condition(tokens: list[Token]) -> bool:
    r"""As in `\quad x > 0`: an inequality on a lone name."""
    return tokens[0].type in ("NAME", "NUMBER") and tokens[1].type == "RELATION" and tokens[1].value != "="


def _parts(tokens: list[Token]) -> list[_Part]:
    parts, outer = [_Part([])], set(map(id, outermost(tokens)))
    is_reason = False  # A column that opens with "since" or "by" gives the reason for its row, and claims nothing.
    for token in tokens:
        opens_column = len(parts) > 1 and not parts[-1].tokens and set(parts[-1].gaps) - {","} == {"&"}
        is_reason |= opens_column and token.type == "TEXT" and bool(_REASON.match(token.value))
        is_reason &= (token.type, token.value) != ("GAP", "row")
        if is_reason:
            continue
        if _separates(token) and id(token) in outer:
            parts += [_Part([])] if parts[-1].tokens else []
            parts[-1].gaps.append("," if token.type == "COMMA" else token.value)
        elif token.type == "TEXT":
            parts[-1].tokens.append(_bad(token, f"the text {quoted(token.value)} is not a formula"))
        else:
            parts[-1].tokens.append(token)
    return [part for part in parts if part.tokens]


def _separates(token: Token) -> bool:
    if token.type != "TEXT":
        return token.type in ("GAP", "COMMA")
    is_remark = _REMARK.fullmatch(token.value) and not _PROVISO.search(token.value)
    return bool(is_remark or token.value in ("and", ",", ".") or _QUANTIFIER.fullmatch(token.value))


def _range_length(parts: list[_Part]) -> int:
    r"""How many of the parts make up `k = 1, \dots, m` or `k = 1, 2, \dots, m`."""
    values = [[token.value for token in part.tokens] for part in parts]
    if parts[0].types != ["NAME", "RELATION", "NUMBER"] or values[0][1] != "=" or values[0][2] not in tuple("0123"):
        return 0
    second = int(values[1:2] == [[str(int(values[0][2]) + 1)]])
    return 3 + second if values[1 + second : 2 + second] == [["..."]] and len(parts) > 2 + second else 0


def _bad(token: Token, reason: str) -> Token:
    return Token("BAD", reason, token.offset)
