"""The general theorem and its versions, the die, and the closed forms."""

from collections.abc import Iterator
from dataclasses import replace

from sympy import Eq, Interval, S, Symbol, cos, log, oo, pi, sin, symbols

from maxent_sym.model.problem import Problem
from maxent_sym.notation.typeset.document import Block, Document, Heading, Paragraph, run_on, say
from maxent_sym.notation.typeset.latex import as_latex
from maxent_sym.notation.typeset.markdown import as_markdown
from maxent_sym.notation.typeset.proofs import basis, capitalised, proposition
from maxent_sym.proof.conditions import lemmas_of
from maxent_sym.solution.solve import solve
from maxent_sym.symbolic.article.general import conditions, keeping
from maxent_sym.symbolic.article.particular import closed, stated
from maxent_sym.symbolic.derivation import derive
from maxent_sym.symbolic.formulations import k, mu
from maxent_sym.symbolic.ising import IsingDerivation
from maxent_sym.symbolic.theorem.consequences import ell
from maxent_sym.symbolic.theorem.setting import nu


def documents() -> Iterator[tuple[str, str]]:
    die = Problem(range(1, 7), moments=[4.5])
    titled = {
        "theorem": derive().document(),
        "prior": replace(derive(powers=False, prior=True).document(), title="Maximum entropy under a prior"),
        "continuous": replace(
            derive(powers=False, prior=True, continuous=True).document(),
            title="Maximum entropy for densities",
        ),
        "likelihood": Document("Maximum entropy and maximum likelihood", tuple(run_on(_likelihood()))),
        "die": replace(derive(die).document(solve(die, digits=50)), title="Jaynes's die"),
        "closed-forms": Document("Maximum entropy in closed form", tuple(_closed_forms())),
        "ising": IsingDerivation().document(),
    }
    for name, document in titled.items():
        yield f"{name}.tex", as_latex(document)
        yield f"{name}.md", as_markdown(document)


def _likelihood() -> Iterator[Block]:
    """The chains of the theorem's last result that speak of a likelihood, for sums and for integrals."""
    statement = say(
        "The mean log-likelihood {} of the exponential form is greatest where the dual is least, so "
        "maximum likelihood solves {}. For any smooth energy, the gradient of the likelihood is the model's "
        "average of the energy's derivative minus the data's.",
        *(ell, Eq(nu[k], mu[k])),
    )
    for number, (title, continuous) in enumerate({"On points": False, "For a density": True}.items(), 1):
        verdict = derive(powers=False, prior=True, continuous=continuous).prove()
        (last,) = (result for result in verdict.results if result.key == "consequences")
        chains = [c for c in last.chains if any(str(s).startswith("ell") for s in c.start.free_symbols)]
        definitions = [each for result in verdict.results for each in result.definitions]
        names = ("Omega", "p", "D", "nu", "ell", "Z", "ell_theta")
        used = [each for each in definitions if getattr(each.lhs, "base", each.lhs).name in names]
        result = replace(last, title="Likelihood", statement=statement, chains=tuple(chains), definitions=tuple(used))
        result = replace(result, lemmas=lemmas_of(chain.theorem for chain in chains))
        yield Heading(title)
        yield Paragraph(say("Let {} be a prior, and {} the target for the observable {}.", "q", mu[k], "f_k"))
        yield from proposition(result, f"Proposition {number}", conditions(keeping(verdict, [result])))
    yield from (Heading("What this rests on"), *basis(keeping(verdict, [result])))


def _closed_forms() -> Iterator[Block]:
    x, a, b, mean, first, second = symbols("x a b mu mu_1 mu_2")
    sigma, start, half_line = Symbol("sigma", positive=True), Symbol("a", positive=True), Interval(0, oo)
    problems = [
        Problem(Interval(a, b)),
        Problem([0, 1], moments=[mean]),
        Problem(S.Naturals0, moments=[mean]),
        Problem(S.Naturals0, moments=[mean], prior="1/factorial(x)"),
        Problem(half_line, moments=[mean]),
        Problem(S.Reals, moments=[mean, mean**2 + sigma**2]),
        Problem(S.Reals, {abs(x): mean}),
        Problem(half_line, {log(x): mean, log(x) ** 2: mean**2 + sigma**2}),
        Problem(Interval(start, oo), {log(x): log(start) + mean}),
        Problem(half_line, {x: first, log(x): second}),
        Problem(Interval(0, 1), {log(x): first, log(1 - x): second}),
        Problem(Interval(-pi, pi), {cos(x): first, sin(x): second}),
    ]
    yield Paragraph(
        say(
            "Each maximiser has the form {}, where the prior {} is 1 unless it is given. Entropies are in "
            "nats, and {} is positive, as is the start {} of Pareto's support.",
            *(r"p = q \exp\left(\sum_k \lambda_k f_k\right) / \Omega", "q", sigma, start),
        )
    )
    checks: dict[str, list[str]] = {}
    for problem in problems:
        form = derive(problem).closed_form
        checks.setdefault(form.verification, []).append(form.name)
        yield from run_on([Heading(capitalised(form.name)), *stated(problem), *closed(problem, form)])
    yield Heading("How these were checked")
    yield from (Paragraph(say(how), f"{capitalised(', '.join(names))}.") for how, names in checks.items())
