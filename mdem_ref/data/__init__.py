"""Datasets: reading, writing, preprocessing and noise."""
