"""The reference format: its layout, and a reader that checks the form of a file but believes none of it."""

import json
import re
from typing import Any, NamedTuple

import mpmath
from mpmath.libmp import from_man_exp
from sympy import Expr, Symbol

from maxent_sym.certify.enclosure import Proposal
from maxent_sym.certify.witness import Combination
from maxent_sym.errors import InputError
from maxent_sym.model.expression import NUMBER
from maxent_sym.model.fields import Field
from maxent_sym.model.files import PathLike, read_text
from maxent_sym.model.numbers import exact
from maxent_sym.model.problem import Problem
from maxent_sym.model.problem_record import problem_from, symbols_from
from maxent_sym.model.spelling import spell
from maxent_sym.solution.references.record import Decimals
from maxent_sym.solution.solution import Status

FORMAT, VERSION = "maxent-sym reference", 1
INFEASIBLE = "infeasible"
MAX_FILE_BYTES = 1_000_000_000
MAX_BITS = 1 << 21
MAX_TABLE_BITS = 1 << 33  # points times bits
MAX_LENGTH = 1_000_000  # of one number
MAX_EXPONENT_LENGTH = 1000

_DECIMAL = re.compile(rf"-?{NUMBER}")
_HEXADECIMAL = re.compile(r"(-?0x[0-9a-f]+)p([-+]?[0-9]{1,7})")


class Claim(NamedTuple):
    """What a file says of a solution. Values and errors are still decimal strings."""

    status: Status
    digits: int
    certified: bool
    values: Decimals
    errors: Decimals
    proposal: Proposal
    floats: bool
    remarks: dict[str, Any]
    """The attributes of a `Solution` that describe the search, and that nothing proves."""


class Reference(NamedTuple):
    problem: Problem
    symbols: tuple[Symbol, ...]
    claim: Claim | Combination
    """A solution, or a witness that there is none."""


def as_text(problem: dict[str, Any], claim: Claim | Combination) -> str:
    """`problem` comes from `problem_record`."""
    if isinstance(claim, Combination):
        body: dict[str, Any] = {"status": INFEASIBLE, "witness": _combination_record(claim)}
    else:
        body = {
            "status": claim.status,
            "digits": claim.digits,
            "certified": claim.certified,
            **claim.values._asdict(),
            "errors": claim.errors._asdict(),
            "proposal": _proposal_record(claim.proposal),
            "remarks": {"floats": claim.floats, **claim.remarks},
        }
    return json.dumps({"format": FORMAT, "version": VERSION, "problem": problem, **body}, indent=1) + "\n"


def read(path: PathLike) -> Reference:
    text = read_text(path, max_bytes=MAX_FILE_BYTES)
    try:
        return _reference(Field.parse(text))
    except InputError as error:
        raise InputError(
            f"{path} cannot be read as a reference file. {error}\nTo write one: maxent-sym solve PROBLEM -o FILE.json"
        ) from None


def _reference(record: Field) -> Reference:
    record["format"].choice(FORMAT)
    if record["version"].of(int) != VERSION:
        record["version"].refuse(f"{VERSION} for this release. A later format needs a later maxent-sym")
    problem = problem_from(record["problem"])
    symbols = symbols_from(record["problem"], problem)
    if record["status"].choice(*Status, INFEASIBLE) == INFEASIBLE:
        return Reference(problem, symbols, _combination(record["witness"], problem))
    return Reference(problem, symbols, _claim(record, problem))


