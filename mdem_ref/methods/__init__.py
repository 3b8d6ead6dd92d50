"""The classifiers and filters, on NumPy alone."""
