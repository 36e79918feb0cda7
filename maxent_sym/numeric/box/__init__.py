"""The search on a product of intervals, in floats."""
