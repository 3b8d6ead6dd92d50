"""Phrases that messages and reports share."""


def plural(number: int, noun: str, nouns: str = "") -> str:
    """A count with its noun, as in '1 row' and '2,000 rows'."""
    return f"{number:,} {noun if number == 1 else nouns or noun + 's'}"