def _claim(record: Field, problem: Problem) -> Claim:
    status, errors, remarks = Status(record["status"].value), record["errors"], record["remarks"]
    for source in record, errors:
        absent = [] if status == Status.INTERIOR else ["multipliers", "log_partition"]
        for name in absent + ([] if problem.is_finite else ["probabilities"]):
            if source[name].value is not None:
                source[name].refuse("null for this status and support")

    def numbers(source: Field) -> list[Any]:
        if status == Status.BOUNDARY:
            return [None, None, _decimal(source["entropy"]), _decimal(source["objective"])]
        multipliers = _decimals(source["multipliers"], len(problem.constraints))
        return [multipliers, *(_decimal(source[name]) for name in ("log_partition", "entropy", "objective"))]

    values, bounds = numbers(record), numbers(errors)
    values.append(_decimals(record["probabilities"], len(problem.support)) if problem.is_finite else None)
    bounds.append(_decimal(errors["probabilities"]) if problem.is_finite else None)
    surviving = remarks["surviving_digits"]
    return Claim(
        status,
        record["digits"].whole(0, MAX_LENGTH),
        record["certified"].of(bool),
        Decimals(*values),
        Decimals(*bounds),
        _proposal(record["proposal"], problem),
        remarks["floats"].of(bool),
        {
            "extra_digits": remarks["extra_digits"].whole(0, MAX_LENGTH),
            "surviving_digits": None if surviving.value is None else surviving.whole(0, MAX_LENGTH),
            "formulation": remarks["formulation"].of(str),
            "backend": remarks["backend"].of(str),
        },
    )


def _is_decimal(text: str) -> bool:
    exponent = text.lower().partition("e")[2]
    return len(text) <= MAX_LENGTH and len(exponent) <= MAX_EXPONENT_LENGTH and bool(_DECIMAL.fullmatch(text))


def _decimal(record: Field) -> str:
    if not _is_decimal(record.of(str)):
        record.refuse(f'a decimal such as "-1.5e-3", of at most {MAX_LENGTH:,} digits')
    return str(record.value)


def _decimals(record: Field, count: int) -> list[str]:
    texts = record.texts(count)
    return [text if _is_decimal(text) else _decimal(record.item(index)) for index, text in enumerate(texts)]


def _proposal_record(proposal: Proposal) -> dict[str, Any]:
    return {
        "multipliers": list(map(_hexadecimal, proposal.multipliers)),
        "bits": proposal.bits,
        "witnesses": list(map(_combination_record, proposal.witnesses)),
        "relations": [{"constraint": k, **_combination_record(each)} for k, each in proposal.relations],
        "implied": list(proposal.implied),
    }


def _proposal(record: Field, problem: Problem) -> Proposal:
    count, size = len(problem.constraints), len(problem.support) if problem.is_finite else 1
    return Proposal(
        tuple(map(_binary, record["multipliers"].items(count))),
        record["bits"].whole(0, min(MAX_BITS, MAX_TABLE_BITS // size)),
        # Each witness lowers the face's dimension, or pins a range.
        tuple(_combination(each, problem) for each in record["witnesses"].items(most=2 * count)),
        tuple(
            (each["constraint"].whole(0, count - 1), _combination(each, problem))
            for each in record["relations"].items(most=count)
        ),
        tuple(each.whole(0, count - 1) for each in record["implied"].items(most=count)),
    )


def _hexadecimal(value: Any) -> str:
    negative, mantissa, exponent, _ = value._mpf_
    return f"{'-' * negative}{int(mantissa):#x}p{exponent}"


def _binary(record: Field) -> Any:
    match = _HEXADECIMAL.fullmatch(record.of(str))
    if not match or len(record.value) > MAX_LENGTH or abs(int(match[2])) > 2 * MAX_BITS:
        record.refuse(f'a hexadecimal float such as "-0x1fp-8", of at most {MAX_BITS:,} bits')
    return mpmath.mp.make_mpf(from_man_exp(int(match[1], 16), int(match[2])))


def _combination_record(combination: Combination) -> dict[str, Any]:
    return {
        "constant": spell(combination.constant),
        "coefficients": list(map(spell, combination.coefficients)),
    }


def _combination(record: Field, problem: Problem) -> Combination:
    coefficients = record["coefficients"].items(len(problem.constraints))
    return Combination(_constant(record["constant"]), tuple(map(_constant, coefficients)))


def _constant(record: Field) -> Expr:
    return exact(record.of(str), record.place)
