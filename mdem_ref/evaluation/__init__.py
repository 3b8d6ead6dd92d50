"""Folds, metrics, cross-validation, test-then-train, window sizes and statistics."""
