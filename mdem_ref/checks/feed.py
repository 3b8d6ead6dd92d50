"""Noticing that new rows are unlike those of training, as when their source breaks."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.columns import Unseen, are_few
from mdem_ref.base.errors import note, option, plural, shown, warn
from mdem_ref.base.labels import Labels
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.schema import Examples
from mdem_ref.base.sparse import Matrix, entries
from mdem_ref.base.words import Vocabulary
from mdem_ref.checks.shares import Share
from mdem_ref.data.matching import Matching, relabel_hint

# How far past the training range, in widths of it; and for what share and how many of the values.
# Long-tailed columns often put a few values a width or two past it.
_FAR = ((0.25, 0.5, 10), (3.0, 0.2, 1), (30.0, 0.0, 1))
_EMPTIER = 0.4  # The rise in a column's share of missing values that is worth a warning.
BY_CHANCE = 0.01  # The most that chance alone may explain it, over all columns.
_SHORTEST_STRETCH, _LONGEST_STRETCH = 10, 1000  # In rows. They grow with the pipe's age.
FEWEST_UNKNOWN = 5  # Texts or words. Fewer say little, whatever their share.
_SHRUNK, _FEWEST_SHRUNK = 5, 10  # By what factor at least, and in how many values.
_CALENDAR = 366  # A batch may well hold just the first hour, day or month.
_YEAR = 3.156e10  # In milliseconds, as dates are.
_STEP, _REACH = 0.01, 10  # In widths of its range: how soon a counter goes on, and how far.
# Numbers that are times: yyyymmdd, and since 1970 in seconds and their thousandths.
_TIMES = ((1.9e7, 2.1e7), *((6e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)))
_MANY_LABELS = 20  # In a column with more, new ones keep coming.


class FeedCheck:
    """Judges a file's rows against those of training, and tells of each column's fault once.

    A file is judged as a whole. A pipe is judged in stretches while it is still open, so that a
    long good past cannot hide a break. A model may have no ranges.
    """

    def __init__(
        self, matching: Matching, training: Ranges | None, words: Vocabulary | None, is_pipe: bool
    ) -> None:
        self._matching, self.training, self._words, self._is_pipe = (
            matching,
            training,
            words,
            is_pipe,
        )
        self._schema, self._source = matching.schema, matching.first.source
        self._all_rows, self._told = 0, set[tuple[int, str]]()
        self._start_stretch()

    def _start_stretch(self) -> None:
        width = self._schema.width
        self._seen, self._far = Ranges.empty(width), np.zeros((len(_FAR), width), np.int64)
        self._unknown_texts = Counter[str]()
        self._matching.unseen.clear()

    def add(self, rows: Examples) -> None:
        """Count a chunk's rows. A pipe that ends with its first chunk is judged as a file is."""
        self._seen = self._seen.including(rows.matrix)
        if self.training:
            self._count_far(rows.matrix, self.training)
        if self._words:
            self._unknown_texts.update(self._words.unknown_texts(rows))
        earlier, self._all_rows = self._all_rows, self._all_rows + len(rows)
        if not (self._is_pipe and earlier):
            return
        if self._seen.rows >= min(max(self._all_rows // 2, _SHORTEST_STRETCH), _LONGEST_STRETCH):
            self.report()
            self._start_stretch()
        for j, unseen in self._matching.unseen.items():
            self._tell_of_unseen(j, unseen, is_sure=False)

    def _count_far(self, X: Matrix, training: Ranges) -> None:
        low, high = training.low, training.high
        ends = _widths_outside(np.array([self._seen.low, self._seen.high]), low, high)
        outside = np.flatnonzero((ends > _FAR[0][0]).any(axis=0) & (low < high))
        low, high = low[outside], high[outside]
        _, columns, values = entries(X := X[:, outside])
        widths = _widths_outside(values, low[columns], high[columns])
        of_zero = _widths_outside(np.zeros(len(outside)), low, high)
        zeros = X.shape[0] - np.bincount(columns, minlength=len(outside))
        for counts, (distance, _, _) in zip(self._far, _FAR, strict=True):
            far = np.bincount(columns[widths > distance], minlength=len(outside))
            counts[outside] += far + zeros * (of_zero > distance)

    @property
    def _when(self) -> str:
        return "in the latest rows, " if self._seen.rows < self._all_rows else ""

    def report(self) -> None:
        """Tell of the rows that have not been judged yet."""
        for j in sorted(set(range(self._schema.width)) - self._schema.blank):
            missing = int(self._seen.missing[j])
            if unseen := self._matching.unseen.get(j):
                missing -= unseen.rows
                self._tell_of_unseen(j, unseen, is_sure=True)
            for kind, cause in self._faults(j, missing):
                if self._is_news(j, kind):
                    self._tell_of_fault(j, kind, self._when + cause)

    def _tell_of_fault(self, j: int, kind: str, cause: str) -> None:
        warn(cause, self._source)

    def _is_news(self, column: int, kind: str) -> bool:
        is_news = (column, kind) not in self._told
        self._told.add((column, kind))
        return is_news

    def _tell_of_unseen(self, j: int, unseen: Unseen, is_sure: bool) -> None:
        """A few new labels are to be expected. Many are not, nor one that looks like a slip."""
        known, rows = self._schema.labels[j] or Labels(), self._seen.rows
        are_many = is_sure and not are_few(unseen.rows, rows)
        if are_many and self.training and len(known) > _MANY_LABELS:
            # Each label was new once, and new ones come no more often now than they did then.
            usual = len(known) / max(self.training.rows, 2 * len(known))
            are_many = self._is_above(unseen.rows, usual)
        say = warn if unseen.is_slip or are_many else note
        if self._is_news(j, say.__name__):
            say(
                f"{shown(unseen.label)} in {shown(self._matching.names[j])} was not seen in "
                f"training. Such labels count as missing: {_share(unseen.rows, rows)}."
                + relabel_hint(unseen.label, known),
                self._source,
                unseen.place,
            )

    def _faults(self, j: int, missing: int) -> Iterator[tuple[str, str]]:
        """The kind and the message of each fault in column `j`, which has `missing` empty cells."""
        attribute, rows = self._schema.attributes[j], self._seen.rows
        name = shown(self._matching.names[j])
        if self._has_emptied(j, missing):
            before = self.training and _share(int(self.training.missing[j]), self.training.rows)
            against = f", against {before} in training" if before else ""
            cause = f"{name} is empty in {_share(missing, rows)}{against}."
            yield "empty", f"{cause} Check where it comes from."
        unknown = self._unknown_texts[attribute.name]
        if unknown >= FEWEST_UNKNOWN and unknown > (rows - missing) / 2:
            cause = f"{name} has text but none of the model's words in {_share(unknown, rows)}."
            yield "words", f"{cause} Check where it comes from, or train anew on such text."
        if not self.training or attribute.kind not in ("numeric", "date"):
            return
        if (far := self._far_rows(j)) or self._has_shrunk(j, self.training):
            then, here = (_range(each, j, attribute.kind) for each in (self.training, self._seen))
            cause = f"is far outside its training range of {then} in {_share(far, rows)}"
            cause = cause if far else f"has shrunk from its training range of {then}"
            fix = f"name any code for a missing value with {option('missing')}"
            yield "far", f"{name} {cause}: here it runs from {here}. Check its units, and {fix}."

    def _has_shrunk(self, j: int, training: Ranges) -> bool:
        """Whether most values of training were several times as large as any here."""
        start, end = training.low[j], training.high[j]
        low, high = self._seen.low[j], self._seen.high[j]
        values, limit = self._seen.rows - int(self._seen.missing[j]), _SHRUNK * max(-low, high)
        are_whole = all(each.is_integer() for each in (start, end, low, high))
        if values < _FEWEST_SHRUNK or (are_whole and 0 <= start <= low and end <= _CALENDAR):
            return False
        if self._schema.attributes[j].kind == "date":
            return bool(limit == 0 != end)  # All are 1970-01-01.
        if start < end and (start > limit or end < -limit):
            return True
        if (usual := training.histograms.get(j)) is None:
            return False
        shares, cuts = usual.shares, usual.cuts
        larger = shares[1:] @ (cuts >= limit) + shares[:-1] @ (cuts < -limit)
        return bool(larger > 0.5) and self._is_rare(Share(0, values), float(min(larger, 0.99)))

    def _far_rows(self, column: int) -> int:
        values = self._seen.rows - int(self._seen.missing[column])
        for count, (_, share, fewest) in zip(self._far[:, column].tolist(), _FAR, strict=True):
            if count >= max(share * values, fewest) and not self._goes_on(column):
                return int(count)
        return 0

    def _goes_on(self, j: int) -> bool:
        """Whether the numbers are times, or a counter that goes on from where training ended."""
        assert self.training is not None
        start, end = self.training.low[j], self.training.high[j]
        low, high = self._seen.low[j], self._seen.high[j]
        if self._schema.attributes[j].kind == "date":  # Old rows may come late, but not ten years.
            return bool(start - 10 * _YEAR < low and high < end + 100 * _YEAR)
        if any(first < min(start, low) and max(end, high) < last for first, last in _TIMES):
            return True
        adjoins = low == end + 1 or end <= low <= end + _STEP * (end - start)
        return bool(adjoins and end < high <= end + _REACH * (end - start))

    def _has_emptied(self, column: int, missing: int) -> bool:
        rows, training = self._seen.rows, self.training
        if not missing or (training is None and missing < rows):
            return False
        usual = (int(training.missing[column]) + 1) / (training.rows + 2) if training else 0.5
        return missing / rows >= min(usual + _EMPTIER, 1) and self._is_above(missing, usual)

    def _is_above(self, count: int, usual: float) -> bool:
        """Whether so many of the rows are more than their usual share, beyond chance."""
        share = Share(count / self._seen.rows, self._seen.rows)
        return share.value > usual and self._is_rare(share, usual)

    def _is_rare(self, share: Share, usual: float) -> bool:
        return share.surprise(usual) > math.log(self._schema.width / BY_CHANCE)


@np.errstate(all="ignore")
def _widths_outside(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.asarray(np.fmax(low - values, values - high) / (high - low))


def _share(count: int, rows: int) -> str:
    return f"all {rows:,} rows" if count == rows > 2 else f"{count:,} of {plural(rows, 'row')}"


def _range(ranges: Ranges, column: int, kind: str) -> str:
    ends = np.array([ranges.low[column], ranges.high[column]])
    if kind == "date":
        return " to ".join(np.datetime_as_string(ends.astype("M8[ms]"), "D"))
    return f"{ends[0]:.6g} to {ends[1]:.6g}"
