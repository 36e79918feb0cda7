"""The Lagrangian, the dual, Omega, the theorem that joins them, and closed forms."""
