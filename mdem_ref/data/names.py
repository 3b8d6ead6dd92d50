"""Finding a column by what the user typed, and quoting values in messages."""

from collections.abc import Sequence

from mdem_ref.core.columns import match_names as match_names
from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.core.labels import normalised as normalised
from mdem_ref.core.wording import first_repeat as first_repeat
from mdem_ref.core.wording import listed as listed
from mdem_ref.core.wording import shown as shown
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
