"""Solving (search, check, raise the precision) and what can be done with the answer."""
