"""Single options that several commands share."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

import typer

FILTER_HELP = (
    "none, local, global or auto. The published filters take window=, admit=all|kept, "
    'neighbours=, bins=, horizon= and min_class=, as in "local horizon=50".'
)

Learners = Annotated[
    list[str] | None,
    typer.Option(
        "--learner",
        "-l",
        metavar="SPEC",
        help="mdem1 to mdem4, mdem-auto, or a classifier of Weka or scikit-learn with its "
        'options, as in "IBk -K 5"; NAME=SPEC gives it a short name. Repeatable. By default '
        "mdem1 to mdem4, mdem-auto and eight of Weka's.",
    ),
]
Filters = Annotated[
    list[str] | None,
    typer.Option(
        "--filter",
        metavar="SPEC",
        help=f"{FILTER_HELP} Also audit, except in stream. Repeat it to try several.",
    ),
]
Window = Annotated[int, typer.Option(min=1, metavar="ROWS", help="The filter's window.")]
Noise = Annotated[
    float, typer.Option(metavar="SHARE", help="Flip this share of the training labels, as in 0.3.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="Seeds every random choice.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", help="Tasks to run at once. By default one a core."),
]
Against = Annotated[
    str | None,
    typer.Option(
        metavar="LEARNER", help="Test the others against this one. By default the first learner."
    ),
]
Alpha = Annotated[float, typer.Option(metavar="LEVEL", help="The significance level.")]
Data = Annotated[str, typer.Argument(metavar="DATA", help="A data file, or - for standard input.")]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the plot, as .png, .svg or .pdf.")
]
AttributeNoise = Annotated[
    float,
    typer.Option(metavar="SHARE", help="Scramble the attributes of this share of training rows."),
]
Confusion = Annotated[bool, typer.Option("--confusion", help="Add confusion matrices.")]
Experimenter = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write each fold's results for Weka's Experimenter."),
]
Metrics = Annotated[
    list[str] | None,
    typer.Option(
        "--metric",
        metavar="NAME",
        help="accuracy, kappa, macro_f1, balanced_accuracy, mcc, auc, prc, log_loss, brier or "
        "cost. Repeatable: the first decides best, marks and ranks.",
    ),
]
Costs = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="For the metric cost: a table with a row per actual and a column per predicted "
        "class, or Weka's cost file.",
    ),
]


def loading_kernels(
    learners: list[str] | None, filters: list[str] | None
) -> AbstractContextManager[None]:
    """For the wait for Java: numba loads meanwhile, if these options need it."""
    from mdem_ref.core.kernels import loading_numba

    is_needed = not learners or filters or "mdem" in " ".join(learners).lower()
    return loading_numba() if is_needed else nullcontext()
