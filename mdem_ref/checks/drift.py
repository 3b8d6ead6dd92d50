"""Drift: sound rows whose columns, scores or classes have moved from those of training.

A warning needs a shift that is both large and beyond chance. So a few rows raise none by luck, and
a million rows none for a trifle.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import listed, shown, warn
from mdem_ref.base.histograms import Histogram, sampled, with_rows
from mdem_ref.base.labels import label_text
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.saving import State
from mdem_ref.base.schema import CLASS, Examples, joined
from mdem_ref.base.sparse import stacked
from mdem_ref.base.words import Vocabulary
from mdem_ref.checks.feed import FeedCheck
from mdem_ref.checks.outcomes import Outcomes
from mdem_ref.checks.shares import Share
from mdem_ref.data.matching import Matching

_BY_CHANCE = 0.002  # For each of the three: columns, scores and skill.
_COLUMN_SHIFT, _SCORE_SHIFT, _SKILL_LOST = 0.15, 0.10, 0.05  # The least that matter.
_DOUBLED = 0.02  # The least that matters if it doubles or halves a score, or doubles the errors.
_STALE = 1.25  # Updates that multiply the rows by more outdate the held-out scores.
_MOST_DESCRIBED = 5
_ROWS_TO_PROBE = 200
_RELIANCE = ((0.3, "relies heavily on"), (0.1, "relies somewhat on"), (0, "hardly relies on"))


class Shift(NamedTuple):
    """The values of a column whose share changed most, in words, and that share then and now."""

    values: str
    before: Share
    now: Share
    choices: int  # The sets of values that it was chosen from.

    @property
    def size(self) -> float:
        return abs(self.now.value - self.before.value)


def shift_between(before: Histogram, now: Histogram) -> Shift:
    """Of two histograms with the same bins."""
    change, count = now.shares - before.shares, len(now.shares)
    if before.labels:
        bins = change > 0 if change[-1] <= 0 else change < 0  # The side whose labels have names.
        names = [before.labels[b] for b in np.argsort(-np.abs(change)) if bins[b]]
        values, choices = f"{'one of ' * (len(names) > 1)}{listed(names)}", 2**count
    else:
        below = np.append(0, change.cumsum()[:-1])
        start, end = sorted([int(below.argmin()), int(below.argmax())])
        if start and np.ptp(below) > 1.5 * np.abs(below).max():  # The spread has changed.
            values = f"between {before.cuts[start - 1]:.6g} and {before.cuts[end - 1]:.6g}"
        else:
            start, end = int(np.abs(below[1:]).argmax()) + 1, count
            values = f"above {before.cuts[start - 1]:.6g}"
        bins, choices = np.isin(np.arange(count), range(start, end)), count**2
    then, here = (Share(float(each.shares[bins].sum()), each.rows) for each in (before, now))
    return Shift(values, then, here, choices)


class _Counts:
    """The histograms and outcomes of all the new rows, or of a pipe's latest stretch."""

    def __init__(self, training: dict[int, Histogram], classes: list[str]) -> None:
        self.histograms = {j: each.emptied() for j, each in training.items() if j != CLASS}
        self.outcomes = Outcomes(classes)


