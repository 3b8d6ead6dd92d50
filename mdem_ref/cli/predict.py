from typing import Annotated

import typer

from mdem_ref.cli.console import note
from mdem_ref.cli.data_options import DataFile, DataFormat, KeepFormulas, Reading, check_outputs


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A file that mdem train saved.")],
    data: DataFile,
    reading: Reading,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = "-",
    carry: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Copy a column to the output. Repeatable."),
    ] = None,
    carry_all: Annotated[bool, typer.Option("--carry-all", help="Copy every column.")] = False,
    scores: Annotated[bool, typer.Option("--scores", help="Add each class's score.")] = False,
    evolve: Annotated[
        bool,
        typer.Option(
            "--evolve", help="Each row joins its predicted class. The saved model does not change."
        ),
    ] = False,
    to: DataFormat = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Predict each row's class with a saved model. Columns are matched by name."""
    from mdem_ref.core.wording import plural
    from mdem_ref.data.reading import read_chunks
    from mdem_ref.data.writing import choose_format, open_writer
    from mdem_ref.jobs.batch import Predictor
    from mdem_ref.jobs.saved import load_model

    check_outputs([model, data], output)
    format_name = choose_format(output, to, "csv")
    saved = load_model(model)
    predictor = Predictor(saved, evolve, scores, None if carry_all else carry or ())
    with open_writer(output, format_name, keep_formulas=keep_formulas) as write:
        for chunk in read_chunks(data, saved.columns.reading(reading)):
            write(predictor.predict(chunk))
    if predictor.accuracy is not None:
        labelled = plural(predictor.labelled_rows, "labelled row")
        note(f"Accuracy: {predictor.accuracy:.2f}% on {labelled}.")
