"""`mdem predict`."""

from typing import Annotated

from mdem_ref.cli.console import tell
from mdem_ref.cli.flags import DataFiles, Group, Java, ModelFile
from mdem_ref.cli.nightly import Files, Log
from mdem_ref.cli.output import check_outputs
from mdem_ref.core.options import Option
from mdem_ref.jobs.log import Entry
from mdem_ref.jobs.options import PredictOptions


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
    from mdem_ref.jobs import predict as job
    from mdem_ref.jobs.saved import check_order, load_trained
    from mdem_ref.reporting.tables.batch import scores_text

    check_order(model, data[-1])
    files = Files(data, log)
    if files.many:
        load_trained(model)  # A bad model is no fault of the files.
    outputs = files.outputs(output, options.to or "csv")

    def predict_one(source: str, entry: Entry) -> None:
        check_outputs([model, *files.names, options.costs], outputs[source])
        done = job.predict(model, source, str(outputs[source]), options)
        entry.counts = {
            "output": outputs[source],
            "rows": done.rows,
            "labelled": done.labelled_rows,
        }
        entry.counts |= done.scores.figures if done.scores else {}
        if text := scores_text(done):
            tell(f"{source}: {text}" if files.many else text)

    files.each(predict_one)
