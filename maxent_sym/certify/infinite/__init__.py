"""The checker for intervals, half-lines, the line and endless runs of integers.

The support is cut into `charts`, and each chart into `panels` and perhaps a tail. `taylor` bounds the
integrand near a panel, which bounds the error of a Gauss rule on it; `growth` bounds a whole tail. `mesh`
subdivides until those errors are small, and `maximiser` feeds the integrals to the one-point theorem.
"""
