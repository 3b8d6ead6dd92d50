"""`mdem run`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mdem_ref.cli.console import exit_if_any_failed, progress_bar, tell
from mdem_ref.cli.flags import Java, KeepGoing
from mdem_ref.cli.nightly import Log, report_failure, row_counts
from mdem_ref.cli.output import Destination
from mdem_ref.core.errors import DataError, require_extra
from mdem_ref.core.options import Option
from mdem_ref.core.shell import shell_command
from mdem_ref.core.wording import plural
from mdem_ref.evaluation.options import Jobs
from mdem_ref.reporting.document import Document, Table

if TYPE_CHECKING:
    from mdem_ref.experiments.plan import Plan
    from mdem_ref.experiments.runner import Status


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
    from mdem_ref.experiments.runner import run_plan, survey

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
        "What failed is not tried again unless you add --retry-failed.",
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
