"""Noticing that new rows are unlike those of training, as when their source breaks."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.columns import Unseen, are_few
from mdem_ref.base.errors import DataError, listed, note, option, plural, shown, warn
from mdem_ref.base.histograms import Histogram
from mdem_ref.base.labels import Labels, is_doubtful_label, label_text, normalised
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.schema import CLASS, Examples, Schema
from mdem_ref.base.sparse import Matrix, dense, entries
from mdem_ref.base.words import Vocabulary, words_of
from mdem_ref.checks.shares import Share
from mdem_ref.data.matching import Matching, relabel_hint

# How far past the training range, in widths of it; and for what share and how many of the values.
# Long-tailed columns often put a few values a width or two past it.
_FAR = ((0.25, 0.5, 10), (3.0, 0.2, 1), (30.0, 0.0, 1))
_EMPTIER = 0.4  # The rise in a column's share of missing values that is worth a warning.
_BY_CHANCE = 0.01  # The most that chance alone may explain it, over all columns.
_SHORTEST_STRETCH, _LONGEST_STRETCH = 10, 1000  # In rows. They grow with the pipe's age.
_FEWEST_UNKNOWN = 5  # Texts or words. Fewer say little, whatever their share.
_FEWEST_TO_REFUSE = 20  # Training rows. The range of fewer is too loose a guide.
_LEAST_CHANGE_OF_UNIT = 1.25
_STEP, _REACH = 0.01, 10  # In widths of its range: how soon a counter goes on, and how far.
# Numbers that are times: yyyymmdd, and since 1970 in seconds and their thousandths.
_TIMES = ((1.9e7, 2.1e7), *((6e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)))
_MANY_LABELS = 20  # In a column with more, new ones keep coming.
_COMMON = 0.01  # The share of a chunk's texts that a new word must be in. Rare ones always come.
_MUCH_NEW = 0.2  # The share of an update's words that, if new and common, is worth a warning.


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
        if unknown >= _FEWEST_UNKNOWN and unknown > (rows - missing) / 2:
            cause = f"{name} has text but none of the model's words in {_share(unknown, rows)}."
            yield "words", f"{cause} Check where it comes from, or train anew on such text."
        if self.training and attribute.kind == "numeric" and (far := self._far_rows(j)):
            cause = (
                f"{name} is far outside its training range of {_range(self.training, j)} in "
                f"{_share(far, rows)}: here it runs from {_range(self._seen, j)}."
            )
            fix = (
                f"Check its units, and name any code for a missing value with {option('missing')}."
            )
            yield "far", f"{cause} {fix}"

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
        bar = math.log(self._schema.width / _BY_CHANCE)
        return share.value > usual and share.surprise(usual) > bar


class UpdateCheck(FeedCheck):
    """Judges a file that a saved model or filter is to learn, which would make its faults normal.

    So `report` refuses them, or with `force` warns. Labels that are merely new are no fault.
    """

    def __init__(
        self, matching: Matching, training: Ranges | None, words: Vocabulary | None, force: bool
    ) -> None:
        super().__init__(matching, training, words, is_pipe=False)
        self._force, self._labels = force, defaultdict[int, Counter[str]](Counter)

    def add(self, rows: Examples) -> None:
        super().add(rows)
        for j in [*self._schema.nominal, CLASS]:
            if len(labels := _labels_of(rows.schema, j)) > len(_labels_of(self._schema, j)):
                codes = rows.y if j == CLASS else dense(rows.matrix[:, [j]])[:, 0]
                for code, count in zip(
                    *np.unique(codes[codes >= 0], return_counts=True), strict=True
                ):
                    self._labels[j][label_text(labels[int(code)])] += int(count)

    def report(self) -> None:
        for j, counts in self._labels.items():
            known = Labels(map(label_text, _labels_of(self._schema, j)))
            name = shown(self._matching.names[j])
            usual = self.training.histograms.get(j) if self.training else None
            labels = _respellings(counts, known, is_class=j == CLASS)
            if labels := labels or (usual and _replacements(counts, known, usual)):
                cause = f"{name} has {listed(labels)}, where training had {listed(known)}."
                fix = f"If they mean the same, map them with {option('relabel', 'OLD=NEW')}."
                if is_doubtful_label(labels[0]):
                    fix = f"If it means missing, name it with {option('missing')}."
                self._tell_of_fault(j, "labels", f"{cause} {fix}")
            elif j == CLASS and (new := [label for label in counts if label not in known.codes]):
                note(f"new among the classes: {listed(new)}.", self._source)
        super().report()

    def _tell_of_fault(self, j: int, kind: str, cause: str) -> None:
        if not self._force and (kind != "far" or self._is_out_of_reach(j)):
            outcome = "Nothing was changed. If the rows are right, add --force."
            raise DataError(f"{cause} {outcome}", self._source)
        super()._tell_of_fault(j, kind, cause)

    def _is_out_of_reach(self, j: int) -> bool:
        """False for numbers that are only a little higher, as a counter's are after a gap."""
        if self.training is None or self.training.rows < _FEWEST_TO_REFUSE:
            return False
        end, low, high = self.training.high[j], self._seen.low[j], self._seen.high[j]
        return not (end <= low and high < _LEAST_CHANGE_OF_UNIT * end)


