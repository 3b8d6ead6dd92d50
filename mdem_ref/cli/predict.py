from typing import Annotated

import typer

from mdem_ref.cli.console import note
from mdem_ref.cli.data_options import DataFile, DataFormat, KeepFormulas, Reading, check_outputs

Relabel = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Read a label as one that the model knows. Repeatable."),
]


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A saved model.")],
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
    relabel: Relabel = None,
    to: DataFormat = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Predict each row's class with a saved model. Columns are matched by name."""
    from mdem_ref.core.wording import plural
    from mdem_ref.jobs import predict as job

    check_outputs([model, data], output)
    done = job.predict(
        model,
        data,
        output,
        reading,
        carry=None if carry_all else carry or (),
        scores=scores,
        evolve=evolve,
        relabel=relabel or (),
        to=to,
        keep_formulas=keep_formulas,
    )
    if done.accuracy is not None:
        note(f"Accuracy: {done.accuracy:.2f}% on {plural(done.labelled_rows, 'labelled row')}.")
