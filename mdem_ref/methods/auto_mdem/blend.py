"""Weighs the experts by how well they predict each row of the sample without having learned it."""

from typing import Protocol

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.sparse import Matrix, dense
from mdem_ref.methods.auto_mdem.densities import Discriminant, Standardised, StudentNaiveBayes
from mdem_ref.methods.auto_mdem.forest import Forest, SplitColumns
from mdem_ref.methods.auto_mdem.kernel_ridge import KernelRidge
from mdem_ref.methods.auto_mdem.sample import round_robin
from mdem_ref.methods.auto_mdem.summary import ROWS_FOR_TREES, Summary
from mdem_ref.methods.auto_mdem.training import TrainingData, log_softmax
from mdem_ref.runtime.kernels import blocks

PENALTY = 5.0  # On the squared distance from equal weights. It decides while rows are few.
JUDGED_ROWS = 4_000  # Of the large sample: those on which the weights are fitted.
FORESTS = {"fine": (96, 2), "coarse": (24, 50)}  # Trees, and the fewest rows in a node to split.
REACH = 10  # How far past its range a number still counts, in mean gaps between training values.
_ROWS_AT_ONCE = 512
_SPARSE_CELLS_AT_ONCE = 2**21


class Expert(Protocol):
    """One of the classifiers in the blend."""

    left_out_votes: Floats  # Its votes on each row of the sample, had it not learned that row.

    def votes(self, X: Floats) -> Floats:
        """(rows, classes), on about the scale of log probabilities."""


class LeaveOneOutBlend:
    """The experts that a summary gives, and their weights."""

    def __init__(self, summary: Summary, dates: list[int], *, trees: bool = True) -> None:
        """With `trees`, and enough rows in the large sample, forests take the kernel's place."""
        large = _large_training(summary) if trees else None
        flexible: dict[str, Expert]
        if large is None:
            training = TrainingData.of(summary)
            flexible = {"kernel": KernelRidge(training)}
        else:
            judged, columns = round_robin(large.y, JUDGED_ROWS), SplitColumns(large)
            training = large.in_true_shares(judged)
            flexible = {name: Forest(large, columns, judged, *FORESTS[name]) for name in FORESTS}
        self._low, self._high = _bounds(summary, dates)
        self._classes, self._width = training.classes, len(summary.marginals.weight)
        self.experts: dict[str, Expert] = {"naive": StudentNaiveBayes(training)}
        if summary.comoments is not None:
            moments = Standardised(training, summary.comoments)
            self.experts["linear"] = Discriminant(training, moments, quadratic=False)
            self.experts["quadratic"] = Discriminant(training, moments, quadratic=True)
        self.experts |= flexible
        votes = np.stack([expert.left_out_votes for expert in self.experts.values()])
        # A lone row cannot be left out.
        usable = training.totals[training.y] > 2 * training.left_out_weight
        self.weights = likeliest_weights(
            votes[:, usable], training.y[usable], training.weights[usable]
        )
        self._prior_shift = np.log(training.totals) - training.log_prior

    def probabilities(self, X: Matrix) -> Floats:
        """(rows, classes) for coded rows X. A class with no rows has 0."""
        probabilities = np.zeros((X.shape[0], self._width))
        most = _ROWS_AT_ONCE if isinstance(X, np.ndarray) else _SPARSE_CELLS_AT_ONCE // X.shape[1]
        for rows in blocks(X.shape[0], min(most, _ROWS_AT_ONCE)):
            block = dense(X[rows]).clip(self._low, self._high)
            scores = self._prior_shift + sum(
                weight * expert.votes(block)
                for weight, expert in zip(self.weights, self.experts.values(), strict=True)
                if weight
            )
            probabilities[rows, self._classes] = np.exp(log_softmax(np.atleast_2d(scores)))
        return probabilities


def _bounds(summary: Summary, dates: list[int]) -> tuple[Floats, Floats]:
    """By attribute, the ends at which values stop counting.

    A date or a counter leaves its training range for good, and the densities' tails would then
    decide every row. Few rows show a range only roughly, so a number may go a little past it.
    """
    marginals = summary.marginals
    low, high = np.full((2, len(marginals.ever_missing)), [[-np.inf], [np.inf]])
    reach = np.where(np.isin(marginals.numeric, dates), 0, marginals.span * (REACH / summary.rows))
    low[marginals.numeric] = np.fmax(marginals.low - reach, -np.inf)
    high[marginals.numeric] = np.fmin(marginals.high + reach, np.inf)
    return low, high


def _large_training(summary: Summary) -> TrainingData | None:
    if summary.large is None or summary.rows <= ROWS_FOR_TREES:
        return None
    large = TrainingData.of(summary, summary.large.drawn)
    return large if len(large.y) > ROWS_FOR_TREES else None


def likeliest_weights(votes: Floats, y: Ints, row_weights: Floats) -> Floats:
    """The weights, none negative, under which softmax(weights · votes) best predicts y.

    `votes` is (experts, rows, classes). The loss is convex, and Newton's method needs few steps.
    """
    equal = np.full(len(votes), 1 / len(votes))
    # Less the right class's votes, and with the rows last, along which NumPy is quickest.
    votes = np.ascontiguousarray((votes - votes[:, np.arange(len(y)), y, None]).mT)

    def loss_at(weights: Floats) -> tuple[float, Floats]:
        scores = np.einsum("e,ecr->cr", weights, votes)
        top = scores.max(axis=0)
        odds = np.exp(scores - top)
        total = odds.sum(axis=0)
        penalty = PENALTY / 2 * ((weights - equal) ** 2).sum()
        return penalty + row_weights @ (top + np.log(total)), odds / total

    weights = equal
    loss, chances = loss_at(weights)
    for _ in range(50):
        expected = np.einsum("ecr,cr->er", votes, chances)
        gradient = expected @ row_weights + PENALTY * (weights - equal)
        free = (weights > 0) | (gradient < 0)
        spread = (votes[free] - expected[free, None]) * np.sqrt(chances * row_weights)
        spread = spread.reshape(len(spread), chances.size)
        curvature = spread @ spread.T + PENALTY * np.eye(len(spread))
        step = np.zeros(len(votes))
        step[free] = np.linalg.lstsq(curvature, gradient[free])[0]
        if step @ gradient < 1e-3:
            break
        for length in 0.5 ** np.arange(30):
            trial = np.maximum(weights - length * step, 0)
            trial_loss, trial_chances = loss_at(trial)
            if trial_loss < loss:
                weights, loss, chances = trial, trial_loss, trial_chances
                break
        else:
            break
    return weights
