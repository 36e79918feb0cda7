"""Averages and draws under an Ising law: over a list of states, by matrix products, or by Gibbs chains."""
