"""Telling a table's rows from the totals and notes among them.

A line is skipped only if it says what it is and the table bears that out. One that gives less
evidence is refused, and any other is a row. A line is skipped only for what the table's first rows
and the rows above it show, so files and pipes agree, however they fall into blocks.
"""

import math
import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Container, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.errors import DataError, note, option, shown, warn
from mdem_ref.base.labels import label_text
from mdem_ref.io.csv.headers import column_of, is_measure
from mdem_ref.io.csv.tokens import Row
from mdem_ref.io.numbers import is_missing_marker, is_number, parse_number_or_amount
from mdem_ref.io.raw_columns import Cells, Column
from mdem_ref.io.typer import RawRows

_TOTAL_WORDS = frozenset(
    {"total", "totals", "subtotal", "subtotals", "sub-total", "sum", "overall", "result"}
    | {"mean", "average", "avg", "median", "summe", "gesamt", "ergebnis", "gesamtergebnis"}
    | {"zwischensumme", "mittelwert", "totale", "totaal", "sous-total", "somme", "moyenne"}
    | {"suma", "soma", "summa", "razem", "toplam", "итого", "всего", "合计", "总计", "合計", "小計"}
)
# These count only as a cell's whole text, since names begin with them too.
_BARE_WORDS = _TOTAL_WORDS | {"all", "(all)", "count", "min", "minimum", "maximum", "std", "stdev"}
_KEY = re.compile(r".*:|\w+ed (by|on|at)", re.IGNORECASE)
_NOTE = re.compile(
    r"```|(#+|//|%|\*+) |[*†©]+ ?\w+ |\(?\d+ rows?( \w+)?\)?\.?$"
    r"|(data )?(sources?|notes?|quelle|fuente|key|(exported|generated|printed)( \w+)?) ?:",
    re.IGNORECASE,
)
_LABELLED_COLUMNS = 3  # So far to the left, a total's word may stand among numbers.
_SUMMED_COLUMNS = 20
_FALSE_ALARMS = 20  # A clue that so many rows have is usual in this table.
_MANY_ROWS = 10
_EXACT = 1e-10

_LONGEST_GROUP = 2000  # So far, each line is compared with the sum of the rows since a total.

# An odd line is a row, unless it adjoins one in doubt. A true row's same word ends a slight doubt.
_Verdict = Literal["row", "odd", "slight doubt", "doubt", "skip"]


class _Sums(NamedTuple):
    """Of the rows so far, in each summed column."""

    rows: int
    values: Floats


class _Line(NamedTuple):
    number: int
    cells: Row
    values: Floats  # In the summed columns.
    above: _Sums


