"""The ways to choose training and test rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from mdem_ref.core.arrays import Ints
from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.core.plugins import plugins
from mdem_ref.data.examples import Examples
from mdem_ref.evaluation.crossval.weka_folds import Folds

Pairs = Sequence[tuple[Ints, Ints]]


class Split(Protocol):
    """Chooses the training and test rows of each fold.

    Its folds are compared by the corrected t-test, which takes them for random draws. If they are
    not, it should say why in an attribute `untestable`, and then nothing is tested.
    """

    @property
    def name(self) -> str:
        """What it is called beneath a table, and after --split if it is a plug-in."""

    def folds(self, data: Examples, seed: int) -> Pairs:
        """For each fold, the positions of its training rows and of its test rows."""


@dataclass(frozen=True)
class RandomFolds:
    """The Explorer's."""

    count: int
    stratify: bool

    @property
    def name(self) -> str:
        return f"{self.count}-fold {'' if self.stratify else 'un'}stratified cross-validation"

    def folds(self, data: Examples, seed: int) -> Pairs:
        if len(data) < self.count:
            raise DataError(
                f"there are fewer rows ({len(data)}) than folds ({self.count}). "
                f"Use --folds {len(data)} or fewer."
            )
        return Folds(data.y, self.count, seed, self.stratify)


def find_split(name: str) -> Split:
    """One of the `mdem_ref.splits` entry point group."""
    known: dict[str, Split] = {split.name.lower(): split for split in plugins("splits")}
    if name.lower() not in known:
        raise DataError(
            f"there is no split {name!r}.{did_you_mean(name, known)} "
            "Give the share of rows to train on, such as 0.66, or the name of an installed split."
        )
    return known[name.lower()]
