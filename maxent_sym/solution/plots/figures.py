"""Matplotlib figures that need no display, and touch none of pyplot's global state."""

import io
from functools import partial
from pathlib import Path
from typing import Any

from maxent_sym.errors import InputError
from maxent_sym.model.files import PathLike, write_atomically
from maxent_sym.model.text import printable

FORMATS = (".png", ".pdf", ".svg")


def new_figure(width: float, height: float) -> Any:
    """An empty figure of this size in inches. A notebook shows it without `%matplotlib inline`."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InputError('Plots need Matplotlib. Install it with: pip install "maxent-sym[plot]"') from None
    figure: Any = Figure(figsize=(width, height), layout="constrained")
    figure._repr_png_ = partial(_rendered, figure, ".png", 100)
    return figure


def save_figure(figure: Any, path: PathLike) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise InputError(f"{path} names no image format. End it in one of: {', '.join(FORMATS)}.")
    write_atomically(path, _rendered(figure, suffix, 150))


def literal(text: object, width: int = 48) -> str:
    r"""Users' text as a short label. Matplotlib reads what stands between dollar signs as mathematics.

    >>> print(literal("from $5 to $9"))
    from \$5 to \$9
    """
    whole = printable(str(text))
    return (whole if len(whole) <= width else f"{whole[: width - 3]}...").replace("$", r"\$")


def _rendered(figure: Any, suffix: str, dpi: int) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format=suffix[1:], dpi=dpi)
    return image.getvalue()
