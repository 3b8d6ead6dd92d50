"""The values that a row can hold."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

Row = Sequence[Any]


def is_missing(value: Any) -> bool:
    return value is None or value != value


def is_label(value: Any) -> bool:
    return isinstance(value, str | bool)


def exact(number: Any) -> Fraction:
    """Every float is a fraction, so nothing need be rounded."""
    return Fraction(number if isinstance(number, int | Fraction) else float(number))
