"""Derivation files: finding their statements, checking each step, and reporting."""
