"""A column's type, settled by all of its values, and their conversion to it."""

import re
from collections.abc import Iterable, Sequence
from copy import copy, deepcopy
from decimal import Decimal
from functools import cached_property
from itertools import compress, islice
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.dates import (
    MONTH_FORMS,
    as_java_reads,
    parse_dates,
    parse_time,
    patterns_of,
)
from mdem_ref.base.errors import DataError, listed, note, option, shown, warn
from mdem_ref.base.labels import Attribute, Labels, is_doubtful_label, number_text, truth
from mdem_ref.base.shapes import joined
from mdem_ref.io.limits import MANY_LABELS, MAX_LABEL_CHARACTERS, MAX_LABELS
from mdem_ref.io.numbers import (
    are_integers,
    dotted_code,
    is_missing_marker,
    padded_code,
    parse_number,
    resembles_number,
)
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.raw_columns import Cells, Column
from mdem_ref.io.spellings import Spellings, question_twins
from mdem_ref.io.survey import MAX_CLASS_CODES, Survey, are_codes

# Such as 007, 038.9, a phone number or a long id.
_LOST_AS_FLOAT = re.compile(r"0\d+(\.\d+)?|\+\d{8,}|-?\d{16,}", re.ASCII)
_ANY_LOST_AS_FLOAT = re.compile(rf"\0(?:{_LOST_AS_FLOAT.pattern})\0", re.ASCII)
_FEW = 10


