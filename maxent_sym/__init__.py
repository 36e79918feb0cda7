"""Derive, prove and solve maximum-entropy problems, with certified digits.

>>> from maxent_sym import Problem, solve
>>> die = solve(Problem(range(1, 7), moments=[4.5]), digits=30)
>>> die.certified, float(die.multipliers[0])
(True, 0.37104893808103334)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from maxent_sym.errors import InfeasibleError, InputError, MaxEntError, NoMaximizerError, UndecidedError

if TYPE_CHECKING:
    from maxent_sym.energy.ising import Ising
    from maxent_sym.energy.model import EnergyModel
    from maxent_sym.model.problem import Problem
    from maxent_sym.proof.check import check
    from maxent_sym.proof.verdict import Verdict
    from maxent_sym.solution.grading.grade import grade
    from maxent_sym.solution.references.saving import load, save
    from maxent_sym.solution.solution import Solution
    from maxent_sym.solution.solve import solve
    from maxent_sym.symbolic.derivation import Derivation, derive

__all__ = [
    "Derivation",
    "EnergyModel",
    "InfeasibleError",
    "InputError",
    "Ising",
    "MaxEntError",
    "NoMaximizerError",
    "Problem",
    "Solution",
    "UndecidedError",
    "Verdict",
    "check",
    "derive",
    "grade",
    "load",
    "save",
    "solve",
]

# Each name is imported on first use, so that the command line starts without SymPy.
_HOMES = {
    "Derivation": "symbolic.derivation",
    "EnergyModel": "energy.model",
    "Ising": "energy.ising",
    "Problem": "model.problem",
    "Solution": "solution.solution",
    "Verdict": "proof.verdict",
    "check": "proof.check",
    "derive": "symbolic.derivation",
    "grade": "solution.grading.grade",
    "load": "solution.references.saving",
    "save": "solution.references.saving",
    "solve": "solution.solve",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("maxent-sym")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
