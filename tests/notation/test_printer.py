import pytest
import sympy
from sympy import Derivative, Function, IndexedBase, Integral, Rational, Sum, Symbol, exp, log, oo, pi, sqrt

from maxent_sym.notation.printer import to_latex
from maxent_sym.notation.typeset.text import to_text

i, k, n, m, t, y, v, Omega = sympy.symbols("i k n m t y v Omega")
p, q, x, lam, mu = map(IndexedBase, ["p", "q", "x", "lambda", "mu"])
rho = Function("rho")


def total(term):
    return Sum(term, (i, 1, n))


PRINTED = [
    (-total(p[i] * log(p[i])), r"-\sum_{i=1}^n p_i \ln p_i"),
    (p[i] * log(p[i] / q[i]), r"p_i \ln \frac{p_i}{q_i}"),
    (exp(Sum(x[i] ** k * lam[k], (k, 1, m))), r"\exp\left(\sum_{k=1}^m \lambda_k x_i^k\right)"),
    (log(Omega) - Sum(mu[k] * lam[k], (k, 1, m)), r"\ln \Omega - \sum_{k=1}^m \lambda_k \mu_k"),
    (1 - log(Omega), r"1 - \ln \Omega"),
    (total(p[i]) * total(q[i]), r"\left(\sum_{i=1}^n p_i\right) \sum_{i=1}^n q_i"),
    (total(p[i] - 1), r"\sum_{i=1}^n (p_i - 1)"),
    (total(p[i]) ** 2 / Omega, r"\frac{1}{\Omega} \left(\sum_{i=1}^n p_i\right)^2"),
    (log(t) * log(y), r"\ln(t) \ln y"),
    (log(t) ** 2 + log(t**2), r"(\ln t)^2 + \ln(t^2)"),
    (t * 2**t * 3, r"3 t \cdot 2^t"),
    ((t**y) ** v, r"(t^y)^v"),
    ((-2) ** t * Rational(2, 3) ** y, r"(-2)^t \left(\frac{2}{3}\right)^y"),
    (1 / sqrt(2 * pi * v), r"\frac{1}{\sqrt{2 \pi v}}"),
    (Derivative(log(Omega), t, 2), r"\frac{\partial^2 \ln \Omega}{\partial t^2}"),
    (Derivative(t * y, t), r"\frac{\partial}{\partial t} (t y)"),
    (Integral(rho(y) * y, (y, 0, oo)), r"\int_0^{\infty} y \rho(y) \, \mathrm{d}y"),
    (Symbol("lambda_10") * y**10 + Symbol("lambda_2") * y**2, r"\lambda_2 y^2 + \lambda_{10} y^{10}"),
    (Symbol("top_speed") * t, r"t \, \mathit{top\_speed}"),
    (Symbol("e") * exp(t), r"\mathit{e} \, e^t"),
    (sympy.Add(y, -t, 1, evaluate=False), "y - t + 1"),
]


@pytest.mark.parametrize(("term", "latex"), PRINTED, ids=[latex for _, latex in PRINTED])
def test_terms_print_as_an_author_writes_them(term, latex):
    assert to_latex(term) == latex


def test_an_integer_of_any_length_prints():
    assert to_latex(sympy.Integer(10**5000)) == "1" + "0" * 5000


@pytest.mark.parametrize(
    ("term", "text"),
    [
        (-total(p[i] * log(p[i] / q[i])), "-sum_(i=1)^n p_i ln(p_i/q_i)"),
        (1 / (2 * t), "1/(2 t)"),
        (total(p[i]) / Omega, "(1/Omega) sum_(i=1)^n p_i"),
        (exp(-t) / sqrt(y + 1), "e^(-t)/sqrt(y + 1)"),
        (t >= sympy.binomial(n, k), "t >= binomial(n, k)"),
    ],
)
def test_terminal_text_follows_the_latex(term, text):
    assert to_text(term) == text
