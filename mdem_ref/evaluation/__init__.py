"""Folds, metrics, cross-validation, test-then-train, calibration and statistics."""
