"""The label audit with any learner: its folds, its findings, and rows like each suspect."""

from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from mdem_ref.base.arrays import TIE, Bools, Floats, Ints, first_highest
from mdem_ref.base.errors import DataError, option
from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.learners.protocol import Learner, Method, predict
from mdem_ref.learners.registry import create_learner
from mdem_ref.methods.audit import LEARNER, THRESHOLD
from mdem_ref.methods.audit.flip_rates import flip_rates, true_class_chances
from mdem_ref.methods.audit.review import learn
from mdem_ref.methods.auto_mdem.sample import canonical, mixed
from mdem_ref.methods.overlap import separable_pairs
from mdem_ref.runtime.progress import phase

FOLDS = 5
FEWEST_ANSWERS = 10  # That a review needs to say anything of the other rows.
MOST_COPIES = 10  # More rows than this with equal values are taken as separate observations.

MOST_CELLS = 50_000_000  # Rows times classes. The audit holds several arrays of that size.
_LEAST_PROBABILITY = 1e-4

_BINS = 10


def with_sorted_labels(rows: Examples) -> tuple[Examples, Ints]:
    """The same labelled rows with every attribute's labels sorted, and each class's new code.

    A CSV file's labels are numbered as they first appear, which depends on the order of its rows.
    """
    X, attributes = rows.X.copy(), list(rows.schema.attributes)
    for column in rows.schema.nominal:
        attributes[column], codes = _sorted(attributes[column])
        known = ~np.isnan(X[:, column])
        X[known, column] = codes[X[known, column].astype(np.int64)]
    target, codes = _sorted(rows.schema.target)
    schema = replace(rows.schema, attributes=tuple(attributes), target=target)
    return Examples(schema, X, codes[rows.y], rows.weights), codes


def _sorted(attribute: Attribute) -> tuple[Attribute, Ints]:
    order = sorted(range(len(attribute.labels)), key=attribute.labels.__getitem__)
    labels = tuple(attribute.labels[code] for code in order)
    return replace(attribute, labels=labels), np.argsort(order)


@dataclass(frozen=True)
class Folds:
    """`order` sorts the rows. The other arrays have an entry for each sorted row."""

    order: Ints
    groups: Ints  # Rows with equal values share a number. The numbers rise from 0.
    folds: Ints
    taught: Bools  # Whether the learner trains on the row when its fold is not the one judged.


def deal_folds(rows: Examples) -> Folds:
    """Deals each class's rows round the folds, in the order of their hashes.

    A few copies of a row are dealt as one, so that they cannot vouch for each other's label. If
    they all agree, the learner meets only one, or it would take a repeated slip for a pattern.
    """
    hashes = row_hashes(rows.X)
    order = np.lexsort((rows.weights, rows.y, hashes))
    first = np.diff(hashes[order], prepend=-1) != 0
    groups = first.cumsum() - 1
    leads = first | (np.bincount(groups)[groups] > MOST_COPIES)
    turns = np.empty(leads.sum(), np.int64)
    turns[np.argsort(rows.y[order][leads], kind="stable")] = np.arange(len(turns))
    hands, y = leads.cumsum() - 1, rows.y[order]
    last = np.append(leads[1:], True)
    return Folds(order, groups, turns[hands] % FOLDS, last | (y[leads] != y[last])[hands])


def row_hashes(X: Floats) -> Ints:
    """63 bits for each row, from the bits of its values."""
    hashes = np.zeros(len(X), np.uint64)
    for column in X.T:
        hashes = mixed(hashes + canonical(column).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15))
    return (hashes >> np.uint64(1)).view(np.int64)


