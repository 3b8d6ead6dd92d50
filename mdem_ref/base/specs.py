"""A spec is a name and its options in one string: "IBk -K 5", "local admit=kept"."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mdem_ref.base.errors import DataError, did_you_mean

DEFAULT_WINDOW = 1000
TUNE = "tune("  # In a learner's spec, before the values to choose from.

_QUOTED = re.compile(r""" "((?:\\.|[^"\\])*)" | '([^']*)' """, re.VERBOSE | re.DOTALL)
_WORD = re.compile(rf"""(?: {_QUOTED.pattern} | [^\s"'] )+""", _QUOTED.flags)
_ESCAPE = re.compile(r"""\\([\\"'%tnr])""")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r"}


def split_spec(spec: str) -> tuple[str, list[str]]:
    """Quotes group words. A backslash escapes as in Weka: between double quotes alone."""
    if not isinstance(spec, str):
        raise DataError(
            'a learner or filter is given as text, such as "mdem2" or "local", '
            f"not as {type(spec).__name__}."
        )
    if _WORD.sub("", spec).strip():
        raise DataError(f"cannot read {spec!r}: no closing quotation.")
    if not (words := [_QUOTED.sub(_unquoted, word[0]) for word in _WORD.finditer(spec)]):
        raise DataError("a learner or filter needs a name, and this one is empty.")
    return words[0], words[1:]


def _unquoted(quoted: re.Match[str]) -> str:
    if quoted[1] is None:
        return quoted[2]
    return _ESCAPE.sub(lambda escape: _CONTROLS.get(escape[1], escape[1]), quoted[1])


def split_list(text: str) -> tuple[str, ...]:
    """The items between commas. A comma within brackets parts nothing."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return tuple(item.strip() for item in items)


def parse_settings(
    owner: str, options: Sequence[str], readers: Mapping[str, Callable[[str], Any]]
) -> dict[str, Any]:
    """Reads options of the form key=value. A value keeps its case, as it may be a spec."""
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
            settings[key] = readers[key](value)
        except ValueError:
            raise DataError(f"{owner} cannot use {value!r} as its {key}.") from None
    return settings


def boolean(text: str) -> bool:
    return ("false", "true").index(text.lower()) == 1
