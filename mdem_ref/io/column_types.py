"""A column's type, settled by all of its values, and their conversion to it."""

import math
import re
from collections.abc import Callable, Sequence
from copy import copy, deepcopy
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError, listed, note, option, shown, warn
from mdem_ref.base.labels import Attribute, Labels, is_doubtful_label, normalised, number_text
from mdem_ref.io.blocks import Cells, Column
from mdem_ref.io.dates import date_pattern, likely_patterns
from mdem_ref.io.limits import MAX_INFERRED_LABELS, MAX_LABEL_CHARACTERS, MAX_LABELS
from mdem_ref.io.numbers import (
    are_codes,
    is_missing_marker,
    parse_amount,
    parse_number,
    parse_number_or_amount,
    resembles_number,
)
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.survey import MAX_CLASS_CODES, Survey

_LOST_AS_FLOAT = re.compile(r"0\d+|[+-]?\d{16,}", re.ASCII)  # Such as 007, or a long id.
_FEW = 10


class ColumnTyper:
    """`add` sees every chunk, `settle` then gives the type, and `convert` follows it.

    Args:
        stored: The column as its format stores it; None where a format has only texts. Texts that
            are stored as such are never numbers or dates. With labels, the values are their codes.
    """

    def __init__(
        self, name: str, stored: Attribute | None, source: str | None, options: ReadOptions
    ) -> None:
        self.attribute, self.stored = stored or Attribute(name), stored
        self.known: Attribute | None = None  # As a saved model has it.
        self.expected: str | None = None  # A kind that the user or a saved model asks for.
        self.is_class = self.is_unused = self.keeps_spelling = self.read_as_text = False
        self.survey = Survey(is_text=bool(self.attribute.labels))
        self.has_all_texts = True
        self.markers: dict[str, None] = {}
        self.date_format = options.date_format
        self._source, self._missing = source, options.missing
        self.decimal: str | None = "."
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
        """Whether a reader must give it as texts, and not as numbers."""
        if stored := self.stored:
            is_text = stored.kind in ("nominal", "string") or self.expected == "nominal"
            return is_text and not stored.labels
        asked = "nominal" in (self.expected, self.attribute.kind) or self.read_as_text
        return asked or self.keeps_spelling or self._words > 0 or bool(self.units)

    def follow(self, known: Attribute | None) -> None:
        """Expect the type that a saved model has for this column; None if it has no such column."""
        self.known, self.is_unused = known, known is None
        if known is None or self.stored:
            return
        if known.kind == "date":
            self.date_format, self.read_as_text = self.date_format or known.date_format, True
        elif known.kind == "numeric" or not are_codes(known.labels):
            self.expected = known.kind

    def _note_spelling(self, text: str | None) -> None:
        self.keeps_spelling |= text is not None and _LOST_AS_FLOAT.fullmatch(text) is not None

    def note_sample(self, texts: Sequence[str | None]) -> None:
        """Takes in the first texts. With a word in the first row, the column is read as text."""
        for text in texts:
            self._note_spelling(text)
        if texts and texts[0] is not None and parse_number(texts[0], self.decimal) is None:
            self.read_as_text = not is_missing_marker(texts[0])

    @property
    def ends_in_its_sum(self) -> bool | None:
        """Whether the last number is the sum of the others. None without one, or with too few."""
        last = self.survey.last
        if math.isnan(last) or self._numbers <= _FEW:
            return None
        return last != 0 and math.isclose(last, self._sum - last, rel_tol=1e-3)

    def add(self, column: Column, lines: Ints) -> None:
        if self.stored:
            if not isinstance(column, Cells):
                self.survey.add(self._without_missing_codes(column))
            elif self.stored.kind != "string" or self.expected == "nominal":
                self._add_labels(column)
            return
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
        if self.known and self.known.kind == "date" and self.date_format:  # 20240105 is no number.
            parse = date_pattern(self.date_format).milliseconds
            pairs = zip(column.texts, values, strict=True)
            values = [None if v is None or parse(t or "") is not None else v for t, v in pairs]
        counts = np.bincount(column.codes, minlength=len(values)).tolist()
        for code, (text, value) in enumerate(zip(column.texts, values, strict=True)):
            if text is None or value is not None:
                self._note_spelling(text)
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
                self._patterns = self._patterns_of(text)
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

    def _patterns_of(self, text: str) -> list[str]:
        """The forms that a column's first date may have. The one that was named comes first."""
        named = self._dates_among([self.date_format] if self.date_format else [], text)
        return named or self._dates_among(likely_patterns(text), text)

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
        codes = [code for code in self._parsed(list(self._missing)) if code is not None]
        if not codes or self.attribute.kind != "numeric":
            return numbers
        return np.where(np.isin(numbers, codes), np.nan, numbers)

    def settle(self) -> None:
        if self.stored:
            if not self.needs_text or (self.stored.kind == "string" and not self.expected):
                return
        elif self.expected != "nominal":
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
        fix = f"Write them all in one unit, or use the column as labels with {option('nominal')}."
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
                    warn(
                        f"{both} are one number. If they are labels, use {option('nominal')}.",
                        self._source,
                    )
                return not self.is_class
        return True

    def _settle_date(self) -> bool:
        assert self._patterns
        if len(self._patterns) == 1:
            self.attribute = Attribute(self.name, "date", date_format=self._patterns[0])
            self.keeps_spelling = True
        elif not self.is_unused:
            raise self._date_doubt(*self._first_word)
        return len(self._patterns) == 1

    def _date_doubt(self, text: str, line: int) -> DataError:
        choices = " or ".join(option("date_format", each) for each in self._patterns or ())
        cause = f"{shown(text)} in {shown(self.name)} may have the day or the month first."
        return DataError(f"{cause} Say which with {choices}.", self._source, line)

    def _question_words(self) -> None:
        """Refuses, or warns of, words among numbers: a few are likelier slips than labels."""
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
            fix = "Correct it," if is_value else f"Correct it, or name it with {option('missing')},"
            fix += (
                "" if self.expected else f" or use the column as labels with {option('nominal')},"
            )
            fix += f" or check {option('decimal')}."
            if self._words == 1:
                fix += " If the line holds units, totals or a note, remove it."
            cause = f"{shown(text)} is not a plain number, but {name} {held}."
            raise DataError(f"{cause} {fix}", self._source, line)
        if 2 * (self._numbers + self._near_numbers) >= filled and (self._numbers or not is_value):
            cause = f"{name} is read as labels, since {shown(text)} is not a plain number."
            fix = "" if is_value else f" If that means missing, name it with {option('missing')}."
            warn(cause + fix, self._source, line)
        elif doubtful := list(filter(is_doubtful_label, self.markers)):
            cause = f"{listed(doubtful)} in {name} is read as a label."
            warn(f"{cause} If it means missing, name it with {option('missing')}.", self._source)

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
            if self.attribute.kind == "nominal":
                return np.nan_to_num(column, nan=-1).astype(np.int64)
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

    def at_once(self, column: Column, lines: Ints) -> tuple["ColumnTyper", Any]:
        """For a pipe: a typer that has seen this chunk too, and the chunk in its known type.

        Each value is judged by the earlier ones alone, and a chunk lists only its own labels. A
        chunk with a bad row is read again without it, so this typer stays as it was.
        """
        kind = self.known.kind if self.known else "string"
        typer = deepcopy(self) if kind == "numeric" and isinstance(column, Cells) else copy(self)
        if kind == "numeric" or not isinstance(column, Cells):
            typer.add(column, lines)
            typer.settle()
        elif kind == "date":
            typer._settle_dates_at_once(column, lines)
        elif kind == "nominal":
            column = Cells(list(map(self._known_label, column.texts)), column.codes)
            labels = tuple(dict.fromkeys(text for text in column.texts if text is not None))
            typer._labels = {label: code for code, label in enumerate(labels)}
            typer.attribute = Attribute(self.name, "nominal", labels)
        else:
            typer.attribute = Attribute(self.name, "string")
        return typer, typer.convert(column)

    def _settle_dates_at_once(self, column: Cells, lines: Ints) -> None:
        """The first date settles the form: that of training, or else the only one that fits."""
        for code, text in enumerate(column.texts):
            if text is None or is_missing_marker(text):
                continue
            self._patterns = self._dates_among(self._patterns or self._patterns_of(text), text)
            if len(self._patterns) != 1:
                line = int(lines[column.first_row(code)])
                cause = f"{shown(text)} in {shown(self.name)} is no date of the usual form."
                cause += f" Correct it, or give {option('date_format')}."
                raise (
                    self._date_doubt(text, line)
                    if self._patterns
                    else DataError(cause, self._source, line)
                )
        self.attribute = Attribute(
            self.name, "date", date_format=next(iter(self._patterns or ()), None)
        )

    def _known_label(self, text: str | None) -> str | None:
        """The label that a text stands for, whichever other texts its chunk may hold."""
        assert self.known
        if text is None or text in (known := Labels.of(self.known.labels)).codes:
            return text
        if self.expected != "nominal":  # Its labels are codes, so it is read as numbers are.
            if is_missing_marker(text):
                note(f"{shown(text)} is read as missing in {shown(self.name)}.", self._source)
                return None
            number = parse_number(text, self.decimal)
            return text if number is None else number_text(number + 0.0)
        if (label := known.spelling_of(text)) is None:
            return text
        note(
            f"{shown(text)} in {shown(self.name)} is taken as the label {shown(label)}.",
            self._source,
        )
        return str(label)

    def spelling(self, column: Cells) -> Any:
        if self.attribute.kind == "date":
            texts = [None if not t or is_missing_marker(t) else t.strip() for t in column.texts]
        else:
            texts = [t if t and _LOST_AS_FLOAT.fullmatch(t) else None for t in column.texts]
        return column.expand(texts, object)