def _names_total(text: str | None) -> bool:
    """Whether it is a text such as All, Grand total or Total (net)."""
    words = text.lower().replace(":", " ").split() if text and len(text) < 60 else []
    known = _BARE_WORDS if len(words) == 1 else _TOTAL_WORDS
    return bool(words) and (words[0] in known or words[-1] in known)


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
        full = [row for row in sample if sum(map(bool, row)) > 1 and len(row) >= width]
        rows = [row for row in full if not any(map(_names_total, row[:_LABELLED_COLUMNS]))]
        rows = rows or full or sample
        self._rows, self._width, self._source, self._trusts = rows, width, source, trusts
        self._holds_measures = cache(self._column_holds_measures)
        self._column = cache(lambda j: column_of(rows, j))
        self._is_needed = cache(lambda j: len(self._column(j)) > 0.8 * len(rows))
        self._summed = list(islice(filter(self._can_be_summed, range(width)), _SUMMED_COLUMNS))
        self._doubling = [_doubles(self._column(j)[:12]) for j in self._summed]
        self._sums = self._start = _Sums(0, np.zeros(len(self._summed)))
        self._at_totals = deque[_Sums](maxlen=1000)  # Where a subtotal's rows may begin.
        self._false_alarms, self._values = Counter[object](), set[str]()
        self._skipped, self._doubts = list[int](), dict[int, tuple[str, _Verdict]]()
        self._example, self._judged, self._first = "", 0, 0
        self._has_totals = self._follows_total = False
        self._heads = dict[object, _Line]()  # The first line, and the latest with each set of gaps.
        self._last: _Line | None = None

    def sift(
        self, raw: RawRows, set_off: Sequence[int], misfits: Container[int], decimal: str | None
    ) -> RawRows:
        """The true rows. `set_off` are lines after an empty one, and `misfits` of a wrong width."""
        if len(raw) and raw.lines[-1] > self._judged:  # Not in a second pass.
            numbers = [_numbers(raw.columns[j], decimal) for j in self._summed]
            self._first = self._first or int(raw.lines[0])
            self._judge(raw, set(set_off), misfits, numbers)
            self._judged = int(raw.lines[-1])
        skipped = self._skipped[bisect_right(self._skipped, raw.lines.min(initial=2**62) - 1) :]
        return _only(raw, ~np.isin(raw.lines, skipped)) if skipped else raw

    def finish(self) -> None:
        """At the table's end, refuses the lines in doubt, and tells of those skipped."""
        if self._last and self._verdict(self._last, False, False) in ("doubt", "skip"):
            self._doubts[self._last.number] = _text(self._last.cells), "doubt"
        for head in sorted(self._heads.values(), key=lambda line: -line.number):
            self._close(head)
        self._last, self._heads = None, {}
        if lines := self._open_doubts():
            way = ""
            if lines == list(range(self._first, lines[-1] + 1)):
                way = f", or start the table with {option('first_row', lines[-1] + 1)}"
            elif lines[0] > self._first and self._judged - lines[0] - len(lines) < _MANY_ROWS:
                way = f", or end the table with {option('last_row', lines[0] - 1)}"
            raise DataError(
                f"{_named(lines, 50)} may hold totals or notes ({shown(self._doubts[lines[0]][0])})"
                f", or be rows. Delete what is no row{way}. If all are rows, give "
                f"{option('last_row', self._judged)}.",
                self._source,
                lines[0],
            )
        if self._example:
            cause = f"totals or notes, such as {shown(self._example)}, are skipped"
            note(f"{cause}: {_named(self._skipped, 8)}.", self._source)
            self._example = ""

    def tell_at_once(self, first_line: int) -> None:
        """For a live pipe, whose end cannot be waited for."""
        for line in self._skipped[bisect_right(self._skipped, first_line - 1) :]:
            note("this holds totals or a note, and is skipped.", self._source, line)
        for line, (text, verdict) in self._doubts.items():
            if verdict == "doubt" and not self._trusts:
                cause = f"this may hold totals or a note ({shown(text)}), but is read as a row."
                warn(cause, self._source, line)
        self._doubts.clear()

    def _open_doubts(self) -> list[int]:
        lines = {
            line
            for line, (text, verdict) in self._doubts.items()
            if verdict == "doubt" or (verdict == "slight doubt" and text not in self._values)
        }
        for line in (*sorted(self._doubts), *sorted(self._doubts, reverse=True)):
            if line - 1 in lines or line + 1 in lines:
                lines.add(line)
        return [] if self._trusts else sorted(lines)

    def _column_holds_measures(self, j: int) -> bool:
        texts = [text for text in self._column(j)[:12] if not is_missing_marker(text)]
        return 2 * sum(map(is_measure, texts)) > len(texts)

    def _holds_words(self, j: int) -> bool:
        return self._is_needed(j) and not any(map(is_measure, self._column(j)[:_MANY_ROWS]))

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
            if isinstance(column, Cells) and any(map(_names_total, column.shapes.distinct)):
                clue, words = ("word", min(j, _LABELLED_COLUMNS)), map(_names_total, column.texts)
                clues[clue] = column.expand(list(words), bool) | clues.get(clue, False)
            if self._is_needed(j):
                needed += 1
                if not isinstance(column, Cells):
                    markers = raw.marked.get(j)
                    is_marked = markers.expand(markers.texts, bool) if markers else np.False_
                    gaps += np.isnan(column) & ~is_marked
                elif column.gap is not None:
                    gaps += column.codes == column.gap
        return clues | {"a gap": gaps > 0, "nearly empty": gaps >= max(needed - 1, 1)}

    def _judge(
        self, raw: RawRows, set_off: set[int], misfits: Container[int], numbers: list[Floats]
    ) -> None:
        def line_at(row: int) -> _Line:
            """Also adds the rows above it to the sums."""
            added = [_sum(column[summed:row]) for column in numbers]
            self._sums = _Sums(self._sums.rows + row - summed, self._sums.values + added)
            values = np.array([column[row] for column in numbers])
            return _Line(int(raw.lines[row]), _cells(raw, row), values, self._sums)

        clues = {
            clue: np.flatnonzero(has).tolist()
            for clue, has in self._clues(raw, set_off).items()
            if self._false_alarms[clue] < _FALSE_ALARMS
        }
        summed, end = 0, len(raw)
        while summed < end:
            coming = {
                clue: rows[place]
                for clue, rows in clues.items()
                if self._false_alarms[clue] < _FALSE_ALARMS
                and (place := bisect_right(rows, summed - 1)) < len(rows)
            }
            is_due = self._follows_total or raw.lines[summed] == self._first
            row = summed if is_due else min(coming.values(), default=end)
            if (first_sum := self._first_sum([column[summed:row] for column in numbers])) >= 0:
                row = coming["sum"] = summed + first_sum
            line, verdict = line_at(min(row, end - 1)), None
            if row < end:
                is_set_off = line.number in set_off and self._false_alarms["set off"] < 3
                is_apart = is_set_off or self._follows_total
                verdict = self._verdict(line, is_apart, line.number in misfits)
                self._record(line, verdict, [clue for clue in coming if coming[clue] == row])
            self._last, summed = None if verdict else line, row + 1
            if not self._follows_total:
                added = np.where(np.isfinite(line.values), line.values, 0)
                self._sums = _Sums(self._sums.rows + 1, self._sums.values + added)

    def _first_sum(self, numbers: list[Floats]) -> int:
        """The first of these lines to hold just the sums of the rows since a total, or -1."""
        since = self._at_totals[0] if self._at_totals else self._start
        rows = self._sums.rows - since.rows
        if not numbers or rows >= _LONGEST_GROUP or self._false_alarms["sum"] >= _FALSE_ALARMS:
            return -1
        values = np.array([column[: _LONGEST_GROUP - rows] for column in numbers])
        values[~np.isfinite(values)] = 0
        with np.errstate(all="ignore"):
            sums = values.cumsum(1) - values + (self._sums.values - since.values)[:, None]
            agree = (abs(values - sums) < _EXACT * abs(values)).sum(0)
        return int(next(iter(np.flatnonzero(2 * agree >= (values != 0).sum(0).clip(1))), -1))

    def _record(self, line: _Line, verdict: _Verdict, clues: list[object]) -> None:
        self._follows_total = verdict in ("skip", "doubt")
        if verdict in ("row", "odd"):
            self._values.update(filter(_names_total, map(str, line.cells)))
            self._false_alarms.update(clues)
        if verdict == "skip":
            self._skipped.append(line.number)
            self._example = self._example or _text(line.cells)
        elif verdict != "row":
            self._doubts[line.number] = _text(line.cells), verdict
        if self._follows_total:
            self._at_totals.appendleft(self._sums)
            return
        shape = tuple(cell is None or _names_total(cell) for cell in line.cells[:_SUMMED_COLUMNS])
        if shape in self._heads and self._close(self._heads[shape]):
            self._false_alarms.subtract(clues)
        self._heads[shape] = line._replace(above=self._sums)
        self._heads.setdefault("first", line)

    def _close(self, head: _Line) -> bool:
        """Doubts a line if it holds just the sums of the rows that have come below it."""
        own, now = np.nan_to_num(head.values, posinf=0, neginf=0), self._sums
        below = now.values - head.above.values - own
        exact = np.where(abs(own - below) < _EXACT * abs(own), own, 0)
        rows, digits = now.rows - head.above.rows - 1, _digits_matched(own, exact, True)
        if rows < (2 if self._has_totals else 3) or digits < (2 if self._has_totals else 4):
            return False
        self._has_totals = True
        self._doubts[head.number] = _text(head.cells), "doubt"
        self._sums = _Sums(now.rows - 1, now.values - own)
        return True

    def _verdict(self, line: _Line, is_apart: bool, is_misfit: bool) -> _Verdict:
        """One sign of a line that is no row may be chance, and two leave it in doubt."""
        filled = {j: c for j, c in enumerate(line.cells) if c and not is_missing_marker(c)}
        texts = {j: cell for j, cell in filled.items() if not is_measure(cell)}
        word = next(filter(_names_total, texts.values()), "")
        absent = [j for j in range(self._width) if j not in filled and self._is_needed(j)]
        lacking = [j for j in absent if line.cells[j] is None]
        j, lead = next(iter(filled.items()), (0, ""))
        if len(filled) == len(texts) == 1 and lacking and len(word.split()) not in (1, 2):
            return self._lone_verdict(line, j, is_apart, is_misfit, len(lacking))
        is_misplaced = any(map(self._holds_measures, texts))
        is_odd = is_misplaced or len(lacking) > 1 or not all(map(self._holds_measures, lacking))
        is_marked = is_odd or not all(map(self._holds_measures, absent))  # As by SQL's NULL.
        if verdict := self._verdict_of_sums(line, word, is_odd, is_marked):
            self._has_totals = True
            return verdict
        numbers, rows = line.values[np.isfinite(line.values)], line.above.rows
        counts = bool(_MANY_ROWS <= rows == numbers.max(initial=0) < 2 * numbers.min())
        if not (is_odd or counts) or lead in self._values or self._column(j).count(lead) > 1:
            return "row"
        is_sparse = 2 * len(filled) <= self._width or (len(self._summed) > 0 and not numbers.any())
        signs = is_apart + counts + (is_sparse and len(lacking) > 1)
        signs += bool(_KEY.fullmatch(lead) or _NOTE.match(lead))
        if signs:
            signs += is_misplaced or any(map(self._holds_words, filled.keys() - texts.keys()))
        if signs > 1 and (lacking or counts) and (j in texts or (texts and is_apart)):
            return "slight doubt" if _names_total(lead) else "doubt"
        is_bare = lead.lower().strip(": ").removeprefix("grand ") in _BARE_WORDS
        is_telling = is_bare or not numbers.any() or self._has_totals or is_misplaced
        return "slight doubt" if _names_total(lead) and is_telling else "odd"

    def _lone_verdict(
        self, line: _Line, j: int, is_apart: bool, is_misfit: bool, lacking: int
    ) -> _Verdict:
        """For a line that holds one text and nothing else."""
        text, values = line.cells[j] or "", self._column(j)
        if text in values:
            return "row"
        most_words = max((len(value.split()) for value in values), default=0)
        is_prose = len(text.split()) > max(most_words, 2) and most_words < 5
        is_marked = _NOTE.match(text) and not any(map(_NOTE.match, values))
        signs = is_prose + is_apart + self._holds_measures(j) + (is_apart and is_misfit)
        if signs > 1 or (is_marked and (most_words < 5 or is_apart or text == "```")):
            return "skip"
        # A table in sections begins with a heading.
        has_sections = not (self._at_totals[-1] if self._at_totals else line.above).rows
        signs += has_sections and 2 * len(set(values)) <= len(values)
        return "doubt" if is_marked or (signs and lacking > 1) else "odd"

    def _verdict_of_sums(
        self, line: _Line, word: str, is_odd: bool, is_marked: bool
    ) -> _Verdict | None:
        """None if the numbers are not like the sums or means of rows above."""
        is_new, again = bool(word) and word not in self._values, self._has_totals
        if not word:
            line = line._replace(values=np.where(self._doubling, np.nan, line.values))
        rows, digits, is_near = self._as_sums(line, not (word or is_marked))
        # In a column that counts up from 0, the fourth row is the sum of those above it.
        is_clear = rows > (2 if word or is_marked else 4) and digits >= (
            3 if rows >= _MANY_ROWS else 4
        )
        is_likely = (digits >= 3 or rows > 2) and word.lower() not in _BARE_WORDS - _TOTAL_WORDS
        if (
            (word and is_clear)
            or (is_marked and digits >= 4 and rows >= (2 if again else _MANY_ROWS))
            or (is_new and digits and (again or (is_odd and is_likely)))
            or (is_new and is_odd and _are_means(line))
        ):
            return "skip"
        is_like = is_clear or (again and digits >= (1 if is_marked or rows > 4 else 4))
        is_like |= is_new and digits >= 3 and rows > 1
        is_like |= bool(word and is_near and (is_new or is_odd))
        return "doubt" if is_like else None

    def _as_sums(self, line: _Line, is_plain: bool) -> tuple[int, int, bool]:
        """The rows that it sums, the digits that agree, and whether it is of a sum's size."""
        is_near, numbers, now = False, line.values, line.above
        for start in (
            *islice(self._at_totals, 1),
            self._start,
            *(() if is_plain else self._at_totals),
        ):
            rows, sums = now.rows - start.rows, now.values - start.values
            if rows >= _MANY_ROWS / 2 and not (is_near or is_plain):
                near = (abs(numbers - sums) <= 0.4 * abs(sums)) & (sums != 0)
                is_near = 2 * near.sum() > np.isfinite(numbers).sum()
                is_near &= near.sum() * rows >= _MANY_ROWS and abs(numbers[near]).max() >= rows
            if rows and (digits := _digits_matched(numbers, sums, is_plain)):
                return rows, digits, is_near
        return 0, 0, is_near


