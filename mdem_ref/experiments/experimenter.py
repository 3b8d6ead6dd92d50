"""Writes per-fold results as the ARFF file that the Analyse tab of Weka's Experimenter opens."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from mdem_ref import __version__
from mdem_ref.evaluation.crossval.fold import FoldRecord
from mdem_ref.evaluation.metrics import Confusion, ratio
from mdem_ref.evaluation.results import Result, collect_results

# Analyse pairs rows by the Key_ columns. The Source_ columns let `mdem report` take them apart.
_TEXTS = (
    *("Key_Dataset", "Key_Run", "Key_Fold"),
    *("Key_Scheme", "Key_Scheme_options", "Key_Scheme_version_ID"),
    *("Source_dataset", "Source_learner", "Source_filter", "Source_error"),
)
_SIZES = ("Source_noise", "Number_of_training_instances", "Number_of_testing_instances")
_MEASURES: dict[str, Callable[[FoldRecord, Confusion], float]] = {
    "Number_correct": lambda _, c: c.weights.trace(),
    "Number_incorrect": lambda _, c: _incorrect(c),
    "Number_unclassified": lambda _, c: c.weights[:, -1].sum(),
    "Percent_correct": lambda _, c: c.accuracy,
    "Percent_incorrect": lambda _, c: ratio(100 * _incorrect(c), c.weights.sum()),
    "Kappa_statistic": lambda _, c: c.kappa,
    "Unweighted_macro_avg_F_measure": lambda _, c: c.macro_f1,
    "UserCPU_Time_training": lambda record, _: record.train_seconds + record.filter_seconds,
    "UserCPU_Time_testing": lambda record, _: record.test_seconds,
}
_ESCAPES = str.maketrans({"\\": r"\\", "'": r"\'", "\n": r"\n", "\r": r"\r", "\t": r"\t"})


def results_arff(records: Iterable[FoldRecord]) -> str:
    """A row per fold. Each noise level is a dataset to Analyse, and each filter a scheme.

    Analyse would average whatever folds it finds. So a learner that failed on a fold, or lacks
    one that another has, gets missing values on all the folds of that dataset.
    """
    results = collect_results(records)
    folds: dict[tuple[str, float], dict[tuple[int, int], FoldRecord]] = defaultdict(dict)
    # Any learner's record gives a fold's sizes, but a blank one has none.
    for record in sorted((r for each in results for r in each.records), key=lambda r: r.test_rows):
        folds[record.dataset, record.noise][record.repeat, record.fold] = record
    rows = [row for r in results for row in _rows(r, folds[r.dataset, r.noise])]
    lines = ["@relation mdem-ref", ""]
    for column, name in enumerate(_TEXTS):
        labels = dict.fromkeys(row[column] for row in rows)
        lines.append(f"@attribute {name} {{{','.join(labels)}}}")
    lines += [f"@attribute {name} numeric" for name in (*_SIZES, *_MEASURES)]
    return "\n".join([*lines, "", "@data", *map(",".join, rows), ""])


def _rows(result: Result, folds: dict[tuple[int, int], FoldRecord]) -> Iterator[Sequence[str]]:
    own = {(record.repeat, record.fold): record for record in result.records if record.confusion}
    whole = len(own) == len(folds)
    dataset = f"{result.dataset} (noise {result.noise})" if result.noise else result.dataset
    for repeat, fold in sorted(folds):
        record = own.get((repeat, fold), folds[repeat, fold])
        texts = (
            *(dataset, str(repeat), str(fold), result.label, "", __version__),
            *(result.dataset, result.learner, result.filter, result.error or ""),
        )
        measures = [
            measure(record, record.confusion) if whole and record.confusion else math.nan
            for measure in _MEASURES.values()
        ]
        numbers = (result.noise, record.train_rows, record.test_rows, *measures)
        yield [*map(_quoted, texts), *map(_number, numbers)]


def _incorrect(confusion: Confusion) -> float:
    square = confusion.weights[:, :-1]
    return float(square.sum() - square.trace())


def _quoted(text: str) -> str:
    return f"'{text.translate(_ESCAPES)}'"


def _number(value: float) -> str:
    return "?" if math.isnan(value) else repr(float(value)).removesuffix(".0")
