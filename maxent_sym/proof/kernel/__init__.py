"""The trusted part of the prover: a fault here could prove a falsehood, and a fault elsewhere cannot.

Read in this order: terms, statements, factors, signs, powers, sums, algebra, calculus, reading, rules, lemmas.
"""
