"""Keeps users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def looks_like_formula(text: str) -> bool:
    start = text.lstrip(" ")
    return len(start) > 1 and start[0] in "=+-@\t\r\n" and not _NUMBER.fullmatch(start)


def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if looks_like_formula(text) else text
