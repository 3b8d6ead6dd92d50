"""The options that say how rows are held out for testing."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from mdem_ref.cli import options
from mdem_ref.cli.groups import Group
from mdem_ref.evaluation.defaults import DEFAULT_FOLDS, DEFAULT_SEED

if TYPE_CHECKING:
    from mdem_ref.evaluation.crossval.design import CrossValidation


@dataclass(frozen=True)
class SplitChoice:
    design: "CrossValidation"
    groups: str | None
    test: str | None


def _split_choice(
    folds: Annotated[int, typer.Option(metavar="N", help="Folds.")] = DEFAULT_FOLDS,
    repeats: Annotated[
        int, typer.Option(metavar="N", help="Repeats, each with the next seed.")
    ] = 1,
    seed: options.Seed = DEFAULT_SEED,
    stratify: Annotated[bool, typer.Option(help="Give each fold the same class balance.")] = True,
    noise: options.Noise = 0.0,
    preprocess: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STEP",
            help="outliers, zeros, zeros=COLUMN,COLUMN, impute or scale. Repeatable: the steps "
            "are fitted on each training fold in the order given.",
        ),
    ] = None,
    test: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Test on this file, whose columns are matched by name."),
    ] = None,
    split: Annotated[
        str | None,
        typer.Option(metavar="SHARE", help="Train on this share of the rows, as in 0.66."),
    ] = None,
    groups: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Keep rows with the same value here in one fold."),
    ] = None,
    ordered: Annotated[
        bool, typer.Option("--ordered", help="Each fold trains on earlier rows alone.")
    ] = False,
) -> SplitChoice:
    from mdem_ref.evaluation.crossval.design import CrossValidation
    from mdem_ref.evaluation.crossval.splits import choose_split

    way = choose_split(split, test=test is not None, groups=groups is not None, ordered=ordered)
    steps = tuple(preprocess or ())
    design = CrossValidation(folds, stratify, steps, way, repeats=repeats, seed=seed, noise=noise)
    return SplitChoice(design, groups, test)


Splitting = Annotated[SplitChoice, Group(_split_choice)]
