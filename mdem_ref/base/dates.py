"""Times of day, and dates in a pattern of Java's SimpleDateFormat, as ARFF declares them."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache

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
_EPOCH = datetime(1970, 1, 1)
_GREGORIAN_START = datetime(1582, 10, 15)


class DatePattern:
    """Raises ValueError, with the cause, for a pattern that it cannot follow."""

    def __init__(self, pattern: str) -> None:
        pieces = [match[0] for match in _PIECE.finditer(pattern)]
        self._short_year = "yy" in pieces or "y" in pieces
        self._letters: list[str] = []
        regex = ""
        for piece, following in zip(pieces, [*pieces[1:], " "], strict=False):
            letter = _SAME_AS.get(piece[0], piece[0])
            if piece == "'":
                raise ValueError("it has a quote that is never closed")
            if not (letter.isascii() and letter.isalpha()):
                literal = piece[1:-1] if len(piece) > 2 else piece
                regex += re.escape(literal.replace("''", "'"))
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

    def milliseconds(self, text: str) -> float | None:
        """Since 1970 in UTC, or None if `text` is not such a date."""
        if not (match := self._regex.fullmatch(text) or self._regex.fullmatch(text.strip())):
            return None
        fields = dict(zip(self._letters, match.groups(), strict=True))
        try:
            moment = self._moment(fields)
            offset = _zone_minutes(fields.get("z", "Z"))
        except (ValueError, KeyError, OverflowError):
            return None
        elapsed = moment - _EPOCH + _julian_shift(moment) - timedelta(minutes=offset)
        return float(elapsed // timedelta(milliseconds=1))

    def _moment(self, fields: dict[str, str]) -> datetime:
        year = int(fields.get("y", 1970))
        if self._short_year and len(fields["y"]) == 2:
            earliest = datetime.now(UTC).year - 80
            year = earliest + (year - earliest) % 100
        month = fields.get("M", "1")
        moment = datetime(
            year,
            int(month) if month.isdigit() else _name_number(month, _MONTHS),
            int(fields.get("d", 1)),
            _hour(fields),
            int(fields.get("m", 0)),
            int(fields.get("s", 0)),
            int(fields.get("S", 0)) * 1000,
        )
        if "D" in fields:
            moment = moment.replace(month=1, day=1) + timedelta(days=int(fields["D"]) - 1)
        weekday = _name_number(fields["E"], _DAYS) if "E" in fields else int(fields.get("u", 0))
        if moment.year != year or weekday not in (0, moment.isoweekday()):
            raise ValueError
        return moment


@lru_cache(maxsize=256)
def date_pattern(pattern: str | None) -> DatePattern:
    return DatePattern(pattern or DEFAULT_PATTERN)


def _is_number(piece: str) -> bool:
    letter = _SAME_AS.get(piece[0], piece[0])
    return letter in _NUMBERS and not (letter == "M" and len(piece) > 2)


def _name_number(word: str, names: tuple[str, ...]) -> int:
    return [word.lower() in (name, name[:3]) for name in names].index(True) + 1


def _hour(fields: dict[str, str]) -> int:
    afternoon = 12 * (fields.get("a", "").upper() == "PM")
    for letter, lowest, span in (("H", 0, 24), ("k", 1, 24), ("K", 0, 12), ("h", 1, 12)):
        if letter in fields:
            hour = int(fields[letter])
            if not lowest <= hour < lowest + span:
                raise ValueError
            if span == 12:
                return hour % 12 + afternoon
            if "a" in fields and (hour % 24 >= 12) != bool(afternoon):
                raise ValueError
            return hour % 24
    return afternoon


def _zone_minutes(zone: str) -> int:
    if not (match := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone)):
        return 60 * _ZONE_HOURS[zone.upper()]
    return int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0))


def _julian_shift(moment: datetime) -> timedelta:
    """Java reads a date before October 1582 in the Julian calendar."""
    if moment >= _GREGORIAN_START:
        return timedelta()
    centuries = (moment.year - (moment.month < 3)) // 100
    return timedelta(days=centuries - centuries // 4 - 2)


_LOOKS_LIKE_A_DATE = re.compile(r"\d{1,4}[-./ ]\w{1,9}[-./ ]\d|[A-Za-z]{3,9} \d\d?, \d")
_LOOKS_LIKE_A_MONTH = re.compile(r"(19|20)\d\d[-/]\d\d|(\d\d/|[A-Za-z]{3,9}[- ])(19|20)\d\d")
MONTH_FORMS = ("yyyy-MM", "yyyy/MM", "MM/yyyy", "MMM yyyy", "MMM-yyyy")
_DAYS_AND_TIME = re.compile(r"(-?\d{1,6}) days?(?:,? \+?(\d[\d:.]+))?")  # As pandas writes it.
_TIME = re.compile(r"(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?:\s?([AP])M)?", re.IGNORECASE)
_FRACTION = re.compile(r"(?<=:\d\d\.)(?!\d{3}(?!\d))\d+")
_DAY_FORMS = (
    *("dd.MM.{}", "dd/MM/{}", "MM/dd/{}", "dd-MM-{}", "MM-dd-{}"),
    *("dd-MMM-{}", "dd MMM {}", "MMM dd, {}"),
)
_TIME_FORMS = ("HH:mm", "HH:mm:ss", "HH:mm:ss.SSS", "HH:mm:ssXXX", "HH:mm:ss.SSSXXX")


def parse_date(text: str, pattern: str | None) -> float | None:
    """The milliseconds of a date outside ARFF, or None if `text` is not such a date."""
    return date_pattern(pattern).milliseconds(with_milliseconds(text))


def with_milliseconds(text: str) -> str:
    """With three digits for a fraction of a second. Java would read .5 as 5 milliseconds."""
    return _FRACTION.sub(lambda digits: f"{digits[0]}00"[:3], text) if "." in text else text


def patterns_of(text: str, named: str | None) -> list[str]:
    """The patterns that read `text` as a date: the named one, or else any common ones."""
    return fitting([named] if named else [], text) or fitting(_likely_patterns(text), text)


def fitting(patterns: Iterable[str], text: str) -> list[str]:
    return [each for each in patterns if parse_date(text, each) is not None]


def shared_patterns(texts: Sequence[str], named: str | None) -> list[str]:
    """The patterns that read every one of these texts."""
    patterns = patterns_of(texts[0], named)
    for text in texts:
        patterns = fitting(patterns, text)
    return patterns


def parse_dates(texts: Sequence[str], named: str | None) -> list[float | None] | None:
    """Each text's milliseconds, if they all have one pattern and it is not in doubt."""
    patterns = shared_patterns(texts, named)
    return [parse_date(text, patterns[0]) for text in texts] if len(patterns) == 1 else None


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
