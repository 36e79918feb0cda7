"""Solving on a finite support."""
