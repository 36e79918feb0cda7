"""Spins: their data, their target moments, and the integer quadratics that bound those."""
