"""Writes per-fold results as the ARFF file that the Analyse tab of Weka's Experimenter opens."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from mdem_ref import __version__
from mdem_ref.evaluation.confusion import Confusion, ratio
from mdem_ref.evaluation.crossval.fold import FoldRecord
from mdem_ref.evaluation.metrics import AUC, PRC
from mdem_ref.evaluation.rows import LearnerResult, Part, mean
from mdem_ref.evaluation.tally import Tally

# Analyse pairs rows by the Key_ columns. The Source_ columns let `mdem report` take them apart.
_TEXTS = (
    *("Key_Dataset", "Key_Run", "Key_Fold"),
    *("Key_Scheme", "Key_Scheme_options", "Key_Scheme_version_ID"),
    *("Source_dataset", "Source_learner", "Source_filter", "Source_error"),
    *("Source_spec", "Source_evolves"),
)
_SIZES = ("Source_noise", "Number_of_training_instances", "Number_of_testing_instances")
_MEASURES: dict[str, Callable[[FoldRecord, Tally], float]] = {
    "Number_correct": lambda _, t: t.confusion.weights.trace(),
    "Number_incorrect": lambda _, t: _incorrect(t.confusion),
    "Number_unclassified": lambda _, t: t.confusion.weights[:, -1].sum(),
    "Percent_correct": lambda _, t: t.confusion.accuracy,
    "Percent_incorrect": lambda _, t: ratio(
        100 * _incorrect(t.confusion), t.confusion.weights.sum()
    ),
    "Kappa_statistic": lambda _, t: t.confusion.kappa,
    "Unweighted_macro_avg_F_measure": lambda _, t: _wekas_macro_f(t.confusion),
    "UserCPU_Time_training": lambda record, _: record.train_seconds + record.filter_seconds,
    "UserCPU_Time_testing": lambda record, _: record.test_seconds,
    "Weighted_avg_area_under_ROC": lambda _, t: AUC.value(t),
    "Weighted_avg_area_under_PRC": lambda _, t: PRC.value(t),
    "Macro_F1": lambda _, t: t.confusion.macro_f1,  # Ours, which Weka does not have.
}
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def results_arff(results: Sequence[LearnerResult]) -> str:
    """A row per fold. Each noise level is a dataset to Analyse, and each filter a scheme.

    Analyse would average whatever folds it finds. So a learner that failed on a fold, or lacks
    one, gets missing values on all the folds of that dataset.
    """
    folds: dict[tuple[str, float], dict[Part, FoldRecord]] = defaultdict(dict)
    # Any learner's record gives a fold's sizes, but that of a failure may have none.
    pairs = ((result, record) for result in results for record in result.records or [FoldRecord()])
    for result, record in sorted(pairs, key=lambda pair: pair[1].test_rows):
        folds[result.dataset, result.noise][record.part] = record
    rows = [row for r in results for row in _rows(r, folds[r.dataset, r.noise])]
    lines = ["@relation mdem-ref", ""]
    for column, name in enumerate(_TEXTS):
        labels = dict.fromkeys(row[column] for row in rows)
        lines.append(f"@attribute {name} {{{','.join(labels)}}}")
    lines += [f"@attribute {name} numeric" for name in (*_SIZES, *_MEASURES)]
    return "\n".join([*lines, "", "@data", *map(",".join, rows), ""])


def _rows(result: LearnerResult, folds: dict[Part, FoldRecord]) -> Iterator[Sequence[str]]:
    own = {record.part: record for record in result.records} if result.status == "done" else {}
    for part in sorted(folds):
        record = own.get(part, folds[part])
        texts = (
            *(result.place, *map(str, part), result.label, "", __version__),
            *(result.dataset, result.learner, result.filter, result.error or ""),
            *(result.spec or "", {True: "yes", False: "no", None: ""}[result.evolves]),
        )
        measures = [
            measure(record, record.tally) if own and record.tally else math.nan
            for measure in _MEASURES.values()
        ]
        numbers = (result.noise, record.train_rows, record.test_rows, *measures)
        yield [*map(_quoted, texts), *map(_number, numbers)]


def _incorrect(confusion: Confusion) -> float:
    square = confusion.weights[:, :-1]
    return float(square.sum() - square.trace())


def _wekas_macro_f(confusion: Confusion) -> float:
    """Over the classes with classified rows. It is undefined if one of them is never predicted."""
    square = confusion.weights[:, :-1]
    actual, predicted = square.sum(axis=1), square.sum(axis=0)
    return mean(
        2 * square[c, c] / (actual[c] + predicted[c]) if predicted[c] else math.nan
        for c in actual.nonzero()[0]
    )


def _quoted(text: str) -> str:
    return f"'{text.translate(_ESCAPES)}'"


def _number(value: float) -> str:
    return "?" if math.isnan(value) else repr(float(value)).removesuffix(".0")
