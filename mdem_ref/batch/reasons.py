"""`predict --why`: the values that speak most for each row's class.

A row's reasons depend on the model and that row alone, never on the other rows of its file.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import note, option
from mdem_ref.base.labels import Attribute
from mdem_ref.base.schema import Examples
from mdem_ref.base.words import words_of
from mdem_ref.batch.options import COLUMNS_PER_PLACE
from mdem_ref.batch.saved import SavedModel
from mdem_ref.data.matching import Matching
from mdem_ref.io.cells import cell_texts
from mdem_ref.io.dataset import Dataset
from mdem_ref.learners.protocol import Prediction
from mdem_ref.methods.mdem.estimator import displacement_terms

_LEAST_SHARE = 0.005  # Less would show as 0%.
_LEAST_ODDS_RATIO = 1.05
_MOST_ODDS_RATIO_SHOWN = 1000
_TINY = 1e-150  # Stands in for a probability of 0, so that odds and their ratios stay finite.
_LONGEST_VALUE = 40
_MOST_WORDS = 3


@dataclass(frozen=True)
class Evidence:
    """How strongly each value speaks for its row's class."""

    strengths: Floats  # (rows, attributes)
    least: float  # What is weaker is no reason.
    words: Callable[[int, int], str]  # The effect of the value at a row and an attribute.


def evidence(model: SavedModel, rows: Examples, made: Prediction, shortlist: int) -> Evidence:
    """For rows of the model's schema, and its answers for them with their scores.

    Of a wide table, a model with probabilities measures twice `shortlist` values of a row:
    one row screens less surely than many do.
    """
    if not len(rows):
        return Evidence(np.empty(rows.X.shape), 0, lambda i, j: "")
    if made.is_probability:
        found = _odds_ratios(model, rows, made, 2 * shortlist)
    else:
        found = _displacement_shares(model, rows, made)
    found.strengths[made.codes < 0] = 0
    return found


def reason_columns(
    found: Evidence, chunk: Dataset, matching: Matching, most: int, *, strengths: bool
) -> list[tuple[Attribute, Any]]:
    """`why_1`, `why_2`, …, strongest first; with `strengths`, each followed by its figure."""
    order = np.argsort(-found.strengths, axis=1, kind="stable")[:, :most]
    figures = np.take_along_axis(found.strengths, order, axis=1)
    counts = figures >= found.least
    texts = np.full(order.shape, None, object)
    for j in np.unique(order[counts]).tolist():
        name, values = matching.names[j], cell_texts(chunk, cast(int, matching.places[j]))
        for i, place in np.argwhere(counts & (order == j)).tolist():
            value = values[i]
            value = value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE - 1]}…"
            texts[i, place] = f"{name} is {value}: {found.words(i, j)}"
    columns: list[tuple[Attribute, Any]] = []
    for place in range(order.shape[1]):
        columns.append((Attribute(f"why_{place + 1}", "string"), texts[:, place]))
        if strengths:
            shown = np.where(counts[:, place], figures[:, place], np.nan)
            columns.append((Attribute(f"strength_{place + 1}"), shown))
    return columns


def _displacement_shares(model: SavedModel, rows: Examples, made: Prediction) -> Evidence:
    """How much more a value displaces the runner-up than the winner, as a share of all such."""
    others = np.array(made.scores)
    others[np.arange(len(rows)), made.codes] = np.inf
    rivals, X, classes = others.argmin(axis=1), model.for_predictor(rows), model.classes
    terms, own_terms = (displacement_terms(model.predictor, X, c) for c in (rivals, made.codes))
    # A text, being one of the last columns, has the sum of its words' terms.
    vocabularies = list(model.words.words.values()) if model.words else []
    plain = model.schema.width - len(vocabularies)
    starts = np.cumsum([0, *[1] * plain, *map(len, vocabularies)])
    theirs, own = (np.add.reduceat(each, starts[:-1], axis=1) for each in (terms, own_terms))
    has_rival = np.isfinite(others.min(axis=1, keepdims=True))
    leads = np.where(has_rival & ~np.isclose(theirs, own, 1e-9, 0), theirs - own, 0).clip(0)
    leads[np.isnan(rows.X)] = 0  # A missing text has no words, but nothing to show either.
    total = leads.sum(axis=1, keepdims=True)
    shares = leads / np.where(total > 0, total, 1)

    def words(i: int, j: int) -> str:
        effect = f"{shares[i, j]:.0%} of the evidence against {classes[rivals[i]]}"
        if j < plain:
            return effect
        of_words = (terms[i] - own_terms[i])[starts[j] : starts[j + 1]] / total[i]
        text = np.asarray(rows.texts)[i, j - plain]
        return effect + _strongest_words(vocabularies[j - plain], of_words, text)

    return Evidence(shares, _LEAST_SHARE, words)


