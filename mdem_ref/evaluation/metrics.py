"""The measures of a learner's answers. This one list drives tables, ranks and window sizes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, Literal, Self

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, did_you_mean, option, shown
from mdem_ref.base.labels import label_text
from mdem_ref.base.options import as_list
from mdem_ref.base.threshold import class_code
from mdem_ref.evaluation.confusion import Confusion
from mdem_ref.evaluation.costs import Costs
from mdem_ref.evaluation.tally import Tally, average_precision, precision_recall_area, roc_area
from mdem_ref.runtime.extras import plugins

NOT_KEPT = "the scores were not kept"
FEW_CLASSES = 5  # Among more, the rarest is seldom the one that matters.
_UNBALANCED = 3  # The commonest class has over so many times the weight of the rarest.


@dataclass(frozen=True)
class Metric:
    """A figure that says how good a learner's answers are.

    It is computed once on each repeat's pooled folds, and averaged over the repeats. Its value on
    each fold alone gives its spread and the significance tests.

    Attributes:
        key: Its name after --metric, and its field in CSV, JSON and DataFrames.
        heading: Its column's heading.
        of: Computes it from a Tally.
        needs: What `of` reads: the confusion matrix alone, or the rows' scores or probabilities.
        digits: The decimals that tables show.
        higher_is_better: False for a loss.
        per_cent: Whether it runs up to 100.
        words: Its name in a sentence, if that is not its heading.
        note: A sentence that explains it, for beneath a table.
        of_one_class: Whether it is about the Tally's `positive` class.
        positive: That class's label. None stands for the rarest.
    """

    key: str
    heading: str
    of: Callable[[Tally], float]
    needs: Literal["confusion", "scores", "probabilities"] = "confusion"
    digits: int = 3
    higher_is_better: bool = True
    per_cent: bool = False
    words: str = ""
    note: str = ""
    of_one_class: bool = False
    positive: str | None = None

    @property
    def name(self) -> str:
        return self.words or self.heading

    @property
    def title(self) -> str:
        """For an axis or a table of this metric alone."""
        return self.name[0].upper() + self.name[1:] + ", %" * self.per_cent

    @property
    def sign(self) -> int:
        """-1 for a loss and else 1, so that a figure times this is better if higher."""
        return 1 if self.higher_is_better else -1

    def __reduce__(self) -> str | tuple[Any, ...]:
        """Pickles a built-in metric by its key, since some hold lambdas."""
        return (find_metric, (self.key,)) if self in METRICS else (Metric, (*vars(self).values(),))

    def obstacle(self, tally: Tally) -> str | None:
        """Why it cannot be computed from this tally, if it cannot."""
        if self.needs == "confusion":
            return None
        if tally.answers is None:
            return NOT_KEPT
        if tally.answers.prediction.scores is None:
            return "no scores are given"
        if self.needs == "probabilities" and not tally.answers.prediction.is_probability:
            return "no probabilities are given"
        return None

    def value(self, tally: Tally) -> float:
        """Its figure, or NaN where there is an obstacle or no labelled row."""
        if self.obstacle(tally) or not tally.confusion.weights.any():
            return math.nan
        label = self.about_rarest(tally.classes, tally.confusion.support).positive
        if label is not None:
            tally = replace(tally, positive=class_code(label, tally.classes))
        return float(self.of(tally))

    def about(self, label: Any) -> Self:
        """With this positive class, if it needs one and has none yet."""
        if label is None or not self.of_one_class or self.positive is not None:
            return self
        text = label_text(label)
        return replace(self, positive=text, words=f"{self.name} of {shown(text)}")

    def about_rarest(self, classes: Sequence[str], sizes: Floats) -> Self:
        """With the rarest of these classes as its positive one, if it needs one and has none."""
        return self.about(classes[rarest(sizes)]) if self.of_one_class else self


def rarest(sizes: Floats) -> int:
    """The code of the smallest class that has rows. Of those that tie, the last."""
    return len(sizes) - 1 - int(np.where(sizes > 0, sizes, np.inf)[::-1].argmin())


def is_unbalanced(sizes: Floats) -> bool:
    """Whether one of the classes, which have these weights, is so rare that accuracy hides it."""
    return bool(sizes.max() > _UNBALANCED * sizes[rarest(sizes)])


ACCURACY = Metric(
    "accuracy",
    "Accuracy",
    lambda tally: tally.confusion.accuracy,
    digits=2,
    per_cent=True,
    words="accuracy",
    note="Accuracy is in per cent.",
)
KAPPA = Metric("kappa", "Kappa", lambda tally: tally.confusion.kappa, words="kappa")
MACRO_F1 = Metric(
    "macro_f1",
    "F1",
    lambda tally: tally.confusion.macro_f1,
    words="macro F1",
    note="F1 is the macro average.",
)
AUC = Metric(
    "auc",
    "AUC",
    roc_area,
    "scores",
    words="weighted ROC area",
    note="AUC is the ROC area, averaged over the classes by their weight.",
)
BALANCED_ACCURACY = Metric(
    "balanced_accuracy",
    "Balanced",
    lambda tally: tally.confusion.balanced_accuracy,
    digits=2,
    per_cent=True,
    words="balanced accuracy",
    note="Balanced accuracy is the mean recall of the classes, in per cent.",
)
MCC = Metric("mcc", "MCC", lambda tally: tally.confusion.mcc, note="MCC is Matthews' correlation.")
PRC = Metric(
    "prc",
    "Weighted PRC",
    precision_recall_area,
    "scores",
    words="weighted precision-recall area",
    note="Weighted PRC is the precision-recall area, averaged over the classes by their weight.",
)


def _precision(tally: Tally) -> float:
    """The positive class's precision: 0 if it is never predicted, as in scikit-learn."""
    return float(np.nan_to_num(tally.confusion.precision[tally.positive]))


