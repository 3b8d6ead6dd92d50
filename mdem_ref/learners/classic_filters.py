"""The classic filters of wrong labels, with which IPPM and the audit can be compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from mdem_ref.base.arrays import Bools
from mdem_ref.base.options import one_of, whole_number
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.base.specs import split_list
from mdem_ref.learners.inner_folds import FOLDS, dealt, held_out_misses, misses, random_order
from mdem_ref.learners.judges import DISCRIMINANT, NEIGHBOUR, TREE, nearest_rows, unit_encoding
from mdem_ref.learners.protocol import Learner, Method
from mdem_ref.learners.registry import create_learner

_QUIET_SHARE, _QUIET_ROUNDS = 0.01, 3  # When the partitioning filter stops.


@dataclass(frozen=True)
class _Classic:
    """Gives `suspects` the rows that can be learned from, and keeps all others."""

    suspects: Callable[[Examples], Bools]

    def keep(self, rows: Examples) -> Bools:
        keep, judged = np.ones(len(rows), np.bool_), learnable(rows)
        if rows.schema.width and len(np.unique(rows.y[judged])) > 1:
            keep[judged] = ~self.suspects(rows.take(judged))
        return keep


def _learner(spec: str | None) -> Learner:
    return TREE if spec is None else create_learner(spec, freeze=True)


def _voting(vote: str) -> Callable[[Sequence[Bools]], Bools]:
    """From each model's misses to the rows that go."""
    if one_of("vote", vote, "majority", "consensus") == "consensus":
        return lambda wrong: np.asarray(np.all(wrong, axis=0))
    return lambda wrong: np.mean(wrong, axis=0) > 0.5


def edited_neighbours(schema: Schema, k: int = 3) -> _Classic:
    """Wilson (1972): a row goes if another class outnumbers its own among its nearest k."""
    whole_number("k", k, 1, 1000)

    def suspects(rows: Examples) -> Bools:
        X, own = unit_encoding(rows)(rows), np.arange(len(rows))[:, np.newaxis]
        nearest = nearest_rows(X, X, min(k + 1, len(rows)))
        # Among copies a row need not come first itself.
        others = np.take_along_axis(nearest, (nearest == own).argsort(axis=1, kind="stable"), 1)
        votes = np.zeros((len(rows), len(schema.classes)), np.int16)
        np.add.at(votes, (own, rows.y[others[:, :-1]]), 1)
        return np.asarray(votes[own[:, 0], rows.y] < votes.max(axis=1))

    return _Classic(suspects)


def misclassified(schema: Schema, learner: str | None = None, folds: int = FOLDS) -> _Classic:
    """A row goes if a model of the other folds gets it wrong; with one fold, a model of all."""
    judge = _learner(learner)
    if whole_number("folds", folds, 1) == 1:
        return _Classic(lambda rows: misses(judge, rows, rows))
    return _Classic(lambda rows: held_out_misses(judge, rows, folds))


def ensemble(
    schema: Schema, learners: Sequence[str] = (), folds: int = FOLDS, vote: str = "majority"
) -> _Classic:
    """Brodley and Friedl (1999): a row goes if most, or all, of the learners get it wrong."""
    judges, outvoted = [*map(_learner, learners)] or [TREE, NEIGHBOUR, DISCRIMINANT], _voting(vote)
    whole_number("folds", folds, 2)
    return _Classic(lambda rows: outvoted([held_out_misses(each, rows, folds) for each in judges]))


def partitioning(
    schema: Schema, learner: str | None = None, folds: int = FOLDS, vote: str = "majority"
) -> _Classic:
    """Khoshgoftaar and Rebours (2007): models of each fold vote on all rows, until few go."""
    judge, outvoted = _learner(learner), _voting(vote)
    whole_number("folds", folds, 2)

    def suspects(rows: Examples) -> Bools:
        left, quiet, seeds = np.arange(len(rows)), 0, count()
        while quiet < _QUIET_ROUNDS and len(left):
            left = left[random_order(len(left), next(seeds))]
            places = dealt(current := rows.take(left), folds)
            parts = (current.take(places == fold) for fold in np.unique(places))
            gone = outvoted([misses(judge, part, current) for part in parts])
            left, quiet = left[~gone], quiet + 1 if gone.sum() < _QUIET_SHARE * len(rows) else 0
        return ~np.isin(np.arange(len(rows)), left)

    return _Classic(suspects)


_VOTES: dict[str, Callable[[str], object]] = {"folds": int, "vote": str.lower}
CLASSIC_FILTERS = (
    Method("enn", edited_neighbours, {"k": int}, needs_all_rows=True),
    Method("misclassified", misclassified, {"learner": str, "folds": int}, needs_all_rows=True),
    Method("ensemble", ensemble, {"learners": split_list, **_VOTES}, needs_all_rows=True),
    Method("ipf", partitioning, {"learner": str, **_VOTES}, needs_all_rows=True),
)
