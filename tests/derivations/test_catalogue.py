import mpmath
import pytest

from derivations import catalogue
from maxent_sym import InfeasibleError, load


@pytest.fixture(scope="module")
def stored():
    """`load` proves each file again."""
    return {path.stem: load(path) for path in catalogue.FOLDER.glob("*.json")}


def test_the_stored_files_answer_the_listed_problems(stored):
    entries = catalogue.entries()
    assert sorted(stored) == sorted(entry.name for entry in entries)
    for entry in entries:
        answer = stored[entry.name]
        assert answer.problem == entry.problem
        assert isinstance(answer, InfeasibleError) or (answer.certified and answer.digits == 100)
    index = catalogue.index([(entry, stored[entry.name]) for entry in entries])
    assert (catalogue.FOLDER / "README.md").read_text(encoding="utf-8") == index


def test_known_multipliers(stored):
    with mpmath.workdps(120):
        known = {
            "kangaroos": [-mpmath.log(2), -mpmath.log(3)],
            "gamma": [-2, -0.5],
            "cauchy": [-1],
            "normal-as-quartic": [0, -0.5, 0, 0],
        }
        for name, multipliers in known.items():
            for found, true in zip(stored[name].multipliers, multipliers, strict=True):
                assert abs(found - true) <= abs(true) * 1e-100
        concentration = mpmath.hypot(*stored["von-mises"].multipliers)
        length = mpmath.besseli(1, concentration) / mpmath.besseli(0, concentration)
        assert abs(length - mpmath.sqrt(5) / 4) < 1e-100