def _doubles(texts: Sequence[str]) -> bool:
    """Whether a column runs as 1, 2, 4, 8 does, where each number is nearly the sum above it."""
    numbers = filter(None, (parse_number_or_amount(text, None) for text in texts))
    steps = [later / earlier for earlier, later in pairwise(numbers)]
    return len(steps) > 3 and min(steps) > 1 and 2 * steps.count(2) > len(steps)


def _are_means(line: _Line) -> bool:
    rows, sums = line.above
    fractions = np.where(line.values % 1, line.values, np.nan)  # A whole one may be chance.
    return rows > 2 and _digits_matched(fractions, sums / rows) >= 4


def _digits_matched(numbers: Floats, expected: Floats, is_plain: bool = False) -> int:
    """How many digits agree, if most of the numbers do; or 0.

    A near match counts up to three. For a line that looks like a row, closing zeros do not count.
    """

    def count(x: float, y: float) -> int:
        text = f"{abs(x):g}".partition("e")[0].replace(".", "")
        near = min(3, len(text.strip("0") if is_plain else text.lstrip("0")))
        return max(near, len(text.strip("0")) * math.isclose(x, y))

    pairs = zip(numbers.tolist(), expected.tolist(), strict=True)
    filled = [(x, y) for x, y in pairs if x and math.isfinite(x)]
    digits = [count(x, y) for x, y in filled if math.isclose(x, y, rel_tol=2e-3)]
    total = sum(count for count in digits if count > 1) or min(len(digits), 1)
    return total if len(digits) >= len(filled) / (2 if total >= 3 else 1) else 0


