"""AutoMDEM: a bounded summary of the rows, and a blend of classifiers built from it.

The summary holds each class's moments and a sample of the rows. The blend turns that into
probabilities through naive Bayes, linear and quadratic discriminants, and kernel ridge regression
or, on large data, forests. docs/mdem-auto-method.md defines the method.
"""
