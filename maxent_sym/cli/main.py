"""The `maxent-sym` program."""

from importlib import import_module
from importlib.util import find_spec

import typer

app = typer.Typer(
    help="Derive, prove and solve maximum-entropy problems, with certified digits.",
    epilog="Exit status: 0 yes, 1 a mathematical no, 2 bad input, 3 undecided.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.callback()(lambda: None)
for name in ("solve", "derive", "check", "fit", "verify"):
    if find_spec(f"maxent_sym.cli.{name}"):
        app.command(name)(import_module(f"maxent_sym.cli.{name}").command)