def _labels_of(schema: Schema, j: int) -> Labels:
    return schema.classes if j == CLASS else schema.labels[j] or Labels()


def _respellings(counts: Counter[str], known: Labels, is_class: bool) -> list[str]:
    """Of a column's labels and their rows, the new ones that seem to stand for known ones."""
    new, rows = [label for label in counts if label not in known.codes], counts.total()
    gone = [normalised(label) for label in known if label not in counts]
    are_all_renamed = len(gone) == len(known) and len(known) / 2 < len(new) <= 2 * len(known)
    if are_all_renamed and len(new) > 1 and (is_class or rows >= 3 * len(new)):
        return new

    def is_short_or_long_form(label: str) -> bool:
        pairs = (sorted([normalised(label), old], key=len) for old in gone)
        return any(short.isalpha() and long.startswith(short) for short, long in pairs)

    slips = list(filter(known.is_slip, new))
    if slips and (is_class or not are_few(sum(counts[label] for label in slips), rows)):
        return slips
    return [each for each in new if not are_few(counts[each], rows) and is_short_or_long_form(each)]


def _replacements(counts: Counter[str], known: Labels, usual: Histogram) -> list[str]:
    """New labels that are as many and about as common as the common ones that have vanished."""
    rows, shares = counts.total(), dict(zip(usual.labels, usual.shares.tolist(), strict=False))
    new = [each for each in counts if each not in known.codes and not are_few(counts[each], rows)]
    gone = [
        share
        for label, share in shares.items()
        if label not in counts
        and not are_few(round(share * rows), rows)
        and Share(0, rows).surprise_beside(Share(share, usual.rows)) > -math.log(_BY_CHANCE)
    ]
    taken = sum(counts[label] for label in new) / rows
    fits = len(new) == len(gone) and taken < 1 and taken / 2 <= sum(gone) <= 2 * taken
    return new if fits else []


class NewWords:
    """Counts the words of an update, for `report` to warn if the model loses much of its text."""

    def __init__(self, vocabulary: Vocabulary | None) -> None:
        self._known = vocabulary.words if vocabulary else {}
        self._all, self._new, self._common = Counter[str](), Counter[str](), Counter[str]()

    def add(self, rows: Examples) -> None:
        """Take rows that are learned. A word counts once in each."""
        for place, (name, known) in enumerate(self._known.items()):
            texts = [text for text in np.asarray(rows.texts)[:, place] if text is not None]
            counts = Counter(word for text in texts for word in words_of(text))
            new = [counts[word] for word in counts.keys() - known]
            self._all[name] += counts.total()
            self._new[name] += sum(new)
            self._common[name] += sum(rows for rows in new if rows >= max(2, _COMMON * len(texts)))

    def report(self, source: str | None) -> None:
        for name, words in self._all.items():
            if self._common[name] >= max(_MUCH_NEW * words, _FEWEST_UNKNOWN):
                warn(
                    f"{self._new[name] / words:.0%} of the words in {shown(name)} are not among "
                    "the model's, and --update ignores them. To take them in, train anew on all "
                    "the rows.",
                    source,
                )


@np.errstate(all="ignore")
def _widths_outside(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.asarray(np.fmax(low - values, values - high) / (high - low))


def _share(count: int, rows: int) -> str:
    return f"all {rows:,} rows" if count == rows > 2 else f"{count:,} of {plural(rows, 'row')}"


def _range(ranges: Ranges, column: int) -> str:
    return f"{ranges.low[column]:.6g} to {ranges.high[column]:.6g}"
