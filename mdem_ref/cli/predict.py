"""`mdem predict`."""

from collections.abc import Sequence
from typing import Annotated

from mdem_ref.cli.console import tell
from mdem_ref.cli.flags import DataFiles, Java, ModelFile, Reading, Relabel
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import check_outputs
from mdem_ref.core.options import Option
from mdem_ref.jobs.log import Entry
from mdem_ref.jobs.options import WriteOptions


def predict(
    model: ModelFile,
    data: DataFiles,
    *,
    output: Annotated[
        str, Option("Write to this file, or for many files to this folder.", "FILE", short="-o")
    ] = "-",
    carry: Annotated[Sequence[str], Option("Copy a column to the output.", "COLUMN")] = (),
    carry_all: Annotated[bool, Option("Copy every column.")] = False,
    scores: Annotated[bool, Option("Add each class's score.")] = False,
    why: Annotated[int, Option("Add each row's N strongest reasons, in words.", "N", least=0)] = 0,
    metrics: Annotated[
        Sequence[str], Option("Report this metric of compare's, where rows have a class.", "NAME")
    ] = (),
    costs: Annotated[
        str | None,
        Option(
            "Predict the class with the lowest expected cost. A table with a row per actual and a "
            "column per predicted class, or Weka's cost file.",
            "FILE",
        ),
    ] = None,
    threshold: Annotated[
        str | None, Option("Predict this class from this probability up: yes=0.3.", "CLASS=CHANCE")
    ] = None,
    evolve: Annotated[
        bool, Option("Each row joins its predicted class. The saved model does not change.")
    ] = False,
    relabel: Relabel = (),
    writing: WriteOptions,
    reading: Reading,
    log: Log,
    java: Java,
) -> None:
    """Predict each row's class with a saved model. Columns are matched by name."""
    from mdem_ref.jobs import predict as job
    from mdem_ref.jobs.saved import check_order, load_trained
    from mdem_ref.reporting.tables.batch import scores_text

    check_order(model, data[-1])
    files = Files(data, log)
    if files.many:
        load_trained(model)  # A bad model is no fault of the files.
    outputs = files.outputs(output, writing.to or "csv")

    def predict_one(source: str, entry: Entry) -> None:
        check_outputs([model, *files.names, costs], outputs[source])
        done = job.predict(
            model,
            source,
            str(outputs[source]),
            reading,
            carry=None if carry_all else carry,
            scores=scores,
            evolve=evolve,
            relabel=relabel,
            to=writing.to,
            keep_formulas=writing.keep_formulas,
            metrics=metrics,
            costs=costs,
            threshold=threshold,
            why=why,
        )
        entry.counts = {
            "output": outputs[source],
            "rows": done.rows,
            "labelled": done.labelled_rows,
        }
        entry.counts |= done.scores.figures if done.scores else {}
        if text := scores_text(done):
            tell(f"{source}: {text}" if files.many else text)

    files.each(predict_one)
