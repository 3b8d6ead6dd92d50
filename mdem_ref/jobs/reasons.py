"""`predict --why`: the values that speak most for each row's class.

A row's reasons depend on the model and that row alone, never on the other rows of its file.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.text.cells import cell_texts
from mdem_ref.data.words import words_of
from mdem_ref.jobs.saved import Saved
from mdem_ref.learners.protocol import Prediction
from mdem_ref.mdem.shares import displacement_terms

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


def reason_columns(
    model: Saved, chunk: Dataset, X: pd.DataFrame, made: Prediction, most: int, *, strengths: bool
) -> list[tuple[Attribute, Any]]:
    """`why_1`, `why_2`, …, strongest first; with `strengths`, each followed by its figure.

    X is the chunk's features, and `made` the answers for them with their scores.
    """
    weigh = _odds_ratios if made.is_probability else _displacement_shares
    found = weigh(model, X, made) if len(X) else Evidence(np.empty(X.shape), 0, lambda i, j: "")
    order = np.argsort(-found.strengths, axis=1, kind="stable")[:, :most]
    figures = np.take_along_axis(found.strengths, order, axis=1)
    counts = (figures >= found.least) & (made.codes >= 0)[:, None]
    texts = np.full(order.shape, None, object)
    for j in np.unique(order[counts]).tolist():
        name, values = X.columns[j], cell_texts(chunk, model.columns.column_of(j))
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


def _displacement_shares(model: Saved, X: pd.DataFrame, made: Prediction) -> Evidence:
    """How much more a value displaces the runner-up than the winner, as a share of all such."""
    others = np.array(made.scores)
    others[np.arange(len(X)), made.codes] = np.inf
    rivals, rows, classes = others.argmin(axis=1), model.typed(X), model.classes
    terms, own_terms = (displacement_terms(model.estimator, rows, c) for c in (rivals, made.codes))
    theirs, own = model.by_column(terms), model.by_column(own_terms)
    has_rival = np.isfinite(others.min(axis=1, keepdims=True))
    leads = np.where(has_rival & ~np.isclose(theirs, own, 1e-9, 0), theirs - own, 0).clip(0)
    leads[X.isna().to_numpy()] = 0  # A missing text has no words, but nothing to show either.
    total = leads.sum(axis=1, keepdims=True)
    shares = leads / np.where(total > 0, total, 1)
    texts, spans = model.words.words if model.words else {}, model.word_spans

    def words(i: int, j: int) -> str:
        effect = f"{shares[i, j]:.0%} of the evidence against {classes[rivals[i]]}"
        if (name := X.columns[j]) not in texts:
            return effect
        of_words = (terms[i, spans[name]] - own_terms[i, spans[name]]) / total[i]
        return effect + _strongest_words(texts[name], of_words, str(X.iat[i, j]))

    return Evidence(shares, _LEAST_SHARE, words)


def _strongest_words(vocabulary: Sequence[str], shares: Floats, text: str) -> str:
    """Each word has a term of its own, whether the text has it or lacks it."""
    strongest = np.argsort(-shares, kind="stable")[:_MOST_WORDS]
    found, present = [vocabulary[k] for k in strongest if shares[k] >= _LEAST_SHARE], words_of(text)
    named = [word if word in present else f"no {word}" for word in found]
    return f" (strongest words: {', '.join(named)})" if named else ""


def _odds_ratios(model: Saved, X: pd.DataFrame, made: Prediction) -> Evidence:
    """The odds of the row's class, over what they are when the value is missing."""
    classes = model.classes
    chosen = made.codes[:, None] == np.arange(len(classes))

    def odds(answer: Prediction, rows: Any) -> Floats:
        # The others' sum keeps its digits where the class's own probability rounds to 1.
        scores = np.nan_to_num(np.asarray(answer.scores))
        own, rest = ((scores * part).sum(axis=1) for part in (chosen[rows], ~chosen[rows]))
        return np.asarray(np.maximum(own, _TINY) / np.maximum(rest, _TINY))

    known = odds(made, slice(None))
    unknown = np.repeat(known[:, None], X.shape[1], axis=1)
    for j, name in enumerate(X.columns):
        if (rows := X[name].notna().to_numpy()).any():
            hidden = X[rows].copy(deep=False)
            hidden[name] = hidden[name].where(np.zeros(len(hidden), bool))
            unknown[rows, j] = odds(model.answer(hidden), rows)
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


def _chance(odds: float) -> str:
    """It never claims certainty."""
    text = f"{odds / (1 + odds):.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(text, text)
