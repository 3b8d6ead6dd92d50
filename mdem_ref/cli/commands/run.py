"""`mdem run` and `mdem report`."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import mdem_ref
from mdem_ref.base.errors import DataError, plural, warn
from mdem_ref.base.options import Option
from mdem_ref.cli.flags import Confusion, Experimenter, Java, KeepGoing
from mdem_ref.cli.nightly import Log, finish, report_failure, row_counts
from mdem_ref.cli.output import SHAPING, Destination, exit_if_any_failed, output_flags, tell
from mdem_ref.experiments.options import ReportOptions, WorkOptions
from mdem_ref.reporting.document import Document, Table
from mdem_ref.reporting.table_options import SUMMARIES, TESTS
from mdem_ref.runtime.files import shell_command, write_text
from mdem_ref.runtime.progress import phase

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
    options: WorkOptions,
    keep_going: KeepGoing = False,
    log: Log,
    java: Java,
) -> None:
    """Run a job's grid of datasets and learners. Run it again to do only what is lacking."""
    from mdem_ref.experiments.plan import make_plan
    from mdem_ref.experiments.runs import run_plan, survey
    from mdem_ref.experiments.store import FILE_NAME, LOCK_NAME
    from mdem_ref.experiments.study import checked_job

    log.check_summary_spares([output / FILE_NAME, output / LOCK_NAME] if output else [])
    job = checked_job(job_file, output, options)
    if output is None and not dry_run:
        raise DataError("name a folder for the results with -o DIR.")
    try:
        plan = make_plan(job, partial(log.file, keep_going=keep_going))
    finally:
        for name in log.failed if keep_going else ():
            report_failure(name, str(log.files[name].error))
    if dry_run or output is None:
        Destination().show(_listing(plan, survey(plan, output, options.retry_failed)))
        return
    try:
        with phase("running") as progress:
            ran, statuses = run_plan(plan, output, replace(options, progress=progress))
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
    options: ReportOptions,
    output: Annotated[Destination, output_flags("plot", "chart", *SHAPING, *TESTS, *SUMMARIES)],
    confusion: Confusion = False,
    experimenter: Experimenter = None,
    log: Log,
) -> None:
    """Report on a run, finished or not, with tests over datasets."""
    from mdem_ref.experiments.experimenter import results_arff
    from mdem_ref.reporting.tables.grid import grid_document
    from mdem_ref.reporting.tables.significance import rank_diagram, withheld

    output.check([], experimenter)  # Before the work. The inputs are known only after it.
    keywords = options.keywords(predictions=output.needs_scores or bool(experimenter))
    found = mdem_ref.report(source, **keywords)
    grid, levels = found.grid, found.levels
    output.check(found.inputs, experimenter)
    if experimenter and (grid.design is None or grid.design.command != "compare"):
        raise DataError("--experimenter needs the folder of a run of cross-validation.")
    if output.plot and not output.chart:
        if diagram := rank_diagram(levels):
            output = replace(output, chart=diagram.title)
        else:
            warn(f"it is not drawn. {withheld(levels[0])}", str(output.plot))
            output = replace(output, plot=None)
    commands = [["mdem", *sys.argv[1:]]]
    if grid.job:
        folder = source if source.is_dir() else source.parent
        commands.insert(0, ["mdem", "run", grid.job, "-o", str(folder)])
    rerun = " && ".join(map(shell_command, commands))
    output.show(grid_document(grid, levels, confusion, rerun, output.tables))
    if experimenter:
        write_text(experimenter, results_arff(grid.rows))
    finish(log, grid.rows)
