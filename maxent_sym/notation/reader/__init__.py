"""LaTeX in: macros, tokens, statements, a grammar, and then the meaning of what it found."""
