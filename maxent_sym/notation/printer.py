r"""SymPy terms as an author writes them, with one reading each.

A sum, a product, a derivative operator or a logarithm without brackets reaches to the end of its term, so
it is printed bare only as the last factor. An integral ends at its `\mathrm{d}x`. A function's bracket
touches its name.
"""

import re
from decimal import Decimal
from functools import cmp_to_key
from math import inf
from typing import Any

import sympy
from sympy import Add, Basic, Derivative, Expr, Indexed, Integral, Limit, Mul, Product, S, Subs, Sum, Symbol
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter

from maxent_sym.notation.escape import GREEK, math_text
from maxent_sym.notation.width import width

_LONG_EXPONENT = 13  # ems
RELATIONS = {"==": "=", "!=": r"\ne", "<=": r"\le", ">=": r"\ge", "<": "<", ">": ">"}
_TALL = re.compile(r"\\(frac|sum|prod|int|binom|left|begin)(?![a-zA-Z])")
_BREAK = re.compile(r"\\(cdot|sum|prod|int)(?![a-zA-Z])| / ")
_SUBSCRIPTED = re.compile(r"([^\W\d_]+)(?:_([^\W_]+)|([0-9]+))")
_WEIGHTS = ("p", "q", "r", "s", "v", "w")
_OPERATORS = (Sum, Product, Integral, Limit)


def to_latex(expression: Any, *, room: float = inf) -> str:
    r"""Math-mode LaTeX for amsmath. What is wider than `room` ems is written so that lines can break in it.

    >>> from sympy import IndexedBase, log, symbols
    >>> p, (i, n) = IndexedBase("p"), symbols("i n")
    >>> print(to_latex(-Sum(p[i] * log(p[i]), (i, 1, n))))
    -\sum_{i=1}^n p_i \ln p_i
    """
    return _Printer(room).doprint(expression)


def name_to_latex(name: str) -> str:
    r"""A letter, perhaps Greek, with its subscript; or else a word in italics.

    >>> print(*map(name_to_latex, ["lambda_12", "x1", "blue"]))
    \lambda_{12} x_1 \mathit{blue}
    """
    if (match := _SUBSCRIPTED.fullmatch(name)) and (letter := _letter(match[1])):
        below = match[2] or match[3]
        return f"{letter}_{_script(below if re.fullmatch('[0-9]+', below) else _word(below, 'mathrm'))}"
    return r"\mathit{e}" if name == "e" else _word(name, "mathit")


def bracket(latex: str, pair: str = "()") -> str:
    return rf"\left{pair[0]}{latex}\right{pair[1]}" if _TALL.search(latex) else pair[0] + latex + pair[1]


def _letter(name: str) -> str | None:
    name = GREEK.get(name, name)
    if name in GREEK.values() or name == "ell":
        return "\\" + name
    return name if re.fullmatch("[A-Za-z]", name) else None


def _word(name: str, font: str) -> str:
    if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        return _letter(name) or rf"\{font}{{{name}}}".replace("_", r"\_")
    return _letter(name) or f"{{{math_text(name, 'textit')}}}"


def _script(latex: str) -> str:
    return latex if len(latex) == 1 else f"{{{latex}}}"


def _is_name(term: Basic) -> bool:
    return isinstance(term, Symbol | Indexed | sympy.Idx | sympy.NumberSymbol | AppliedUndef)


def _is_simple(term: Basic) -> bool:
    return _is_name(term) or bool(term.is_Integer and term >= 0)


def _is_negative(term: Expr) -> bool:
    head = Mul.make_args(term)[0]
    return bool(head.is_Number and head.is_extended_negative)


def _has_log_of_sum(term: Expr) -> bool:
    return any(isinstance(factor, sympy.log) and factor.has(Sum) for factor in Mul.make_args(term))


def _negated(term: Expr) -> Expr:
    """Without the leading minus, and otherwise as written."""
    head, *rest = Mul.make_args(term)
    return Mul._from_args(rest if head is S.NegativeOne and rest else [-head, *rest])


def _name_of(factor: Expr) -> str:
    base = factor.base if factor.is_Pow else factor
    return str(base.base if isinstance(base, Indexed) else getattr(base, "name", ""))


def _factor_order(factor: Expr) -> tuple[Any, ...]:
    """Constants, coefficients, weights, other names, brackets, functions, and then what reaches rightward."""
    base = factor.base if factor.is_Pow else factor
    if factor.is_number and not factor.has(sympy.Function) and not base.is_Add:
        return 0, not factor.is_Number, factor.is_Pow
    if _is_name(base):
        stem = _name_of(base).partition("_")[0]
        return 1, isinstance(base, AppliedUndef), stem not in GREEK.values(), stem not in _WEIGHTS
    kinds = (Add, sympy.exp, sympy.log, (Derivative, Subs), _OPERATORS)
    return (next((rank for rank, kind in zip((2, 3, 5, 6, 7), kinds) if isinstance(base, kind)), 4),)


