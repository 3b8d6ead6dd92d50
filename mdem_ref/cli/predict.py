from typing import Annotated

import typer

from mdem_ref.cli.console import tell
from mdem_ref.cli.data_options import DataFormat, KeepFormulas, Reading, check_outputs
from mdem_ref.cli.java_options import Java
from mdem_ref.cli.nightly import DataFiles, Files, Log
from mdem_ref.jobs.log import Entry

Relabel = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Read a label as one that the model knows. Repeatable."),
]
ModelFile = Annotated[
    str, typer.Argument(metavar="MODEL", help="A saved model: JSON, or Weka's .model file.")
]


def predict(
    model: ModelFile,
    data: DataFiles,
    reading: Reading,
    log: Log,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write to this file, or for many files to this folder.",
        ),
    ] = "-",
    carry: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy a column to the output. Repeatable."),
    ] = None,
    carry_all: Annotated[bool, typer.Option("--carry-all", help="Copy every column.")] = False,
    scores: Annotated[bool, typer.Option("--scores", help="Add each class's score.")] = False,
    why: Annotated[
        int, typer.Option(min=0, metavar="N", help="Add each row's N strongest reasons, in words.")
    ] = 0,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            metavar="NAME",
            help="Report this metric of mdem compare's, where rows have a class. Repeatable.",
        ),
    ] = None,
    costs: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Predict the class with the lowest expected cost. A table with a row per actual "
            "and a column per predicted class, or Weka's cost file.",
        ),
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(
            metavar="CLASS=CHANCE", help="Predict this class from this probability up: yes=0.3."
        ),
    ] = None,
    evolve: Annotated[
        bool,
        typer.Option(
            "--evolve", help="Each row joins its predicted class. The saved model does not change."
        ),
    ] = False,
    relabel: Relabel = None,
    to: DataFormat = None,
    keep_formulas: KeepFormulas = False,
    java: Java = None,
) -> None:
    """Predict each row's class with a saved model. Columns are matched by name."""
    from mdem_ref.jobs import predict as job
    from mdem_ref.jobs.saved import check_order, load_trained
    from mdem_ref.reporting.tables.batch import scores_text

    check_order(model, data[-1])
    files = Files(data, log)
    if files.many:
        load_trained(model)  # A bad model is no fault of the files.
    outputs = files.outputs(output, to or "csv")

    def predict_one(source: str, entry: Entry) -> None:
        check_outputs([model, *files.names, *filter(None, [costs])], outputs[source])
        done = job.predict(
            model,
            source,
            str(outputs[source]),
            reading,
            carry=None if carry_all else carry or (),
            scores=scores,
            evolve=evolve,
            relabel=relabel or (),
            to=to,
            keep_formulas=keep_formulas,
            metrics=metrics or (),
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
