"""An Ising fit as text, as JSON and as a table."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from maxent_sym.energy.ising import Ising
from maxent_sym.energy.options import Coding, Method, choice
from maxent_sym.model.text import printable, quoted

_SHOWN_PARAMETERS = 80
_SHOWN_EXCLUSIONS = 12
_METHODS = {
    Method.EXACT: "exact",
    Method.PSEUDOLIKELIHOOD: "approximate, by pseudo-likelihood",
    Method.MONTECARLO: "approximate, by Monte Carlo likelihood",
}


def text(model: Ising, coding: str = "spin", *, whole: bool = False) -> str:
    """Unless `whole`, long lists are cut short."""
    n = len(model.names)
    how = _METHODS[model.method] if model._fit.law.miss is None else "approximate, stopped short of the targets"
    title = f"Ising model of {n} spin{'s' * (n != 1)}, {how}: {model.status}"
    sections = [
        [title, *_source(model)],
        _aligned(list(_values(model))),
        _exclusions(model, None if whole else _SHOWN_EXCLUSIONS),
        _parameters(model, choice(Coding, coding, "coding"), None if whole else _SHOWN_PARAMETERS),
        list(_notes(model, coding)),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections if lines)


def record(model: Ising, coding: str = "spin") -> dict[str, Any]:
    """For JSON. Certified numbers are decimal strings, and a parameter with no finite value is null."""
    h, J = model.parameters(coding)

    def plain(value: Any) -> Any:
        if value is None or not math.isfinite(value):
            return None
        return float(value) if model.digits is None else _number(model, value)

    return {
        "status": model.status,
        "settled": model.settled,
        "method": model.method,
        "approximate": model.approximate,
        "certified": model.certified,
        "digits": model.digits,
        "names": model.names,
        "labels": [[x if isinstance(x, int | float | None) else str(x) for x in pair] for pair in model.labels],
        "rows": model.rows,
        "left_out": model.left_out,
        "coding": choice(Coding, coding, "coding"),
        "h": [plain(value) for value in h],
        "J": [[plain(value) for value in row] for row in J],
        "error": model.error,
        "log_partition": plain(model.log_partition),
        "entropy": plain(model.entropy),
        "multi_information_share": model.multi_information_share,
        "moment_error": model.moment_error and model.moment_error._asdict(),
        "excluded": [
            {"names": each.names, "description": str(each), "witness": each._witness.formula(model.names)}
            for each in model.excluded
        ],
        "notes": list(_notes(model, coding)),
    }


def parameter_rows(model: Ising, coding: str) -> Iterator[tuple[str, str, str, Any]]:
    """`h` or `J`, the one or two spins, and the value."""
    h, J = model.parameters(coding)
    yield from (("h", name, "", value) for name, value in zip(model.names, h))
    for i, j in zip(*np.triu_indices(len(h), 1)):
        yield "J", model.names[i], model.names[j], J[i, j]


def full_number(model: Ising, value: Any) -> str:
    return _number(model, value) if model.digits and math.isfinite(value) else repr(float(value))


def _number(model: Ising, value: Any) -> str:
    if not math.isfinite(value):
        return "not fixed" if math.isnan(value) else f"{float(value):+}"
    if model.digits is None:
        return f"{value:z.{4 if model.approximate else 7}f}" if value else "0"
    from maxent_sym.solution.report import decimal

    return decimal(value, model.digits + 1)


def _source(model: Ising) -> Iterator[str]:
    if model.rows is None:
        return
    weighted = model._data is not None and model._data.weights is not None
    yield (
        f"{model.rows:,} row{'s' * (model.rows != 1)}"
        f"{f', weighted, worth {model._fit.targets.samples:,.0f} observations' if weighted else ''}; "
        f"{f'{model.left_out:,} more' if model.left_out else 'none'} left out for a missing value."
    )
    groups = defaultdict(list)
    for name, labels in zip(model.names, model.labels):
        groups[labels].append(name)
    for labels, names in groups.items():
        coded = " and ".join(f"{quoted(x)} as {spin}" for x, spin in zip(labels, ("-1", "+1")) if x is not None)
        yield f"Coded {coded}{'' if len(groups) == 1 else ' in ' + ', '.join(names)}."


def _values(model: Ising) -> Iterator[tuple[str, str]]:
    if model.log_partition is not None:
        yield "ln Z, for spins of -1 and +1", _number(model, model.log_partition)
    if model.entropy is not None:
        yield (
            "Entropy",
            f"{_number(model, model.entropy)} nats ({float(model.entropy) / math.log(2):.6f} bits)",
        )
    if (share := model.multi_information_share) is not None:
        yield "Multi-information captured", f"{share:z.2%}"
    if (miss := model.moment_error) is not None:
        noise = f", measured with Monte Carlo noise of {miss.monte_carlo:.2g}" * bool(miss.monte_carlo)
        yield "Moment error (rms)", f"{miss.error:.2g}{noise}"
        if miss.sampling_noise is not None:
            yield "Sampling noise of the data", f"{miss.sampling_noise:.2g}"


def _exclusions(model: Ising, limit: int | None) -> list[str]:
    shown = model.excluded[:limit]
    more = [f"  and {len(model.excluded) - len(shown):,} more"] * (len(shown) < len(model.excluded))
    return ["The moments exclude these patterns:", *(f"  {each}" for each in shown), *more] if shown else []


def _parameters(model: Ising, coding: Coding, limit: int | None) -> list[str]:
    rows = list(parameter_rows(model, coding))
    heading = f"Parameters, for variables of {'-1 and +1' if coding == Coding.SPIN else '0 and 1'}"
    if limit is not None and len(rows) > limit:
        n = len(model.names)
        # A parameter that diverges counts as large, and one that is not fixed as small.
        couplings = sorted(rows[n:], key=lambda row: -np.nan_to_num(abs(float(row[3]))))
        heading += f" ({min(n, limit // 2)} of {n} fields, and the largest of {len(couplings):,} couplings)"
        rows = rows[: min(n, limit // 2)] + couplings[: limit // 3]
    cells = [(f"  {kind}[{', '.join(filter(None, spins))}]", _number(model, x)) for kind, *spins, x in rows]
    return [f"{heading}:", *_aligned([(name, x if x[0] in "+-" else f" {x}") for name, x in cells])]


def _notes(model: Ising, coding: str) -> Iterator[str]:
    if model.certified:
        yield f"Certified by ball arithmetic: finite parameters and the entropy have {model.digits} digits."
    elif model.error is not None:
        yield f"Not certified: the finite parameters' error is estimated at {max(model.error, 1e-15):.0e}."
    if not all(np.isfinite(part.astype(float)).all() for part in model.parameters(coding)):
        yield 'Some parameters diverge or are not fixed. A tolerance, such as "auto", gives finite ones.'
    if not model.settled:
        other = "other " * bool(model.excluded)
        yield f"The affordable checks did not settle whether the moments exclude any {other}pattern."
    if (slack := model._fit.targets.slack) is not None:
        zeros = np.count_nonzero(model.h == 0) + np.count_nonzero(np.triu(model.J == 0, 1))
        yield f"Each average may miss by its tolerance (at most {slack.max():.3g})."
        yield f"For spins of -1 and +1, {zeros:,} of the {len(slack) - 1:,} parameters are 0."
    if model._data is not None and (name := model._data.unused_counts):
        yield f"Column {quoted(name)} was not used. If it counts the rows, give it as the weights."


def _aligned(rows: list[tuple[str, str]]) -> list[str]:
    width = max((len(name) for name, _ in rows), default=0)
    return [f"{name:<{width}}  {value}" for name, value in rows]
