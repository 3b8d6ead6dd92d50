"""Numbers as people write them: with either decimal mark, and perhaps in groups of thousands."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import compress
from typing import NamedTuple

import numpy as np

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.labels import PROGRAMS_MARKERS
from mdem_ref.base.shapes import Shapes, whole_numbers

# These mean missing only among numbers or dates. Among labels, None or - may well be one.
_MISSING_MARKERS = PROGRAMS_MARKERS.union(
    {"", "?", "n.a.", "none", "nil", "missing", ".", "..", "-", "--", "–", "\N{EM DASH}"}
)
_MARKERS_SHAPES = frozenset(Shapes(list(_MISSING_MARKERS)).distinct)
_SPACERS = " \xa0\u202f\u2009'\u2019"


def _number_pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}([{grouping}{_SPACERS}])\d{{3}}(?:\1\d{{3}})*|\d++"
    mantissa = rf"(?:{whole})(?:[{decimal}]\d*+)?|[{decimal}]\d++"
    return re.compile(rf"[+−-]?(?:(?:{mantissa})(?:e[+−-]?\d++)?|inf|infinity)", re.I | re.ASCII)


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_PLAIN = {
    mark: str.maketrans({"−": "-", mark: "."} | dict.fromkeys(other + _SPACERS))
    for mark, other in (".,", ",.")
}
_ONLY_WITH_A_POINT = re.compile(r"-?\d++\.(?:\d\d?|\d{4,})", re.ASCII)  # The usual case.
_DECORATED = re.compile(
    r"[-+(<>~=≤≥$€£¥ ]{0,3}(?:[A-Z]{3} )?[.,]?\d[\d.,' \xa0]*+(?:[%$€£¥°)*-]|[A-Za-zµ°/]{1,5})?"
)
_CURRENCY = (
    r"(?:[A-Z]{1,2}\$|[$¢£¥\u20a0-\u20c0฿円元]|kr\.?|zł|Kč|Ft|Rs\.?"
    r"|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD|CNY|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|ZAR|KRW|SGD|HKD)"
)
_AMOUNT = re.compile(
    rf"(?P<sign>[-−+(]?)\s?(?P<before>{_CURRENCY}|%)?\s*+(?P<later_sign>[-−+(]?)"
    rf"(?P<number>[\d.,](?:[\d.,{_SPACERS}]*\d)?)(?P<early_end>\)?)"
    rf"\s?(?P<after>{_CURRENCY}|%)?(?P<end>\)?)"
)
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY})\s*-|-\s*({_CURRENCY})")  # As Excel shows 0.
_EXPONENT = re.compile(r"[eE][+−-]?1")
_MAY_BE_A_VALUE = re.compile(  # Of a shape. One try at this spares a plain word many others.
    rf"\s*+(?:{_DECORATED.pattern}|{_AMOUNT.pattern}|{_ACCOUNTING_ZERO.pattern}"
    rf"|[+−-]?(?:[1.,{_SPACERS}]++(?:[eE][+−-]?1++)?|(?i:inf|infinity))"
    rf"|(?i:true|false|{'|'.join(map(re.escape, sorted(_MARKERS_SHAPES)))}))\s*+"
)
_WORTH_AN_ARRAY = 20
_DIALLED = re.compile(r"[+0]\d{7,}", re.ASCII)
_DOTTED = re.compile(r"\d+\.\d\d?", re.ASCII)
_FEW_CODES = 30
_ALWAYS_WITH_POINTS = ("$", "US$", "£", "¥", "₹")


def parse_number(text: str, decimal: str | None) -> float | None:
    """The number, or None. Without a known decimal mark, a text with a comma is no number."""
    if decimal is None and "," in text:
        return None
    text, decimal = text.strip(), decimal or "."
    return float(text.translate(_PLAIN[decimal])) if _PATTERNS[decimal].fullmatch(text) else None


def parse_amount(text: str, decimal: str | None) -> tuple[float, str] | None:
    """The number and the unit of a text such as -$1,200, (5.00 €) or 12 %, which is 0.12."""
    if (match := _AMOUNT.fullmatch(text.strip())) is None:
        zero = _ACCOUNTING_ZERO.fullmatch(text.strip())
        return (0.0, zero[1] or zero[2]) if zero else None
    if bool(match["before"]) == bool(match["after"]):
        return None
    sign, end = match["sign"] + match["later_sign"], match["early_end"] + match["end"]
    if len(sign) > 1 or end != ")" * (sign == "("):
        return None
    if (value := parse_number(match["number"], decimal)) is None:
        return None
    unit = match["before"] or match["after"]
    if unit == "%":
        value = float(Decimal(repr(value)).scaleb(-2))  # Dividing would round twice.
    return (value if sign in ("", "+") else -value), unit


def parse_number_or_amount(text: str, decimal: str | None) -> float | None:
    if (number := parse_number(text, decimal)) is not None:
        return number
    amount = parse_amount(text, decimal)
    return None if amount is None else amount[0]


class Numbers(NamedTuple):
    """What some texts are as numbers. The keys are indices of shapes, in first-seen order."""

    values: Floats  # `parse_number_or_amount` of each text, or NaN.
    units: dict[int, str]  # Of the amounts.
    markers: Bools  # Which texts would mean missing among numbers.
    others: dict[int, str]  # The shapes of texts that are no number, but may be no plain word.


def parse_numbers(texts: Sequence[str], shapes: Shapes, decimal: str | None) -> Numbers:
    values, units, others = np.full(len(texts), np.nan), {}, {}
    for code in compress(range(len(shapes)), map(_MAY_BE_A_VALUE.fullmatch, shapes.distinct)):
        if (ones := parse_number(shape := shapes.distinct[code], decimal)) is None:
            if (amount := parse_amount(shape, decimal)) is None:
                others[code] = shape
                continue
            ones, units[code] = amount
        count, places = shape.count("1"), shapes.places(code)
        if len(places) < _WORTH_AN_ARRAY or not 0 < count <= 15 or _EXPONENT.search(shape):
            values[places] = [parse_number_or_amount(texts[i], decimal) for i in places.tolist()]
        else:  # Both sides of this division are exact, so it rounds as reading the text does.
            scale, digits = (
                10 ** round(math.log10(int("1" * count) / abs(ones))),
                shapes.digits(code),
            )
            values[places] = np.copysign(whole_numbers(digits) / float(scale), ones)
            if parse_number_or_amount(shape.replace("1", "0", 1), decimal) is None:  # As 0,125.
                values[places[digits[0] == 0]] = np.nan
        if np.isnan(values[places]).any():
            others[code] = shape
    markers = np.zeros(len(texts), bool)
    for code, shape in others.items():
        if shape.strip().lower() in _MARKERS_SHAPES:
            places = shapes.places(code)
            markers[places] = [is_missing_marker(texts[i]) for i in places.tolist()]
    return Numbers(values, units, markers, others)


def is_number(text: str | None) -> bool:
    """Whether it is a number with either decimal mark, perhaps with a currency or per cent."""
    return text is not None and any(parse_number_or_amount(text, m) is not None for m in ".,")


def are_integers(labels: Iterable[str]) -> bool:
    """Whether all are whole numbers that a float holds. They are then matched so: 1.0 is 1."""
    with suppress(ValueError):
        return all(str(int(label)) == label and abs(int(label)) < 2**53 for label in labels)
    return False


def padded_code(texts: Sequence[str]) -> str | None:
    """A text such as 09268, if zeros fill these whole numbers to a width, as in codes."""
    if len(phones := list(filter(_DIALLED.fullmatch, texts))) > 0.9 * len(texts):
        return phones[0]
    digits = [text for text in texts if text.isdigit() and text != "0"]
    code = min((text for text in digits if text[0] == "0"), key=len, default=None)
    if code is None or len(texts) - len(digits) > 2:  # Such as 0 and -1 for unknown.
        return None
    return code if min(map(len, digits)) == len(code) else None


def dotted_code(texts: Collection[str]) -> str | None:
    """A text such as 038.9, or 3.10 beside 3.1, if no format of numbers would write them all."""
    dotted = dict.fromkeys(filter(_DOTTED.fullmatch, texts))
    short = [text for text in dotted if text[-2] == "."]
    if not 0 < len(short) < len(dotted):  # A fixed width has a fixed number of decimals.
        return None
    width = min(text.index(".") for text in dotted)
    padded = [text for text in dotted if text[0] == "0" and text.index(".") == width > 1]
    twins = [f"{text}0" for text in short if f"{text}0" in dotted]
    # Where files of two precisions were joined, most values have a twin.
    are_versions = len(texts) <= _FEW_CODES and 2 * len(twins) <= len(short)
    return next(iter(padded + twins * are_versions), None)


def is_missing_marker(text: str) -> bool:
    return text.strip().lower() in _MISSING_MARKERS


def resembles_number(text: str) -> bool:
    """Whether it is a number with a sign or unit, such as 12%, $5, <0.1 or 3 kg."""
    return _DECORATED.fullmatch(text) is not None


def decimal_mark(texts: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that most of these numbers need, if any; and one that reads both ways, if any."""
    votes, doubtful = {".": 0, ",": 0}, None
    for text in texts:
        if "." not in text and "," not in text:
            continue
        if _ONLY_WITH_A_POINT.fullmatch(text):
            votes["."] += 1
            continue
        by_point, by_comma = parse_number(text, "."), parse_number(text, ",")
        if by_point is None and by_comma is None:
            by_point, by_comma = (parse_number_or_amount(text, mark) for mark in ".,")
            groups = "." not in text and text.lstrip("-−( ").startswith(_ALWAYS_WITH_POINTS)
            by_comma = None if groups and by_point is not None else by_comma
        if by_point != by_comma:
            if by_point is None or by_comma is None:
                votes["," if by_point is None else "."] += 1
            elif doubtful is None or "," in text:
                doubtful = text
    return (max(votes, key=votes.__getitem__) if any(votes.values()) else None), doubtful
