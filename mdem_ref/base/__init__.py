"""Groundwork that every layer shares. Nothing here imports pandas, SciPy or Java."""
