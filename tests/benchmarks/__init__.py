"""Timings beside peers: `python -m tests.benchmarks [NAME ...]` prints them as Markdown.

NAME is a module of this folder with a generator `measure()` that yields `Race` and `Figure`
objects from harness.py. Other modules here are scripts, and say how to run them.
"""
