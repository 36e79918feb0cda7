"""Derivation files, from their text to the verdict on each line."""

import json
import pickle
import shutil
from pathlib import Path

import pytest

from maxent_sym.audit.checking import check_file, check_text
from maxent_sym.audit.reading import MAX_STEPS, read_steps
from maxent_sym.audit.report import render
from maxent_sym.audit.steps import Kind
from maxent_sym.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def outcome(source, language="text"):
    steps = check_text(source, language).steps
    return " ".join(f"{step.line}:{step.status}" for step in steps if step.kind is not Kind.DECLARATION)


def test_plain_text_and_latex_mean_the_same():
    plain, latex = (check_file(EXAMPLES / f"canonical.{suffix}") for suffix in ("txt", "tex"))
    assert plain.summary() == "5 proved, 0 refuted, 0 undecided, 0 unread"
    assert [(s.status, s.formula, s.hypotheses) for s in plain.steps] == [
        (s.status, s.formula, s.hypotheses) for s in latex.steps
    ]
    assert pickle.loads(pickle.dumps(latex)) == latex


PLAIN = {
    "(a + b)^2 = a^2 + 2*a*b + b^2 = a^2 + b^2": "1:proved 1:refuted",
    "(a + b)^2 == a^2 +\n  2*a*b\n  + b^2  # why\n  >= 0": "1:proved 4:proved",
    "sqrt(t^2) = t\nsection Signs\npositive s\nsqrt(s^2) = s": "1:refuted 2:section 4:proved",
    "assume t > 0\nsqrt(t^2) = t": "1:hypothesis 2:proved",
    "section A\nassume t = 1\nt = 1\nsection B\nt > 0": "1:section 2:hypothesis 3:proved 4:section 5:refuted",
    "assume lambda[k] = 0\nlambda[l] = 0\nlambda[0] = 0": "1:hypothesis 2:proved 3:refuted",
    "Z = 2*t\nZ = t + t\nZ = t": "1:definition 2:proved 3:refuted",
    "real Z\nZ = 2*t": "2:refuted",
    "claim Z = 2*t": "1:refuted",
    "M(t) := t^2 = t*t\ndiff(M(t), t) = 2*t\nM(3) = 9": "1:definition 1:proved 2:proved 3:proved",
    "Sum(1, (a, 1, N)) = N": "1:proved",
    "index a in 0..N\nSum(1, a) = N + 1\n2*a <= 2*N": "2:proved 3:proved",
    "range y in 0..1\nIntegral(2*y, y) = 1": "2:proved",
    "β*λ[k] = lambda[k]*beta": "1:proved",
    "1 + = 2\n1 + 1 = 2": "1:unread 2:proved",
    "1 + ) = 2\n= 2": "1:unread 2:unread",
    "assume t > (0\nsqrt(t^2) = t": "1:unread 2:undecided",
    "Sum(x_i, i) = n*x_i": "1:unread",
    "diff(F, T) = 0": "1:unread",
    "real F\ndiff(F, T) = 0": "2:proved",
    "U = y^2\nIntegral(U, (y, 0, 1)) = 1/3": "1:definition 2:unread",
    "define Z = Sum(x[i], i) + x[i]": "1:unread",
    "define A = B\ndefine B = A + 1": "1:definition 2:unread",
    "define A = 1\ndefine A = 2": "1:definition 2:unread",
    "define p[i] = x[i]\ndiff(p[1], p[1]) = 1": "1:definition 2:unread",
    "t + t = 2*t\npositive t": "1:proved 2:unread",
    "x[i] + x[i, j] = 0": "1:unread",
    "__import__('os').getpid() = 0": "1:unread",
}


@pytest.mark.parametrize("source", PLAIN)
def test_plain_text(source):
    assert outcome(source) == PLAIN[source]


