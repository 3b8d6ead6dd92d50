"""Times of day, and dates in a pattern of Java's SimpleDateFormat, as ARFF declares them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.shapes import Digits, Shapes, whole_numbers

DEFAULT_PATTERN = "yyyy-MM-dd'T'HH:mm:ss"

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ZONE_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
_ZONE = r"(?:GMT|UTC)?[+-]\d\d?(?::?\d\d)?|[A-Z]+"
_WORDS = {"M": "[A-Z]+", "E": "[A-Z]+", "a": "[AP]M", "G": "AD", "z": _ZONE}
_NUMBERS = "yMdDHkKhmsSu"
_SAME_AS = {"L": "M", "Z": "z", "X": "z"}
_PIECE = re.compile(r"([A-Za-z])\1*|''|'(?:[^']|'')+'|.", re.DOTALL)
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?$")
_FRACTION = re.compile(r"(?<=:\d\d\.)(?!\d{3}(?!\d))\d+", re.ASCII)
_GREGORIAN_START = -141_427  # 15 October 1582, in days since 1970.


class DatePattern:
    """Raises ValueError, with the cause, for a pattern that it cannot follow."""

    def __init__(self, pattern: str) -> None:
        pieces = [match[0] for match in _PIECE.finditer(pattern)]
        self._short_year = "yy" in pieces or "y" in pieces
        self._letters: list[str] = []  # Of each group. A digit stands for itself.
        regex = ""
        for piece, following in zip(pieces, [*pieces[1:], " "], strict=False):
            letter = _SAME_AS.get(piece[0], piece[0])
            if piece == "'":
                raise ValueError("it has a quote that is never closed")
            if not (letter.isascii() and letter.isalpha()):
                literal = (piece[1:-1] if len(piece) > 2 else piece).replace("''", "'")
                regex += re.sub("[0-9]", "(1)", re.escape(literal))
                self._letters += re.findall("[0-9]", literal)
                continue
            if letter in self._letters:
                raise ValueError(f"it has the field {letter} twice")
            if _is_number(piece):  # As in Java, the width only parts fields that touch.
                regex += rf"(\d{{{len(piece)}}})" if _is_number(following) else r" *(\d{1,9})"
            elif letter in _WORDS:
                regex += f"({_WORDS[letter]})"
            else:
                raise ValueError(f"its letter {letter} is not supported")
            self._letters.append(letter)
        self._regex = re.compile(regex, re.IGNORECASE | re.ASCII)

    def milliseconds(self, texts: Shapes, *, as_java: bool = False) -> Floats:
        """Since 1970 in UTC, or NaN for a text that is not such a date.

        Java reads the .5 of a second as 5 milliseconds, and so must a reader of ARFF.
        """
        found = np.full(len(texts), np.nan)
        for code, written in enumerate(texts.distinct):
            fraction = None if as_java else _FRACTION.search(written)
            shape = _FRACTION.sub("111", written, 1) if fraction else written
            if not (match := self._regex.fullmatch(shape) or self._regex.fullmatch(shape.strip())):
                continue
            digits = texts.digits(code)
            if fraction:
                start, end = (written.count("1", 0, each) for each in fraction.span())
                padded = np.pad(digits[start:end], ((0, 2), (0, 0)))[:3]
                digits = np.vstack([digits[:start], padded, digits[end:]])
            with suppress(ValueError, KeyError):  # A word that names no month, day or zone.
                found[texts.places(code)] = self._read(_Fields(match, self._letters, digits))
        return found

    def _read(self, fields: "_Fields") -> Floats:
        for group, letter in enumerate(self._letters, 1):
            if letter.isdigit():
                fields.require(fields.between(*fields.match.span(group)) == int(letter))
        minutes = 60 * _hours(fields) + fields.number("m", 0, 59) - _zone_minutes(fields)
        seconds = 86_400 * self._days(fields) + 60 * minutes + fields.number("s", 0, 59)
        moments = 1000 * seconds + fields.number("S", 0, 999)
        return np.where(fields.valid, moments, np.nan)

    def _days(self, fields: "_Fields") -> Any:
        """Since 1970."""
        if self._short_year and len(fields.shape("y")) == 2:
            earliest = datetime.now(UTC).year - 80
            year = earliest + (fields.number("y", 0, 99) - earliest) % 100
        else:
            year = fields.number("y", 1, 9999) if "y" in fields else 1970
        is_named = fields.shape("M").isalpha()
        month = _name_number(fields.shape("M"), _MONTHS) if is_named else fields.number("M", 1, 12)
        first, following = _first_days(year, month, month + 1)
        days = first + (day := fields.number("d", 1, 31)) - 1
        if np.any(is_cut := (first == _GREGORIAN_START - 4) & (day > 4)):  # Ten days were skipped.
            fields.require(~is_cut | (day > 14))
            days = days - 10 * is_cut
        fields.require(days < following)
        if "D" in fields:
            first, following = _first_days(year, 1, 13)
            fields.require((days := first + fields.number("D", 1, 366) - 1) < following)
        if "E" in fields:
            fields.require((days + 3) % 7 + 1 == _name_number(fields.shape("E"), _DAYS))
        elif "u" in fields:
            fields.require((days + 3) % 7 + 1 == fields.number("u", 1, 7))
        return days


class _Fields:
    """The fields of the texts that have one shape, and which texts have only valid ones so far."""

    def __init__(self, match: re.Match[str], letters: list[str], digits: Digits) -> None:
        self.match, self._digits, self.valid = match, digits, np.ones(digits.shape[1], bool)
        self.spans = {letter: match.span(group) for group, letter in enumerate(letters, 1)}

    def __contains__(self, letter: str) -> bool:
        return letter in self.spans

    def shape(self, letter: str) -> str:
        return self.match.string[slice(*self.spans.get(letter, (0, 0)))]

    def between(self, start: int, end: int) -> Ints:
        """The numbers in this span of the shape."""
        first, last = (self.match.string.count("1", 0, max(each, 0)) for each in (start, end))
        return whole_numbers(self._digits[first:last])

    def number(self, letter: str, lowest: int, highest: int) -> Any:
        """A field that the pattern lacks has its lowest value."""
        if letter not in self:
            return lowest
        numbers = self.between(*self.spans[letter])
        if lowest <= numbers.min() and numbers.max() <= highest:
            return numbers
        self.require((lowest <= numbers) & (numbers <= highest))
        return numbers.clip(lowest, highest)

    def require(self, condition: Any) -> None:
        self.valid &= condition


@lru_cache(maxsize=256)
def date_pattern(pattern: str | None) -> DatePattern:
    return DatePattern(pattern or DEFAULT_PATTERN)


def _is_number(piece: str) -> bool:
    letter = _SAME_AS.get(piece[0], piece[0])
    return letter in _NUMBERS and not (letter == "M" and len(piece) > 2)


def _name_number(word: str, names: tuple[str, ...]) -> int:
    return [word.lower() in (name, name[:3]) for name in names].index(True) + 1


def _first_days(year: Any, *months: Any) -> list[Any]:
    """Of each month, in days since 1970. Month 13 is the next year's first."""
    earliest, latest = np.min(year), np.max(year)
    calendar = np.arange(12 * (earliest - 1970), 12 * (latest - 1969) + 1)
    days = calendar.view("M8[M]").astype("M8[D]").view(np.int64)
    centuries = (calendar + 12 * 1970 - 2) // 1200  # Before 1582, Java's calendar is the Julian.
    days += (days < _GREGORIAN_START) * (centuries - centuries // 4 - 2)
    januaries = 12 * (year - earliest)
    return [days[januaries + month - 1] for month in months]


def _hours(fields: _Fields) -> Any:
    afternoon = 12 * (fields.shape("a").upper() == "PM")
    for letter, lowest, span in (("H", 0, 24), ("k", 1, 24), ("K", 0, 12), ("h", 1, 12)):
        if letter in fields:
            hours = fields.number(letter, lowest, lowest + span - 1)
            hours = hours % span if lowest else hours
            if span == 12:
                return hours + afternoon
            if "a" in fields:
                fields.require((hours >= 12) == bool(afternoon))
            return hours
    return afternoon


def _zone_minutes(fields: _Fields) -> Any:
    if not (offset := _OFFSET.search(fields.match.string, *fields.spans.get("z", (0, 0)))):
        return 60 * _ZONE_HOURS[fields.shape("z").upper() or "Z"]
    hours, minutes = (fields.between(*offset.span(group)) for group in (2, 3))
    return int(f"{offset[1]}1") * (60 * hours + minutes)


_LOOKS_LIKE_A_DATE = re.compile(r"\d{1,4}[-./ ]\w{1,9}[-./ ]\d|[A-Za-z]{3,9} \d\d?, \d")
_LOOKS_LIKE_A_MONTH = re.compile(r"(19|20)\d\d[-/]\d\d|(\d\d/|[A-Za-z]{3,9}[- ])(19|20)\d\d")
MONTH_FORMS = ("yyyy-MM", "yyyy/MM", "MM/yyyy", "MMM yyyy", "MMM-yyyy")
_DAYS_AND_TIME = re.compile(r"(-?\d{1,6}) days?(?:,? \+?(\d[\d:.]+))?")  # As pandas writes it.
_TIME = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:\s?([AP])M)?", re.IGNORECASE)
_DAY_FORMS = (
    *("dd.MM.{}", "dd/MM/{}", "MM/dd/{}", "dd-MM-{}", "MM-dd-{}"),
    *("dd-MMM-{}", "dd MMM {}", "MMM dd, {}"),
)
_TIME_FORMS = ("HH:mm", "HH:mm:ss", "HH:mm:ss.SSS", "HH:mm:ssXXX", "HH:mm:ss.SSSXXX")


