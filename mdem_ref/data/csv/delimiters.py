"""Which sign parts a file's values: the one that is named, or that its first lines show."""

import re
from collections import Counter
from functools import cache

from mdem_ref.core.errors import DataError, note, option
from mdem_ref.data.csv.headers import Record, commonest_width, records_of
from mdem_ref.data.csv.numbers import is_number
from mdem_ref.data.csv.tokens import SPACES, Tokenizer

DELIMITERS = "\t;,|"  # In order of preference: a comma may also be a decimal mark.
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"} | dict.fromkeys(
    ("space", "spaces", "whitespace"), SPACES
)


def named_delimiter(given: str) -> str:
    mark = _DELIMITER_NAMES.get(given.lower(), given)
    if len(mark) != 1 or mark not in " \t,;|:~^!#$&*/@":
        raise DataError(f"{given!r} cannot be the delimiter. Use a sign like ';', tab or space.")
    return mark


def find_delimiter(head: list[str], quotes: str | None, source: str) -> str:
    text, reading = "".join(head), cache(lambda mark: records_of(head, 0, Tokenizer(mark, quotes)))
    best = max(DELIMITERS, key=lambda mark: _regularity(reading(mark)) if mark in text else 0)
    regularity = _regularity(reading(best))
    if " " in text and _are_spaces_better(reading(SPACES), reading(best), best):
        if regularity:
            note(
                f"spaces are taken to part the values. {option('delimiter')} overrides that.",
                source,
            )
        return SPACES
    return best if regularity else ","


def _are_spaces_better(spaced: list[Record], marked: list[Record], mark: str) -> bool:
    """Whether spaces are the delimiter: they must give even rows, and numbers or three columns."""
    regularity = _regularity(spaced)
    if regularity < max(_regularity(marked), 2 * len(spaced) / 3, 1):
        return False
    fields = (field for record in spaced for field in record.fields if not field.startswith('"'))
    if any(re.search("[,;|]", field) and not is_number(field) for field in fields):
        return False
    digits, digits_otherwise = _digits_in_numbers(spaced), _digits_in_numbers(marked)
    if 2 * _regularity(marked) < len(spaced):
        return digits > digits_otherwise or commonest_width(spaced) > 2
    # Both split every row, as with decimal commas between spaces, or one tab among them.
    is_wider = commonest_width(spaced) >= 2 * commonest_width(marked)
    return digits > 2 * digits_otherwise and (mark != "\t" or is_wider)


def _digits_in_numbers(records: list[Record]) -> int:
    numbers = (cell or "" for record in records[:50] for cell in record.cells if is_number(cell))
    return sum(character.isdigit() for number in numbers for character in number)


def _regularity(records: list[Record]) -> int:
    """How many rows have the commonest width, among those that are split at all."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    return max(widths.values(), default=0)
