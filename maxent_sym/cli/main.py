"""The `maxent-sym` program."""

import typer

from maxent_sym.cli import check, derive, fit, solve, verify

app = typer.Typer(
    help="Derive, prove and solve maximum-entropy problems, with certified digits.",
    epilog="Exit status: 0 yes, 1 a mathematical no, 2 bad input, 3 undecided.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in solve, derive, check, fit, verify:
    app.command(module.__name__.rpartition(".")[2])(module.command)