def _term_order(term: Expr) -> tuple[int, int]:
    """Entropies and logarithms, then numbered coefficients in their order, then the rest."""
    for factor in sorted(Mul.make_args(term), key=_factor_order):
        label = str(factor.indices[0]) if isinstance(factor, Indexed) else _name_of(factor).partition("_")[2]
        if label.isdecimal():
            return 1, int(label)
    return (3 if term.is_Number else 0 if term.has(sympy.log) else 2), 0


def _ordered_terms(total: Add) -> list[Expr]:
    if is_in_authors_order(total):
        return list(total.args)
    terms = sorted(total.as_ordered_terms(), key=_term_order)
    is_lagrangian = any(each.has(sympy.log) for each in terms[0].atoms(*_OPERATORS)) and _term_order(terms[1])[0] == 1
    if _is_negative(terms[0]) and not is_lagrangian:
        terms.insert(0, terms.pop(next((k for k, term in enumerate(terms) if not _is_negative(term)), 0)))
    return terms


def is_in_authors_order(total: Add) -> bool:
    """Whether the sum was built unevaluated, in an order that is not SymPy's."""
    return list(total.args) != sorted(total.args, key=canonical_order)


def canonical_order(term: Expr) -> Any:
    return not term.is_Number, cmp_to_key(Basic.compare)(term)


def _under_one_root(above: list[Expr], below: list[Expr]) -> tuple[list[Expr], list[Expr]]:
    """SymPy spreads `1 / sqrt(2 pi v)` over four factors. Gathered again, it is the same term."""
    roots = [factor for factor in below if factor.is_Pow and factor.exp is S.Half]
    if sympy.sqrt(sympy.pi) not in roots or sum(not root.is_number for root in roots) > 1:
        return above, below
    radicands = [root.base for root in roots]
    whole = Mul(*(factor for factor in below if factor.is_Integer))
    for root in [factor for factor in above if factor.is_Pow and factor.exp is S.Half]:
        if root.base.is_Integer and whole % root.base == 0:
            above = [factor for factor in above if factor is not root]
            radicands, whole = [root.base, *radicands], whole / root.base
    root = sympy.Pow(Mul._from_args(radicands), S.Half, evaluate=False)
    rest = [factor for factor in below if factor not in roots and not factor.is_Integer]
    return above, [*[whole] * (whole != 1), root, *rest]


