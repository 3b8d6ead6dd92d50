"""AutoMDEM: a bounded summary of the rows, and a blend of classifiers built from it.

`summary` holds what is learned: `marginals`, `comoments` and a `sample`. `blend` turns that into
probabilities through `naive`, `discriminant` (linear and quadratic), and `kernel` or, on large
data, `forest`. docs/mdem-auto-method.md defines the method.
"""
