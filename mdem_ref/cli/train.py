"""`mdem train`."""

from contextlib import nullcontext
from typing import Annotated

from mdem_ref.cli.console import exit_if_any_failed, progress_bar, tell
from mdem_ref.cli.flags import DataFile, Java, Relabel
from mdem_ref.cli.nightly import Log
from mdem_ref.cli.output import Destination, check_outputs, is_piped
from mdem_ref.core.errors import DataError
from mdem_ref.core.options import Option
from mdem_ref.core.wording import plural
from mdem_ref.data.options import ReadOptions
from mdem_ref.evaluation.options import MetricOptions
from mdem_ref.jobs import BEST, DEFAULT_LEARNER


def train(
    data: DataFile,
    *,
    output: Annotated[
        str,
        Option("The file to save: JSON, or for Weka's learners its .model.", "MODEL", short="-o"),
    ],
    learner: Annotated[
        str | None,
        Option(
            "mdem1, mdem2, ..., mdem-auto, mdem-drift, a classifier of Weka with its options, or "
            f"{BEST} to choose by cross-validation. By default {DEFAULT_LEARNER}.",
            "SPEC",
            short="-l",
        ),
    ] = None,
    update: Annotated[bool, Option("Add the rows to the model that is saved in MODEL.")] = False,
    relabel: Relabel = (),
    force: Annotated[bool, Option("Replace MODEL even if it is not a saved model.")] = False,
    measured: MetricOptions,
    reading: ReadOptions,
    log: Log,
    java: Java,
) -> None:
    """Train a model on a file, and save it."""
    from mdem_ref.evaluation.metrics import choose_metrics
    from mdem_ref.jobs import train as job

    if output == "-":
        raise DataError("a model is saved in a file. Name one, such as -o model.json.")
    metrics, costs = measured.metrics, measured.costs
    if (metrics or costs) and not job.is_choice(learner):
        raise DataError(f"--metric and --costs choose among learners, so they need -l {BEST}.")
    check_outputs([data, costs], output)
    chosen = choose_metrics(metrics or (["cost"] if costs else None), costs)
    bar = progress_bar("Choosing") if job.is_choice(learner) else nullcontext(lambda *_: None)
    with bar as progress:
        done = job.train(
            data,
            output,
            reading,
            learner=learner,
            update=update,
            relabel=relabel,
            force=force,
            metrics=chosen,
            progress=progress,
        )
    if done.choice:
        from mdem_ref.reporting.tables.batch import choice_document

        Destination().show(choice_document(done.choice), aside=is_piped(output))
    model, rows = done.model, done.rows
    classes = model.class_weights or model.classes
    log.job.counts = {
        "output": output,
        "format": done.format,
        "learner": model.spec,
        "rows": rows,
        "classes": len(classes),
    }
    of_class = f" of {name!r}" if (name := model.schema.target.name) else ""
    of_words = f" ({plural(len(model.words.attributes), 'word')})" if model.words else ""
    tell(
        f"{'Updated' if update else 'Trained'} {model.spec} on {plural(rows, 'row')}, with "
        f"{plural(model.schema.width, 'attribute')}{of_words} and {len(classes):,} "
        f"classes{of_class}. Saved in {output}, in {done.format}."
    )
    if learner is None and not update:
        tell(f"-l mdem-auto is usually more accurate, and -l {BEST} chooses by cross-validation.")
    if done.choice:
        exit_if_any_failed((r.label, r.dataset, r.error) for r in done.choice.comparison.rows)
