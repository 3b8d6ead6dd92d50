"""Finding a saved model's columns in a file where names cannot tell them."""

from collections.abc import Sequence

from mdem_ref.core.errors import DataError
from mdem_ref.core.wording import plural
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.names import find_class, find_column, shown
from mdem_ref.data.options import ReadOptions


def numbered(width: int) -> list[str]:
    """The names of the columns of a file that has no header."""
    return [f"column {number}" for number in range(1, width + 1)]


def numbers_of(names: Sequence[str]) -> list[int] | None:
    """Each name's number from 1, if all are those of a file that has no header."""
    digits = [name.removeprefix("column ") for name in names if name.startswith("column ")]
    if len(digits) == len(names) and all(each.isdecimal() and len(each) < 9 for each in digits):
        return list(map(int, digits))
    return None


def without_the_class(names: Sequence[str], width: int, chunk: Dataset) -> dict[str, int] | None:
    """Where the attributes are, if neither file has a header and this one lacks the class.

    `names` ends with the class. `width` is that of the training file, or 0 if it is not known.
    """
    if not (numbers := numbers_of(names)):
        return None
    *attributes, target = numbers
    count = len(chunk.attributes)
    if count != (width or max(numbers)) - 1 or max(attributes) < target:
        return None
    if chunk.names != numbered(count):
        return None
    if count >= max(attributes):
        raise DataError(
            f"the training file had {width} columns and this one has {count}, so either the class "
            "or the last column is left out. Keep every column, with an empty class if need be.",
            chunk.source,
        )
    return {name: n - 1 - (n > target) for name, n in zip(names, attributes, strict=False)}


def in_order(width: int, chunk: Dataset, options: ReadOptions) -> tuple[list[str], str | None]:
    """The names of `width` attributes, and of the class if there is one more column."""
    ignored = {find_column(chunk.names, spec, chunk.source) for spec in options.ignore}
    left = [name for j, name in enumerate(chunk.names) if j not in ignored]
    if len(left) == width + 1 or options.class_column != ReadOptions.class_column:
        target = chunk.names[find_class(chunk.names, options, chunk.source)]
        left.remove(target)
    else:
        target = None
    if len(left) != width:
        besides = f" besides the class {shown(target)}" if target else ""
        raise DataError(
            f"{plural(width, 'column')} with no names were learned from, and this file has "
            f"{len(left):,}{besides}. Give the same in the same order; --ignore leaves out others.",
            chunk.source,
        )
    return left, target
