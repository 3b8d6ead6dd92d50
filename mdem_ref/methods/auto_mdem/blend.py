"""Weighs the experts by how well they predict each row of the sample without having learned it."""

from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.sparse import Matrix, dense
from mdem_ref.methods.auto_mdem.booster import Booster, boosted
from mdem_ref.methods.auto_mdem.columns import Columns
from mdem_ref.methods.auto_mdem.densities import Discriminant, Standardised, StudentNaiveBayes
from mdem_ref.methods.auto_mdem.fitted import Fitted
from mdem_ref.methods.auto_mdem.forest import Forest, random_trees
from mdem_ref.methods.auto_mdem.kernel_ridge import KernelRidge
from mdem_ref.methods.auto_mdem.packed import Tree
from mdem_ref.methods.auto_mdem.sample import round_robin
from mdem_ref.methods.auto_mdem.summary import ROWS_FOR_TREES, Summary
from mdem_ref.methods.auto_mdem.training import GROUPS, TrainingData, log_softmax
from mdem_ref.runtime.kernels import blocks, expect_work, hint_at_compiling
from mdem_ref.runtime.threads import in_threads

PENALTY = 5.0  # On the squared distance from equal weights. It decides while rows are few.
REACH = 10  # How far past its range a number still counts, in mean gaps between training values.

DATED_ROWS_FOR_TREES = 100  # Only trees read the calendar, so a table with dates gets them sooner.
JUDGED_ROWS = 6_000  # Of the large sample: those on which the weights are fitted.
FOREST_ROWS = 30_000
TRIAL_TREES, FOREST_TREES = 24, 96
# The forest goes unless the trial trees remove a share of the loss that pays for their size.
FOREST_GAIN, GAIN_PER_NODE = 0.004, 1e-6
LEAST_WEIGHT = 0.03  # Beside trees, a lighter expert is not worth its time.
MOST_SCORES = 4_000_000  # Rows × classes. With more, there is no booster.

_EXPERTS = "naive", "linear", "quadratic", "kernel", "booster", "forest"
_ROWS_AT_ONCE = 1024
_CELLS_AT_ONCE, _MOST_STEPS = 2**18, 8  # Trees take several such steps of rows together.
_SPARSE_CELLS_AT_ONCE = 2**21
_WIDEST_FOR_THREADS = 2048  # Each thread holds a few arrays of its rows by so many values.
_SLOW_CELLS = 200_000  # Of the large sample: about two seconds without numba.


