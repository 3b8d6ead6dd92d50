"""AutoMDEM: a bounded summary of the rows, and a blend of classifiers built from it.

The summary holds each class's moments and a sample of the rows. The blend turns that into
probabilities through naive Bayes, linear and quadratic discriminants, and kernel ridge regression
or, on large data, boosted and randomised trees. It is the fitted predictor, and is saved apart from
the summary. docs/spec/mdem-auto.md defines the method.
"""
