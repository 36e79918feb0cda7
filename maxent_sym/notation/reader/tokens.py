"""LaTeX math as tokens. What only affects appearance is dropped; what is not known becomes a BAD token."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from maxent_sym.model.expression import MAX_NESTING
from maxent_sym.model.text import quoted
from maxent_sym.notation.escape import GREEK
from maxent_sym.notation.reader.macros import Macro, Piece, Stream, Unread


@dataclass(frozen=True)
class Token:
    """`type` is a terminal of the grammar, or GAP, TEXT or BAD. If `spaced`, a thin space came before."""

    type: str
    value: str
    offset: int
    spaced: bool = False


def _commands(names: str) -> list[str]:
    return ["\\" + name for name in names.split()]


FUNCTION_NAMES = {
    **{name: name for name in "exp ln log sin cos tan sinh cosh tanh min max erf erfc sign".split()},  # noqa: SIM905
    **{prefix + name: "a" + name for name in ("sin", "cos", "tan") for prefix in ("a", "arc")},
    **{prefix + name: "a" + name for name in ("sinh", "cosh", "tanh") for prefix in ("a", "ar", "arc")},
    "sgn": "sign",
    **{name: name for name in ("cot", "coth", "sech", "csch", "pow")},
    "heaviside": "Heaviside",
    "mod": "Mod",
    "Mod": "Mod",
    "Max": "max",
    "Min": "min",
}
_SPELLINGS = {
    ("RELATION", "="): ["=", r"\equiv"],
    ("RELATION", ":="): _commands("coloneqq triangleq"),
    ("RELATION", "<"): ["<", r"\lt"],
    ("RELATION", ">"): [">", r"\gt"],
    ("RELATION", "<="): ["≤", *_commands("le leq leqslant")],
    ("RELATION", ">="): ["≥", *_commands("ge geq geqslant")],
    ("RELATION", "!="): ["≠", *_commands("ne neq")],
    ("SIGN", "+"): ["+"],
    ("SIGN", "-"): ["-", "−"],
    ("TIMES", "*"): ["*", "·", "×", *_commands("cdot times")],
    ("TIMES", "/"): ["/"],
    ("DOTS", "..."): ["…", *_commands("dots ldots cdots dotsb dotsc vdots")],
    ("COMMA", ","): [",", ";"],
    ("GAP", "&"): ["&"],
    ("GAP", "quad"): _commands("quad qquad"),
    ("TEXT", "for all"): [r"\forall"],
    ("TEXT", "and"): _commands("wedge land"),
    ("TEXT", "or"): _commands("vee lor"),
    ("NAME", "oo"): ["∞", r"\infty"],
    ("NAME", "ell"): [r"\ell"],
    ("NAME", "hbar"): [r"\hbar"],
    ("OPERATOR", "sum"): [r"\sum"],
    ("OPERATOR", "prod"): [r"\prod"],
    ("OPERATOR", "int"): [r"\int"],
    ("OPERATOR", "lim"): [r"\lim"],
    ("OPERATOR", "partial"): ["∂", r"\partial"],
    ("PRIME", "'"): ["'"],
    ("BANG", "!"): ["!"],
    **{("NAME", name): [letter, "\\" + name] for letter, name in GREEK.items()},
}
_SIMPLE = {text: token for token, texts in _SPELLINGS.items() for text in texts}
_SIMPLE |= {"\\" + name: ("FUNCTION", function) for name, function in FUNCTION_NAMES.items()}
del _SIMPLE[r"\mod"]  # It stands between its arguments.
_WITH_ARGUMENTS = {
    **dict.fromkeys(_commands("frac dfrac tfrac cfrac"), ("FRACTION", "frac", 2)),
    **dict.fromkeys(_commands("binom dbinom tbinom"), ("FRACTION", "binom", 2)),
    "^": ("SUP", "^", 1),
    "_": ("SUB", "_", 1),
}
_CLOSERS = {"(": ")", "[": "]", "{": "}", r"\{": r"\}", r"\langle": r"\rangle", r"\lvert": r"\rvert"}
_CLOSERS |= {r"\lfloor": r"\rfloor", r"\lceil": r"\rceil", r"\lbrace": r"\rbrace", "cases": "end"}
_SIZED = {r"\left<": r"\langle", r"\right>": r"\rangle", r"\left|": r"\lvert", r"\right|": r"\rvert"}
_SIZES = {rf"\{size}{side}" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")}
_SPACES = {"~", "\\ ", "\\\n", *_commands(", ; : > enspace thinspace")}
_IGNORED = {*_SIZES, *_commands("! middle nonumber notag displaystyle textstyle limits nolimits allowbreak qedhere")}
_IGNORED_WITH_ARGUMENT = set(_commands("label tag phantom hphantom vphantom color intertext shortintertext"))
_LAYOUTS = {
    "equation",
    "align",
    "aligned",
    "split",
    "gather",
    "gathered",
    "multline",
    "multlined",
    "eqnarray",
}
_MARKS = {r"\hat": "hat", r"\widehat": "hat", r"\tilde": "tilde", r"\widetilde": "tilde", r"\bar": "bar"}
_MARKS |= {r"\mathcal": "cal", r"\mathscr": "scr", r"\overline": "bar"}
_INFIX = {r"\over": "frac", r"\choose": "binom"}
_HEADINGS = {r"\in": ("in", "sum", "prod"), r"\to": ("to", "lim"), r"\rightarrow": ("to", "lim")}
_BRACES = {r"\underbrace": "_", r"\overbrace": "^"}
_UPRIGHT = set(_commands("mathrm operatorname text textrm textnormal mbox mathsf textit"))
_BARE_WORD = re.compile(
    "ln|log|exp|sin|cos|tan|max|min|det|Var|var|Cov|cov|Tr|KL|MSE|NLL|ELBO|loss|const|mean|[A-Za-z]{6}"
)
_CITATION = re.compile(r"(\\(text|mathrm)\{)?(def\.?|\(\w{1,4}\)|\(?\\(eq)?ref\{[^{}]*\}\)?)\}?")
_REASONS = {
    **dict.fromkeys(_commands("approx sim simeq propto to ll gg"), "{} is not an equation or an inequality"),
    **dict.fromkeys(_commands("mathbf boldsymbol bm vec nabla"), "{} marks a vector. Write its components"),
    **dict.fromkeys(_commands("implies Rightarrow iff"), "{} joins two statements. Assume one and claim the other"),
}


def tokenize(source: str, start: int, end: int, macros: Mapping[str, Macro]) -> list[Token]:
    """The tokens of `source[start:end]`, in which the argument of a command is always in braces."""
    lexer = _Lexer(Stream(source, start, end, macros))
    while lexer.stream.peek():
        lexer.read()
    for opener in lexer.open:
        lexer.emit("BAD", "this bracket is never closed", opener.offset)
    return lexer.tokens


def _is_relation(text: str) -> bool:
    return text in _SIMPLE and _SIMPLE[text][0] == "RELATION"


class _Lexer:
    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.tokens: list[Token] = []
        self.open: list[Piece] = []
        self.spaced = False
        self.infixes: set[int] = set()  # the depths at which an open group holds an \over
        self.suspended = 0  # brackets that \right. has carried over a line break

    def emit(self, kind: str, value: str, offset: int) -> None:
        if kind in ("TEXT", "WORD") and value in ("and", "or") and any(each.text == "cases" for each in self.open):
            kind = "RELATION"
        if self.open and self.open[-1].text == "cases":
            if value in ("&", "row", ","):
                if self.tokens[-1].type == "COMMA":
                    return
                kind = "COMMA"
            elif kind == "TEXT" and value in ("for", "if"):
                return
        if kind != "GAP" or not self.open:
            self.tokens.append(Token(kind, value, offset, self.spaced))
        self.spaced = kind == "GAP"

    def read(self) -> None:
        stream = self.stream
        run = stream.letters()
        text, offset = stream.take()
        if text in _SPACES or text == r"\hspace":
            self.spaced = True
            if text == r"\hspace":
                stream.argument()
                self.emit("GAP", "quad", offset)
        elif text in _IGNORED_WITH_ARGUMENT:
            stream.argument()
        elif text in (r"\left", r"\right"):
            self.sized(text, offset)
        elif self.is_divergence_bar(text):
            self.emit("COMMA", ",", stream.take().offset if text == "|" else offset)
        elif self.is_conditional_bar(text):
            self.emit("COMMA", "|", offset)
        elif text in _CLOSERS or text in _CLOSERS.values() or text in ("|", r"\vert"):
            self.bracket(text, offset)
        elif text == "^" and self.mark(offset):
            pass
        elif text in _WITH_ARGUMENTS:
            kind, value, count = _WITH_ARGUMENTS[text]
            self.emit(kind, value, offset)
            for _ in range(count):
                self.argument()
        elif text == r"\sqrt":
            self.emit("ROOT", "sqrt", offset)
            if stream.peek() == "[":
                self.group()
            self.argument()
        elif text in _SIMPLE:
            self.emit(*_SIMPLE[text], offset)
        elif text.isascii() and text.isalpha():
            if (word := _BARE_WORD.match(run)) and not self.in_subscript():
                self.emit("BAD", f"{quoted(run)} looks like a word. Write \\{word[0]} or \\mathrm{{...}}", offset)
            self.emit("NAME", text, offset)
        elif text in tuple("0123456789."):
            self.number(text, offset)
        elif text not in _IGNORED:
            self.command(text, offset)

    def command(self, text: str, offset: int) -> None:
        stream = self.stream
        if text == "\\\\":
            if stream.pending and stream.pending[-1].text == "[":
                while stream.take().text not in ("]", ""):
                    pass
            self.emit("GAP", "row", offset)
        elif text == ":" and stream.peek() == "=":
            stream.take()
            self.emit("RELATION", ":=", offset)
        elif text == r"\not" and stream.peek() == "=":
            stream.take()
            self.emit("RELATION", "!=", offset)
        elif text in _INFIX:
            self.infix(text, offset)
        elif text in _HEADINGS and self.heading() in _HEADINGS[text][1:]:
            self.emit("RELATION", _HEADINGS[text][0], offset)
        elif (
            text == r"\pm"
            and self.heading() in ("sum", "prod")
            and self.tokens[-1].value == "="
            and stream.peek() == "1"
        ):
            self.tokens[-1] = replace(self.tokens[-1], value="in")
            stream.take()
            stream.push([Piece(each, offset) for each in (r"\{", "-", "1", ",", "1", r"\}")])
        elif text == r"\substack":
            stream.push([piece._replace(text=",") if piece.text == "\\\\" else piece for piece in stream.argument()])
        elif text in (r"\stackrel", r"\overset"):
            label, below = stream.words(), stream.argument()
            if _CITATION.fullmatch(label) and len(below) == 1 and _is_relation(below[0].text):
                stream.push(below)
            else:
                self.emit("BAD", "only a reference or 'def' can stand over a relation", offset)
        elif text in (r"\begin", r"\end"):
            name = stream.words().removesuffix("*")
            if name == "cases":
                self.bracket("cases" if text == r"\begin" else "end", offset)
            elif name not in _LAYOUTS:
                self.emit("BAD", f"the environment {quoted(name)} is not supported", offset)
        elif text in (r"\boxed", r"\textcolor", *_BRACES):
            self.decorated(text, offset)
        elif text in _UPRIGHT or text == r"\mathit":
            self.word(text, stream.words().replace(r"\_", "_"), offset)
        elif text == r"\mathbb" and stream.words() == "E":
            self.emit("EXPECTATION", "E", offset)
        elif text in _MARKS and re.fullmatch(r"[A-Za-z]|\\[A-Za-z]+", letter := stream.words()):
            self.emit("NAME", f"{letter.lstrip(chr(92))}_{_MARKS[text]}", offset)
        else:
            self.emit(
                "BAD",
                _REASONS.get(text, "{} is not supported").format(quoted(text).replace("\\\\", "\\")),
                offset,
            )

    def opening(self) -> int:
        """The place among the tokens of the innermost open bracket, or -1."""
        depth = 0
        for at in reversed(range(len(self.tokens) if self.open else 0)):
            if (depth := depth + (self.tokens[at].type == "CLOSE") - (self.tokens[at].type == "OPEN")) < 0:
                return at
        return -1

    def heading(self) -> str | None:
        """The operator whose subscript is being read, if any."""
        at = self.opening()
        is_heading = at > 1 and (self.tokens[at - 2].type, self.tokens[at - 1].type) == ("OPERATOR", "SUB")
        return self.tokens[at - 2].value if is_heading else None

    def infix(self, command: str, offset: int) -> None:
        r"""`{a \over b}` as `{\frac{a}{b}}`."""
        at = self.opening()
        if at < 0 or self.tokens[at].value != "{" or len(self.open) in self.infixes:
            return self.emit("BAD", f"{command} needs braces of its own around its two parts", offset)
        self.tokens[at + 1 : at + 1] = [Token("FRACTION", _INFIX[command], offset), Token("OPEN", "{", offset)]
        self.tokens += [Token("CLOSE", "}", offset), Token("OPEN", "{", offset)]
        return self.infixes.add(len(self.open))

    def is_divergence_bar(self, text: str) -> bool:
        r"""Whether this is the double bar of `D(p \| q)`."""
        is_bar = text in (r"\|", r"\Vert", r"\parallel") or text == self.stream.peek() == "|"
        return is_bar and [token.value for token in self.tokens[-2:]] in (["(", "p"], ["(", "q"])

    def is_conditional_bar(self, text: str) -> bool:
        """Whether this is the bar of `p(x | y)`: in round brackets, and with no other to pair with."""
        if text not in (r"\mid", "|", r"\vert") or [piece.text for piece in self.open[-1:]] != ["("]:
            return False
        if text != r"\mid" and self.stream.peek() == "_":
            return False
        depth = 0
        for ahead, _ in reversed(self.stream.pending) if text != r"\mid" else ():
            if (depth := depth + (ahead == "(") - (ahead == ")")) < 0:
                break
            if ahead in ("|", r"\vert"):
                return False
        return True

    def decorated(self, command: str, offset: int) -> None:
        """A box, a colour or a labelled brace. Unless it holds a relation, it groups as braces do."""
        stream = self.stream
        if command == r"\textcolor":
            stream.argument()
        pieces = stream.argument()
        if stream.peek() == _BRACES.get(command):
            stream.take()
            stream.argument()
        has_relation = any(_is_relation(piece.text) for piece in pieces)
        stream.push(pieces if has_relation else [Piece("{", offset), *pieces, Piece("}", offset)])

    def mark(self, offset: int) -> bool:
        r"""After `^`: read `\prime`, the side of a limit, or a star that is part of a name, if that comes next."""
        stream = self.stream
        is_braced = stream.peek() == "{"
        ahead = "".join(piece.text for piece in stream.pending[: -4 if is_braced else -2 : -1])
        mark = ahead[1:].removesuffix("}") if is_braced else ahead
        if mark == r"\prime":
            self.emit("PRIME", "'", offset)
        elif mark in ("+", "-") and self.heading() == "lim":
            arrow = slice(self.opening(), None)
            self.tokens[arrow] = [replace(t, value="to" + mark) if t.value == "to" else t for t in self.tokens[arrow]]
        elif mark in ("*", r"\ast", r"\star") and (at := self.last_name()) is not None:
            self.tokens[at] = replace(self.tokens[at], value=f"{self.tokens[at].value}_star")
        else:
            return False
        stream.argument()
        return True

    def last_name(self) -> int | None:
        """The place of the name that the tokens end with, perhaps with its subscript."""
        at, depth = len(self.tokens) - 1, 0
        while at >= 0 and (depth := depth + (self.tokens[at].type == "CLOSE") - (self.tokens[at].type == "OPEN")):
            at -= 1
        if at > 1 and self.tokens[at].type == "OPEN" and self.tokens[at - 1].type == "SUB":
            at -= 2
        return at if at >= 0 and self.tokens[at].type == "NAME" else None

    def word(self, font: str, words: str, offset: int) -> None:
        if not words or words in _SPACES:
            self.spaced = True
        elif font == r"\mathit" and re.fullmatch(r"\w+", words):
            self.emit("WORD", words, offset)
        elif (font, words, self.stream.peek()) == (r"\operatorname", "I", "_"):
            self.emit("FUNCTION", "besseli", offset)
        elif words in FUNCTION_NAMES and not self.in_subscript():
            self.emit("FUNCTION", FUNCTION_NAMES[words], offset)
        elif words in ("d", "e") and not self.in_subscript():
            self.emit("OPERATOR" if words == "d" else "NAME", words, offset)
        elif re.fullmatch(r"\w+", words) and (self.open or not font.startswith((r"\text", r"\mbox"))):
            self.emit("TEXT" if words in ("for", "if") else "WORD", words, offset)
        else:
            self.emit("TEXT", words, offset)

    def in_subscript(self) -> bool:
        recent = (token.type for token in reversed(self.tokens[-12:]) if token.type not in ("NAME", "OPEN"))
        return next(recent, None) == "SUB"

    def number(self, digits: str, offset: int) -> None:
        pending = self.stream.pending
        while pending and pending[-1].text in tuple("0123456789."):
            digits += self.stream.take().text
        if digits[-1] != "." and re.fullmatch("[eE][-+][0-9]", "".join(piece.text for piece in pending[:-4:-1])):
            self.emit("BAD", r"this may be a power of ten. Write \times 10^{...}, or add spaces", offset)
        elif re.fullmatch(r"\.{3,}", digits):
            self.emit("DOTS", "...", offset)
        elif re.fullmatch(r"([0-9]*\.?[0-9]+)?\.?", digits):
            if digits != ".":
                self.emit("NUMBER", digits.removesuffix("."), offset)
            if digits.endswith("."):
                self.emit("COMMA", ".", offset)
        else:
            self.emit("BAD", f"{quoted(digits)} is not a number", offset)

    def argument(self) -> None:
        """As in TeX, an argument without braces is one character or command."""
        text = self.stream.peek()
        if text == "{":
            self.group()
            return
        offset = self.stream.pending[-1].offset if text else self.stream.end
        self.bracket("{", offset, is_argument=True)
        if text in tuple("0123456789"):
            self.emit("NUMBER", *self.stream.take())
        elif text.isascii() and text.isalpha():
            self.emit("NAME", *self.stream.take())
        elif text:
            self.read()
        self.bracket("}", offset)

    def group(self) -> None:
        depth = len(self.open)
        self.bracket(*self.stream.take(), is_argument=True)
        while len(self.open) > depth and self.stream.peek():
            self.read()

    def sized(self, side: str, offset: int) -> None:
        delimiter = self.stream.take().text.replace(r"\vert", "|")
        if delimiter != ".":
            self.stream.push([Piece(_SIZED.get(side + delimiter, delimiter), offset)])
        elif side == r"\right":
            self.suspended += 1
        elif self.suspended:
            self.suspended -= 1
        else:
            self.bracket(".", offset)

    def bracket(self, text: str, offset: int, is_argument: bool = False) -> None:
        innermost = self.open[-1].text if self.open else ""
        if text in ("|", r"\vert"):
            after_operand = self.tokens and self.tokens[-1].type in (
                "NAME",
                "WORD",
                "NUMBER",
                "CLOSE",
                "BANG",
                "PRIME",
            )
            if self.stream.peek() == "_" and innermost not in (r"\lvert", "."):
                return self.emit("OPERATOR", "at", offset)
            text = r"\rvert" if after_operand and innermost in (r"\lvert", ".") else r"\lvert"
        if text == "{" and not is_argument and self.stream.peek() in ("}", r"\rm"):
            return self.old_font(offset)
        if text in _CLOSERS or text == ".":
            if len(self.open) >= MAX_NESTING:
                raise Unread(f"it is nested more than {MAX_NESTING} deep", offset)
            self.emit("OPEN", text, offset)
            self.open.append(Piece(text, offset))
        elif text == _CLOSERS.get(innermost, innermost and r"\rvert"):
            if len(self.open) in self.infixes:
                self.infixes.remove(len(self.open))
                self.emit("CLOSE", text, offset)
            self.open.pop()
            if innermost == "cases" and self.tokens[-1].type == "COMMA":
                self.tokens.pop()
            self.emit("CLOSE", text, offset)
        else:
            self.emit(
                "BAD",
                f"{text} does not close the bracket before it" if innermost else f"{text} closes nothing",
                offset,
            )
            del self.open[-1:]
        return None

    def old_font(self, offset: int) -> None:
        r"""After `{`: nothing at all, or `\rm word`."""
        self.stream.push([Piece("{", offset)])
        if words := self.stream.words().removeprefix(r"\rm").strip():
            self.word(r"\mathrm", words, offset)
