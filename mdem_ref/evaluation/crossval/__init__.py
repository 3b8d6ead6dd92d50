"""Comparisons on rows that are held out: cross-validation and other splits."""
