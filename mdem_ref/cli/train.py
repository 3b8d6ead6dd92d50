from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.console import exit_if_any_failed, progress_bar, tell
from mdem_ref.cli.data_options import DataFile, Reading, Words, check_outputs
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.nightly import Log
from mdem_ref.cli.output import Destination
from mdem_ref.cli.predict import Relabel
from mdem_ref.core.errors import DataError
from mdem_ref.jobs import BEST, DEFAULT_LEARNER


def train(
    data: DataFile,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="MODEL",
            help="The file to save: JSON, or for Weka's learners its .model.",
        ),
    ],
    reading: Reading,
    log: Log,
    learner: Annotated[
        str | None,
        typer.Option(
            "--learner",
            "-l",
            metavar="SPEC",
            help="mdem1, mdem2, ..., mdem-auto, mdem-drift, a classifier of Weka with its "
            f"options, or {BEST} to choose by cross-validation. By default {DEFAULT_LEARNER}.",
        ),
    ] = None,
    words: Words = None,
    update: Annotated[
        bool, typer.Option("--update", help="Add the rows to the model that is saved in MODEL.")
    ] = False,
    relabel: Relabel = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace MODEL even if it is not a saved model.")
    ] = False,
    metrics: options.Metrics = None,
    costs: options.Costs = None,
    java: Java = None,
) -> None:
    """Train a model on a file, and save it."""
    from mdem_ref.core.wording import plural
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.jobs import train as job

    if output == "-":
        raise DataError("a model is saved in a file. Name one, such as -o model.json.")
    if (metrics or costs) and not job.is_choice(learner):
        raise DataError(f"--metric and --costs choose among learners, so they need -l {BEST}.")
    check_outputs([data, *filter(None, [costs])], output)
    chosen = choose_metrics(metrics or (["cost"] if costs else None), costs)
    bar = progress_bar("Choosing") if job.is_choice(learner) else nullcontext(lambda *_: None)
    with bar as progress:
        done = job.train(
            data,
            output,
            replace(reading, words=tuple(words or ())),
            learner=learner,
            update=update,
            relabel=relabel or (),
            force=force,
            metrics=chosen,
            progress=progress,
        )
    if done.choice:
        from mdem_ref.reporting.formats import render
        from mdem_ref.reporting.tables.batch import choice_document

        if output == "/dev/stdout":
            tell(render(choice_document(done.choice), "table").rstrip())
        else:
            Destination().show(choice_document(done.choice))
    model, rows = done.model, done.rows
    classes = model.classes if model.columns.from_python else model.class_weights
    log.job.counts = {
        "output": output,
        "format": done.format,
        "learner": model.spec,
        "rows": rows,
        "classes": len(classes),
    }
    of_words = f" ({plural(len(model.words.attributes), 'word')})" if model.words else ""
    tell(
        f"{'Updated' if update else 'Trained'} {model.spec} on {plural(rows, 'row')}, with "
        f"{plural(len(model.columns.attributes), 'attribute')}{of_words} and {len(classes):,} "
        f"classes of {model.columns.target.name!r}. Saved in {output}, in {done.format}."
    )
    if learner is None and not update:
        tell(f"-l mdem-auto is usually more accurate, and -l {BEST} chooses by cross-validation.")
    if done.choice:
        exit_if_any_failed((r.label, r.dataset, r.error) for r in done.choice.comparison.rows)
