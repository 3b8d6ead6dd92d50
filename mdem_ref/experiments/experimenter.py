"""Writes per-fold results as the ARFF file that the Analyse tab of Weka's Experimenter opens."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from mdem_ref import __version__
from mdem_ref.evaluation.confusion import Confusion, ratio
from mdem_ref.evaluation.crossval.fold import FoldRecord
from mdem_ref.evaluation.rows import Part, Row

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


def results_arff(results: Sequence[Row]) -> str:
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


def _rows(result: Row, folds: dict[Part, FoldRecord]) -> Iterator[Sequence[str]]:
    own = {record.part: record for record in result.records} if result.status == "done" else {}
    dataset = f"{result.dataset} (noise {result.noise})" if result.noise else result.dataset
    for part in sorted(folds):
        record = own.get(part, folds[part])
        texts = (
            *(dataset, *map(str, part), result.label, "", __version__),
            *(result.dataset, result.learner, result.filter, result.error or ""),
        )
        measures = [
            measure(record, record.tally.confusion) if own and record.tally else math.nan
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
