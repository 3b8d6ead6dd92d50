"""`mdem run` and `mdem report`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdem_ref.base.errors import DataError, plural, require_extra, warn
from mdem_ref.base.options import Option
from mdem_ref.cli.flags import Confusion, Experimenter, Java, KeepGoing
from mdem_ref.cli.nightly import Log, finish, report_failure, row_counts
from mdem_ref.cli.output import (
    SHAPING,
    TESTS,
    Destination,
    exit_if_any_failed,
    output_flags,
    progress_bar,
    tell,
)
from mdem_ref.evaluation.options import Jobs, StandingOptions
from mdem_ref.reporting.charts import check_chart_file, save_chart
from mdem_ref.reporting.document import Document, Table
from mdem_ref.runtime.files import shell_command, write_text

if TYPE_CHECKING:
    from mdem_ref.experiments.plan import Plan
    from mdem_ref.experiments.runs import Status


def run(
    job_file: Annotated[Path, typer.Argument(metavar="JOB.toml", help="The job file.")],
    *,
    output: Annotated[
        Path | None, Option("The folder that keeps the results.", "DIR", short="-o")
    ] = None,
    dry_run: Annotated[bool, Option("Check the job and list the work, but run nothing.")] = False,
    retry_failed: Annotated[bool, Option("Also run the tasks that failed before.")] = False,
    time_limit: Annotated[
        float | None, Option("For one task, in place of the job's time_limit.", "SECONDS", above=0)
    ] = None,
    keep_going: KeepGoing = False,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, Option("Run on this Dask cluster.", "ADDRESS")] = None,
    log: Log,
    java: Java,
) -> None:
    """Run a job's grid of datasets and learners. Run it again to do only what is lacking."""
    from mdem_ref.experiments.job import read_job
    from mdem_ref.experiments.plan import make_plan
    from mdem_ref.experiments.runs import run_plan, survey
    from mdem_ref.experiments.store import FILE_NAME, LOCK_NAME

    log.check_summary_spares([output / FILE_NAME, output / LOCK_NAME] if output else [])
    job = read_job(job_file)
    if time_limit is not None:
        job = replace(job, time_limit=time_limit)
    if output is None and not dry_run:
        raise DataError("name a folder for the results with -o DIR.")
    if output and output.exists() and not output.is_dir():
        raise DataError("this is a file. Name a folder for the results.", str(output))
    if scheduler is not None:
        require_extra("cluster", "--scheduler")
        if not scheduler.strip():
            raise DataError("--scheduler needs an address, such as tcp://127.0.0.1:8786.")
        if jobs is not None:
            raise DataError("--jobs is for local workers. On a cluster, Dask's threads decide.")
    try:
        plan = make_plan(job, partial(log.file, keep_going=keep_going))
    finally:
        for name in log.failed if keep_going else ():
            report_failure(name, str(log.files[name].error))
    if dry_run or output is None:
        Destination().show(_listing(plan, survey(plan, output, retry_failed)))
        return
    try:
        with progress_bar("Running") as progress:
            ran, statuses = run_plan(
                plan,
                output,
                jobs=jobs,
                scheduler=scheduler,
                retry_failed=retry_failed,
                progress=progress,
            )
    except KeyboardInterrupt:
        tell("Interrupted. Finished tasks are kept: run the same command to go on.")
        raise
    done = sum(status.done for status in statuses.values())
    rows = [replace(each.row, error=statuses[each.recipe.key].error) for each in plan.rows]
    log.job.counts = {"tasks": plan.task_count, "ran": ran, "done": done, **row_counts(rows)}
    tell(
        f"Ran {plural(ran, 'task')}; {done:,} of {plan.task_count:,} are done. "
        f"For the results: {shell_command(['mdem', 'report', str(output)])}"
    )
    exit_if_any_failed(
        ((row.label, row.place, row.error) for row in rows),
        "To try again what failed, add --retry-failed, or raise a time limit that it passed.",
    )


def _listing(plan: "Plan", statuses: "dict[str, Status]") -> Document:
    rows = [
        [cell.row.place, cell.row.label, str(status.done), left]
        for cell in plan.rows
        for status in [statuses[cell.recipe.key]]
        for left in ["failed" if status.error else str(len(status.lacking))]
    ]
    lacking = sum(len(status.lacking) for status in statuses.values())
    title = f"{plural(lacking, 'task')} to run, of {plan.task_count:,}"
    table = Table(title, ["Dataset", "Learner", "Done", "To run"], rows, text_columns=(0, 1))
    return Document(title, [table])


def report(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="The folder of mdem run, or a results file of Weka's Experimenter."
        ),
    ],
    *,
    options: StandingOptions,
    output: Annotated[Destination, output_flags(*SHAPING, *TESTS, "sd", "mean")],
    confusion: Confusion = False,
    plot: Annotated[
        Path | None, Option("Draw the critical-difference diagram, as .png, .svg or .pdf.", "FILE")
    ] = None,
    experimenter: Experimenter = None,
    log: Log,
) -> None:
    """Report on a run, finished or not, with tests over datasets."""
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.experiments import store
    from mdem_ref.experiments.experimenter import results_arff
    from mdem_ref.experiments.runs import read_run
    from mdem_ref.reporting.tables.grid import grid_document, rank_diagram
    from mdem_ref.reporting.tables.significance import withheld

    if source.name == store.FILE_NAME:
        source = source.parent
    output.check([source, source / store.FILE_NAME, options.costs], plot, experimenter)
    if plot:
        check_chart_file(plot)
    metrics = choose_metrics(options.metrics, options.costs)
    wants_answers = output.format == "html" or bool(experimenter)
    commands = [["mdem", *sys.argv[1:]]]
    if source.is_dir():
        grid = read_run(source, metrics, answers=wants_answers)
        commands.insert(0, ["mdem", "run", str(grid.job), "-o", str(source)])
    elif source.exists():
        from mdem_ref.experiments.experimenter import read_experimenter

        grid = read_experimenter(source, metrics)
    else:
        raise DataError("there is no such folder or file.", str(source))
    if experimenter and (grid.design is None or grid.design.command != "compare"):
        raise DataError("--experimenter needs the folder of a run of cross-validation.")
    levels = list(grid.levels(options.against, options.alpha, options.rope))
    rerun = " && ".join(map(shell_command, commands))
    output.show(grid_document(grid, levels, confusion, rerun, output.tables))
    if experimenter:
        write_text(experimenter, results_arff(grid.rows))
    if plot and (diagram := rank_diagram(levels)):
        save_chart(diagram, plot)
    elif plot:
        warn(f"it is not drawn. {withheld(levels[0])}", str(plot))
    if lacking := sum(cell.status in ("partial", "missing") for cell in grid.rows):
        warn(f"{lacking:,} of {len(grid.rows):,} cells are unfinished.", str(source))
    finish(log, grid.rows)
