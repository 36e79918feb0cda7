"""LaTeX as authors write it: each formula is read as they mean it, or not at all."""

import pytest
import sympy as sp
from sympy import Derivative, Integral, Rational, Sum, exp, log, oo

from maxent_sym.notation.reader.formula import from_latex
from maxent_sym.notation.reader.macros import Macro, Unread
from maxent_sym.notation.reader.statements import statements
from maxent_sym.notation.reader.tokens import tokenize

n, m = sp.symbols("n m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
a, b, c, t, y, beta, Z = sp.symbols("a b c t y beta Z", real=True)
x, lam, E, J = (sp.IndexedBase(name, real=True) for name in ("x", "lambda", "E", "J"))
p, q = (sp.IndexedBase(name, positive=True) for name in "pq")
g = sp.Function("g", real=True)


def total(term, index=i):
    return Sum(term, (index, 1, n))


READINGS = {
    r"{a + b \over c} {\partial \over \partial t} e^{t \over 2}": (a + b) / c * Derivative(exp(t / 2), t),
    r"\sum_{i \in \{1, \dots, n\}} x_i": total(x[i]),
    r"\lim_{t \to 0} \frac{e^t - 1}{t} + 1": sp.Limit((exp(t) - 1) / t, t, 0, "+-") + 1,
    r"\sum_i \sum_{j=1, j \ne i}^n x_j": total(total((1 - sp.KroneckerDelta(i, j)) * x[j], j)),
    r"\sum_i \sum_{\substack{j=1 \\ j \ne i}}^n x_j": total(total((1 - sp.KroneckerDelta(i, j)) * x[j], j)),
    r"p_{eq}": sp.Symbol("p_eq", real=True),
    r"\int_0^1 \frac{dy}{1 + y}": Integral(1 / (1 + y), (y, 0, 1)),
    r"\int_0^1 \frac{y \, dy}{a} e^y + 1": Integral(y * exp(y) / a, (y, 0, 1)) + 1,
    r"\int_0^1 y \, dy \int_0^2 y \, dy": Integral(y, (y, 0, 1)) * Integral(y, (y, 0, 2)),
    r"\prod_i t^{x_i} / p_i": sp.Product(t ** x[i] / p[i], (i, 1, n)),
    r"p_i^* + p^{\star}_i - p_i": 2 * sp.IndexedBase("p_star", real=True)[i] - p[i],
    r"g(t) g^{\prime}(t)": g(t) * Derivative(g(t), t),
    r"\underbrace{(a + b)}_{= 1} \textcolor{red}{t}": (a + b) * t,
    r"a \not= b": sp.Ne(a, b),
    r"a \stackrel{(3)}{\le} b": a <= b,
    r"\begin{cases} a & t > 0 \text{ and } y > 0 \\ b & \text{otherwise} \end{cases}": sp.Piecewise(
        (a, (t > 0) & (y > 0)), (b, True)
    ),
    r"\sum_{i=1}^{n} p_i \ln p_i + 1": total(p[i] * log(p[i])) + 1,
    r"\sum\limits_i p_i\log\frac{p_i}{q_i}": total(p[i] * log(p[i] / q[i])),
    r"\sum_k p_k": total(p[k], k),
    r"\sum_i \lambda_i": Sum(lam[i], (i, 1, m)),
    r"\sum_{ij} J_{ij} x_i x_j": total(total(J[i, j] * x[i] * x[j], j)),
    r"\sum_{i,j=1}^m J_{i,j}": Sum(J[i, j], (j, 1, m), (i, 1, m)),
    r"\sum_{1 \le i \le n} x_{i+1} x_{2i}": total(x[i + 1] * x[2 * i]),
    r"\sum_{k=0}^m \delta_{k,0}": Sum(sp.KroneckerDelta(k, 0), (k, 0, m)),
    r"x_i \sum_{j \ne i} x_j": x[i] * total(x[j] * (1 - sp.KroneckerDelta(i, j)), j),
    r"\sum_{n=0}^\infty t^n": Sum(t ** sp.Symbol("n", integer=True), (sp.Symbol("n", integer=True), 0, oo)),
    r"e^{x_i} / \sum_j e^{x_j}": exp(x[i]) / total(exp(x[j]), j),
    r"\ln \sum_i e^{-\beta E_i} - \beta": log(total(exp(-beta * E[i]))) - beta,
    r"\ln a \ln b": log(a) * log(b),
    r"\ln^2 a + \ln a^2 + \log_2 a": log(a) ** 2 + log(a**2) + log(a) / log(2),
    r"\exp\left\{ -\tfrac12 t^2 \right\}": exp(-(t**2) / 2),
    r"\exp{\left(a + b\right)} \mathrm{e}^c": exp(a + b) * exp(c),
    r"a^{T_c}": a ** sp.Symbol("T_c", real=True),
    r"x^2_i - x_i^k": x[i] ** 2 - x[i] ** k,
    r"a(b + c) - a": a * (b + c) - a,
    r"n(n + 1)/2": sp.Mul(n, n + 1, Rational(1, 2)),
    r"g(y)^2 + g^2(t)": g(y) ** 2 + g(t) ** 2,
    r"g(y) g'(y)": g(y) * Derivative(g(y), y),
    r"\bigl( a + b \bigr)\!\left[ c \; t \right]^2 \label{eq:a_b} \,.": (a + b) * c**2 * t**2,
    r"\left( a \right. \\ \left. + b \right) c": (a + b) * c,
    r"||a| - |b||": abs(abs(a) - abs(b)),
    r"\sqrt[3]{a} \sqrt b \cdot 0.25": a ** Rational(1, 3) * sp.sqrt(b) / 4,
    r"\binom{n}{k} k!": sp.binomial(n, k) * sp.factorial(k),
    r"k_B T_{\text{hot}} \hat{p} y'": sp.Mul(*sp.symbols("k_B T_hot p_hat y_prime", real=True)),
    r"\int_0^\infty y e^{-y t}\,dy \, t": t * Integral(y * exp(-y * t), (y, 0, oo)),
    r"\int_0^1 \mathrm{d}y\, y t + 1": Integral(y * t, (y, 0, 1)) + 1,
    r"\int_0^a \int_0^b y t \, dy \, {\rm d}t": Integral(y * t, (y, 0, b), (t, 0, a)),
    r"\ln \int_0^1 y \, dy": log(Integral(y, (y, 0, 1))),
    r"\frac{\partial^2 \ln Z}{\partial \lambda_k \partial \beta}": Derivative(log(Z), lam[k], beta),
    r"\frac{d^2}{dt^2} t e^t + 1": Derivative(t * exp(t), t, t) + 1,
    r"\partial_\beta \ln Z": Derivative(log(Z), beta),
    r"\partial Z / \partial \beta": Derivative(Z, beta),
    r"\left. \frac{dZ}{dt} \right|_{t=0}": sp.Subs(Derivative(Z, t), t, 0),
    r"\frac{dZ}{dt} \Big|_{t=0}": sp.Subs(Derivative(Z, t), t, 0),
    r"\langle x^2 \rangle - \left< x \right>^2": total(p[i] * x[i] ** 2) - total(p[i] * x[i]) ** 2,
    r"\langle E \rangle_q - E_j": total(q[i] * E[i]) - E[j],
    r"\mathbb{E}_q[\ln p]": total(q[i] * log(p[i])),
    r"x_1 + x_2 + \dots + x_n": total(x[i]),
    r"\lambda_0 + t \lambda_1 + \cdots + t^m \lambda_m": lam[0] + Sum(t**k * lam[k], (k, 1, m)),
    r"1 + 3 + \ldots + (2n - 1)": total(2 * i - 1),
    "a % + b\n − β": a - beta,
}


@pytest.mark.parametrize("latex", READINGS)
def test_reading(latex):
    assert from_latex(latex) == READINGS[latex]


# A caret marks the place that the message must give.
REFUSALS = {
    r"a ‸/ b c": "denominator",
    r"1‸/2\pi": "denominator",
    r"a ‸/ \sum_i x_i / b": "denominator",
    r"‸\ln a b": "argument of ln ends",
    r"‸\ln a / b": "argument of ln ends",
    r"‸\ln(a + b)^2": "exponent",
    r"‸\sin^{-1} a": "exponent",
    r"a^1‸2": "number follows",
    r"1\,‸000": "number follows",
    r"2‸\frac{1}{2}": "mixed number",
    r"2‸{a + b}": "braces",
    r"‸g(a + b)": "function or a factor",
    r"‸x_i^{(2)}": "label",
    r"‸log(a)": "looks like a word",
    r"‸\operatorname{Var}(a)": "Var",
    r"T ‸dS": "increment",
    r"‸\Delta E": "increment",
    r"‸\int_0^1 y + 1 \, dy": "no differential",
    r"‸\int y \, dy": "range of y",
    r"‸\sum x_i": "index",
    r"‸\sum_i \lambda_i x_i": "range of i",
    r"‸\sum_{i < j} x_i": "more than one reading",
    r"‸\sum_{i < n} x_i / n": "more than one reading",
    r"‸\sum_{i < j} x_i x_j = p_j": "j is free",
    r"‸\sum_{i \ne j} x_i x_j": "more than one reading",
    r"\sum_i e^{t ‸x} x_i": "with and without an index",
    r"‸\frac{\partial^2 Z}{\partial t}": "orders",
    r"‸\frac{d}{dt} (a + t) t": "how far",
    r"‸\partial_t a \, t": "how far",
    r"‸\left(\frac{\partial S}{\partial T}\right)_V": "subscript",
    r"\langle x_i ‸x_j \rangle": "varies",
    r"\langle ‸A x \rangle": "varies",
    r"‸\langle x \rangle_{\text{data}}": "labelled data",
    r"x_1 + x_3 + ‸\dots + x_n": "pattern",
    r"1 + 2 + 4 + ‸\dots + n": "pattern",
    r"x_1 - x_2 + ‸\dots + x_n": "pattern",
    r"H(p_1, \dots, p_n) - ‸H(q_1, \dots, q_n)": "value at p",
    r"1 + 2 + ‸\dots + n - 1": "which term",
    r"e^{‸i \pi}": "imaginary",
    r"‸x^T y": "transpose",
    r"‸\ln \sum_i p_i \ln \sum_j q_j": "argument of ln ends",
    r"‸\sum_s e^{s t}": "range of s",
    r"a = b, ‸c \ge 0": "condition",
    r"a = b \quad ‸\text{(for positive a)}": "text",
    r"a = b \quad ‸\text{or} \quad a = c": "text",
    r"a ‸\approx b": "not an equation",
    r"‸\mathbf{x}": "vector",
    r"a + ‸\foo": "not supported",
    r"a = b ‸\text{ if } c": "text",
    r"a = b \quad ‸c > 0": "condition",
    r"a \quad ‸b": "no operator",
    r"a = b \\ ‸c": "no operator",
    r"a = b & ‸-c = t": "continue",
    r"‸(a + b": "never closed",
    r"(a‸]": "does not close",
    r"‸P(0|b)": "which distribution",
    r"a + ‸= b": "out of place",
    r"a ‸+": "too soon",
    r"a^b‸^c": "brackets",
    r"‸\frac{1}{0}": "undefined",
    r"9^{‸9^{9^9}}": "digits",
    r"‸\int_0^1 t \, d\mu(t)": "measure",
    r"‸\int_0^1 y^2 dy \, e^{-y}": "follows its differential",
    r"‸\int_0^1 y \, dy \int_0^y t \, dt": "follows its differential",
    r"‸\prod_i p_i / \prod_i q_i": "product ends",
    r"‸\prod_i p_i \prod_j q_j": "product ends",
    r"‸\prod_i p_i \cdot t": "product ends",
    r"‸p_i^{eq}": "label",
    r"p_i \ln ‸p_i^0": "label",
    r"‸x_{(1)}": "rank",
    r"\sum_i ‸\sum_{j \ge i} x_i x_j": "more than one reading",
    r"‸\sum_{i = j} x_i x_j": "more than one reading",
    r"‸\sum_{i=1, i=2}^n x_i": "twice",
    r"‸\Omega(\lambda_1 + t)": "function or a factor",
    r"‸E_{kin}": "mixes",
    r"‸x_{max}": "mixes",
    r"‸J^{-1}_{ij}": "inverse",
    r"‸\delta_i^j": "label",
    r"a + ‸const": "word",
    r"‸1e-3": "power of ten",
    r"\sum_i ‸\langle x_i \rangle": "sum around it",
    r"‸\ln(1 + t)(1 - t)": "second bracket",
    r"‸\delta(t)": "Dirac",
    r"‸\psi(t)": "digamma",
    r"‸\boxed{a + b} t": "braces",
    r"a ‸\overset{n \to \infty}{=} b": "over a relation",
    r"a \wedge ‸b": "no operator",
}


@pytest.mark.parametrize("marked", REFUSALS)
def test_refusal(marked):
    with pytest.raises(Unread, match=REFUSALS[marked].replace(" ln ", " (ln|log) ")) as caught:
        from_latex(marked.replace("‸", ""))
    assert caught.value.offset == marked.index("‸")


LAYOUTS = {
    r"a &= b \\ &= c": ["a=b=c"],
    r"a =& b \\[2mm] =& c \nonumber \\": ["a=b=c"],
    r"a &= b \\ &\quad - c \\ &= t": ["a=b-c=t"],
    r"a &= b + \\ & c": ["a=b+c"],
    r"a \\ + b = c": ["a+b=c"],
    r"a &= b \\ -c &= t": ["a=b", "-c=t"],
    r"a = b \\ -c = t": ["a=b", "-c=t"],
    r"a &= b & c &= t": ["a=b", "c=t"],
    r"a = b, \qquad c = t.": ["a=b", "c=t"],
    r"a = b \quad \text{and} \quad c = t": ["a=b", "c=t"],
    r"a &= b && \text{(by symmetry)} \\ &= c": ["a=b=c"],
    r"a &= b \\ &\vdots \\ c &= t": ["a=b", "c=t"],
    r"a &= b \\ \intertext{and so} &= c": ["a=b=c"],
    r"a = b \quad \forall i": ["a=b"],
    r"a = b \text{ for } k = 1, 2, \dots, m": ["a=b"],
}


@pytest.mark.parametrize("latex", LAYOUTS)
def test_rows_and_columns(latex):
    found = statements(tokenize(latex, 0, len(latex), {}))
    assert ["".join(token.value for token in each.tokens) for each in found] == LAYOUTS[latex]


def test_a_row_does_not_continue_the_wrong_column():
    latex = r"a &= b & c &= t \\ &= y & &= Z"
    *whole, continued = statements(tokenize(latex, 0, len(latex), {}))
    assert ["".join(token.value for token in each.tokens) for each in whole] == ["a=b", "c=t"]
    assert continued.tokens[0].type == "BAD"


def test_macros():
    macros = {
        r"\pd": Macro(2, r"\frac{\partial #1}{\partial #2}"),
        r"\both": Macro(0, "a + b"),
        r"\b": Macro(0, r"\beta"),
    }
    assert from_latex(r"\pd Z\b + 2\both", macros=macros) == Derivative(Z, beta) + 2 * a + b


@pytest.mark.parametrize("body", [r"\loop", r"\loop\loop", r"a\loop", r"{\loop}", r"^\loop", r"\sqrt\loop"])
def test_a_macro_that_never_ends(body):
    with pytest.raises(Unread, match=r"more than|nested"):
        from_latex(r"\loop", macros={r"\loop": Macro(0, body)})
