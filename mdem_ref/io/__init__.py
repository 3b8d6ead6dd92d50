"""Data files, read into Datasets and written from them."""
