"""Weka's classifiers as learners."""
