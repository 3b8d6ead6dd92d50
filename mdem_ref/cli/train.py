from typing import Annotated

import typer

from mdem_ref.cli.console import note
from mdem_ref.cli.data_options import DataFile, Reading, check_outputs
from mdem_ref.cli.predict import Relabel
from mdem_ref.core.errors import DataError
from mdem_ref.jobs import DEFAULT_LEARNER


def train(
    data: DataFile,
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="MODEL", help="The JSON file to save.")
    ],
    reading: Reading,
    learner: Annotated[
        str | None,
        typer.Option(
            "--learner",
            "-l",
            metavar="SPEC",
            help=f"mdem1, mdem2, ... or mdem-auto. By default {DEFAULT_LEARNER}.",
        ),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Add the rows to the model that is saved in MODEL.")
    ] = False,
    relabel: Relabel = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace MODEL even if it is not a saved model.")
    ] = False,
) -> None:
    """Train a model on a file of any size, and save it."""
    from mdem_ref.core.wording import plural
    from mdem_ref.jobs import train as job

    if output == "-":
        raise DataError("a model is saved in a file. Name one, such as -o model.json.")
    check_outputs([data], output)
    done = job.train(
        data, output, reading, learner=learner, update=update, relabel=relabel or (), force=force
    )
    model, rows = done.model, done.rows
    classes = model.classes if model.columns.from_python else model.class_weights
    note(
        f"{'Updated' if update else 'Trained'} {model.spec} on {plural(rows, 'row')}, with "
        f"{plural(len(model.columns.attributes), 'attribute')} and {len(classes):,} "
        f"classes of {model.columns.target.name!r}. Saved in {output}."
    )