def _numbers(column: Column, decimal: str | None) -> Floats:
    if not isinstance(column, Cells):
        return column
    numbers: Floats = column.expand(column.numbers(decimal).values, np.float64)
    return numbers


def _sum(numbers: Floats) -> float:
    with np.errstate(all="ignore"):
        total = np.add.reduce(numbers)
        return float(total if np.isfinite(total) else numbers[np.isfinite(numbers)].sum())


def _only(raw: RawRows, kept: Bools) -> RawRows:
    def cut(column: Any) -> Any:
        if not isinstance(column, Cells):
            return column[kept]
        codes, used = pd.factorize(column.codes[kept])
        return Cells([column.texts[code] for code in used.tolist()], codes)

    originals = {name: each.take(kept) for name, each in raw.originals.items()}
    marked = {j: cut(markers) for j, markers in raw.marked.items()}
    return RawRows(list(map(cut, raw.columns)), raw.lines[kept], originals, raw.coded, marked)


def _cells(raw: RawRows, row: int) -> Row:
    values = (c.texts[c.codes[row]] if isinstance(c, Cells) else c.item(row) for c in raw.columns)
    cells = [None if value is None or value != value else label_text(value) for value in values]
    for j, markers in raw.marked.items():
        cells[j] = cells[j] or markers.texts[markers.codes[row]]
    return cells


def _text(cells: Row) -> str:
    """What names a line in a message."""
    return next(filter(_names_total, cells), None) or next(filter(None, cells), "")


def _named(lines: Sequence[int], most: int) -> str:
    *others, last = [
        *map(str, lines[:most]),
        *[f"{len(lines) - most:,} more"] * (len(lines) > most),
    ]
    return f"lines {', '.join(others)} and {last}" if others else f"line {last}"
