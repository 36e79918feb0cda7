"""`maxent-sym fit DATA --ising`."""

from collections.abc import Sequence
from pathlib import Path

from maxent_sym.cli.console import Exit


def fit_ising(
    path: Path,
    *,
    columns: Sequence[str] | None = None,
    weights: str | None = None,
    tolerance: str | None = None,
    digits: int | None = None,
    coding: str | None = None,
    as_json: bool = False,
    output: Path | None = None,
    plot: Path | None = None,
) -> None:
    """Fit, print and save. It reports its own errors and sets the exit status.

    `columns` are names, comma-separated lists or ranges such as `V1:V16`. `weights` names the count column.
    `tolerance` is a number or `auto`. `coding` is `spin` (-1 and +1, the default) or `binary` (0 and 1).
    """
    raise SystemExit(Exit.UNDECIDED)
