"""`mdem train`."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Annotated

from mdem_ref.cli.console import exit_if_any_failed, progress_bar, tell
from mdem_ref.cli.flags import DataFile, Java
from mdem_ref.cli.nightly import Log
from mdem_ref.cli.output import Destination, check_outputs, is_piped
from mdem_ref.core.errors import DataError
from mdem_ref.core.options import Option
from mdem_ref.core.wording import plural
from mdem_ref.evaluation.options import silent
from mdem_ref.jobs.options import BEST, TrainOptions


def train(
    data: DataFile,
    *,
    output: Annotated[
        str,
        Option("The file to save: JSON, or for Weka's learners its .model.", "MODEL", short="-o"),
    ],
    options: TrainOptions,
    log: Log,
    java: Java,
) -> None:
    """Train a model on a file, and save it."""
    from mdem_ref.jobs import train as job

    if output == "-":
        raise DataError("a model is saved in a file. Name one, such as -o model.json.")
    check_outputs([data, options.costs], output)
    with progress_bar("Choosing") if options.is_choice else nullcontext(silent) as progress:
        done = job.train(data, output, replace(options, progress=progress))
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
        f"{'Updated' if options.update else 'Trained'} {model.spec} on {plural(rows, 'row')}, with "
        f"{plural(model.schema.width, 'attribute')}{of_words} and {len(classes):,} "
        f"classes{of_class}. Saved in {output}, in {done.format}."
    )
    if options.learner is None and not options.update:
        tell(f"-l mdem-auto is usually more accurate, and -l {BEST} chooses by cross-validation.")
    if done.choice:
        exit_if_any_failed((r.label, r.dataset, r.error) for r in done.choice.comparison.rows)