TEX = {
    "\\[ a + a \\]\ntext\n\\[ = 2a \\]": "1:expression 3:proved",
    "% $$1 = 2$$\n50\\% $1=2$$1=2$ \\verb|$$| \\\\[2mm] $$1 = 1 % $$\n$$": "2:proved",
    "\\begin{verbatim}\n$$1 = 2$$\n\\end{verbatim}\\end{document} $$1 = 2$$": "",
    "% maxent: skip\n$$1 = 2$$\n$$1 = 1$$": "3:proved",
    "% maxent: assume $t \\ge 0$\n$$\\sqrt{t^2} = t$$": "1:hypothesis 2:proved",
    "% maxent: positive $\\beta$, E_i\n$$|\\beta E_i| = \\beta E_i$$": "2:proved",
    "% maxent: postive t\n$$\\sqrt{t^2} = t$$": "1:unread 2:undecided",
    "\\begin{align*}\n1 &\\approx 2 \\\\\n2 &= 2\n\\end{align*}": "2:unread 3:proved",
    "\\begin{alignat}{2} 1 &= 1 &\\quad 2 &= 3 \\end{alignat}": "1:proved 1:refuted",
    "\\begin{equation} 1 = 1\n$$2 = 2$$": "1:unread 2:proved",
    "\\def\\sq#1{(#1)^2}\\DeclareMathOperator{\\sgn}{sgn}\n$$\\sq{-a} = a^2 \\sgn(2)$$": "2:proved",
    "\\newcommand{\\be}{\\begin{equation}}\n\\be 1 = 2 \\ee": "2:unread",
    "\\def\\be{\\begin{align}}\\def\\ee{\\end{align}}\\def\\eek{+1}\n\\be 2 = 1 \\eek \\ee": "2:proved",
    "\\def\\eq#1{\\begin{equation}#1\\end{equation}}\n\\eq{1 = 2}": "1:unread",
    "\\let\\eps\\epsilon\n$$2 \\eps = \\eps + \\epsilon$$": "2:proved",
    "$$p_i = e^{t x_i}/Z, Z(t) = \\sum_i e^{t x_i}$$\n$$\\sum_i p_i = 1, \\quad Z(0) = n$$": (
        "1:definition 1:definition 2:proved 2:proved"
    ),
    "$$\\Omega(\\lambda) = \\sum_k e^{\\lambda_k}$$\n$$\\Omega(\\lambda) > 0$$\n$$\\Omega(\\mu) = 1$$": (
        "1:definition 2:proved 3:unread"
    ),
    "$$H_\\alpha = \\sum_i p_i^\\alpha$$ $$H_1 = \\sum_i p_i$$": "1:definition 1:unread",
    "$$Z = \\sum_s e^{E_s}$$ $$Z > 0$$": "1:definition 1:proved",
    "$$Z = \\sum_s e^s$$ $$Z > 0$$": "1:unread 1:undecided",
    "$$Z = e^t$$ $$Z(t + 1) = eZ$$": "1:definition 1:unread",
    "$$k > 0 \\quad k = 0, \\dots, m$$": "1:refuted",
    "$$\\frac{1}{N} \\sum_{i=1}^N t = t$$": "1:proved",
    "% maxent: assume\n$$x_i = 0 \\text{ for } i = 2, \\dots, n$$\n$$x_1 = 0$$": ("2:hypothesis 3:refuted"),
    "% maxent: assume\n$$x_i = t, \\quad i = 1, \\dots, n$$\n$$x_j^2 = t^2$$": "2:hypothesis 3:proved",
    "% maxent: range x in 0..1\n% maxent: average = p(x)\n"
    "$$\\langle 2x \\rangle = 2 \\int dx x p(x)$$\n$$\\langle x_i \\rangle = 0$$": "3:proved 4:unread",
}


@pytest.mark.parametrize("source", TEX)
def test_latex(source):
    assert outcome(source, "latex") == TEX[source]


MARKDOWN = {
    "It costs $5, or 50%.\n\n$$1 = 1$$": "3:proved",
    "```\n$$1 = 2$$\n```\n`$$1 = 2$$` <!-- $$1 = 2$$ -->\n```math\n1 = 1\n```": "6:proved",
    "<!-- maxent:\npositive t\nassume s > t\n-->\n$$s > 0$$": "3:hypothesis 5:proved",
    "> $$\n> 1 = 1\n> $$": "2:proved",
}


@pytest.mark.parametrize("source", MARKDOWN)
def test_markdown(source):
    assert outcome(source, "markdown") == MARKDOWN[source]


def test_an_unread_formula_has_its_place():
    (step,) = read_steps("text\n$$ a +\n  b \\foo = c $$", "latex")
    assert (step.line, step.column) == (3, 5) and r"\foo" in step.text


def test_a_failed_claim_says_how_it_was_read():
    (step,) = check_text(r"$$\sum_i x_i + p_i = \sum_i (x_i + p_i)$$", "latex").steps
    assert step.status == "refuted" and "i also stands outside its sum" in step.remarks[0]


def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    saved = tmp_path / "slip.md"
    saved.write_bytes(b"\xef\xbb\xbf" + (EXAMPLES / "slip.md").read_bytes().replace(b"\n", b"\r\n"))
    assert render(check_file(saved), ".txt") == render(check_file(EXAMPLES / "slip.md"), ".txt")


def test_too_many_steps():
    with pytest.raises(InputError, match="more than 2,000 steps"):
        read_steps("note a\n" * (MAX_STEPS + 1), "text")