def _recall(tally: Tally) -> float:
    return float(tally.confusion.recall[tally.positive])


PRECISION = Metric("precision", "Precision", _precision, words="precision", of_one_class=True)
RECALL = Metric("recall", "Recall", _recall, words="recall", of_one_class=True)
AVERAGE_PRECISION = Metric(
    "average_precision",
    "AP",
    average_precision,
    "scores",
    words="average precision",
    note="AP is the average precision, of which guessing gets the class's share of the rows.",
    of_one_class=True,
)


def _log_loss(tally: Tally) -> float:
    """The log loss. A probability of 0 counts as 2⁻⁵², as in scikit-learn."""
    actual, probabilities, weights = tally.scored()
    given = np.nan_to_num(probabilities[np.arange(len(actual)), actual])
    return -float(np.average(np.log(given.clip(2**-52, 1 - 2**-52)), weights=weights))


def _brier(tally: Tally) -> float:
    """The Brier score. Of two classes only one counts, as their errors are equal."""
    actual, probabilities, weights = tally.scored()
    errors = np.nan_to_num(probabilities) - (actual[:, None] == np.arange(len(tally.classes)))
    total = float(np.average((errors**2).sum(axis=1), weights=weights))
    return total / 2 if len(tally.classes) == 2 else total


LOG_LOSS = Metric(
    "log_loss",
    "Log loss",
    _log_loss,
    "probabilities",
    higher_is_better=False,
    words="log loss",
    note="Log loss is the mean of -ln(the true class's probability); lower is better.",
)
BRIER = Metric(
    "brier",
    "Brier",
    _brier,
    "probabilities",
    higher_is_better=False,
    words="Brier score",
    note="Brier is the mean squared error of the probabilities; lower is better.",
)


def _without_costs(tally: Tally) -> float:
    raise DataError(
        f"the metric cost needs the cost of each kind of mistake. Add {option('costs')}."
    )


