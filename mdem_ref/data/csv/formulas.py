"""Keeps users' text from running as a formula when a CSV file is opened in a spreadsheet."""

import re

from mdem_ref.data.csv.numbers import is_missing_marker, is_number

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
# A spreadsheet that expects another delimiter cuts cells here, whatever quotes they are in.
_CUT = r"(?<=[;\t\r\n])"
_CALL = r" *+(?:=[^;\t\r\n]|[+@-][^;\t\r\n]*(?:\w\(|\|))"
_AFTER_A_CUT = re.compile(rf"{_CUT}(?={_CALL})")
_AFTER_A_CUT_AND_APOSTROPHES = re.compile(rf"{_CUT}(?='*+{_CALL})")
_GUARD_AFTER_A_CUT = re.compile(rf"{_CUT}'(?='*+{_CALL})")


def looks_like_formula(text: str) -> bool:
    start = text.lstrip(" ")
    return len(start) > 1 and start[0] in "=+-@\t\r\n" and not _NUMBER.fullmatch(start)


def as_text(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if looks_like_formula(text) else text


def guarded(text: str, *, again: bool) -> str:
    """A data cell with an apostrophe wherever a formula could start.

    With `again`, one that has apostrophes there gets one more, so that `unguarded` gives it back.
    """
    text = (_AFTER_A_CUT_AND_APOSTROPHES if again else _AFTER_A_CUT).sub("'", text)
    return f"'{text}" if _could_run(text.lstrip("'") if again else text) else text


def unguarded(text: str) -> str:
    """The text that `guarded` was given."""
    if text.startswith("'") and _could_run(text.lstrip("'")):
        text = text[1:]
    return _GUARD_AFTER_A_CUT.sub("", text)


def _could_run(text: str) -> bool:
    return looks_like_formula(text) and not (is_number(text) or is_missing_marker(text))