class _Printer(LatexPrinter):
    def __init__(self, room: float) -> None:
        super().__init__({"ln_notation": True})
        self.room = room
        self.printed: dict[Basic, str] = {S.EulerGamma: r"\gamma_{\mathrm{E}}"}
        self.printed |= {constant: rf"\mathrm{{{constant}}}" for constant in (S.Catalan, S.GoldenRatio)}

    def _print(self, term: Any, **options: Any) -> str:
        """Each part is printed once, however often its width is asked for."""
        if options or not isinstance(term, Basic):
            return super()._print(term, **options)
        if term not in self.printed:
            self.printed[term] = super()._print(term)
        return self.printed[term]

    def _print_tuple(self, items: Any) -> str:
        return bracket(", ".join(map(self._print, items)))

    def _print_str(self, text: str) -> str:
        return math_text(text)

    def _print_Symbol(self, symbol: Symbol, style: str = "plain") -> str:
        latex = name_to_latex(symbol.name)
        return latex if len(symbol.name) < 16 or width(latex) <= self.room else math_text(symbol.name)

    _print_Dummy = _print_Idx = _print_IndexedBase = _print_Symbol

    def _print_Rational(self, number: sympy.Rational) -> str:
        top, bottom = (str(Decimal(part)) for part in (abs(number.p), number.q))  # str(int) limits length.
        return "-" * (number.p < 0) + (top if number.q == 1 else self.fraction(top, bottom))

    def _print_Indexed(self, term: Indexed) -> str:
        base = self._print(term.base)
        below = _script(",".join(map(self._print, term.indices)))
        return f"{{{base}}}_{below}" if re.search(r"(?<!\\)_", base) else f"{base}_{below}"

    def _print_Add(self, total: Add, order: Any = None) -> str:
        pieces = []
        for term in _ordered_terms(total):
            size = _negated(term) if _is_negative(term) else term
            pieces += ["-" if _is_negative(term) else "+", self.operand(size)]
        return (pieces[0] + " ".join(pieces[1:])).removeprefix("+")

    def _print_Mul(self, product: Expr) -> str:
        if _is_negative(product):
            return "-" + self.operand(_negated(product))
        above, below = [], []
        for factor in Mul.make_args(product):
            if factor.is_Rational:
                above += [sympy.Integer(factor.p)] * (factor.p != 1)
                below += [sympy.Integer(factor.q)] * (factor.q != 1)
            elif factor.is_Pow and factor.exp.is_Rational and factor.exp < 0:
                below.append(factor.base if factor.exp == -1 else sympy.Pow(factor.base, -factor.exp, evaluate=False))
            else:
                above.append(factor)
        above, below = _under_one_root(above, below)
        if not below:
            return self.factors(above)
        after = [] if Mul._from_args(below).has(*_OPERATORS) else [e for e in above if self.stands_after(e)]
        above = [factor for factor in above if factor not in after]
        top, bottom = (self._print(part[0]) if len(part) == 1 else self.factors(part) for part in (above, below))
        quotient = self.fraction(top, bottom)
        times = " " if quotient.startswith(r"\frac") else r" \cdot "
        return quotient + times + self.factors(after) if after else quotient

    def stands_after(self, factor: Expr) -> bool:
        """Whether a factor is too tall for a numerator."""
        is_function = isinstance(factor, sympy.log | sympy.exp | sympy.Pow)
        return factor.has(*_OPERATORS, Derivative) or (is_function and r"\left" in self._print(factor))

    def fraction(self, top: str, bottom: str) -> str:
        if max(width(top), width(bottom)) > self.room:
            return " / ".join(part if part.isdecimal() else bracket(part) for part in (top, bottom))
        return rf"\frac{{{top}}}{{{bottom}}}"

    def factors(self, factors: list[Expr]) -> str:
        ordered, latex = sorted(factors, key=_factor_order), ""
        for place, factor in enumerate(ordered, 1):
            is_last = place == len(ordered)
            if isinstance(factor, sympy.log) and not is_last:
                piece = rf"\ln{bracket(self._print(factor.args[0]))}"
            else:
                piece = self._print(factor)
                reaches = isinstance(factor, _OPERATORS) or self.is_operator_form(factor)
                if factor.is_Add or factor.is_Mul or piece[0] == "-" or (reaches and not is_last):
                    piece = bracket(piece)
            if latex:
                latex += r" \cdot " if piece[0].isdigit() else r" \, " if _needs_gap(latex, piece) else " "
            latex += piece
        return latex or "1"

    def operand(self, term: Expr) -> str:
        """A term after a sign or an operator."""
        latex = self._print(term)
        return bracket(latex) if term.is_Add or latex[0] == "-" else latex

    def _print_Pow(self, power: sympy.Pow) -> str:
        base, exponent = power.args
        if exponent.is_Rational and exponent < 0:
            return self._print_Mul(power)
        latex = self._print(base)
        if exponent is S.Half and width(latex) <= self.room:
            return rf"\sqrt{{{latex}}}"
        if not (_is_simple(base) or isinstance(base, sympy.Abs)):
            latex = bracket(latex)
        if width(above := self.exponent(exponent)) > self.room:
            return r"\operatorname{pow}" + bracket(f"{latex}, {above}")
        return f"{latex}^{_script(above)}"

    def _print_Abs(self, term: Expr, exp: Any = None) -> str:
        return rf"\left|{self._print(term.args[0])}\right|"

    def exponent(self, term: Expr) -> str:
        return f"{term.p}/{term.q}" if term.is_Rational and term.q != 1 else self._print(term)

    def _print_ExpBase(self, term: Expr, exp: Any = None) -> str:
        latex = self.exponent(term.args[0])
        if width(latex) > _LONG_EXPONENT or re.search(r"\\(frac|sum|prod|int|begin)", latex):
            return rf"\exp{bracket(latex)}"
        return f"e^{_script(latex)}"

    def _print_log(self, term: Expr, exp: Any = None) -> str:
        argument = term.args[0]
        latex = self._print(argument)
        parts = argument.as_numer_denom()
        is_quotient = all(map(_is_simple, parts)) and latex == r"\frac{{{}}}{{{}}}".format(*map(self._print, parts))
        is_total = isinstance(argument, _OPERATORS) and " / " not in latex and not _has_log_of_sum(argument.args[0])
        if _is_simple(argument) or is_quotient or is_total:
            return rf"\ln {latex}"
        return rf"\ln{bracket(latex)}"

    def _print_AppliedUndef(self, term: AppliedUndef) -> str:
        return name_to_latex(term.name) + bracket(", ".join(map(self._print, term.args)))

    def _print_Function(self, term: Expr, exp: Any = None) -> str:
        if isinstance(term, AppliedUndef):
            return self._print_AppliedUndef(term)
        return self._hprint_Function(term.func.__name__.lower()) + bracket(", ".join(map(self._print, term.args)))

    _print_Mod = _print_Max = _print_Min = _print_Heaviside = _print_LambertW = _print_Function

    def _print_loggamma(self, term: Expr, exp: Any = None) -> str:
        return r"\ln" + bracket(self._print_gamma(term))

    def _print_gamma(self, term: Expr, exp: Any = None) -> str:
        return rf"\Gamma{bracket(self._print(term.args[0]))}"

    def _print_zeta(self, term: Expr, exp: Any = None) -> str:
        return r"\zeta" + bracket(", ".join(map(self._print, term.args)))

    def _print_polygamma(self, term: Expr, exp: Any = None) -> str:
        order, argument = term.args
        return rf"\psi^{{({self._print(order)})}}" + bracket(self._print(argument))

    def _print_besseli(self, term: Expr, exp: Any = None) -> str:
        order, argument = map(self._print, term.args)
        return rf"\operatorname{{I}}_{_script(order)}" + bracket(argument)

    def _print_Limit(self, term: Limit) -> str:
        body, variable, point, side = term.args
        at = self._print(point) if str(side) == "+-" or point.is_infinite else f"{self.operand(point)}^{side}"
        return rf"\lim_{{{self._print(variable)} \to {at}}} {self.operand(body)}"

    def _print_KroneckerDelta(self, term: Expr, exp: Any = None) -> str:
        return rf"\delta_{{{','.join(map(self._print, term.args))}}}"

    def _print_Sum(self, term: Sum) -> str:
        sign = r"\sum" if isinstance(term, Sum) else r"\prod"
        heads = [
            f"{sign}_{{{self._print(index)}={self._print(low)}}}^{_script(self._print(high))}"
            for index, low, high in reversed(term.limits)
        ]
        body = self.operand(term.function)
        # Authors also end a product at a dot, a slash or the next operator.
        may_end = isinstance(term, Product) and (term.function.is_Mul or term.function.is_Pow) and _BREAK.search(body)
        return " ".join([*heads, bracket(self._print(term.function)) if may_end else body])

    _print_Product = _print_Sum

    def _print_Integral(self, term: Integral) -> str:
        latex = self.operand(term.function)
        for variable, *ends in term.limits:
            limits = "".join(sign + _script(self._print(end)) for sign, end in zip("_^"[-len(ends) :], ends))
            latex = rf"\int{limits} {latex} \, \mathrm{{d}}{self._print(variable)}"
        return latex

    def is_operator_form(self, term: Expr) -> bool:
        """Whether this is a derivative whose operand is too large for its numerator."""
        if not isinstance(term, Derivative):
            return False
        return not _is_name(term.expr.args[0] if isinstance(term.expr, sympy.log) else term.expr)

    def _print_Derivative(self, term: Derivative) -> str:
        def raised(latex: str, count: Expr) -> str:
            return latex if count == 1 else f"{latex}^{_script(self._print(count))}"

        top = raised(r"\partial", Add(*(count for _, count in term.variable_count)))
        bottom = r" \, ".join(rf"\partial {raised(self._print(v), count)}" for v, count in term.variable_count)
        if self.is_operator_form(term):
            operand = self.operand(term.expr)
            is_quotient = operand.startswith(r"\frac") and not term.expr.has(Derivative) and r"\cdot" not in operand
            is_product = (term.expr.is_Mul or " / " in operand) and not _is_negative(term.expr) and not is_quotient
            return rf"\frac{{{top}}}{{{bottom}}} {bracket(operand) if is_product else operand}"
        return rf"\frac{{{top} {self._print(term.expr)}}}{{{bottom}}}"

    def _print_Subs(self, term: Subs) -> str:
        at = ", ".join(f"{self._print(v)}={self._print(value)}" for v, value in zip(term.variables, term.point))
        return rf"\left. {self.operand(term.expr)} \right|_{{{at}}}"

    def _print_Relational(self, relation: sympy.Rel) -> str:
        return f"{self._print(relation.lhs)} {RELATIONS[relation.rel_op]} {self._print(relation.rhs)}"

    def _print_Interval(self, interval: sympy.Interval) -> str:
        if interval == S.Reals:
            return r"\mathbb{R}"
        pair = ("(" if interval.left_open else "[") + (")" if interval.right_open else "]")
        return bracket(f"{self._print(interval.start)}, {self._print(interval.end)}", pair)


def _needs_gap(before: str, piece: str) -> bool:
    """A thin space keeps words apart, and a bracket from a name or a logarithm that is not applied to it."""
    is_scripted = piece[0] != "(" and before[-2:-1] in ("_", "^")
    if piece.startswith(("(", r"\left(")) and ((before[-1].isalpha() and not is_scripted) or r"\ln" in before):
        return True
    return piece.startswith((r"\mathit", "{")) or bool(re.search(r"\\(mathit|sqrt)\{[^{}]*\}$", before))
