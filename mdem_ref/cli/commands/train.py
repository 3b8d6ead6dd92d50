"""`mdem train`, `mdem predict` and `mdem explain`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import mdem_ref
from mdem_ref.base.errors import DataError, plural
from mdem_ref.base.options import Option
from mdem_ref.batch.log import Entry
from mdem_ref.batch.options import ExplainOptions, PredictOptions, TrainOptions
from mdem_ref.cli.flags import DataFile, DataFiles, Group, Java, ModelFile
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import (
    SHAPING,
    Destination,
    check_outputs,
    exit_if_any_failed,
    is_piped,
    output_flags,
    tell,
)
from mdem_ref.reporting.charts import check_chart_file
from mdem_ref.runtime.progress import phase


def train(
    data: DataFile,
    *,
    output: Annotated[
        str,
        Option("The file to save: JSON, or for Weka's learners its .model.", "MODEL", short="-o"),
    ],
    options: TrainOptions,
    plot: Annotated[
        Path | None, Option("Draw the trade-off of --decide, as .png, .svg or .pdf.", "FILE")
    ] = None,
    log: Log,
    java: Java,
) -> None:
    """Train a model on a file, and save it."""
    from mdem_ref.base.saving import learning_state_path
    from mdem_ref.batch import train as job

    if output == "-":
        raise DataError("a model is saved in a file. Name one, such as -o model.json.")
    if plot and not options.decide:
        raise DataError("--plot draws the trade-off of --decide. Add that, or leave it out.")
    if plot:
        check_chart_file(plot)
    check_outputs([data, options.costs], plot, saved=output)
    log.check_summary_spares([learning_state_path(output)])
    with phase("training") as progress:
        done = job.train(data, output, replace(options, progress=progress))
    if done.choice:
        from mdem_ref.reporting.tables.models import choice_document

        Destination().show(choice_document(done.choice), aside=is_piped(output))
    model, rows = done.model, done.rows
    classes = model.class_weights or model.classes
    log.job.counts = {
        "output": output,
        "format": done.format,
        "learner": model.spec,
        "rows": rows,
        "class_column": model.schema.target.name,
        "classes": len(classes),
    }
    if not rows:
        tell(f"{output} is unchanged.")
        return
    of_class = f" of {name!r}" if (name := model.schema.target.name) else ""
    of_words = f" ({plural(len(model.words.attributes), 'word')})" if model.words else ""
    tell(
        f"{'Updated' if options.update else 'Trained'} {model.spec} on {plural(rows, 'row')}, with "
        f"{plural(model.schema.width, 'attribute')}{of_words} and {len(classes):,} "
        f"classes{of_class}. Saved in {output}, in {done.format}."
    )
    if done.held_out:
        from mdem_ref.reporting.tables.saved import held_out_in_words

        log.job.counts["held_out"] = model.held_out[-1]
        tell(f"Held out: {held_out_in_words(model.held_out[-1], model)}.")
    if done.trade_off:
        from mdem_ref.reporting.tables.trade_off import decision_in_words, trade_off_document

        log.job.counts["decision"] = model.decision
        tell(f"It predicts {decision_in_words(done.trade_off.decision)}.")
        Destination(plot=plot).show(trade_off_document(done.trade_off), aside=is_piped(output))
    if held := done.rows_held:
        tell(f"The model holds {held:,} of your rows. Share it only as you would the data.")
    if lone := getattr(model.predictor, "_lone_labels", 0):
        from mdem_ref.reporting.tables.saved import lone_labels_in_words

        tell(f"The model can give away {lone_labels_in_words(lone)}.")
    if done.choice:
        exit_if_any_failed((r.label, r.dataset, r.error) for r in done.choice.comparison.rows)


@phase("predicting")
def predict(
    model: ModelFile,
    data: DataFiles,
    *,
    output: Annotated[
        str, Option("Write to this file, or for many files to this folder.", "FILE", short="-o")
    ] = "-",
    options: Annotated[PredictOptions, Group(PredictOptions, without=["words"])],
    log: Log,
    java: Java,
) -> None:
    """Predict each row's class with a saved model. Columns are matched by name."""
    from mdem_ref.batch import predict as job
    from mdem_ref.batch.saved import check_order, load_trained
    from mdem_ref.evaluation.costs import with_costs_read
    from mdem_ref.reporting.tables.models import scores_text

    check_order(model, data[-1])
    files, asked = Files(data, log), with_costs_read(options)
    if files.many:
        load_trained(model)  # A bad model is no fault of the files.
    outputs = files.outputs(output, options.to or "csv")

    def predict_one(source: str, entry: Entry) -> None:
        def record(done: job.Predictions) -> None:
            entry.counts = {
                "rows": done.rows,
                "class_column": done.class_column,
                "predicted": done.by_class,
                "labelled": done.labelled_rows,
                **(done.scores.figures if done.scores else {}),
                "drift": done.drift,
            }

        check_outputs([model, *files.names, options.costs], outputs[source])
        done = job.predict(model, source, str(outputs[source]), asked, record)
        entry.counts["output"] = outputs[source]
        if text := scores_text(done):
            tell(f"{source}: {text}" if files.many else text)

    files.each(predict_one)


def explain(
    model: ModelFile,
    data: DataFile,
    options: Annotated[ExplainOptions, Group(ExplainOptions, without=["words"])],
    output: Annotated[Destination, output_flags("plot", *SHAPING)],
    log: Log,
    java: Java,
) -> None:
    """Rank the columns by how much a saved model relies on them."""
    from mdem_ref.batch.saved import check_order
    from mdem_ref.reporting.tables.models import explanation_document

    check_order(model, data)
    output.check([model, data, options.costs])
    with phase("explaining", " columns") as progress:
        found = mdem_ref.explain(model, data, **options.keywords(progress=progress))
    log.job.counts = {"rows": found.rows, "sampled": found.sampled, "columns": len(found.table)}
    log.job.counts["class_column"] = found.class_column
    output.show(output.tables.applied_to(explanation_document(found)))