@dataclass(frozen=True)
class Findings:
    """What the audit makes of some rows, in their order.

    Attributes:
        p_wrong: The chance that each label is wrong; 0 for a row without one.
        suggested: Each row's likeliest class other than its label, or -1 if there is none.
        flagged: Whether `p_wrong` is above the threshold.
        separable: Whether a wrong label can be told from overlap, between these two classes.
        expected: (classes, classes): how many rows of true class k are estimated to be labelled j.
        recognised: For each class, whether the learner finds it better than guessing would.
        doubt: The log of the learner's odds on the suggested class, against the label.
        interval: The 95% interval of the share of wrong labels, if a review has given one.
    """

    p_wrong: Floats
    suggested: Ints
    flagged: Bools
    separable: Bools
    expected: Floats
    recognised: Bools
    doubt: Floats
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class LabelAudit:
    """Judges each label by a model that has not seen it. It is also a Filter."""

    learner: Learner
    threshold: float = THRESHOLD

    def __post_init__(self) -> None:
        if not (isinstance(self.threshold, Real) and 0 < self.threshold < 1):
            raise DataError(
                f"the threshold is a chance between 0 and 1, such as 0.8, not {self.threshold!r}."
            )

    def keep(self, rows: Examples) -> Bools:
        """Whether each row escapes being flagged."""
        return ~self.judge(rows).flagged

    def judge(self, rows: Examples) -> Findings:
        """The findings on these rows. Their order, and that of any labels, plays no part."""
        classes = len(rows.schema.classes)
        p_wrong, suggested = np.zeros(len(rows)), np.full(len(rows), NO_LABEL)
        expected, recognised = np.zeros((classes, classes)), np.zeros(classes, np.bool_)
        separable, doubt = np.zeros(len(rows), np.bool_), np.zeros(len(rows))
        labelled = np.flatnonzero(rows.y != NO_LABEL)
        if len(np.unique(rows.y[labelled])) > 1:
            _check_size(len(labelled), classes)
            recoded, new_codes = with_sorted_labels(rows.take(labelled))
            folds = deal_folds(recoded)
            recoded, places = recoded.take(folds.order), labelled[folds.order]
            present, y = np.unique(recoded.y, return_inverse=True)
            codes = np.argsort(new_codes)[present]
            probabilities = _out_of_fold(self.learner, recoded, folds)[:, present]
            rates = flip_rates(probabilities, y)
            others = true_class_chances(probabilities, y, rates.matrix)
            others[np.arange(len(y)), y] = 0
            others[rates.rare[y]] *= THRESHOLD  # They are ranked, but not flagged.
            recognised[codes] = rates.recognised
            p_wrong[places] = np.minimum(others.sum(axis=1), 1)
            likeliest, predicted = first_highest(others), first_highest(probabilities)
            suggested[places] = codes[likeliest]
            each = np.arange(len(y))
            doubt[places] = np.log(probabilities[each, likeliest] / probabilities[each, y])
            pairs = separable_pairs(probabilities.max(axis=1), predicted, y, len(present))
            separable[places] = pairs[likeliest, y]
            expected[np.ix_(codes, codes)] = [np.bincount(y, chances) for chances in others.T]
        flagged = p_wrong > self.threshold + TIE
        return Findings(p_wrong, suggested, flagged, separable, expected, recognised, doubt)

    def revise(self, found: Findings, y: Ints, checked: Ints) -> Findings:
        """The findings after a review, which has `checked` some rows' classes: NO_LABEL if not.

        A review that confirms no label may list only the errors, so it changes no other row.
        """
        reviewed, labelled = checked != NO_LABEL, y != NO_LABEL
        wrong = reviewed & (checked != y)
        p_wrong, separable = np.where(reviewed, wrong, found.p_wrong), found.separable | reviewed
        interval = None
        if reviewed.sum() >= FEWEST_ANSWERS and (checked == y)[labelled].any():
            columns = found.p_wrong, found.doubt, y, found.suggested, reviewed, wrong
            lesson = learn(*(column[labelled] for column in columns))
            p_wrong[labelled], interval = lesson.p_wrong, lesson.interval
            separable[labelled] |= lesson.vouched
        suggested, expected = np.where(wrong, checked, found.suggested), 0 * found.expected
        np.add.at(expected, (suggested[labelled], y[labelled]), p_wrong[labelled])
        flagged = wrong | (p_wrong > self.threshold + TIE)
        return Findings(
            p_wrong,
            suggested,
            flagged,
            separable,
            expected,
            found.recognised,
            found.doubt,
            interval,
        )