COST = Metric(
    "cost",
    "Cost",
    _without_costs,
    higher_is_better=False,
    words="cost",
    note="Cost is the mean cost of a row; lower is better.",
)
USUAL_METRICS = (ACCURACY, KAPPA, MACRO_F1)  # In every record, whichever are chosen.
CLASS_METRICS = (PRECISION, RECALL, AVERAGE_PRECISION)
METRICS = (*USUAL_METRICS, BALANCED_ACCURACY, MCC, AUC, PRC, LOG_LOSS, BRIER, COST, *CLASS_METRICS)
_OTHER_NAMES = {"f1": "macro_f1", "roc": "auc", "roc_auc": "auc", "logloss": "log_loss"}


def find_metric(name: str | Metric) -> Metric:
    """The metric of this name: our own, or else one of the `mdem_ref.metrics` entry points."""
    if isinstance(name, Metric):
        return name
    key, known = str(name).strip().lower().replace("-", "_"), []
    for metric in chain(METRICS, plugins("metrics")):
        if metric.key.lower() == _OTHER_NAMES.get(key, key):
            return metric
        known.append(metric.key)
    raise DataError(
        f"there is no metric {name!r}.{did_you_mean(key, known)} Use one of {', '.join(known)}."
    )


def choose_metrics(
    names: str | Metric | Sequence[str | Metric] | None, costs: Any = None, positive: Any = None
) -> tuple[Metric, ...]:
    """The metrics to show, of which the first decides. Accuracy is always among them.

    `costs` is what `Costs.of` takes, and adds the metric cost. A `positive` class adds its own
    metrics, unless one of them is named.
    """
    chosen = [*([find_metric(name) for name in as_list(names)] or USUAL_METRICS), ACCURACY]
    if positive is not None and not any(metric.of_one_class for metric in chosen):
        chosen += CLASS_METRICS
    chosen = [metric.about(positive) for metric in chosen]
    if costs is None:
        return distinct(chosen)
    return distinct([*chosen, replace(COST, of=Costs.of(costs).mean)])


def with_rare_class(metrics: Sequence[Metric], *sizes: Floats) -> tuple[Metric, ...]:
    """Adds the rarest class's metrics to the default ones, if accuracy would hide that class."""
    is_hidden = any(len(each) <= FEW_CLASSES and is_unbalanced(each) for each in sizes)
    return (*metrics, *(CLASS_METRICS if is_hidden and are_usual(metrics) else ()))


def rare_class_metric(*sizes: Floats) -> Metric:
    """What decides in place of accuracy, for datasets whose classes have these weights."""
    return AVERAGE_PRECISION if all(np.count_nonzero(each) == 2 for each in sizes) else MACRO_F1


def is_dominated(sizes: Floats) -> bool:
    """Whether one class so outweighs all the others that accuracy rewards always naming it."""
    return bool(sizes.max() > _UNBALANCED * (sizes.sum() - sizes.max()))


def are_usual(metrics: Sequence[Metric]) -> bool:
    """Whether these metrics begin with the default ones, and none is about one class."""
    first = tuple(metrics[: len(USUAL_METRICS)])
    return first == USUAL_METRICS and not any(metric.of_one_class for metric in metrics)


def check_metrics(metrics: Sequence[Metric], classes: Sequence[str]) -> None:
    """Refuses, before any work, costs or a positive class that do not fit these classes."""
    tally = Tally(classes, Confusion(np.ones((len(classes), len(classes) + 1))))
    for metric in metrics:
        metric.value(tally)
        if metric.positive is not None:
            class_code(metric.positive, classes)


def distinct(metrics: Sequence[Metric]) -> tuple[Metric, ...]:
    return tuple({metric.key: metric for metric in metrics}.values())


def need_scores(metrics: Sequence[Metric]) -> bool:
    return any(metric.needs != "confusion" for metric in metrics)
