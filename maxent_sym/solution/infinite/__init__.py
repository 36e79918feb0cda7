"""Solving in one variable on an infinite support."""
