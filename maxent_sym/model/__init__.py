"""What the user states: exact numbers, expression text, supports, problems and their files."""
