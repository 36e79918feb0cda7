"""Solutions on a product of intervals."""