class ColumnTyper:
    """`add` sees every chunk, `settle` then gives the type, and `convert` follows it.

    Args:
        stored: The column as its format declares it; None if its values must show its type. With
            labels, the values are their codes.
    """

    def __init__(
        self, name: str, stored: Attribute | None, source: str | None, options: ReadOptions
    ) -> None:
        self.attribute, self.stored = stored or Attribute(name), stored
        self.known: Attribute | None = None  # As a saved model has it.
        self.expected: str | None = None  # A kind that the user or a saved model asks for.
        self.is_class = self.is_unused = self.keeps_spelling = self.read_as_text = False
        self.is_text = False  # Its format stores it as text, though it has types for numbers.
        self.holds_times = False  # Every word so far is a time of day.
        self.code: str | None = None  # One such as 09268, for which its numbers are labels.
        self.survey = Survey(is_text=bool(self.attribute.labels))
        self.has_all_texts, self._is_questioned = True, False
        self.markers: dict[str, None] = {}
        self.date_format = options.date_format
        self._source, self._missing = source, options.missing
        self.decimal: str | None = "."
        self._texts = Spellings()
        self.units: dict[str, tuple[str, int]] = {}  # Of amounts, with the first text and its line.
        self._amounts = self._zeros = 0
        self._numbers = self._words = self._near_numbers = 0
        self._distinct_words: set[str] = set()
        self._first_word = self._first_number = self._not_a_date = ("", 0)
        self._patterns: list[str] | None = None

    @property
    def name(self) -> str:
        return self.attribute.name

    @property
    def needs_text(self) -> bool:
        """Whether a reader must give it as texts, and not as numbers."""
        if stored := self.stored:
            is_text = stored.kind in ("nominal", "string") or self.expected == "nominal"
            return is_text and not stored.labels
        asked = self.is_text or self.read_as_text or self.expected == "nominal"
        asked |= self.attribute.kind != "numeric"
        return asked or self.keeps_spelling or self._words > 0 or bool(self.units)

    @property
    def may_hold_dates(self) -> bool:
        return bool(self._patterns)

    def follow(self, known: Attribute | None) -> None:
        """Expect the type that a saved model has for this column; None if it has no such column."""
        self.known, self.is_unused = known, known is None
        if known is None or self.stored:
            return
        if known.kind == "date":
            self.date_format, self.read_as_text = self.date_format or known.date_format, True
        elif known.kind == "numeric" or not are_integers(known.labels):
            self.expected = known.kind

    def _note_spellings(self, texts: Iterable[str]) -> None:
        if not self.keeps_spelling:
            self.keeps_spelling = bool(_ANY_LOST_AS_FLOAT.search(joined(list(texts))))

    def note_sample(self, texts: Sequence[str | None]) -> None:
        """Takes in the first texts. With a word in the first row, the column is read as text."""
        self._note_spellings(distinct := set(filter(None, texts)))
        if len(distinct) <= min(MAX_CLASS_CODES, len(texts) / 2) and dotted_code(distinct):
            self.keeps_spelling = True
        if texts and texts[0] is not None and parse_number(texts[0], self.decimal) is None:
            self.read_as_text = not is_missing_marker(texts[0])

    def add(self, column: Column, lines: Ints) -> None:
        if self.stored:
            if not isinstance(column, Cells):
                self.survey.add(self._without_missing_codes(column))
            elif self.stored.kind != "string" or self.expected == "nominal":
                self._texts.add(column)
            return
        if not isinstance(column, Cells):
            self.has_all_texts = False
            self._add_numbers(column)
        elif self._is_plain_text:
            self._texts.add(column)
        else:
            self._add_texts(column, lines)
            self._texts.add(column)
        are_values = self._patterns or not (self.is_text or self._words or self.survey.whole)
        if are_values and self.expected != "nominal" and len(self._texts) > MANY_LABELS:
            # Dates and measurements are not worth listing.
            self._texts.is_complete = self._texts.is_complete and bool(self._dotted_code)

    def _add_numbers(self, numbers: Floats) -> None:
        numbers, was_whole = self._without_missing_codes(numbers), self.survey.whole
        self.survey.add(numbers)
        self._numbers += len(numbers) - int(np.count_nonzero(np.isnan(numbers)))
        self._zeros += int(np.count_nonzero(numbers == 0))
        if was_whole and np.fmax.reduce(np.abs(numbers), initial=0) >= 2**53:
            self.keeps_spelling = True

    def _add_texts(self, column: Cells, lines: Ints) -> None:
        shapes, (_, units, is_marker, _) = column.shapes, column.numbers(self.decimal)
        values = self._values(column)
        if self.known and self.known.kind == "date" and self.date_format:  # 20240105 is no number.
            values = np.where(np.isnan(column.dates(self.date_format)), values, np.nan)
        is_word = np.isnan(values)
        if has_numbers := not is_word.all():
            self._note_spellings(compress(column.filled, (~is_word).tolist()))
            is_plain = ~np.isnan(self._without_missing_codes(values)) & ~shapes.among(units)
            if not self._first_number[1] and is_plain.any():
                self._first_number = column.first(is_plain, lines)
            for code, unit in units.items():
                if len(amounts := shapes.places(code)[~is_word[shapes.places(code)]]):
                    self.units.setdefault(unit, column.first(int(amounts[0]), lines))
                    self._amounts += int(column.counts[amounts] @ (values[amounts] != 0))
        self.markers |= {
            t: None for i in np.flatnonzero(is_marker) if (t := column.texts[i]) is not None
        }
        if (is_word := is_word & ~is_marker).any():
            self._add_words(column, is_word, lines)
        if has_numbers or self.holds_times or not self._words:  # Labels and dates need no survey.
            self._add_numbers(column.expand(values, np.float64))

    def _add_words(self, column: Cells, is_word: Bools, lines: Ints) -> None:
        """Takes in the texts that are no numbers, though they may be dates or times."""
        shapes, others = column.shapes, column.numbers(self.decimal).others
        if not self._words:
            self._first_word = column.first(is_word, lines)
            self._patterns = patterns_of(self._first_word[0], self.date_format)
            self.holds_times = not self._patterns
        if self.holds_times:
            self.holds_times = None not in map(parse_time, compress(column.filled, is_word))
        if self._patterns:
            is_month = self._patterns[0] in MONTH_FORMS  # Or a season, such as 2011-12.
            if (misfit := self._narrow_patterns(column, is_word, lines)) and not is_month:
                self._not_a_date = misfit
        self._words += int(column.counts @ is_word)
        near = [code for code, shape in others.items() if resembles_number(shape)]
        self._near_numbers += int(column.counts @ (is_word & shapes.among(near)))
        if len(self._distinct_words) <= _FEW:
            self._distinct_words.update(islice(compress(column.filled, is_word), _FEW + 1))

    def _narrow_patterns(self, column: Cells, among: Bools, lines: Ints) -> tuple[str, int] | None:
        """Keeps the patterns that read these texts. Returns the text that leaves none, if any."""
        misfits = {each: among & np.isnan(column.dates(each)) for each in self._patterns or ()}
        self._patterns = [each for each, misfit in misfits.items() if not misfit.any()]
        if self._patterns:
            return None
        return column.first(max(int(each.argmax()) for each in (among, *misfits.values())), lines)

    def _values(self, column: Cells) -> Floats:
        """Each text as a number or an amount, or else NaN."""
        values, *_, others = column.numbers(self.decimal)
        if self.expected == "numeric" and any(truth(s) is not None for s in others.values()):
            truths = np.array(list(map(truth, column.filled)), np.float64)
            return np.where(np.isnan(values), truths, values)
        return values

    @property
    def _is_plain_text(self) -> bool:
        """Whether no further value can change what a column that is stored as text holds."""
        return self.is_text and self._words > 0 and not (self._patterns or self.holds_times)

    def _number(self, text: str | None) -> float | None:
        if text is None:
            return None
        number = parse_number(text, self.decimal)
        return truth(text) if number is None and self.expected == "numeric" else number

    @cached_property
    def _missing_codes(self) -> list[float]:
        """The values that the user named as missing. A float32 holds -999.9 only roughly."""
        if self.stored and self.stored.kind == "date":
            dates = (parse_dates([text], self.date_format) for text in self._missing)
            return [date for each in dates for date in each]
        numbers = (parse_number(text, self.decimal) for text in self._missing)
        codes = [number for number in numbers if number is not None]
        with np.errstate(over="ignore"):
            rough = np.array(codes if self.stored else [], np.float32)
        return [*codes, *rough[np.isfinite(rough)].tolist()]

    def _without_missing_codes(self, numbers: Floats) -> Floats:
        if not self._missing or self.attribute.kind not in ("numeric", "date"):
            return numbers
        return np.where(np.isin(numbers, self._missing_codes), np.nan, numbers)

    def settle(self) -> None:
        if self.stored:
            if not self.needs_text or (self.stored.kind == "string" and not self.expected):
                return
        elif self.expected != "nominal" and self._settle_values():
            return
        self.keeps_spelling = self.holds_times = False
        self._settle_labels()

    def _settle_values(self) -> bool:
        """False unless the column holds numbers, dates or times."""
        if not self._words:
            return self._may_be_numbers() and self._settle_amounts() and self._settle_numbers()
        if self._patterns and not self._numbers:
            return self._settle_date()
        if self.holds_times and not self._numbers:
            self.keeps_spelling = False
            return not (self.is_class and len(self._texts) <= MAX_CLASS_CODES)
        if not (self.is_unused or (self._texts.are_truths and self.expected != "numeric")):
            self._question_words()
        return False

    def _may_be_numbers(self) -> bool:
        """Digits that are stored as text are codes, unless a marker or their variety shows more."""
        if not self.is_text or self.expected == "numeric":
            return True
        survey, is_marked = self._texts.survey, any(map(str.strip, self.markers))
        are_measured = not self.survey.whole and survey.is_mostly_distinct and survey.rows > _FEW
        return self._numbers > 0 and not self.units and (is_marked or are_measured)

    def _settle_labels(self) -> None:
        texts, known = self._texts, Labels.of(self.known.labels if self.known else ())
        self.survey, self.markers = texts.survey, {}
        if not texts.is_complete and self.expected == "nominal" and not known:
            cause = f"{shown(self.name)} has more labels than the limit, {MAX_LABELS:,},"
            cause += f" or over {MAX_LABEL_CHARACTERS // 2**20} MB of them."
            raise DataError(cause, self._source)
        if not texts.is_complete or (texts.are_free and self.expected != "nominal"):
            holds = "codes" if texts.is_complete and are_codes(list(texts.codes)) else "words"
            self.attribute = Attribute(self.name, "string", declared_as=holds)
            return
        is_inferred = self.expected != "nominal" and not self.stored
        if known.are_numbers or (is_inferred and (self.code or texts.are_truths)):
            self.markers = dict.fromkeys(filter(is_missing_marker, texts.codes))
        labels = texts.as_labels(known, self.markers, bare=self.is_text or bool(self.stored))
        self.attribute = Attribute(self.name, "nominal", labels)
        if self.is_unused:
            return
        question_twins(self.attribute, self._source)
        doubtful = [label for label in labels if is_doubtful_label(label)]
        if doubtful and is_inferred and not self._is_questioned:
            cause = f"{listed(doubtful)} in {shown(self.name)} is read as a label."
            warn(f"{cause} If it means missing, name it with {option('missing')}.", self._source)

    def _settle_amounts(self) -> bool:
        """False where amounts are labels, as in a class of 0%, 50% and 100%."""
        if not self.units:
            return True
        if self.is_class and len(self._texts) <= min(MAX_CLASS_CODES, self._numbers / 2):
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

    @property
    def _dotted_code(self) -> str | None:
        may_be = self.keeps_spelling and self._texts.is_complete and self.decimal != ","
        return dotted_code(self._texts.codes) if may_be else None

    def _settle_numbers(self) -> bool:
        """False for codes that only text keeps whole: 09268, long ids, or a class of 01 and 1."""
        if self.expected == "numeric" or not self.keeps_spelling:
            return True
        self.code = self._dotted_code
        if self.code or not self.survey.whole:
            return not self.code
        texts = [text for text in self._texts.codes if text not in self.markers]
        self.code = padded_code(texts) or self._long_id(texts)
        if self.code or not self.survey.holds_codes:
            return not self.code
        first: dict[float | None, str] = {}
        for text in () if self.is_unused else texts:
            if (twin := first.setdefault(self._number(text), text)) != text:
                verdict = f"one number. If they are labels, use {option('nominal')}"
                if self.is_class:
                    verdict = "two labels. If they mean one, spell them alike"
                both = f"{shown(twin)} and {shown(text)} in {shown(self.name)}"
                warn(f"{both} are {verdict}.", self._source)
                break
        if self.is_class:
            self.code = next(filter(_LOST_AS_FLOAT.fullmatch, texts), None)
        return not self.code

    def _long_id(self, texts: list[str]) -> str | None:
        """One that a float would change. Timestamps neither repeat nor differ by so little."""
        long = [text for text in texts if _LOST_AS_FLOAT.fullmatch(text)]
        if self._texts.survey.is_mostly_distinct and len(set(map(float, long))) == len(long):
            return None
        return next((text for text in long if Decimal(text) != Decimal(float(text))), None)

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
        self._is_questioned = bool(self._not_a_date[1])
        if self._not_a_date[1]:
            cause = f"{name} is read as text, since {shown(self._not_a_date[0])} is no date like"
            warn(f"{cause} {shown(text)}.", self._source, self._not_a_date[1])
            return
        if (self._patterns or self.holds_times) and len(self._distinct_words) > 3:
            number, place = self._first_number if self._first_number[1] else self._first_word
            cause = f"{shown(number)} is a number, but {name} holds the likes of {shown(text)}."
            fix = f"Give its cells one format, or name the number with {option('missing')}."
            raise DataError(f"{cause} {fix}", self._source, place)
        if self.is_text and self.expected != "numeric":
            return
        is_value = resembles_number(text)  # Such as <=50K, which does not mean missing.
        measured = not self.survey.whole or len(self.survey.codes) > _FEW
        measured &= not self.units or len(self._texts) > _FEW  # Not 10%, 20% and other.
        slips = len(self._distinct_words) <= 3 or self._words <= filled / 10
        with_units = self._near_numbers == self._words and len(self._texts) > _FEW
        if self.expected == "numeric" or (measured and slips) or with_units:
            held = (
                "was numeric in training"
                if self.known and self.expected
                else "seems to hold numbers"
            )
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
            self._is_questioned = True

    def convert(self, column: Column) -> Any:
        """A chunk of the column in its settled type, as `build_frame` takes it."""
        if not isinstance(column, Cells):
            if self.attribute.kind == "nominal":
                return np.nan_to_num(column, nan=-1).astype(np.int64)
            return self._without_missing_codes(column)
        if (kind := self.attribute.kind) == "nominal":
            return column.recoded(self._texts.codes_of(column))
        if kind == "string":
            return column.expand(column.texts, object)
        if kind == "date":
            return column.expand(column.dates(self.attribute.date_format), np.float64)
        if self.holds_times:
            return column.expand(list(map(parse_time, column.filled)), np.float64)
        return self._without_missing_codes(column.expand(self._values(column), np.float64))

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
            typer._texts = Spellings({label: code for code, label in enumerate(labels)})
            typer.attribute = Attribute(self.name, "nominal", labels)
        else:
            typer.attribute = Attribute(self.name, "string")
        return typer, typer.convert(column)

    def _settle_dates_at_once(self, column: Cells, lines: Ints) -> None:
        """The first date settles the form: that of training, or else the only one that fits."""
        if (is_given := ~column.numbers(self.decimal).markers).any():
            text, line = column.first(is_given, lines)
            self._patterns = self._patterns or patterns_of(text, self.date_format)
            if len(self._patterns) > 1:
                raise self._date_doubt(text, line)
            if misfit := self._narrow_patterns(column, is_given, lines):
                cause = f"{shown(misfit[0])} in {shown(self.name)} is no date of the usual form."
                cause += f" Correct it, or give {option('date_format')}."
                raise DataError(cause, self._source, misfit[1])
        self.attribute = Attribute(
            self.name, "date", date_format=next(iter(self._patterns or ()), None)
        )

    def _known_label(self, text: str | None) -> str | None:
        """The label that a text stands for, whichever other texts its chunk may hold."""
        assert self.known
        if text is None or text in (known := Labels.of(self.known.labels)).codes:
            return text
        if known.are_numbers and is_missing_marker(text):
            note(f"{shown(text)} is read as missing in {shown(self.name)}.", self._source)
            return None
        if self.expected != "nominal" and (number := self._number(text)) is not None:
            return number_text(number + 0.0)  # Its labels are integers, so it is read as they are.
        if (label := known.spelling_of(text)) is None:
            return text
        note(
            f"{shown(text)} in {shown(self.name)} is taken as the label {shown(label)}.",
            self._source,
        )
        return str(label)

    def spelling(self, column: Cells) -> Any:
        if self.attribute.kind == "date":
            texts: Any = as_java_reads(column.filled, column.shapes)
            texts[np.isnan(column.dates(self.attribute.date_format))] = None
        else:
            texts = [t if t and _LOST_AS_FLOAT.fullmatch(t) else None for t in column.texts]
        return column.expand(texts, object)
