"""The trusted part of the prover: a fault here could prove a falsehood, and a fault elsewhere cannot.

docs/trust.md gives an order in which to read it.
"""
