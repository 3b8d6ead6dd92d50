"""Runs the tasks that a folder lacks, and reads its results back as a grid."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdem_ref.base.errors import DataError, note, plural, warn
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.metrics import METRICS, USUAL_METRICS, Metric, check_metrics, need_scores
from mdem_ref.evaluation.results import LearnerResult, Part
from mdem_ref.evaluation.standings import Grid
from mdem_ref.experiments import store
from mdem_ref.experiments.cluster import run_on_cluster
from mdem_ref.experiments.job import DESIGNS
from mdem_ref.experiments.options import WorkOptions
from mdem_ref.experiments.plan import CELL_FIELDS, Plan
from mdem_ref.experiments.store import Store, slot_of, to_record, to_stored
from mdem_ref.experiments.workers import has_more_time, run_locally
from mdem_ref.runtime.files import private_as


@dataclass(frozen=True)
class Status:
    """How far one row has come. After a failure it lacks nothing: its other folds are skipped."""

    done: int
    lacking: set[Part]
    error: str | None


def survey(plan: Plan, folder: Path | None, retry_failed: bool = False) -> dict[str, Status]:
    """Each row's status in the folder, by recipe key. It writes nothing."""
    if folder is None:
        return _statuses(plan, None)
    with store.reading(folder) as results:
        return _statuses(plan, results, retry_failed)


def run_plan(plan: Plan, folder: Path, options: WorkOptions) -> tuple[int, dict[str, Status]]:
    """Returns how many tasks were run, and how each row then stands."""
    scheduler, jobs, progress = options.scheduler, options.jobs, options.progress
    with private_as(plan.job.inputs), store.writing(folder) as results:
        _announce_changes(plan, results)
        if altered := results.forget_altered():
            note(
                f"{plural(altered, 'result')} did not match the checksum, and will be redone.",
                str(folder),
            )
        recipes = {key: each.recipe.description() for key, each in plan.distinct.items()}
        results.start_run(plan.manifest(), recipes)
        if options.retry_failed:
            results.forget_failures(plan.distinct)
        lacking = {key: status.lacking for key, status in _statuses(plan, results).items()}
        ran, left = 0, sum(map(len, lacking.values()))
        if batches := list(plan.batches(lacking)):
            work = batches, plan.data
            records = run_on_cluster(*work, scheduler) if scheduler else run_locally(*work, jobs)
            progress(0, left)
            with closing(records):
                for task, record in records:
                    slot = slot_of(task.recipe.design, task.part)
                    results.add(task.recipe.key, slot, to_stored(record))
                    parts = lacking[task.recipe.key]
                    settled = set(parts) if record.failure else parts & {task.part}
                    parts -= settled
                    ran, left = ran + 1, left - len(settled)
                    progress(ran, ran + left)
        return ran, _statuses(plan, results)


def _statuses(plan: Plan, results: Store | None, retry_failed: bool = False) -> dict[str, Status]:
    statuses = {}
    for key, planned in plan.distinct.items():
        stored = results.results(key) if results else {}
        slots = {part: slot_of(planned.recipe.design, part) for part in planned.parts}
        found = {part: stored[slot] for part, slot in slots.items() if slot in stored}
        done = {part for part, result in found.items() if not result.error}
        errors = (result.error for result in found.values() if result.error)
        errors = (each for each in errors if not has_more_time(each, plan.job.time_limit))
        error = None if retry_failed else next(errors, None)
        statuses[key] = Status(len(done), set() if error else set(planned.parts) - done, error)
    return statuses


def _announce_changes(plan: Plan, results: Store) -> None:
    manifest = results.latest_manifest()
    with store.parsing(results.path):
        before = {d["name"]: d["content_hash"] for d in manifest["datasets"]} if manifest else {}
    for source in (source for source in plan.sources if not source.is_honest):
        if before.get(source.data.schema.name, source.content_hash) != source.content_hash:
            cause = "the data has changed since the last run, whose results on it no longer count."
            note(cause, str(source.path))


def read_run(
    folder: Path, metrics: Sequence[Metric] = USUAL_METRICS, *, answers: bool = False
) -> Grid:
    """A run's results. With `answers`, rows' predictions are read even if no metric needs them."""
    with store.reading(folder) as results:
        if results is None or (manifest := results.latest_manifest()) is None:
            cause = "no run has begun in this folder. Name the one that the run got as its output."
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
    rows: dict[tuple[str, str, Noise], LearnerResult] = {}
    for cell in manifest["cells"]:
        dataset = datasets[cell["dataset"]]
        parts = design.parts(cell.get("honest_folds", dataset["folds"]))
        stored = results.results(cell["recipe"], answers=answers or len(parts) == 1)
        records = [
            to_record(stored[slot], design, part, dataset["classes"])
            for part in parts
            if (slot := slot_of(design, part)) in stored
        ]
        named = {name: cell[name] for name in CELL_FIELDS}
        noise = Noise(cell["noise_kind"], cell["noise"])
        blank = LearnerResult(**named, noise=noise, planned=len(parts))
        row, key = design.row(blank, records, metrics), (blank.dataset, blank.label, blank.noise)
        rows[key] = rows[key].beside(row) if "honest_folds" in cell else row
    provenance = manifest["datasets"], manifest["versions"], manifest["job"]
    return Grid(list(rows.values()), design, metrics, *provenance, left_out)