def as_java_reads(texts: Sequence[str], shapes: Shapes) -> NDArray[np.object_]:
    """The dates without padding, and with three digits for a fraction of a second."""
    spelled = np.fromiter(texts, object, len(texts))
    for code, shape in enumerate(shapes.distinct):
        if shape != shape.strip():
            spelled[shapes.places(code)] = [text.strip() for text in spelled[shapes.places(code)]]
        if fraction := _FRACTION.search(shape.strip()):
            (start, end), places = fraction.span(), shapes.places(code)
            cut, zeros = min(start + 3, end), "0" * (3 - end + start)
            spelled[places] = [f"{text[:cut]}{zeros}{text[end:]}" for text in spelled[places]]
    return spelled


def patterns_of(text: str, named: str | None) -> list[str]:
    """The patterns that read `text` as a date: the named one, or else any common ones."""
    return fitting([named] if named else [], [text]) or fitting(_likely_patterns(text), [text])


def fitting(patterns: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Those of the patterns that read every one of these texts."""
    if not patterns:
        return []
    shapes = Shapes(texts)
    return [p for p in patterns if not np.isnan(date_pattern(p).milliseconds(shapes)).any()]


def shared_patterns(texts: Sequence[str], named: str | None) -> list[str]:
    """The patterns that read every one of these texts: the named one, or else common ones."""
    return fitting(patterns_of(texts[0], named), texts)


def parse_dates(texts: Sequence[str], named: str | None) -> list[float]:
    """Each text's milliseconds. Empty unless they all have one pattern, which is not in doubt."""
    if len(patterns := shared_patterns(texts, named)) != 1:
        return []
    return list(date_pattern(patterns[0]).milliseconds(Shapes(texts)).tolist())


@lru_cache(maxsize=2**17)  # Room for each second of a day.
def parse_time(text: str) -> float | None:
    """The seconds in a time of day, such as 8:17 PM, or in a span: 31:44:00, 1 days 07:44:00."""
    if span := _DAYS_AND_TIME.fullmatch(text.strip()):
        rest = parse_time(span[2] or "0:00")
        return None if rest is None else 86_400 * int(span[1]) + rest
    if not (match := _TIME.fullmatch(text.strip())):
        return None
    hours, seconds, half = int(match[1]), match[3], match[4]
    if hours > 12 if half else hours > 24 and not seconds:  # 59:30 would be minutes.
        return None
    if half:
        hours = hours % 12 + 12 * (half in "Pp")
    return 3600 * hours + 60 * int(match[2]) + float(seconds or 0)


def _likely_patterns(text: str) -> list[str]:
    """The common patterns that a date written like `text` could have."""
    if _LOOKS_LIKE_A_MONTH.fullmatch(text := text.strip()):
        return list(MONTH_FORMS)
    if not _LOOKS_LIKE_A_DATE.match(text):
        return []
    if re.match(r"\d{4}", text):
        days = ["yyyy-MM-dd", "yyyy/MM/dd", "yyyy.MM.dd"]
    elif re.search(r"\d{4}", text):
        days = [form.format("yyyy") for form in _DAY_FORMS]
    else:  # With dots or dashes, such a text is as likely a version or a code.
        days = ["dd/MM/yy", "MM/dd/yy", "dd-MMM-yy"]
    times = [joint + time for joint in (" ", "'T'") for time in _TIME_FORMS]
    return [day + time for day in days for time in ("", *times, " hh:mm a", " hh:mm:ss a")]
