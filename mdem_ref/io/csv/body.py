"""Telling a table's rows from the totals and notes among them.

A line is skipped only if it says what it is and the table bears that out. One that gives less
evidence is refused, and any other is a row. A line is judged by the table's first rows and by the
rows above it, so files and pipes agree, however they fall into blocks.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.errors import DataError, note, option, shown, warn
from mdem_ref.io.blocks import Cells, Column
from mdem_ref.io.csv.headers import column_of, is_measure
from mdem_ref.io.csv.tokens import Row
from mdem_ref.io.numbers import is_missing_marker, is_number, parse_number_or_amount
from mdem_ref.io.typer import RawRows

_TOTAL_WORDS = frozenset(
    {"total", "totals", "subtotal", "subtotals", "sub-total", "sum", "overall", "result"}
    | {"mean", "average", "avg", "median", "summe", "gesamt", "ergebnis", "gesamtergebnis"}
    | {"zwischensumme", "mittelwert", "totale", "totaal", "sous-total", "somme", "moyenne"}
    | {"suma", "soma", "summa", "razem", "toplam", "итого", "всего", "合计", "总计", "合計", "小計"}
)
_NOTE = re.compile(
    r"```|(#+|//|%|\*+) |[*†©]+ ?\w+ |\(?\d+ rows?( \w+)?\)?\.?$"
    r"|(data )?(sources?|notes?|quelle|fuente|key|(exported|generated|printed)( \w+)?) ?:",
    re.IGNORECASE,
)
_LABELLED_COLUMNS = 3  # So far to the left, a total's word may stand among numbers.
_SUMMED_COLUMNS = 20
_FALSE_ALARMS = 20  # A clue that so many rows have is usual in this table.
_MANY_ROWS = 10

_Verdict = Literal["row", "total", "note", "doubt", "slight doubt"]


class _Sums(NamedTuple):
    """Of the rows so far, in each summed column."""

    rows: int
    values: Floats


def _names_total(text: str | None) -> bool:
    """Whether it is a text such as Total, Grand total or Total (net)."""
    words = text.lower().replace(":", " ").split() if text and len(text) < 60 else []
    return bool(words) and (words[0] in _TOTAL_WORDS or words[-1] in _TOTAL_WORDS)


def as_aside(cells: Row, width: int) -> Row | None:
    """A line of the wrong width as `width` cells, if it may be a total or a note."""
    filled = [cell for cell in cells if cell]
    if not filled or is_measure(filled[0]):
        return None
    if _NOTE.match(filled[0]) or (len(filled) == 1 and cells[0]):
        return [filled[0], *[None] * (width - 1)]
    is_total = len(cells) < width and _names_total(filled[0])
    return [*cells, *[None] * (width - len(cells))] if is_total else None


class Sieve:
    """Takes the totals and notes out of a table's blocks of rows.

    Args:
        sample: The first lines' cells, which show what a row is like.
        trusts: Whether a line in doubt is a row, as the user has said.
    """

    def __init__(self, sample: list[Row], width: int, source: str, trusts: bool) -> None:
        full = [row for row in sample if sum(map(bool, row)) > 1]
        rows = [row for row in full if not any(map(_names_total, row[:_LABELLED_COLUMNS]))]
        rows = rows or full or sample
        self._rows, self._width, self._source, self._trusts = rows, width, source, trusts
        self._holds_measures = cache(self._column_holds_measures)
        self._is_needed = cache(lambda j: len(column_of(rows, j)) > 0.8 * len(rows))
        self._summed = list(islice(filter(self._can_be_summed, range(width)), _SUMMED_COLUMNS))
        self._sums = self._start = _Sums(0, np.zeros(len(self._summed)))
        self._at_totals = deque[_Sums](maxlen=1000)  # Where a subtotal's rows may begin.
        self._false_alarms, self._values = Counter[object](), set[str]()
        self._skipped, self._doubts = list[int](), list[tuple[int, str, _Verdict]]()
        self._example, self._judged = "", 0
        self._has_totals = self._follows_total = False
        self._last: tuple[RawRows, list[Floats]] | None = None

    def sift(self, raw: RawRows, set_off: Sequence[int], decimal: str | None) -> RawRows:
        """The true rows. `set_off` are the lines that come after an empty one."""
        if len(raw) and raw.lines[-1] > self._judged:  # Not in a second pass.
            self._judge(
                raw, set(set_off), [_numbers(raw.columns[j], decimal) for j in self._summed]
            )
            self._judged = int(raw.lines[-1])
        skipped = self._skipped[bisect_right(self._skipped, raw.lines.min(initial=2**62) - 1) :]
        return _only(raw, ~np.isin(raw.lines, skipped)) if skipped else raw

    def finish(self) -> None:
        """At the table's end, refuses the lines in doubt, and tells of those skipped."""
        if self._last:  # Totals in any language, or with no word, show by their sums.
            (raw, numbers), self._last = self._last, None
            last = np.array([column[-1] for column in numbers])
            above = _Sums(self._sums.rows - 1, self._sums.values - np.nan_to_num(last))
            if above.rows >= _MANY_ROWS and _digits_matched(last, above.values) >= 3:
                self._doubts.append((int(raw.lines[-1]), _text(_cells(raw, -1)), "doubt"))
        if doubts := self._open_doubts():
            (first, text), lines = doubts[0], [line for line, _ in doubts]
            ending = f", or end the table with {option('last_row', first - 1)}"
            raise DataError(
                f"{_named(lines, 50)} may hold totals or notes ({shown(text)}), or be rows. Delete "
                f"what is no row{ending if self._judged - first < _MANY_ROWS else ''}. If all are "
                f"rows, give {option('last_row', self._judged)}.",
                self._source,
                first,
            )
        if self._example:
            cause = f"totals or notes, such as {shown(self._example)}, are skipped"
            note(f"{cause}: {_named(self._skipped, 8)}.", self._source)
            self._example = ""

    def tell_at_once(self, first_line: int) -> None:
        """For a live pipe, whose end cannot be waited for."""
        for line in self._skipped[bisect_right(self._skipped, first_line - 1) :]:
            note("this holds totals or a note, and is skipped.", self._source, line)
        for line, text, verdict in self._doubts:
            if verdict == "doubt" and not self._trusts:
                cause = f"this may hold totals or a note ({shown(text)}), but is read as a row."
                warn(cause, self._source, line)
        self._doubts.clear()

    def _open_doubts(self) -> list[tuple[int, str]]:
        """A slight doubt is settled by a true row with the same text."""
        return [
            (line, text)
            for line, text, verdict in self._doubts
            if not self._trusts and (verdict == "doubt" or text not in self._values)
        ]

    def _column_holds_measures(self, j: int) -> bool:
        texts = [text for text in column_of(self._rows, j)[:12] if not is_missing_marker(text)]
        return 2 * sum(map(is_measure, texts)) > len(texts)

    def _can_be_summed(self, j: int) -> bool:
        """Not if it is mostly zeros or gaps, where a true row may well equal the sum above it."""
        first = self._rows[:: len(self._rows) // 10 + 1]
        texts = [text for text in column_of(first, j) if text.strip("0.,")]
        return 2 * sum(map(is_number, texts)) > len(first)

    def _clues(self, raw: RawRows, set_off: set[int]) -> dict[object, Bools]:
        """The cheap signs of a line that is no row, with whether each row has them."""
        clues: dict[object, Bools] = (
            {"set off": np.isin(raw.lines, list(set_off))} if set_off else {}
        )
        gaps, needed = np.zeros(len(raw), np.int32), 0
        for j, column in enumerate(raw.columns):
            if j >= _LABELLED_COLUMNS and (
                not isinstance(column, Cells) or self._holds_measures(j)
            ):
                continue
            if isinstance(column, Cells) and any(words := list(map(_names_total, column.texts))):
                clue = "word", min(j, _LABELLED_COLUMNS)
                clues[clue] = column.expand(words, bool) | clues.get(clue, False)
            if self._is_needed(j):
                needed += 1
                if not isinstance(column, Cells):
                    gaps += np.isnan(column)
                elif None in column.texts:
                    gaps += column.codes == column.texts.index(None)
        return clues | {"a gap": gaps > 0, "nearly empty": gaps >= max(needed - 1, 1)}

    def _judge(self, raw: RawRows, set_off: set[int], numbers: list[Floats]) -> None:
        clues = {
            clue: np.flatnonzero(has).tolist()
            for clue, has in self._clues(raw, set_off).items()
            if self._false_alarms[clue] < _FALSE_ALARMS
        }
        summed, row, end = 0, -1, len(raw)
        self._last = raw, numbers
        while True:
            coming = {
                clue: rows[place]
                for clue, rows in clues.items()
                if self._false_alarms[clue] < _FALSE_ALARMS
                and (place := bisect_right(rows, row)) < len(rows)
            }
            row = row + 1 if self._follows_total else min(coming.values(), default=end)
            above = [_sum(column[summed:row]) for column in numbers]
            self._sums, summed = (
                _Sums(self._sums.rows + row - summed, self._sums.values + above),
                row,
            )
            if row == end:
                return
            line, cells = int(raw.lines[row]), _cells(raw, row)
            verdict = self._verdict(cells, np.array([c[row] for c in numbers]), line in set_off)
            self._follows_total = verdict in ("total", "note", "doubt")
            self._has_totals |= verdict == "total"
            if verdict == "row":
                self._values.update(filter(_names_total, map(str, cells)))
                self._false_alarms.update(clue for clue in coming if coming[clue] == row)
            elif verdict in ("total", "note"):
                self._skipped.append(line)
                self._example = self._example or _text(cells)
            else:
                self._doubts.append((line, _text(cells), verdict))
            if self._follows_total:
                summed += 1
                self._at_totals.appendleft(self._sums)
                self._last = None if summed == end else self._last

    def _verdict(self, cells: Row, numbers: Floats, is_set_off: bool) -> _Verdict:
        filled = {j: cell for j, cell in enumerate(cells) if cell and not is_missing_marker(cell)}
        texts = {j: cell for j, cell in filled.items() if not is_measure(cell)}
        word = next(filter(_names_total, texts.values()), "")
        lacking = [j for j, cell in enumerate(cells) if cell is None and self._is_needed(j)]
        is_apart = is_set_off or self._follows_total
        if len(filled) == len(texts) == 1 and lacking and len(word.split()) not in (1, 2):
            ((j, text),) = texts.items()
            return self._lone_verdict(text, j, is_apart, len(lacking))
        is_misplaced = any(map(self._holds_measures, texts))
        is_odd = is_misplaced or len(lacking) > 1 or not all(map(self._holds_measures, lacking))
        rows, digits, is_near = self._as_sums(numbers) if word or is_odd else (0, 0, False)
        if (digits >= 4 and rows >= (3 if word else _MANY_ROWS)) or (
            word and digits >= 3 and rows >= _MANY_ROWS
        ):
            return "total"
        if word and word not in self._values:
            if digits and (self._has_totals or (is_odd and (rows > 2 or digits >= 3))):
                return "total"
            if is_odd and self._are_means(numbers):
                return "total"
            if digits >= 3 or is_near or (is_misplaced and lacking):
                return "doubt"
            is_bare = word.lower().strip(": ").removeprefix("grand ") in _TOTAL_WORDS
            is_blank = not np.nan_to_num(numbers).any()
            leads = word == next(iter(filled.values()))
            if leads and is_odd and (is_bare or is_blank or self._has_totals or is_misplaced):
                return "slight doubt"
        is_sparse = 2 * len(filled) <= self._width and self._follows_total
        if (word and is_odd and is_near) or (digits >= 4 and rows > 2):
            return "doubt"
        return "doubt" if is_apart and texts and lacking and (is_misplaced or is_sparse) else "row"

    def _lone_verdict(self, text: str, j: int, is_apart: bool, lacking: int) -> _Verdict:
        """For a line that holds one text and nothing else."""
        values = column_of(self._rows, j)
        if text in values:
            return "row"
        most_words = max((len(value.split()) for value in values), default=0)
        is_prose = len(text.split()) > max(most_words, 2) and most_words < 5
        is_marked = _NOTE.match(text) and not any(map(_NOTE.match, values))
        signs = is_prose + is_apart + self._holds_measures(j)
        if signs > 1 or (is_marked and (most_words < 5 or is_apart or text == "```")):
            return "note"
        return "doubt" if is_marked or (signs and lacking > 1) else "row"

    def _as_sums(self, numbers: Floats) -> tuple[int, int, bool]:
        """The rows that these sum, the digits that agree, and whether they are of a sum's size."""
        is_near, now = False, self._sums
        for start in (*islice(self._at_totals, 1), self._start, *self._at_totals):
            rows, sums = now.rows - start.rows, now.values - start.values
            if rows and (digits := _digits_matched(numbers, sums)):
                return rows, digits, False
            if rows >= _MANY_ROWS / 2 and not is_near:
                near = (abs(numbers - sums) <= 0.4 * abs(sums)) & (sums != 0)
                is_near = 2 * near.sum() > np.isfinite(numbers).sum()
                is_near &= near.sum() * rows >= _MANY_ROWS and abs(numbers[near]).max() >= rows
        return 0, 0, is_near

    def _are_means(self, numbers: Floats) -> bool:
        rows, sums = self._sums
        fractions = np.where(numbers % 1, numbers, np.nan)  # A whole number is its mean by chance.
        return rows > 2 and _digits_matched(fractions, sums / rows) >= 4


def _digits_matched(numbers: Floats, expected: Floats) -> int:
    """How far most of the numbers agree with the expected, at up to three digits each; or 0."""
    pairs = [(x, y) for x, y in zip(numbers.tolist(), expected.tolist(), strict=True) if x]
    pairs = [(x, y) for x, y in pairs if math.isfinite(x)]
    agreeing = [x for x, y in pairs if math.isclose(x, y, rel_tol=2e-3)]
    digits = [min(3, len(f"{abs(x):g}".replace(".", "").lstrip("0"))) for x in agreeing]
    total = sum(count for count in digits if count > 1) or min(len(digits), 1)
    return total if len(digits) >= len(pairs) / (2 if total >= 3 else 1) else 0


def _numbers(column: Column, decimal: str | None) -> Floats:
    def number(text: str | None) -> float | None:
        if text is None:
            return None
        try:
            return parse_number_or_amount(text, decimal) if decimal == "," else float(text)
        except ValueError:
            return parse_number_or_amount(text, decimal)

    if not isinstance(column, Cells):
        return column
    numbers: Floats = column.expand(list(map(number, column.texts)), np.float64)
    return numbers


def _sum(numbers: Floats) -> float:
    with np.errstate(all="ignore"):
        total = np.add.reduce(numbers)
        return float(total if np.isfinite(total) else numbers[np.isfinite(numbers)].sum())


def _only(raw: RawRows, kept: Bools) -> RawRows:
    def cut(column: Column) -> Column:
        if not isinstance(column, Cells):
            return column[kept]
        codes, used = pd.factorize(column.codes[kept])
        return Cells([column.texts[code] for code in used.tolist()], codes)

    originals = {name: each.take(kept) for name, each in raw.originals.items()}
    return RawRows(list(map(cut, raw.columns)), raw.lines[kept], originals, raw.padded)


def _cells(raw: RawRows, row: int) -> Row:
    values = (c.texts[c.codes[row]] if isinstance(c, Cells) else c.item(row) for c in raw.columns)
    return [None if value is None or value != value else str(value) for value in values]


def _text(cells: Row) -> str:
    """What names a line in a message."""
    return next(filter(_names_total, cells), None) or next(filter(None, cells), "")


def _named(lines: Sequence[int], most: int) -> str:
    *others, last = [
        *map(str, lines[:most]),
        *[f"{len(lines) - most:,} more"] * (len(lines) > most),
    ]
    return f"lines {', '.join(others)} and {last}" if others else f"line {last}"
