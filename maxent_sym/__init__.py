"""Derive, prove and solve maximum-entropy problems, with certified digits."""
