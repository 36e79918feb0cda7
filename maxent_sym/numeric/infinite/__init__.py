"""The search in one variable on an infinite support."""
