"""Witnesses on a product of intervals. Solutions there are not certified."""