class DriftCheck(FeedCheck):
    """Also judges how the rows are spread, and the model's answers. A broken column is not judged.

    Args:
        held_out: The entry of a saved model's `held_out` that has "outcomes", if any has.
        answer: Gives rows their likeliest classes, and probabilities if the model has any.
    """

    def __init__(
        self,
        matching: Matching,
        training: Ranges | None,
        words: Vocabulary | None,
        is_pipe: bool,
        held_out: State | None = None,
        answer: Callable[[Examples], tuple[Ints, Floats | None]] | None = None,
    ) -> None:
        self._usual = training.histograms if training else {}
        self._classes = list(map(label_text, matching.schema.classes))
        self._held_out, self._answer, self._looks = held_out, answer, 0
        self._moving_on, self._reliance = set[int](), dict[int, float]()
        self._probed: Examples | None = None
        super().__init__(matching, training, words, is_pipe)
        self._whole = self._latest

    def _start_stretch(self) -> None:
        super()._start_stretch()
        self._latest = _Counts(self._usual, self._classes)

    def add(self, rows: Examples, *answers: Any) -> None:
        """Count a chunk's rows. With `held_out`, `answers` are what `answer` gives for them."""
        for counts in {self._whole, self._latest}:
            counts.histograms = with_rows(counts.histograms, rows)
            if self._held_out:
                counts.outcomes.add(rows, *answers)
        if (probed := self._probed) is None or len(probed) < _ROWS_TO_PROBE:
            more = sampled(rows, _ROWS_TO_PROBE)
            self._probed = more if probed is None else joined([probed, more])
        super().add(rows)

    def report(self) -> None:
        super().report()
        self._judge(self._latest, self._when)

    def finish(self) -> State:
        """Tell of what is left, and return the figures of all the rows for a job's summary."""
        self.report()
        if self._latest is not self._whole:  # A pipe's stretches are too short to show every shift.
            self._judge(self._whole, "")
        columns = {
            self._matching.names[j]: {"shift": shift.size, "reliance": self._reliance.get(j)}
            for j, shift in self._shifts(self._whole).items()
        }
        scores, skill = (
            {name: {"expected": then.value, "now": now.value} for name, then, now in each}
            for each in self._answers(self._whole)
        )
        return {"columns": columns, "scores": scores, "skill": skill}

    def _shifts(self, counts: _Counts) -> dict[int, Shift]:
        self._moving_on.update(filter(self._has_moved_on, counts.histograms))
        return {
            j: shift_between(self._usual[j], each)
            for j, each in counts.histograms.items()
            if each.rows and j not in self._moving_on
        }

    def _has_moved_on(self, j: int) -> bool:
        """Whether its numbers all come after those of training, as a counter's do."""
        if self.training is None or self._usual[j].labels:
            return False
        end = self.training.high[j]
        return self._goes_on(j) or bool(self._seen.low[j] >= end and self._seen.high[j] > end)

    def _answers(self, counts: _Counts) -> list[list[tuple[str, Share, Share]]]:
        """The mean scores, and the measures of skill."""
        if not (self._held_out and self.training):
            return [[], []]
        usual, outcomes = self._held_out["outcomes"], counts.outcomes
        is_fresh = self.training.rows <= _STALE * self._held_out["learned"]
        return [
            list(outcomes.scores_beside(usual)) if is_fresh else [],
            [] if self._matching.is_guess else list(outcomes.figures_beside(usual)),
        ]

    def _is_beyond_chance(self, before: Share, now: Share, choices: int) -> bool:
        """Each look at a pipe needs more, so that the chances of all the looks have a small sum."""
        return now.surprise_beside(before) > math.log(choices * self._looks**2 / _BY_CHANCE)

    def _judge(self, counts: _Counts, when: str) -> None:
        self._looks += 1
        shifts, (scores, skill) = self._shifts(counts), self._answers(counts)
        told = {j for j, kind in self._told if kind != "note"}
        moved = {
            j: shift
            for j, shift in sorted(shifts.items(), key=lambda item: -item[1].size)
            if shift.size >= _COLUMN_SHIFT
            and j not in told
            and self._is_beyond_chance(shift.before, shift.now, shift.choices * len(shifts))
        }
        self._tell_of_moved(moved, when)
        for name, before, now in skill:
            if (
                now.value < before.value
                and _matters(1 - before.value, 1 - now.value, _SKILL_LOST)
                and self._is_beyond_chance(before, now, len(skill))
                and self._is_news(CLASS, "skill")
            ):
                form = ".2f" if name == "AUC" else ".0%"
                warn(
                    f"{when}the model does clearly worse than on held-out rows: its {name} is "
                    f"{now.value:{form}}, where {before.value:{form}} was to be expected. Check "
                    "the rows and their classes. If they are right, train anew on recent rows.",
                    self._source,
                )
        if any(kind not in ("note", "moved", "skill") for _, kind in self._told):
            return  # A broken column would explain any scores.
        for label, before, now in sorted(scores, key=lambda each: each[1].value):
            if (
                _matters(before.value, now.value, _SCORE_SHIFT)
                and self._is_beyond_chance(before, now, 2 * len(scores))
                and self._is_news(CLASS, "scores")
            ):
                warn(
                    f"{when}the model's scores have moved: it expects {now.value:.1%} of the rows "
                    f"to be {shown(label)}, against {before.value:.1%} in training.",
                    self._source,
                )

    def _tell_of_moved(self, moved: dict[int, Shift], when: str) -> None:
        """In one warning, since --strict stops at the first."""
        self._told.update((j, "moved") for j in moved)
        sentences = []
        for j, shift in list(moved.items())[:_MOST_DESCRIBED]:
            sentences.append(
                f"{shown(self._matching.names[j])} has moved: it is {shift.values} in "
                f"{shift.now.value:.0%} of the rows, against {shift.before.value:.0%} in training."
            )
            if self._answer:
                self._reliance[j] = reliance = self._measured_reliance(j)
                relies = next(words for least, words in _RELIANCE if reliance >= least)
                sentences.append(f"The model {relies} it ({reliance:.2f}, on a scale of 0 to 1).")
        if rest := [self._matching.names[j] for j in moved][_MOST_DESCRIBED:]:
            sentences.append(f"More have moved: {listed(rest)}.")
        if sentences:
            warn(when + " ".join(sentences), self._source)

    def _measured_reliance(self, j: int) -> float:
        """How far scores move when the column gets values as in training, against a change of row.

        Shuffling would show nothing for a column that is stuck at one value.
        """
        assert self._probed is not None
        assert self.training is not None
        rows, usual, random = self._probed, self._usual[j], np.random.default_rng(0)
        if usual.labels:
            codes = {label_text(label): c for c, label in enumerate(self._schema.labels[j] or ())}
            typical = [*(codes.get(label, np.nan) for label in usual.labels), np.nan]
        else:
            middles = usual.cuts[:-1] / 2 + usual.cuts[1:] / 2
            typical = [self.training.low[j], *middles, self.training.high[j]]
        X, drawn = rows.matrix, random.choice(typical, (len(rows), 1), p=usual.shares)
        changed = replace(rows, matrix=stacked([X[:, :j], drawn, X[:, j + 1 :]], axis=1))
        own, other = self._scores(rows), self._scores(changed)
        moved = float(np.abs(own - other).sum())
        return moved and moved / max(moved, float(np.abs(own - random.permutation(other)).sum()))

    def _scores(self, rows: Examples) -> Floats:
        assert self._answer is not None
        codes, probabilities = self._answer(rows)
        if probabilities is None:
            return np.asarray(codes[:, None] == np.arange(len(self._classes)), np.float64)
        return np.nan_to_num(probabilities)


def _matters(before: float, now: float, least: float) -> bool:
    change = abs(now - before)
    return change >= least or change >= max(_DOUBLED, min(before, now))
