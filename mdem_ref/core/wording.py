"""Phrases that messages and reports share."""

from collections.abc import Iterable
from itertools import islice


def plural(number: int, noun: str, nouns: str = "") -> str:
    """A count with its noun, as in '1 row' and '2,000 rows'."""
    return f"{number:,} {noun if number == 1 else nouns or noun + 's'}"


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(texts: Iterable[str], at_most: int = 8) -> str:
    first = [shown(text) for text in islice(texts, at_most + 1)]
    return ", ".join(first[:at_most]) + (" and more" if len(first) > at_most else "")


def first_repeat(texts: Iterable[str]) -> str | None:
    seen: set[str] = set()
    for text in texts:
        if text in seen:
            return text
        seen.add(text)
    return None
