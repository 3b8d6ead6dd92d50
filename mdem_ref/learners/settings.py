"""A spec is a name and its options in one string: "IBk -K 5", "local admit=kept"."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mdem_ref.core.errors import DataError, did_you_mean


def split_spec(spec: str) -> tuple[str, list[str]]:
    try:
        words = shlex.split(spec)
    except ValueError as error:
        raise DataError(f"cannot read {spec!r}: {str(error).lower()}.") from None
    if not words:
        raise DataError("a learner or filter needs a name, and this one is empty.")
    return words[0], words[1:]


def parse_settings(
    owner: str, options: Sequence[str], readers: Mapping[str, Callable[[str], Any]]
) -> dict[str, Any]:
    """Reads options of the form key=value."""
    settings = {}
    for option in options:
        key, _, value = option.partition("=")
        key = key.lower().replace("-", "_")
        if key not in readers:
            takes = ", ".join(f"{known}=" for known in readers) or "none"
            raise DataError(
                f"{owner} has no option {option!r}.{did_you_mean(key, readers)} It takes {takes}."
            )
        try:
            settings[key] = readers[key](value.lower())
        except ValueError:
            raise DataError(f"{owner} cannot use {value!r} as its {key}.") from None
    return settings


def boolean(text: str) -> bool:
    return ("false", "true").index(text) == 1
