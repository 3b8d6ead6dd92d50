"""The grid of a folder's latest job. It needs neither the data files nor Java."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mdem_ref.core.errors import DataError, warn
from mdem_ref.evaluation.metrics import METRICS, USUAL_METRICS, Metric, check_metrics, need_scores
from mdem_ref.evaluation.rows import LearnerResult
from mdem_ref.evaluation.standings import Grid
from mdem_ref.experiments import store
from mdem_ref.experiments.job import DESIGNS
from mdem_ref.experiments.plan import CELL_FIELDS
from mdem_ref.experiments.stored_records import slot_of, to_record


def read_run(
    folder: Path, metrics: Sequence[Metric] = USUAL_METRICS, *, answers: bool = False
) -> Grid:
    """With `answers`, each test row's prediction is read even if no metric needs it."""
    with store.reading(folder) as results:
        if results is None or (manifest := results.latest_manifest()) is None:
            cause = "no run has begun in this folder. Name the folder that mdem run got with -o."
            raise DataError(cause, str(folder))
        with store.parsing(results.path):
            return _grid(manifest, results, metrics, answers or need_scores(metrics))


def _grid(
    manifest: Mapping[str, Any], results: store.Store, metrics: Sequence[Metric], answers: bool
) -> Grid:
    design = DESIGNS[manifest["mode"]](**manifest["design"] | {"repeats": manifest["repeats"]})
    datasets = {dataset["name"]: dataset for dataset in manifest["datasets"]}
    for dataset in datasets.values():
        check_metrics(metrics, dataset["classes"])
    # Curves and exported areas need scores too, but a job with scores = false chose to go without.
    is_old = manifest["scores"] is None
    if not manifest["scores"] and (answers if is_old else need_scores(metrics)):
        lacking = ", ".join(metric.key for metric in METRICS if need_scores([metric]))
        how = "in this version of mdem-ref" if is_old else "with scores = true"
        warn(
            f"it holds no scores, so these metrics need a rerun {how}: {lacking}.",
            str(results.path),
        )
    if left_out := manifest["left_out"]:
        warn(f"the run could not use, and left out: {', '.join(left_out)}.", str(results.path))
    rows = []
    for cell in manifest["cells"]:
        dataset = datasets[cell["dataset"]]
        parts = design.parts(dataset["folds"])
        stored = results.results(cell["recipe"], answers=answers or len(parts) == 1)
        records = [
            to_record(stored[slot], design, part, dataset["classes"])
            for part in parts
            if (slot := slot_of(design, part)) in stored
        ]
        blank = LearnerResult(**{name: cell[name] for name in CELL_FIELDS}, planned=len(parts))
        rows.append(design.row(blank, records, metrics))
    provenance = manifest["datasets"], manifest["versions"], manifest["job"]
    return Grid(rows, design, metrics, *provenance, left_out)
