"""A model's scores and hits, counted in bounded memory: on held-out rows, and on new ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.histograms import effective_rows
from mdem_ref.base.saving import State
from mdem_ref.base.schema import Examples
from mdem_ref.checks.shares import Share

_STEPS, _REACH = 64, 16  # The AUC ranks rows by their log odds: in steps to a unit, and how far.


class Outcomes:
    """Sums over answered rows. Without probabilities, the predicted class has a score of 1."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes, self._rows, self._ranking = classes, 0.0, ""
        self._scores, self._weights, self._right, self._tested = np.zeros((4, len(classes)))
        self._by_odds = np.zeros((2, 2 * _STEPS * _REACH + 1))  # Only of two classes.

    def add(self, rows: Examples, codes: Ints, probabilities: Floats | None) -> "Outcomes":
        """`codes` are the likeliest classes, whatever is decided. -1 is no answer."""
        count, y, weights = len(self._classes), rows.y, rows.weights * (codes >= 0)
        self._rows += effective_rows(weights)
        if probabilities is None:
            self._scores += np.bincount(codes.clip(0), weights, count)
        else:
            self._scores += weights @ (probabilities := np.nan_to_num(probabilities))
        if not (known := (y >= 0) & (y < count) & (weights > 0)).any():
            return self
        y, weights, codes = y[known], weights[known], codes[known]
        totals = np.bincount(y, weights, count)
        squares = np.bincount(y, (weights / totals[y]) ** 2, count)
        self._tested += np.divide(1, squares, out=np.zeros(count), where=squares > 0)
        self._weights += totals
        self._right += np.bincount(y, weights * (y == codes), count)
        if count == 2:
            self._ranking = "balanced accuracy" if probabilities is None else "AUC"
            steps = codes if probabilities is None else _steps(probabilities[known, 1])
            cells = np.bincount(y * self._by_odds.shape[1] + steps, weights, self._by_odds.size)
            self._by_odds += cells.reshape(2, -1)
        return self

    def to_state(self, own: "Outcomes") -> State:
        """Each class's mean scores and recall, and the AUC, each with its effective rows.

        These outcomes are a stand-in's, whose scores may lean another way than the model's `own`.
        Those are of rows that it learned, which may flatter them. So both are kept.
        """
        tested = np.flatnonzero(self._weights).tolist()
        scores = self._mean_scores(), own._mean_scores()
        return {
            "scores": {label: [list(each[label]) for each in scores] for label in self._classes},
            "recalls": {
                self._classes[c]: [float(self._right[c] / self._weights[c]), float(self._tested[c])]
                for c in tested
            },
            "auc": list(self._auc()) if len(tested) == len(self._classes) == 2 else None,
        }

    def _mean_scores(self) -> dict[str, Share]:
        means = (self._scores / (self._scores.sum() or 1)).tolist()
        return {label: Share(x, self._rows) for label, x in zip(self._classes, means, strict=True)}

    def _auc(self) -> Share:
        """It is at least as sure as a share of the rarer class's rows would be."""
        first, second = self._by_odds / self._weights[:, None]
        return Share(float(second @ (first.cumsum() - first / 2)), float(self._tested.min()))

    def scores_beside(self, held_out: State) -> Iterator[tuple[str, Share, Share]]:
        """Each class, with the nearer of its mean scores in training, and that here."""
        for label, now in self._mean_scores().items():
            if self._rows and (usual := held_out["scores"].get(label)):
                yield label, Share(*min(usual, key=lambda each: abs(each[0] - now.value))), now

    def figures_beside(self, held_out: State) -> Iterator[tuple[str, Share, Share]]:
        """Each measure of skill, as held-out rows lead one to expect it and as it is here."""
        if held_out["auc"] and self._ranking and self._weights.all():
            yield self._ranking, Share(*held_out["auc"]), self._auc()
        usual = np.array([held_out["recalls"].get(label, (0, 0)) for label in self._classes])
        if (both := (usual[:, 1] > 0) & (self._weights > 0)).any():
            # Held-out recalls in this mix of classes, since a harder mix is no fault of the model.
            mix = self._weights[both] / self._weights[both].sum()
            recalls = self._right[both] / self._weights[both]
            yield "accuracy", _mixed(mix, *usual[both].T), _mixed(mix, recalls, self._tested[both])


def _mixed(mix: Floats, recalls: Floats, rows: Floats) -> Share:
    return Share(float(mix @ recalls), float(1 / np.sum(mix**2 / rows)))


@np.errstate(divide="ignore")
def _steps(probabilities: Floats) -> Ints:
    chances = probabilities.clip(0, 1)
    odds = np.log(chances / (1 - chances)).clip(-_REACH, _REACH)
    return np.asarray((odds + _REACH) * _STEPS, np.int64)