def _strongest_words(vocabulary: Sequence[str], shares: Floats, text: str) -> str:
    """Each word has a term of its own, whether the text has it or lacks it."""
    strongest = np.argsort(-shares, kind="stable")[:_MOST_WORDS]
    found, present = [vocabulary[k] for k in strongest if shares[k] >= _LEAST_SHARE], words_of(text)
    named = [word if word in present else f"no {word}" for word in found]
    return f" (strongest words: {', '.join(named)})" if named else ""


def _odds_ratios(model: SavedModel, rows: Examples, made: Prediction, places: int) -> Evidence:
    """The odds of the row's class, over what they are when the value is missing."""
    classes = model.classes
    chosen = made.codes[:, None] == np.arange(len(classes))

    def odds(answer: Prediction, which: Any) -> Floats:
        # The others' sum keeps its digits where the class's own probability rounds to 1.
        scores = np.nan_to_num(np.asarray(answer.scores))
        own, rest = ((scores * part).sum(axis=1) for part in (chosen[which], ~chosen[which]))
        return np.asarray(np.maximum(own, _TINY) / np.maximum(rest, _TINY))

    def odds_without(columns: Ints) -> Floats:
        """`columns` is (rows, hidden values), or has one row for all."""
        columns = np.broadcast_to(columns, (len(rows), columns.shape[-1]))
        found, values = known.copy(), np.take_along_axis(rows.X, columns, axis=1)
        if len(filled := np.flatnonzero(~np.isnan(values).all(axis=1))):
            some = rows if len(filled) == len(rows) else rows.take(filled)
            hidden = some.with_values_of(np.array(-1), columns[filled])
            found[filled] = odds(model.answer(hidden), filled)
        return found

    known, width = odds(made, slice(None)), model.schema.width
    unknown = np.repeat(known[:, None], width, axis=1)  # A value that is not measured is no reason.
    if width <= COLUMNS_PER_PLACE * places:
        for j in range(width):
            unknown[:, j] = odds_without(np.array([j]))
    else:
        note(
            f"of each row's {width:,} values, the {places} most promising are measured, so a "
            f"weak reason may be passed over. {option('shortlist', width)} measures them all."
        )
        _measure_promising(unknown, odds_without, ~np.isnan(rows.X), places)
    ratios = known[:, None] / unknown

    def words(i: int, j: int) -> str:
        label, ratio = classes[made.codes[i]], ratios[i, j]
        before, after = _chance(unknown[i, j]), _chance(known[i])
        if before != after:
            return f"raises the chance of {label} from {before} to {after}"
        most = _MOST_ODDS_RATIO_SHOWN
        times = f"{ratio:.3g}" if round(ratio) < most else f"over {most}"
        return f"multiplies the odds of {label} by {times}"

    return Evidence(ratios, _LEAST_ODDS_RATIO, words)


def _measure_promising(
    odds: Floats, odds_without: Callable[[Ints], Floats], is_open: Bools, places: int
) -> None:
    """In `odds`, which starts as each row's own, sets those without each of `places` values.

    The columns are laid in a square, and hidden by its rows, columns and diagonals. So each is in
    three groups, and no two share more than one: a value that cancels another does so only once.
    The value whose groups move most is measured next, and its effect is taken off theirs.
    """
    every, known, side = np.arange(len(odds)), np.log(odds[:, 0]), math.isqrt(odds.shape[1] - 1) + 1
    down, across = np.divmod(np.arange(odds.shape[1]), side)
    groups = np.array([down, side + across, 2 * side + (down + across) % side])
    unexplained = np.zeros((len(odds), 3 * side))
    for group in np.unique(groups):
        members = np.flatnonzero(groups[group // side] == group)
        unexplained[:, group] = known - np.log(odds_without(members))
    for place in range(places):
        promise = unexplained[:, groups].sum(axis=1)
        promise -= promise.mean(axis=1, keepdims=True)  # To hide any group may lessen certainty.
        if place < places // 3:  # Strong values against the class would hide those for it.
            promise = np.abs(promise)
        best = np.where(is_open, promise, -np.inf).argmax(axis=1)
        found = odds[every, best] = odds_without(best[:, None])
        unexplained[every, groups[:, best]] -= known - np.log(found)
        is_open[every, best] = False


def _chance(odds: float) -> str:
    """In per cent. What rounds to 0% or 100% is "under 1%" or "over 99%"."""
    text = f"{odds / (1 + odds):.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(text, text)
