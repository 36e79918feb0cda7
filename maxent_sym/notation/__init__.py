"""LaTeX out and LaTeX in."""
