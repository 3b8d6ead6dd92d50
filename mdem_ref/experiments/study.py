"""`run` and `report`: from a job file to a folder of results, and from that to tests."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from mdem_ref.base.errors import DataError, did_you_mean, option_name, warn
from mdem_ref.base.options import keywords_from
from mdem_ref.data.noise import Noise
from mdem_ref.evaluation.metrics import choose_metrics
from mdem_ref.evaluation.result_frames import Report
from mdem_ref.evaluation.results import LearnerResult
from mdem_ref.evaluation.standings import Grid, for_rare_class, squeezed
from mdem_ref.experiments.experimenter import read_experimenter
from mdem_ref.experiments.job import Job, read_job
from mdem_ref.experiments.options import ReportOptions, WorkOptions
from mdem_ref.experiments.plan import make_plan
from mdem_ref.experiments.runs import read_run, run_plan
from mdem_ref.experiments.store import FILE_NAME


@keywords_from(WorkOptions)
def run(job: Any, output: Any, **keywords: Any) -> Report:
    """Run what the folder `output` lacks of a job file's grid, and return `report(output)`.

    A learner that fails has its cause in the table's `error` column.
    """
    options, folder = WorkOptions(**keywords), _path(output, "output", "a folder")
    plan = make_plan(checked_job(_path(job, "job", "a job file"), folder, options))
    run_plan(plan, folder, options)
    return report(folder)


def checked_job(path: Path, folder: Path | None, options: WorkOptions) -> Job:
    """The job, with the options' time limit."""
    job = read_job(path)
    if folder and folder.exists() and not folder.is_dir():
        raise DataError("this is a file. Name a folder for the results.", str(folder))
    return replace(job, time_limit=options.time_limit or job.time_limit)


@keywords_from(ReportOptions)
def report(folder: Any, **keywords: Any) -> Report:
    """Test the results of a run, finished or not, or those in a file of Weka's Experimenter.

    Returns a Report, whose `table` has a row per dataset, learner, filter and noise level.
    """
    options, source = ReportOptions(**keywords), _path(folder, "folder", "a run's results")
    source = source.parent if source.name == FILE_NAME else source
    metrics = choose_metrics(options.metrics, options.costs, options.positive)
    if source.is_dir():
        grid = read_run(source, metrics, answers=options.predictions)
    elif source.exists():
        grid = read_experimenter(source, metrics)
    else:
        raise DataError("there is no such folder or file.", str(source))
    inputs = [source, source / FILE_NAME, grid.job, *(each["path"] for each in grid.datasets)]
    inputs += _read_by(grid.job)
    grid = _selected(grid, options)
    if not options.metrics:
        grid = replace(grid, metrics=for_rare_class(metrics, grid.rows))
    if lacking := sum(row.status in ("partial", "missing") for row in grid.rows):
        warn(f"{lacking:,} of {len(grid.rows):,} cells are unfinished.", str(source))
    levels = list(grid.levels(options.against, options.alpha, options.rope))
    return Report(grid, levels).made_from(*inputs, options.costs)


def _read_by(job: str | None) -> list[Path]:
    """The files that a run's job reads, if it can still be read. The store lists only datasets."""
    with suppress(DataError, OSError), warnings.catch_warnings(action="ignore"):
        if job and Path(job).is_file():
            return read_job(Path(job)).inputs
    return []


def _path(given: Any, name: str, what: str) -> Path:
    if not isinstance(given, str | PathLike):
        raise DataError(f"{name} must be the path of {what}, not of type {type(given).__name__}.")
    return Path(given)


def _selected(grid: Grid, options: ReportOptions) -> Grid:
    rows = grid.rows

    def keep(keyword: str, wanted: Sequence[str], name: Callable[[LearnerResult], str]) -> None:
        nonlocal rows
        known = dict.fromkeys(map(name, grid.rows))
        by_any_spelling = {squeezed(each): each for each in known} | {n: n for n in known}
        kept = set()
        for each in wanted:
            if not (found := by_any_spelling.get(each) or by_any_spelling.get(squeezed(each))):
                raise DataError(
                    f"{option_name(keyword)}: the results have no {each!r}."
                    f"{did_you_mean(each, known)} They have {', '.join(known)}."
                )
            kept.add(found)
        rows = [row for row in rows if not kept or name(row) in kept]

    keep("datasets", options.datasets, lambda row: row.dataset)
    keep("learners", options.learners, lambda row: row.learner)
    keep("filters", options.filters, lambda row: row.filter)
    # A matrix is known by its name, as its file may be gone.
    levels = [n if n.startswith("matrix:") else Noise.of(n).spec for n in map(str, options.noise)]
    keep("noise", levels, lambda row: row.noise.spec)
    if not rows:
        raise DataError("no result is of these learners behind these filters.")
    names = {row.dataset for row in rows}
    return replace(grid, rows=rows, datasets=[d for d in grid.datasets if d["name"] in names])
