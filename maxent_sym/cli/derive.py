"""`maxent-sym derive [FILE]`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from maxent_sym.cli.console import echo, progress, reporting_errors
from maxent_sym.cli.output import solution_record
from maxent_sym.errors import InputError

_DIGITS = 20


def command(
    file: Annotated[Path | None, typer.Argument(help="A problem file. Without one, the general case.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write a .tex, .md, .pdf or .txt file.")] = None,
    digits: Annotated[
        int | None, typer.Option(help=f"Certify the solution to this many digits; {_DIGITS} by default.")
    ] = None,
    with_solution: Annotated[bool, typer.Option("--solve/--no-solve", help="Include the solution.")] = True,
    fragment: Annotated[bool, typer.Option("--fragment", help="LaTeX without a preamble.")] = False,
    observables: Annotated[bool, typer.Option("--observables", help="The general case, for any observables.")] = False,
    prior: Annotated[bool, typer.Option("--prior", help="The general case, with a prior.")] = False,
    continuous: Annotated[bool, typer.Option("--continuous", help="The general case, for a density.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the formulas and the verdict as JSON.")] = False,
) -> None:
    """Derive the primal, the dual and the triple, prove that they coincide, and write it all out."""
    from sympy import ProductSet

    from maxent_sym.model.problem import Problem
    from maxent_sym.symbolic.article.formats import checked_suffix
    from maxent_sym.symbolic.derivation import derive

    with reporting_errors(as_json=as_json):
        if output is not None:
            checked_suffix(output, fragment=fragment)
            if file is not None and output.resolve() == file.resolve():
                raise InputError(f"{output} is the problem file. Write the derivation to another.")
        if file is None:
            derivation = derive(powers=not observables, prior=prior, continuous=continuous)
        elif observables or prior or continuous:
            raise InputError("--observables, --prior and --continuous choose a general case. Leave out the file.")
        else:
            derivation = derive(Problem.from_file(file))
        problem, solution = derivation.problem, None
        with progress("Deriving"):
            if problem is not None and with_solution and not problem.parameters:
                from maxent_sym.solution.solve import solve

                is_box = isinstance(problem.support, ProductSet)  # A box is solved in floats only.
                solution = solve(problem, digits=_DIGITS if digits is None and not is_box else digits)
            if output is not None:
                derivation.save(output, solution, fragment=fragment)
            if as_json:
                text = json.dumps(_record(derivation, solution), indent=2)
            elif output is not None:
                text = f"Wrote {output}."
            else:
                text = derivation.latex(solution, fragment=True) if fragment else derivation.text(solution)
        echo(text)


def _record(derivation: Any, solution: Any) -> dict[str, Any]:
    verdict, form = derivation.prove(solution), derivation.closed_form
    triple = [derivation.triple] if derivation.problem is None else derivation.triple
    return {
        "status": verdict.status,
        "conditions": [str(each) for each in verdict.conditions],
        "lemmas": [each.name for each in verdict.lemmas],
        **{name: str(getattr(derivation, name)) for name in ("primal", "partition_function", "dual")},
        "triple": [str(each) for each in triple],
        "closed_form": form and {name: _strings(value) for name, value in vars(form).items()},
        "solution": solution and solution_record(solution),
        "latex": derivation.latex(solution),
    }


def _strings(value: Any) -> str | list[str]:
    return [str(each) for each in value] if isinstance(value, tuple) else str(value)
