"""Finding a column by what the user typed, and quoting values in messages."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.data.options import ReadOptions


def find_column(names: Sequence[str], spec: str | int, source: str | None = None) -> int:
    """The index of the column given by name, by number from 1, or as first or last."""
    text = str(spec)
    if text in names:
        return list(names).index(text)
    if names and text.lower() in ("first", "last"):
        return 0 if text.lower() == "first" else len(names) - 1
    if text.isdecimal() and len(text) < 10:
        if 1 <= int(text) <= len(names):
            return int(text) - 1
        raise DataError(f"there is no column {text}: they run from 1 to {len(names)}.", source)
    hint = did_you_mean(text, names) or f" The columns are {listed(names)}."
    raise DataError(f"there is no column {shown(text)}.{hint}", source)


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """Where each wanted name is among `names`, if at all. Case counts only to settle doubt."""
    exact = {name: j for j, name in enumerate(names)}
    places = {name: exact.pop(name) for name in wanted if name in exact}
    lacking = [name for name in wanted if name not in places]
    uses = Counter(name.strip().casefold() for name in [*lacking, *exact])
    loose = {name.strip().casefold(): j for name, j in exact.items()}
    keys = {name: name.strip().casefold() for name in lacking}
    return places | {n: loose[key] for n, key in keys.items() if key in loose and uses[key] == 2}


def normalised(label: str) -> str:
    """The same for labels that differ only in case, spacing, a full stop or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")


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


def find_class(names: Sequence[str], options: ReadOptions, source: str | None = None) -> int:
    """First and last count among the columns that are not ignored, as after Weka's Remove."""
    spec = options.class_column
    ignored = {find_column(names, each, source) for each in options.ignore}
    left = [name for j, name in enumerate(names) if j not in ignored]
    if left and spec not in names and str(spec).lower() in ("first", "last"):
        spec = left[find_column(left, spec)]
    target = find_column(names, spec, source)
    if target in ignored:
        raise DataError(f"{shown(names[target])} is both the class and ignored.", source)
    return target
