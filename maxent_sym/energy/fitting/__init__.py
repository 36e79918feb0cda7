"""From target moments to an Ising law: exactly, to certified digits, or approximately."""