def _check_size(rows: int, classes: int) -> None:
    if max(rows, classes) * classes > MOST_CELLS:
        raise DataError(
            f"{rows:,} rows of {classes:,} classes are too many to audit: rows times classes may "
            f"be {MOST_CELLS:,}. Check {option('class_column')}, or audit the file in parts."
        )


def _out_of_fold(learner: Learner, rows: Examples, folds: Folds) -> Floats:
    """Each row's probabilities from the other folds. Rows with equal values share their mean."""
    classes = len(rows.schema.classes)
    probabilities = np.full((len(rows), classes), 1 / classes)
    for fold in np.unique(folds.folds).tolist():
        test = folds.folds == fold
        train = folds.taught & ~test
        if rows.weights[train].any():
            with phase(f"auditing fold {fold + 1} of {FOLDS}"):
                answer = predict(learner.fit(rows.take(train)), rows.take(test))
            if answer.scores is None or not answer.is_probability:
                raise DataError(
                    "the audit needs probabilities, and this learner gives none. "
                    "Use one that does, such as mdem-auto, NB or RandomForest."
                )
            probabilities[test] = answer.scores
    if not np.isfinite(probabilities).all():
        raise DataError("the learner gave a probability that is not a number. Try another.")
    sizes = np.bincount(folds.groups)
    means = np.add.reduceat(probabilities, sizes.cumsum() - sizes) / sizes[:, None]
    return np.maximum(means, _LEAST_PROBABILITY)[folds.groups]


def _filter(schema: Schema, learner: str = LEARNER, threshold: float = THRESHOLD) -> LabelAudit:
    return LabelAudit(create_learner(learner), threshold)


METHOD = Method("audit", _filter, {"learner": str, "threshold": float}, needs_all_rows=True)


class SimilarRows:
    """Finds the nearest labelled rows. Numbers differ by rank, and labels by being unequal.

    Attributes:
        relevance: For each attribute, how much it says about the class. It weighs the distance.
    """

    def __init__(self, rows: Examples) -> None:
        self._nominal = rows.schema.nominal
        self._labelled = rows.y != NO_LABEL
        self._columns = [
            values if column in self._nominal else _ranks(values)
            for column, values in enumerate(rows.X.T)
        ]
        self.relevance = np.zeros(len(self._columns))
        for column, values in enumerate(self._columns):
            bins = values if column in self._nominal else np.floor(values * _BINS)
            self.relevance[column] = _association(bins[self._labelled], rows.y[self._labelled])

    def nearest(self, row: int, count: int) -> Ints:
        """Up to `count` other rows, the nearest first, and the earlier of two that tie."""
        distances = np.zeros(len(self._labelled))
        for column, values in enumerate(self._columns):
            if np.isnan(values[row]):
                gaps = 0.5 * ~np.isnan(values)
            else:
                gaps = np.abs(values - values[row])
                gaps = np.nan_to_num(np.sign(gaps) if column in self._nominal else gaps, nan=0.5)
            distances += self.relevance[column] * gaps
        others = np.flatnonzero(self._labelled & (np.arange(len(distances)) != row))
        if len(others) > count:
            others = others[distances[others] <= np.partition(distances[others], count)[count]]
        return others[np.argsort(distances[others], kind="stable")[:count]]


def _ranks(values: Floats) -> Floats:
    """The share of the known values that are lower, with equal ones counting half."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2)[places] / max((~np.isnan(values)).sum(), 1)
    return np.where(np.isnan(values), np.nan, ranks)


def _association(bins: Floats, y: Ints) -> float:
    """The Gini impurity that knowing the bin removes, less what chance would. Never quite 0."""
    _, codes, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    classes = y.max() + 1
    pairs, counts = np.unique(codes * classes + y, return_counts=True)
    purity = ((np.bincount(y) / len(y)) ** 2).sum()
    gain = (counts**2 / sizes[pairs // classes]).sum() / len(y) - purity
    return float(max(gain - (1 - purity) * (len(sizes) - 1) / len(y), 1e-6))
