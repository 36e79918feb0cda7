"""Maximisers in closed form: a table of families, and the recognition and checking of a member."""
