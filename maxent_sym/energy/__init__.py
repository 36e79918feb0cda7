"""Ising and other energy-based models."""
