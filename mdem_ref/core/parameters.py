"""Checks of the numbers and words that callers pass as settings."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from mdem_ref.core.errors import DataError, did_you_mean


def whole_number(name: str, value: Any, low: int | None = None, high: int = 10**15) -> int:
    """`value` as an int. With no `low`, any size will do, as for a seed."""
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or (low is not None and int(value) < low):
        least = "" if low is None else f" of at least {low}"
        raise DataError(f"{name} must be a whole number{least}, not {value!r}.")
    if low is not None and int(value) > high:
        raise DataError(f"{name} can be at most {high:,}, not {int(value):,}.")
    return int(value)


def one_of(name: str, value: Any, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        options = " or ".join(map(repr, choices))
        hint = did_you_mean(str(value), choices)
        raise DataError(f"{name} must be {options}, not {value!r}.{hint}")
    return value


def as_list(given: Any) -> list[Any]:
    """One name or number is a list of one, and None is an empty list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
