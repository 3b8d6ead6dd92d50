"""Formats whose cells have types: workbooks and Parquet. Their libraries are extras."""
