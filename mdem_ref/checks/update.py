"""Judging a file that a saved model or filter is to learn, which would make its faults normal."""

import math
from collections import Counter, defaultdict
from itertools import combinations
from typing import Any

import numpy as np

from mdem_ref.base.columns import are_few
from mdem_ref.base.errors import DataError, listed, note, option, shown, warn
from mdem_ref.base.histograms import Histogram
from mdem_ref.base.labels import Labels, is_doubtful_label, label_text, normalised
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.schema import CLASS, Examples, Schema
from mdem_ref.base.sparse import dense
from mdem_ref.base.words import Vocabulary, words_of
from mdem_ref.checks.drift import DriftCheck, Shift, shift_between
from mdem_ref.checks.feed import BY_CHANCE, FEWEST_UNKNOWN
from mdem_ref.checks.shares import Share
from mdem_ref.data.matching import Matching

_FEWEST_TO_REFUSE = 20  # Training rows. The range of fewer is too loose a guide.
_LEAST_CHANGE_OF_UNIT, _NEAR = 1.25, 0.1  # A factor, and a share of the training range.
_PLACEHOLDERS = frozenset({"unknown", "undefined", "missing", "none", "-"})
_LARGE_SHIFT = 0.5  # Less is the drift that an update is for.
_MOST_SWAPPED = 4  # Of many columns that have moved, some two would fit each other by chance.
_COMMON = 0.01  # The share of a chunk's texts that a new word must be in. Rare ones always come.
_MUCH_NEW = 0.2  # The share of an update's words that, if new and common, is worth a warning.


class UpdateCheck(DriftCheck):
    """`report` refuses faults, or with `force` warns. Drift and new labels are no faults."""

    def __init__(
        self, matching: Matching, training: Ranges | None, words: Vocabulary | None, force: bool
    ) -> None:
        super().__init__(matching, training, words, is_pipe=False)
        self._force, self._labels = force, defaultdict[int, Counter[str]](Counter)
        self._word_counts = defaultdict[str, Counter[str]](Counter)

    def add(self, rows: Examples, *answers: Any) -> None:
        super().add(rows)
        for j in [*self._schema.nominal, CLASS]:
            if len(labels := _labels_of(rows.schema, j)) > len(_labels_of(self._schema, j)):
                codes = rows.y if j == CLASS else dense(rows.matrix[:, [j]])[:, 0]
                for code, count in zip(
                    *np.unique(codes[codes >= 0], return_counts=True), strict=True
                ):
                    self._labels[j][label_text(labels[int(code)])] += int(count)
        for place, (name, known) in enumerate(self._words.words.items() if self._words else ()):
            texts = [text for text in np.asarray(rows.texts)[:, place] if text is not None]
            counts = Counter(word for text in texts for word in words_of(text))
            new = [counts[word] for word in counts.keys() - known]
            common = sum(each for each in new if each >= max(2, _COMMON * len(texts)))
            self._word_counts[name].update(all=counts.total(), new=sum(new), common=common)

    def report(self) -> None:
        for j, counts in self._labels.items():
            known = Labels(map(label_text, _labels_of(self._schema, j)))
            name = shown(self._matching.names[j])
            labels = _respellings(counts, known, is_class=j == CLASS)
            if not labels and (usual := self._usual.get(j)):
                labels = _replacements(counts, known, usual)
            if labels:
                cause = f"{name} has {listed(labels)}, where training had {listed(known)}."
                fix = f"If they mean the same, map them with {option('relabel', 'OLD=NEW')}."
                if is_doubtful_label(labels[0]) or normalised(labels[0]) in _PLACEHOLDERS:
                    fix = f"If it means missing, name it with {option('missing')}."
                self._tell_of_fault(j, "labels", f"{cause} {fix}")
            elif j == CLASS and (new := [label for label in counts if label not in known.codes]):
                note(f"new among the classes: {listed(new)}.", self._source)
        super().report()
        for name, words in self._word_counts.items():
            if words["common"] >= max(_MUCH_NEW * words["all"], FEWEST_UNKNOWN):
                warn(
                    f"{words['new'] / words['all']:.0%} of the words in {shown(name)} are not "
                    "among the model's, and --update ignores them. To take them in, train anew on "
                    "all the rows.",
                    self._source,
                )

    def _tell_of_moved(self, moved: dict[int, Shift], when: str) -> None:
        numeric = [j for j in moved if not self._usual[j].labels]
        for a, b in combinations(numeric if len(numeric) <= _MOST_SWAPPED else (), 2):
            if self._fits(a, b, moved[a]) and self._fits(b, a, moved[b]):
                names = " and ".join(shown(self._matching.names[j]) for j in (a, b))
                self._tell_of_fault(a, "swapped", f"{names} have each other's usual values.")
        super()._tell_of_moved({j: s for j, s in moved.items() if s.size >= _LARGE_SHIFT}, when)

    def _fits(self, j: int, other: int, own: Shift) -> bool:
        """Whether column `j` is now spread as the other was, and far less as it was itself."""
        assert self._probed is not None
        usual, values = self._usual[other], dense(self._probed.matrix[:, [j]])[:, 0]
        shift = shift_between(usual, usual.emptied().including(values, None, self._probed.weights))
        is_off = self._is_beyond_chance(shift.before, shift.now, shift.choices)
        return shift.size < own.size / 2 and not is_off

    def _tell_of_fault(self, j: int, kind: str, cause: str) -> None:
        if not self._force and (kind != "far" or self._is_out_of_reach(j)):
            outcome = "Nothing was changed. If the rows are right, add --force."
            raise DataError(f"{cause} {outcome}", self._source)
        super()._tell_of_fault(j, kind, cause)

    def _is_out_of_reach(self, j: int) -> bool:
        """False for numbers that start near the end of training, as a counter's do."""
        if self.training is None or self.training.rows < _FEWEST_TO_REFUSE:
            return False
        end, low, high = self.training.high[j], self._seen.low[j], self._seen.high[j]
        adjoins = low < high and abs(low - end) < _NEAR * (end - self.training.low[j])
        return not (adjoins or (end <= low and high < _LEAST_CHANGE_OF_UNIT * end))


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

    if sum(counts[each] for each in new if normalised(each) in _PLACEHOLDERS) > rows / 2:
        return [each for each in new if normalised(each) in _PLACEHOLDERS]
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
        and Share(0, rows).surprise_beside(Share(share, usual.rows)) > -math.log(BY_CHANCE)
    ]
    taken = sum(counts[label] for label in new) / rows
    fits = len(new) == len(gone) and taken < 1 and taken / 2 <= sum(gone) <= 2 * taken
    return new if fits else []
