"""Documents: one model, printed as LaTeX, Markdown, PDF or terminal text."""
