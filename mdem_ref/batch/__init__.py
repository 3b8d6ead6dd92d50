"""Batch jobs: each takes a file, a chunk at a time, and may keep a saved model or filter."""
