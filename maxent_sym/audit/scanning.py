r"""The directives and displayed formulas of a .tex or Markdown document, in order."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass

from maxent_sym.notation.reader.macros import Macro, Unread

_ENVIRONMENTS = "equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|dmath|IEEEeqnarray"
_MACRO = r"(?P<macro>\\(?:(?:new|renew|provide)command\*?|def|DeclareMathOperator\*?)(?![A-Za-z]))"
_BEGIN = rf"\\begin\s*\{{(?P<environment>(?:{_ENVIRONMENTS})\*?)\}}(?:(?<=at\}})\{{\d+\}}|(?<=at\*\}})\{{\d+\}})?"
_DIRECTIVE = re.compile(r"\s*maxent(?:-sym)?\s*:", re.IGNORECASE)
_IN_TEX = re.compile(
    rf"(?P<comment>%+)|{_MACRO}|{_BEGIN}|(?P<display>\$\$|\\\[)|(?P<inline>\$(?:[^$\\]|\\.){{0,2000}}\$)"
    r"|\\begin\{(?P<literal>verbatim\*?|lstlisting|minted|comment)\}|\\verb\*?(?P<mark>[^A-Za-z])"
    r"|(?P<stop>\\end\{document\})|(?P<hidden>\\iffalse)"
    r"|\\let\s*(?P<alias>\\[A-Za-z]+)\s*=?\s*(?P<meaning>\\[A-Za-z]+)|(?P<command>\\[A-Za-z]+)|\\."
)
_IN_MARKDOWN = re.compile(
    rf"(?P<comment><!--)|{_MACRO}|{_BEGIN}|(?P<display>\$\$|^[ \t]*\\\[)"
    r"|^[ \t]{0,8}(?P<fence>```+|~~~+)(?P<language>.*)|`[^`\n]{1,2000}`|\\.",
    re.MULTILINE,
)
_QUOTATION = re.compile(r"(?:^>.*\n?)+", re.MULTILINE)
_HEADING = re.compile(r"\s*\{?\s*(\\[A-Za-z]+)\s*\}?\s*(?:\[\s*([0-9])\s*\]|((?:#[1-9])*))\s*(\[[^\]\n]*\])?\s*(?=\{)")
_BRACE = re.compile(r"\\.|%.*|[{}]")


@dataclass(frozen=True)
class Directive:
    offset: int
    text: str


@dataclass(frozen=True)
class Display:
    """`source[start:end]` is math, in which `macros` apply."""

    source: str
    start: int
    end: int
    macros: dict[str, Macro]


def scan(source: str, *, is_markdown: bool) -> Iterator[Directive | Display | Unread]:
    if is_markdown:
        source = _QUOTATION.sub(_unquoted, source)
    pattern, at = _IN_MARKDOWN if is_markdown else _IN_TEX, 0
    macros: dict[str, Macro] = {}
    while match := pattern.search(source, at):
        found, at = {kind: text for kind, text in match.groupdict().items() if text is not None}, match.end()
        if "stop" in found:
            return
        if "macro" in found:
            at = yield from _define(source, match, macros)
        if "alias" in found and found["alias"] != found["meaning"]:
            macros[found["alias"]] = macros.get(found["meaning"], Macro(0, found["meaning"]))
        if opened := _opened_by(macros.get(found.get("command", ""))):
            found["environment"] = opened
        if (closer := _closer(found, is_markdown)) is None:
            continue
        is_math = "environment" in found or "display" in found or found.get("language", "").strip() == "math"
        if "environment" in found:
            closer = _first_spelling(source, closer, at, macros)
        start, end = at, _find(source, closer, at, skip_comments=is_math)
        if end < 0 and is_math:
            yield Unread(f"this display has no {closer}", match.start())
            continue
        end = len(source) if end < 0 else end
        at = end + len(closer)
        if is_math:
            yield from _display(source, start, end, macros)
        elif "comment" in found and (prefix := _DIRECTIVE.match(source, start, end)):
            for line in re.finditer(r"\S.*", source[prefix.end() : end]):
                text = line[0][again.end() :] if (again := _DIRECTIVE.match(line[0])) else line[0]
                yield Directive(prefix.end() + line.start(), text.strip())


def _closer(found: dict[str, str], is_markdown: bool) -> str | None:
    if "comment" in found:
        return "-->" if is_markdown else "\n"
    if name := found.get("environment") or found.get("literal"):
        return rf"\end{{{name}}}"
    if "display" in found:
        return "$$" if found["display"] == "$$" else r"\]"
    return r"\fi" if "hidden" in found else found.get("fence") or found.get("mark")


def _opened_by(macro: Macro | None) -> str | None:
    r"""The environment that a shorthand such as `\be` begins."""
    begin = macro and not macro.arguments and re.fullmatch(_BEGIN, (macro.body or "").strip())
    return begin["environment"] if begin else None


def _first_spelling(source: str, closer: str, start: int, macros: dict[str, Macro]) -> str:
    r"""The closer or a shorthand for it, such as `\ee`, whichever comes first."""
    names = [re.escape(name) + "(?![A-Za-z])" for name, (_, body) in macros.items() if (body or "").strip() == closer]
    match = re.compile("|".join([re.escape(closer), *names])).search(source, start) if names else None
    return match[0] if match else closer


def _find(source: str, closer: str, start: int, *, skip_comments: bool) -> int:
    pattern = re.compile(re.escape(closer) + "(?![A-Za-z])" * closer[-1].isalpha())
    at = start
    while match := pattern.search(source, at):
        end = match.start()
        if not (skip_comments and re.search(r"(?<!\\)%", source[max(start, source.rfind("\n", 0, end)) : end])):
            return end
        at = source.find("\n", end) % (len(source) + 1)
    return -1


def _display(source: str, start: int, end: int, macros: dict[str, Macro]) -> Iterator[Display | Unread]:
    if inside := re.search(f"%{_DIRECTIVE.pattern}", source[start:end], re.IGNORECASE):
        yield Unread("a directive stands inside this display. Move it above", start + inside.start())
        return
    while macro := re.compile(rf"\s*{_MACRO}").match(source, start, end):
        start = yield from _define(source, macro, macros)
    yield Display(source, start, end, macros)


def _define(source: str, command: re.Match[str], macros: dict[str, Macro]) -> Generator[Unread, None, int]:
    """Record the macro that `command` defines, and return where its definition ends."""
    start = command.start("macro")
    heading = _HEADING.match(source, command.end())
    if not heading:
        return command.end()
    depth = 0
    for brace in _BRACE.finditer(source, heading.end(), heading.end() + 5000):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if not depth:
            break
    else:
        yield Unread(f"the definition of {heading[1]} is never closed, or is too long", start)
        return heading.end()
    name, count, parameters, optional = heading.groups()
    body = source[heading.end() + 1 : brace.start()]
    if "Operator" in command[0]:
        body = rf"\operatorname{{{body}}}"
    if "provide" not in command[0] or name not in macros:
        macros[name] = Macro(int(count or len(parameters) // 2), None if optional else body)
    if re.search(rf"{_BEGIN}|\$\$|\\\[", body) and not _opened_by(macros[name]):
        yield Unread(f"{name} holds a display, and displays inside macros are not checked", start)
    return brace.end()


def _unquoted(quotation: re.Match[str]) -> str:
    """A quotation that holds whole displays, with spaces in place of its marks."""
    count = quotation[0].count("$$")
    if not count or count % 2:
        return quotation[0]
    return re.sub(r"(?m)^(?:> ?)+", lambda marks: " " * len(marks[0]), quotation[0])
