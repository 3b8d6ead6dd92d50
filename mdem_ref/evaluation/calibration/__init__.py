"""Choosing a window from accuracy and time on shrinking samples."""
