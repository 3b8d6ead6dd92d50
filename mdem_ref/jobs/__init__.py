"""Batch jobs: each takes a file, a chunk at a time, and may keep a saved model or filter."""

DEFAULT_LEARNER = "mdem1"
BEST = "best"  # In place of a learner: choose one by cross-validation.
DEFAULT_FILTER = "auto"
DEFAULT_MAX_LOSS = 0.5
EXPLAINED_ROWS, SHUFFLES = 2000, 5
