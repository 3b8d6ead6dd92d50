"""A CSV column's type, settled by all of its values, and their conversion to it."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats, Ints
from mdem_ref.core.errors import DataError, warn
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.csv.numbers import (
    is_doubtful_label,
    is_missing_marker,
    parse_amount,
    parse_number,
    parse_number_or_amount,
    resembles_number,
)
from mdem_ref.data.limits import MAX_INFERRED_LABELS, MAX_LABEL_CHARACTERS, MAX_LABELS
from mdem_ref.data.names import listed, normalised, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.survey import MAX_CLASS_CODES, Survey
from mdem_ref.data.text.dates import date_pattern, likely_patterns
from mdem_ref.data.text.fast_path import Cells, Column

_LOST_AS_FLOAT = re.compile(r"0\d+|[+-]?\d{16,}", re.ASCII)  # Such as 007, or a long id.
_FEW = 10


class CsvColumn:
    """`add` sees every chunk, `settle` then gives the type, and `convert` follows it."""

    def __init__(self, name: str, source: str, decimal: str | None, options: ReadOptions) -> None:
        self.attribute = Attribute(name)
        self.expected: str | None = None  # A kind that the user or a saved model asks for.
        self.is_class = self.is_unused = self.keeps_spelling = self.read_as_text = False
        self.was_date = False  # In training. A date such as 20240105 is then no number.
        self.survey = Survey()
        self.has_all_texts = True
        self.markers: dict[str, None] = {}
        self.date_format = options.date_format
        self._source, self.decimal = source, decimal
        codes = (parse_number(text, decimal) for text in options.missing)
        self._missing_codes = [code for code in codes if code is not None]
        self._labels: dict[str, int] = {}
        self._label_characters = 0
        self.units: dict[str, tuple[str, int]] = {}  # Of amounts, with the first text and its line.
        self._amounts = self._zeros = 0
        self._label_survey = Survey(is_text=True)
        self._numbers = self._words = self._near_numbers = 0
        self._distinct_words: set[int] = set()
        self._first_word = self._not_a_date = ("", 0)
        self._patterns: list[str] | None = None
        self._sum = 0.0
        self.ends_empty = False
        self.closing_word: str | None = None  # In the last row, and in no other.

    @property
    def name(self) -> str:
        return self.attribute.name

    @property
    def needs_text(self) -> bool:
        asked = "nominal" in (self.expected, self.attribute.kind) or self.read_as_text
        return asked or self.keeps_spelling or self._words > 0 or bool(self.units)

    def note_spelling(self, text: str | None) -> None:
        self.keeps_spelling |= text is not None and _LOST_AS_FLOAT.fullmatch(text) is not None

    def note_first(self, text: str | None) -> None:
        """A word in the first row spares the fast path a try at reading numbers."""
        if text is not None and parse_number(text, self.decimal) is None:
            self.read_as_text = not is_missing_marker(text)

    @property
    def ends_in_its_sum(self) -> bool | None:
        """None if the last row has no number here, or too few are above it to tell."""
        last = self.survey.last
        if math.isnan(last) or self._numbers <= _FEW:
            return None
        return last != 0 and math.isclose(last, self._sum - last, rel_tol=1e-3)

    def add(self, column: Column, lines: Ints) -> None:
        self.closing_word = None
        if isinstance(column, Cells):
            numbers = self._add_texts(column, lines)
            self._add_labels(column)
            self.ends_empty = len(numbers) > 0 and column.texts[column.codes[-1]] is None
        else:
            self.has_all_texts, numbers = False, column
            self.ends_empty = math.isnan(numbers[-1])
        numbers = self._without_missing_codes(numbers)
        was_whole = self.survey.whole
        self.survey.add(numbers)
        with np.errstate(all="ignore"):
            if math.isnan(total := np.add.reduce(numbers)):
                total = np.add.reduce(numbers := numbers[~np.isnan(numbers)])
        self._sum += float(total)
        self._numbers += len(numbers)
        self._zeros += int(np.count_nonzero(numbers == 0))
        if was_whole and np.maximum.reduce(np.abs(numbers), initial=0) >= 2**53:
            self.keeps_spelling = True

    def _add_labels(self, column: Cells) -> None:
        if self._has_few_labels:
            for text in column.texts:
                if text is not None and text not in self._labels:
                    self._labels[text] = len(self._labels)
                    self._label_characters += len(text)
            codes = [np.nan if text is None else self._labels[text] for text in column.texts]
            self._label_survey.add(column.expand(codes, np.float64))

    @property
    def _has_few_labels(self) -> bool:
        most = MAX_LABELS if self.expected == "nominal" else MAX_INFERRED_LABELS
        return len(self._labels) <= most and self._label_characters <= MAX_LABEL_CHARACTERS

    def _add_texts(self, column: Cells, lines: Ints) -> Floats:
        values = self._parsed(column.texts)
        if self.was_date and self.date_format:
            parse = date_pattern(self.date_format).milliseconds
            pairs = zip(column.texts, values, strict=True)
            values = [None if v is None or parse(t or "") is not None else v for t, v in pairs]
        counts = np.bincount(column.codes, minlength=len(values)).tolist()
        for code, (text, value) in enumerate(zip(column.texts, values, strict=True)):
            if text is None or value is not None:
                self.note_spelling(text)
                continue
            if is_missing_marker(text):
                self.markers[text] = None
                continue
            if amount := parse_amount(text, self.decimal):
                values[code], unit = amount
                if unit not in self.units:
                    self.units[unit] = text, int(lines[column.first_row(code)])
                self._amounts += counts[code] * (values[code] != 0)
                continue
            if not self._words:
                self._first_word = text, int(lines[column.first_row(code)])
                self._patterns = [self.date_format] if self.date_format else []
                if not self._dates_among(self._patterns, text):
                    self._patterns = likely_patterns(text)
            if self._patterns:
                self._patterns = self._dates_among(self._patterns, text)
                if not self._patterns and self._words:
                    self._not_a_date = text, int(lines[column.first_row(code)])
            if counts[code] == 1 and code == column.codes[-1] and text not in self._labels:
                self.closing_word = text
            self._words += counts[code]
            self._near_numbers += counts[code] * resembles_number(text)
            if len(self._distinct_words) <= _FEW:
                self._distinct_words.add(hash(text))
        numbers: Floats = column.expand(values, np.float64)
        return numbers

    @staticmethod
    def _dates_among(patterns: list[str], text: str) -> list[str]:
        return [each for each in patterns if date_pattern(each).milliseconds(text) is not None]

    def _parsed(
        self,
        texts: list[str | None],
        parse: Callable[[str, str | None], float | None] = parse_number,
    ) -> list[float | None]:
        return [None if text is None else parse(text, self.decimal) for text in texts]

    def _without_missing_codes(self, numbers: Floats) -> Floats:
        if not self._missing_codes:
            return numbers
        return np.where(np.isin(numbers, self._missing_codes), np.nan, numbers)

    def settle(self) -> None:
        if self.expected != "nominal":
            if not self._words and self._settle_amounts() and self._settle_numbers():
                return
            if self._patterns and not self._numbers and self._settle_date():
                return
            if self._words and not self.is_unused:
                self._question_words()
        self.survey, self.keeps_spelling = self._label_survey, False
        if self._has_few_labels:
            self.attribute = Attribute(self.name, "nominal", tuple(self._labels))
            if not self.is_unused:
                self._question_twins()
        elif self.expected == "nominal":
            cause = f"{shown(self.name)} has more labels than the limit, {MAX_LABELS:,},"
            cause += f" or over {MAX_LABEL_CHARACTERS // 2**20} MB of them."
            raise DataError(cause, self._source)
        else:
            self.attribute = Attribute(self.name, "string")

    def _settle_amounts(self) -> bool:
        """False where amounts are labels, as in a class of 0%, 50% and 100%."""
        if not self.units:
            return True
        if self.is_class and len(self._labels) <= min(MAX_CLASS_CODES, self._numbers / 2):
            return False
        (text, line), *others = self.units.values()
        name = shown(self.name)
        if others:
            cause, line = f"{name} mixes {shown(text)} and {shown(others[0][0])}.", others[0][1]
        elif "%" in self.units and self._amounts + self._zeros < self._numbers:
            cause = f"{name} mixes {shown(text)} and numbers without %, whose scale is not clear."
        else:
            return True
        if self.is_unused:
            return False
        fix = "Write them all in one unit, or use the column as labels with --nominal."
        raise DataError(f"{cause} {fix}", self._source, line)

    def _settle_numbers(self) -> bool:
        """False for a class with codes such as both 01 and 1, which only text keeps apart."""
        if not (self.keeps_spelling and self.survey.holds_codes):
            return True
        first: dict[float | None, str] = {}
        for text, code in zip(self._labels, self._parsed(list(self._labels)), strict=True):
            twin = first.setdefault(code, text)
            if code is None or not (_LOST_AS_FLOAT.fullmatch(text) or twin != text):
                continue
            if twin == text:
                self.survey.spellings[code] = text
            elif not self.is_unused:
                both = f"{shown(twin)} and {shown(text)} in {shown(self.name)}"
                if self.is_class:
                    warn(
                        f"{both} are two labels. If they mean one, spell them alike.", self._source
                    )
                else:
                    warn(f"{both} are one number. If they are labels, use --nominal.", self._source)
                return not self.is_class
        return True

    def _settle_date(self) -> bool:
        assert self._patterns
        if len(self._patterns) == 1:
            self.attribute = Attribute(self.name, "date", date_format=self._patterns[0])
            self.keeps_spelling = True
        elif not self.is_unused:
            text, line = self._first_word
            raise DataError(date_doubt(text, self.name, self._patterns), self._source, line)
        return len(self._patterns) == 1

    def _question_words(self) -> None:
        """A few words among numbers are likelier slips than labels."""
        text, line = self._first_word
        name, filled = shown(self.name), self._numbers + self._words
        if self._not_a_date[1]:
            cause = f"{name} is read as text, since {shown(self._not_a_date[0])} is no date like"
            warn(f"{cause} {shown(text)}.", self._source, self._not_a_date[1])
            return
        is_value = resembles_number(text)  # Such as <=50K, which does not mean missing.
        measured = not self.survey.whole or len(self.survey.codes) > _FEW
        measured &= not self.units or len(self._labels) > _FEW  # Not 10%, 20% and other.
        slips = len(self._distinct_words) <= 3 or self._words <= filled / 10
        with_units = self._near_numbers == self._words and len(self._labels) > _FEW
        if self.expected == "numeric" or (measured and slips) or with_units:
            held = "was numeric in training" if self.expected else "seems to hold numbers"
            fix = "Correct it," if is_value else "Correct it, or name it with --missing,"
            fix += "" if self.expected else " or use the column as labels with --nominal,"
            fix += " or check --decimal."
            if self._words == 1:
                fix += " If the line holds units, totals or a note, remove it."
            cause = f"{shown(text)} is not a plain number, but {name} {held}."
            raise DataError(f"{cause} {fix}", self._source, line)
        if 2 * (self._numbers + self._near_numbers) >= filled and (self._numbers or not is_value):
            cause = f"{name} is read as labels, since {shown(text)} is not a plain number."
            fix = "" if is_value else " If that means missing, name it with --missing."
            warn(cause + fix, self._source, line)
        elif doubtful := list(filter(is_doubtful_label, self.markers)):
            cause = f"{listed(doubtful)} in {name} is read as a label."
            warn(f"{cause} If it means missing, name it with --missing.", self._source)

    def _question_twins(self) -> None:
        first_spelling: dict[str, str] = {}
        for label in self._labels:
            if (twin := first_spelling.setdefault(normalised(label), label)) != label:
                cause = f"{shown(twin)} and {shown(label)} in {shown(self.name)} are two labels."
                warn(f"{cause} If they mean one, spell them alike.", self._source)
                return
        if spaced := next((label for label in self._labels if "\xa0" in label), None):
            cause = f"{shown(spaced)} in {shown(self.name)} keeps its non-breaking space."
            warn(f"{cause} It will not match a label with a plain one.", self._source)

    def convert(self, column: Column) -> Any:
        """A chunk of the column in its settled type, as `build_frame` takes it."""
        if not isinstance(column, Cells):
            return self._without_missing_codes(column)
        kind, texts = self.attribute.kind, column.texts
        if kind == "nominal":
            return column.expand([-1 if t is None else self._labels[t] for t in texts], np.int64)
        if kind == "string":
            return column.expand(texts, object)
        if kind == "date":
            parse = date_pattern(self.attribute.date_format).milliseconds
            return column.expand([parse(text) if text else None for text in texts], np.float64)
        numbers = self._parsed(texts, parse_number_or_amount if self.units else parse_number)
        return self._without_missing_codes(column.expand(numbers, np.float64))

    def spelling(self, column: Cells) -> Any:
        if self.attribute.kind == "date":
            texts = [None if not t or is_missing_marker(t) else t.strip() for t in column.texts]
        else:
            texts = [t if t and _LOST_AS_FLOAT.fullmatch(t) else None for t in column.texts]
        return column.expand(texts, object)


def date_doubt(text: str, column: str, patterns: list[str]) -> str:
    """Why a date that fits several patterns is refused."""
    choices = " or ".join(f'--date-format "{each}"' for each in patterns)
    cause = f"{shown(text)} in {shown(column)} may have the day or the month first."
    return f"{cause} Say which with {choices}."
