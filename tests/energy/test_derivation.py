import numpy as np
import pytest
import sympy

from maxent_sym import Ising, derive
from maxent_sym.proof.kernel.terms import Refusal
from maxent_sym.symbolic import ising


def test_the_kernel_proves_it_for_any_number_of_spins():
    verdict = derive(Ising).prove()
    assert (verdict.status, verdict.conditions, len(verdict.results)) == ("proved", (), 3)
    assert all(chain.theorem is not None for result in verdict.results for chain in result.chains)
    assert ising.N in derive(Ising).energy.free_symbols


def test_the_kernel_refuses_couplings_that_are_off_by_a_factor(monkeypatch):
    monkeypatch.setattr(ising, "_COUPLING", ising._COUPLING / 2)
    with pytest.raises(Refusal):
        ising._energy()


def test_the_derived_dual_is_the_entropy_of_a_fit():
    data = np.random.default_rng(0).choice([-1, 1], (50, 3))
    model = Ising.fit(data)
    dual = derive(model).dual.subs({ising.N: 3, ising.n: 8}).doit()
    tables = {"h": model.h, "J": model.J, "x": model.states, "m": data.mean(axis=0), "C": data.T @ data / 50}
    values = {
        entry: tables[str(entry.base)][tuple(int(index) - 1 for index in entry.indices)]
        for entry in dual.atoms(sympy.Indexed)
    }
    assert float(dual.xreplace(values)) == pytest.approx(model.entropy)


def test_the_document_states_the_energy_and_the_moment_equations():
    latex = derive(Ising).latex()
    assert "The moment equations" in latex and r"J_{j,k} x_{i,j} x_{i,k}" in latex
