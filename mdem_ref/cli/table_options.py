"""The options of `compare` and `report` that choose further tests and shape the tables."""

from typing import Annotated

import typer

from mdem_ref.cli.groups import Group
from mdem_ref.reporting.table_options import TableOptions


def _layout(
    wilcoxon: Annotated[
        bool,
        typer.Option(
            "--wilcoxon", help="Add Wilcoxon's signed-rank test across datasets, with Holm's p."
        ),
    ] = False,
    bayes: Annotated[
        bool,
        typer.Option("--bayes", help="Add the probabilities of better, equivalent and worse."),
    ] = False,
    rope: Annotated[
        float | None,
        typer.Option(
            metavar="DIFFERENCE",
            help="For --bayes: the largest difference that counts as none. By default 1 for a "
            "metric in per cent, and else 0.01.",
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,NAME", help="Show only these columns, in this order."),
    ] = None,
    caption: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The first table's title.")
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="KEY", help="The first table's label in LaTeX.")
    ] = None,
) -> TableOptions:
    return TableOptions(
        tuple(columns or ()), caption, label, wilcoxon=wilcoxon, bayes=bayes, rope=rope
    )


Tables = Annotated[TableOptions, Group(_layout)]