class LeaveOneOutBlend(Fitted):
    """The fitted predictor: the experts that a summary gives, and their weights.

    An expert's `votes` are (rows, classes), on about the scale of log probabilities. One that has
    no weight is None.
    """

    naive: StudentNaiveBayes | None = None
    linear: Discriminant | None = None
    quadratic: Discriminant | None = None
    kernel: KernelRidge | None = None
    booster: Booster | None = None
    forest: Forest | None = None
    weights: Floats  # Of the others, in that order.
    rows_held: int  # The kernel's, or else those that are a class's mean by being its only row.
    _columns: Columns | None = None
    _low: Floats
    _high: Floats
    _classes: Ints  # Those that have rows.
    _width: int
    _prior_shift: Floats

    def __init__(self, summary: Summary, dates: list[int], *, trees: bool = True) -> None:
        """With `trees`, and enough rows in the large sample, they take the kernel's place."""
        if large := _large_training(summary, dates) if trees else None:
            training = large.in_true_shares(round_robin(large.y, JUDGED_ROWS))
        else:
            training = TrainingData.of(summary)
            self.kernel = KernelRidge(training)
        self.naive = StudentNaiveBayes(training)
        if summary.comoments is not None:
            moments = Standardised(training, summary.comoments)
            self.linear = Discriminant(training, moments, quadratic=False)
            self.quadratic = Discriminant(training, moments, quadratic=True)
        weighing = _Weighing(training, {name: e.left_out_votes for name, e in self.experts.items()})
        names = self._with_trees(weighing, large, dates) if large else tuple(self.experts)
        weights = dict(zip(names, weighing.of(*names).weights, strict=True))
        for name in self.experts:
            if not weights.get(name):
                setattr(self, name, None)
        self.weights = np.array([weights[name] for name in self.experts])
        self.rows_held = len(training.y) if self.kernel else int((~training.can_be_left_out).sum())
        self._columns = self._columns if self.booster or self.forest else None
        self._low, self._high = _bounds(summary, dates)
        self._classes, self._width = training.classes, len(summary.marginals.weight)
        self._prior_shift = np.log(training.totals) - training.log_prior

    @property
    def experts(self) -> dict[str, Any]:
        return {name: expert for name in _EXPERTS if (expert := getattr(self, name))}

    def _with_trees(
        self, weighing: "_Weighing", large: TrainingData, dates: list[int]
    ) -> tuple[str, ...]:
        """Grow the booster and the forest as far as they pay, and name the experts to keep."""
        expect_work(10 * large.X.size)
        if large.X.size > _SLOW_CELLS:
            _hint_once()
        columns = self._columns = Columns(large, dates)
        judged, some = (round_robin(large.y, rows) for rows in (JUDGED_ROWS, FOREST_ROWS))
        # Rows that differ only in class go out together, or each would speak against the other.
        groups = np.where(np.isin(large.hashes, large.hashes[judged]), large.hashes % GROUPS, -1)
        part, bins, trees = large.take(some), columns.plain.compress(some, axis=1), list[Tree]()

        def forest_votes(size: int) -> Floats:
            numbers = range(len(trees), size)
            trees.extend(random_trees(part, bins, columns.nominal, groups[some], numbers))
            self.forest, left_out = Forest(part, trees), np.empty(weighing.votes["naive"].shape)
            for group in range(GROUPS):
                rows = judged & (groups == group)
                left_out[rows[judged]] = self.forest.votes(columns.plain[:, rows], group)
            return left_out

        names, weighing.votes["trial"] = list(self.experts), forest_votes(TRIAL_TREES)
        if len(large.y) * len(large.classes) <= MOST_SCORES and (
            found := boosted(large, columns, groups, judged, weighing.of(*names, "trial").scores)
        ):
            self.booster, weighing.votes["booster"] = found
            names.append("booster")
        price = max(FOREST_GAIN, GAIN_PER_NODE * sum(len(t.column) for t in trees) / TRIAL_TREES)
        if weighing.of(*names, "trial").loss < (1 - price) * weighing.of(*names).loss:
            weighing.votes["forest"] = forest_votes(FOREST_TREES)
            names.append("forest")
        weights = weighing.of(*names).weights
        return tuple(compress(names, weights >= min(LEAST_WEIGHT, weights.max())))

    def probabilities(self, X: Matrix) -> Floats:
        """(rows, classes) for coded rows X. A class with no rows has 0."""
        probabilities = np.zeros((X.shape[0], self._width))
        most = _ROWS_AT_ONCE if isinstance(X, np.ndarray) else _SPARSE_CELLS_AT_ONCE // X.shape[1]
        step = max(min(most, _ROWS_AT_ONCE), 1)

        def fill(rows: slice) -> None:
            block = dense(X[rows])
            within = block.clip(self._low, self._high)
            bins: Any = self._columns and self._columns.of(block)
            # Matrix products may round by the number of rows, so theirs stays the same.
            votes = (
                expert.votes(bins)
                if isinstance(expert, Booster | Forest)
                else np.vstack([expert.votes(within[part]) for part in blocks(len(block), step)])
                for expert in self.experts.values()
            )
            scores = self._prior_shift + sum(map(np.multiply, self.weights, votes))
            probabilities[rows, self._classes] = np.exp(log_softmax(np.atleast_2d(scores)))

        steps = _CELLS_AT_ONCE // (step * (X.shape[1] + self._width))
        pieces = blocks(X.shape[0], step * min(max(steps, 1), _MOST_STEPS))
        in_threads(fill, pieces, X.shape[1] + self._width + self.rows_held <= _WIDEST_FOR_THREADS)
        return probabilities


def _bounds(summary: Summary, dates: list[int]) -> tuple[Floats, Floats]:
    """By attribute, the ends at which values stop counting.

    A date or a counter leaves its training range for good, and the densities' tails would then
    decide every row. Few rows show a range only roughly, so a number may go a little past it.
    """
    marginals = summary.marginals
    low, high = np.full((2, len(marginals.ever_missing)), [[-np.inf], [np.inf]])
    rows = max(summary.rows, marginals.weight.sum())
    reach = np.where(np.isin(marginals.numeric, dates), 0, marginals.span * (REACH / rows))
    low[marginals.numeric] = np.fmax(marginals.low - reach, -np.inf)
    high[marginals.numeric] = np.fmin(marginals.high + reach, np.inf)
    return low, high


def _large_training(summary: Summary, dates: list[int]) -> TrainingData | None:
    fewest = DATED_ROWS_FOR_TREES if dates else ROWS_FOR_TREES
    if summary.large is None or summary.rows <= fewest:
        return None
    large = TrainingData.of(summary, large=True)
    return large if len(large.y) > fewest else None


@cache
def _hint_once() -> None:
    hint_at_compiling("mdem-auto grows its trees about ten times as fast with the fast extra.")


class _Fit(NamedTuple):
    weights: Floats
    scores: Floats  # (judged rows, classes)
    loss: float


class _Weighing:
    """Weighs any choice among the experts, whose left-out `votes` it has by name."""

    def __init__(self, training: TrainingData, votes: dict[str, Floats]) -> None:
        self._training, self.votes, self._fits = training, votes, dict[tuple[str, ...], _Fit]()

    def of(self, *names: str) -> _Fit:
        if names not in self._fits:
            training, usable = self._training, self._training.can_be_left_out
            votes = np.stack([self.votes[name] for name in names])
            row_weights = training.weights[usable]
            weights = likeliest_weights(votes[:, usable], training.y[usable], row_weights)
            scores = np.tensordot(weights, votes, 1)
            loss = -row_weights @ log_softmax(scores)[training.membership][usable]
            self._fits[names] = _Fit(weights, scores, float(loss))
        return self._fits[names]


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