AWKWARD = r"""section 100% <b> & $x$
note \input{a} {} *b*
log(t^2) = 2*log(t) = t
besseli(0, t) >= 1
\foo_#
t
t^2 != -1"""


@pytest.mark.parametrize(
    "displays",
    [
        [r"\sum_i a_i + \sum_j b_j = \sum_{i=1}^N (a_i + b_i)"],
        [r"\sum_{k=1}^n (a_k + b_k) = \sum_k a_k + \sum_k b_k"],
        [r"\sum_{i=1}^K p_i + \sum_{i=K+1}^N p_i = \sum_i p_i"],
        [r"\sum_{i=1}^{n-1} a_i + a_n = \sum_i a_i", r"\sum_i a_i = \sum_{j=1}^n a_j"],
        [r"\sum_{k=0}^m \lambda_k = \lambda_0 + \sum_k \lambda_k"],
        [r"Z = \sum_{i=1}^N e^{-E_i}", r"p_i = e^{-E_i} / Z", r"\sum_i p_i = 1"],
        [r"\sum_{s, t = \pm 1} e^{J s t} = 4 \cosh J"],
        [r"\ln p_i &\le p_i - 1 && \text{since } \ln t \le t - 1 \\ &< p_i"],
        [r"g(t) = t^2", r"c = 3", r"g'(c) = 6"],
        [r"D(p \| q) = \sum_i p_i \ln \frac{p_i}{q_i}", r"-D(p || q) = \sum_i p_i \ln \frac{q_i}{p_i}"],
    ],
)
def test_what_an_author_leaves_unsaid(displays):
    report = check_text("\n".join(f"$${display}$$" for display in displays), "latex")
    assert report.summary().endswith(" proved, 0 refuted, 0 undecided, 0 unread") and report.steps[-1].verdict


def test_users_text_stays_text():
    report = check_text(AWKWARD, name="a_b.txt", seconds=2)
    assert r"\input" not in render(report, ".tex") and "<b>" not in render(report, ".md")
    record = json.loads(render(report, ".json"))
    assert record["steps"][2]["conditions"] == ["t > 0"]
    assert record["steps"][3]["counterexample"]["values"] == {"t": "1"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_report_compiles():
    assert render(check_text(AWKWARD, name="a_b.txt", seconds=2), ".pdf").startswith(b"%PDF")


def test_a_claim_carries_only_the_definitions_that_it_needs():
    *_, claim = read_steps("A = t + 1\nB = 2*A\nC = t^2\nD = t^3\nassume D > 0\nB - 2 = 2*t", "text")
    assert [str(name) for name, _ in claim.definitions] == ["A", "B", "D"]


ENTROPIES = r"$$H(p) = -\sum_i p_i \ln p_i$$ $$H(p, q) = -\sum_i p_i \ln q_i$$"
CONDITIONALS = r"$$p(x|y) = \frac{p(x,y)}{p(y)}$$ $$p(y \mid x) = \frac{p(y,x)}{p(x)}$$"
PROBABILITY = {
    ENTROPIES + r" $$H(p, q) - H(p) = \sum_i p_i \ln \frac{p_i}{q_i} = 0$$": "definition definition proved refuted",
    ENTROPIES + r" $$H(q) = H(p)$$": "definition definition unread",
    r"$$H(Y|X) = H(X,Y) - H(X)$$ $$I(X;Y) = H(Y) - H(Y|X) = H(X) + H(Y) - H(X,Y)$$": "definition definition proved",
    CONDITIONALS + r" $$p(x|y) p(y) = p(y|x) p(x) = p(x|y) p(x)$$": "definition definition proved refuted",
    "% maxent: function W\n" + r"$$W(a|b) := e^{a - b}$$ $$W(a|b) W(b|a) = 1$$": "definition proved",
    r"$$p(x) = e^{-x}$$ $$p(x, y) = p(x) p(y)$$": "definition unread",
    r"$$\zeta(t) = t^2$$ $$\zeta(2) = 4$$": "definition proved",
    r"$$\ln(2|t|) = \ln(|t|) + \ln 2$$": "proved",
    r"$$2 \sum_{i<j} x_i x_j = (\sum_i x_i)^2 - \sum_i x_i^2 = 2 \sum_i \sum_{j>i} x_i x_j$$": "proved proved",
    r"$$\sum_{0 \le i < j \le n} x_j = \sum_j j x_j$$": "proved",
    r"$$\sum_{k=1}^\infty \frac{1}{k^3} = \zeta(3) = \zeta(5)$$": "proved refuted",
}


@pytest.mark.parametrize("source", PROBABILITY)
def test_the_notation_of_probability(source):
    assert " ".join(step.partition(":")[2] for step in outcome(source, "latex").split()) == PROBABILITY[source]
