"""The search in machine numbers, which finishes most default solves and starts the others."""
