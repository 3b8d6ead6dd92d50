"""Seeded noise for training rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Floats, Ints
from mdem_ref.base.errors import DataError, did_you_mean, first_repeat, option_name, shown
from mdem_ref.base.labels import NO_LABEL, label_text
from mdem_ref.base.options import as_list, as_share
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.data.class_matrix import ClassMatrix

NONE, UNIFORM, PAIR, BOUNDARY = "none", "uniform", "pair", "boundary"
RATED_KINDS = (UNIFORM, PAIR, BOUNDARY)  # Those that are given a rate.
_ROUNDING = 0.011  # A row of chances may be 0.33, 0.33 and 0.33.
_DONOR_ROWS = 1000


class Transitions(ClassMatrix):
    """The chance that a row of each true class gets each label."""

    noun = "chances"
    form = "Give a row for each true class and a column for each label that it may get."

    def flip_rate(self) -> float:
        """The chance of a wrong label, averaged over the classes. Each row must add up to 1."""
        labels = self.rows or tuple(map(str, range(1, len(self.values) + 1)))
        for label, row in zip(labels, self.values, strict=True):
            if min(row) < 0 or abs(sum(row) - 1) > _ROUNDING:
                cause = f"the row {shown(label)} must hold chances, from 0 to 1, that add up to 1."
                raise DataError(f"{cause} {self.form}", self.source)
        chances = self.matrix(labels) if self.rows else np.array(self.values)
        return round(1 - float(np.mean(chances.diagonal() / chances.sum(axis=1))), 10)

    def between(self, schema: Schema, classes: Ints) -> Floats:
        """The chances between these classes. A label that would flip to any other one stays."""
        if self.rows:
            labels = [schema.classes[code] for code in classes]
            chances, places = self.matrix(labels), list(map(self.rows.index, labels))
        else:
            chances, places = self.matrix(schema.classes)[np.ix_(classes, classes)], list(classes)
        chances = chances / np.sum(self.values, axis=1)[places, np.newaxis]
        return np.asarray(chances + np.diag(1 - chances.sum(axis=1)))


@dataclass(frozen=True)
class Noise:
    """A level of label noise: its kind and its rate. It is false if there is none.

    Attributes:
        kind: "none", one of RATED_KINDS, "matrix:FILE" or "function:NAME".
        rate: The expected share of flipped labels. For a matrix it is the mean over the classes,
            and for a function NaN.
        rule: The matrix or the function. A stored result has neither.
    """

    kind: str = NONE
    rate: float = 0.0
    rule: Transitions | Callable[..., Any] | None = None

    @classmethod
    def levels(cls, given: Any, folder: Path = Path()) -> list[Self]:
        """The levels in rates, texts such as "pair:0.2", or functions. Paths start at `folder`."""
        levels = list(dict.fromkeys(cls._parsed(each, folder) for each in as_list(given)))
        if (name := first_repeat(level.spec for level in levels)) is not None:
            raise DataError(f"two kinds of noise are named {name!r}. Give each its own name.")
        return levels or [cls()]

    @classmethod
    def of(cls, given: Any) -> Self:
        """The one level that is given."""
        first, *others = cls.levels(given)
        if others:
            raise DataError(
                f"{option_name('noise')} takes one level here. For several, use compare or a job."
            )
        return first

    @classmethod
    def _parsed(cls, given: Any, folder: Path) -> Self:
        if isinstance(given, cls):
            return given
        if callable(given):
            name = getattr(given, "__name__", type(given).__name__)
            return cls(f"function:{name}", math.nan, given)
        kind, colon, value = (part.strip() for part in str(given).partition(":"))
        kind, value = (kind.lower(), value) if colon else (UNIFORM, kind)
        if kind == "matrix" and value:
            matrix = Transitions.of(folder / Path(value).expanduser())
            return cls(f"matrix:{value}", matrix.flip_rate(), matrix)
        rate = 0.0 if value.lower() == NONE else as_share(value)
        if kind not in RATED_KINDS or isinstance(rate, str) or not 0 <= rate < 1:
            hint = "" if kind in RATED_KINDS else did_you_mean(kind, [*RATED_KINDS, "matrix"])
            raise DataError(
                f"{option_name('noise')} must be a number of at least 0 and below 1, such as 0.3 "
                f"for 30%, or pair:0.3, boundary:0.3 or matrix:FILE, not {given!r:.80}.{hint}"
            )
        if kind == BOUNDARY and rate > 0.5:
            raise DataError(
                f"boundary noise can be at most 0.5, not {value}: the rows at a boundary flip at "
                "twice the rate."
            )
        return cls(kind, rate) if rate else cls()

    def __bool__(self) -> bool:
        return self.kind != NONE

    def __str__(self) -> str:
        """As in "with 20% pair noise"."""
        if self and self.kind not in RATED_KINDS:
            return f"noise by {self.kind.partition(':')[2]}"
        return f"{100 * self.rate:.10g}% {f'{self.kind} ' * (self.kind in (PAIR, BOUNDARY))}noise"

    def name_beside(self, others: Iterable["Noise"]) -> str:
        """Its name, with the word "uniform" if it stands beside another kind."""
        if self and self.kind == UNIFORM and any(o and o.kind != UNIFORM for o in others):
            return str(self).replace(" ", f" {UNIFORM} ")
        return str(self)

    @property
    def spec(self) -> str:
        """The level as a user types it, such as "pair:0.2"."""
        if self.kind in (NONE, UNIFORM):
            return str(self.rate)
        return f"{self.kind}:{self.rate}" if self.kind in RATED_KINDS else self.kind

    @property
    def setting(self) -> Any:
        """Its part of a stored result's key. A matrix counts by its content, not its name."""
        if isinstance(self.rule, Transitions):
            return [self.rule.rows, self.rule.columns, self.rule.values]
        return self.rate if self.kind in (NONE, UNIFORM) else self.spec

    @property
    def needs_all_rows(self) -> bool:
        return self.kind == BOUNDARY or callable(self.rule)

    def fields(self) -> dict[str, Any]:
        """Its rate and kind, under their names in CSV and JSON."""
        return {"noise": self.rate, "noise_kind": self.kind}

    def check(self, rows: Examples) -> None:
        """Refuses a matrix that does not suit the classes."""
        if isinstance(self.rule, Transitions):
            self.rule.between(rows.schema, occurring_classes([rows]))


NO_NOISE = Noise()


class LabelNoise:
    """Flips each label, independently, to another class among those that occur.

    Unless the noise `needs_all_rows`, what happens to a row depends on the seed, its position and
    its class alone, so a stream gets the same flips however it is cut into chunks. `classes` are
    the rising codes of those that occur; by default, in the rows that `apply` is given.
    """

    def __init__(self, noise: Any, seed: int, classes: Ints | None = None) -> None:
        self._noise, self._classes = Noise.of(noise), classes
        self._generator = np.random.default_rng(seed % 2**64)

    def apply(self, rows: Examples) -> Examples:
        """The next rows, with their flips."""
        if not self._noise:
            return rows
        classes = occurring_classes([rows]) if self._classes is None else self._classes
        draws, y = self._generator.random((len(rows), 2)), rows.y.copy()
        if len(classes) > 1 and (known := np.isin(y, classes)).any():
            y[known] = classes[self._flipped(rows.take(known), classes, *draws[known].T)]
        return replace(rows, y=y)

    def _flipped(self, rows: Examples, classes: Ints, whether: Floats, whither: Floats) -> Any:
        """Each row's new label, as a place in `classes`, given two uniform draws for each."""
        noise, y = self._noise, classes.searchsorted(rows.y)
        if callable(noise.rule):
            return _by_function(noise.rule, rows, classes, self._generator)
        if noise.rule:
            ends = noise.rule.between(rows.schema, classes).cumsum(axis=1)[:, :-1]
            return (ends[y] <= whether[:, np.newaxis]).sum(axis=1)
        if noise.kind == BOUNDARY:
            quantiles, nearest = _nearness_to_boundary(rows, y)
            return np.where(whether < 2 * noise.rate * quantiles, nearest, y)
        steps = 1 if noise.kind == PAIR else 1 + (whither * (len(classes) - 1)).astype(np.int64)
        return np.where(whether < noise.rate, (y + steps) % len(classes), y)


def _nearness_to_boundary(rows: Examples, y: Ints) -> tuple[Floats, Ints]:
    """Each row's quantile, and the other class whose mean is nearest.

    Rows are ranked by their squared distance from their own class's mean, less that from the other
    class's. Columns are standardised, with a 0/1 column for each label.
    """
    sizes, own = np.bincount(y), (np.arange(len(y)), y)
    distances = np.zeros((len(y), len(sizes)))  # Less what is the same for every class.
    for column, values in enumerate(rows.X.T):
        if not (known := ~np.isnan(values)).any() or values[known].min() == values[known].max():
            continue
        if column in rows.schema.nominal:
            codes = np.unique(values[known], return_inverse=True)[1]
            counts = np.zeros((codes.max() + 1, len(sizes)))
            np.add.at(counts, (codes, y[known]), 1)
            means, shares = counts / np.maximum(sizes, 1), counts.sum(axis=1)[:, None] / len(y)
            scaled = means / (shares * (1 - shares))
            distances += (means * scaled).sum(axis=0)
            distances[known] -= 2 * scaled[codes]
        else:
            z = np.where(known, values - values[known].mean(), 0)
            z /= z.std()
            distances += (z[:, np.newaxis] - np.bincount(y, z) / np.maximum(sizes, 1)) ** 2
    margins = distances[own]
    distances[own] = distances[:, sizes == 0] = np.inf
    ranks = pd.Series((margins - distances.min(axis=1)).round(9)).rank().to_numpy()
    return (ranks - 0.5) / len(y), distances.argmin(axis=1)


def _by_function(
    function: Callable[..., Any], rows: Examples, classes: Ints, generator: np.random.Generator
) -> Ints:
    """The labels that the user's function gives, as places in `classes`."""
    schema = rows.schema
    column = [] if schema.frame is None else schema.frame.get(schema.target.name, [])
    own = {label_text(value): value for value in set(column)}
    labels = np.array([own.get(schema.classes[code], schema.classes[code]) for code in classes])
    try:
        given = np.asarray(function(rows.X.copy(), labels[classes.searchsorted(rows.y)], generator))
    except TypeError as error:
        raise DataError(f"noise is called as function(X, y, generator), and: {error}.") from error
    places = pd.Index(labels).get_indexer(pd.Index(given.ravel()))
    if given.shape != rows.y.shape or places.min() < 0:
        raise DataError("the function for noise must return, for each row, one of the labels in y.")
    return np.asarray(places)


def occurring_classes(chunks: Iterable[Examples]) -> Ints:
    """The codes of the classes that have rows. It reads no further once all are found."""
    found = np.empty(0, np.int64)
    for chunk in chunks:
        found = np.union1d(found, chunk.y[chunk.y != NO_LABEL])
        if len(found) == len(chunk.schema.classes):
            break
    return found


class AttributeNoise:
    """Scrambles each row with a given chance, and leaves its label.

    Every value of a scrambled row is taken from the same attribute of a recent row, drawn anew for
    each. So the values look like the stream's own, and no later row is needed to know their range.
    """

    def __init__(self, share: float, seed: int) -> None:
        self._share = share
        self._generator = np.random.default_rng([seed % 2**64, 1])  # Apart from the labels'.
        self._recent: Floats | None = None

    def apply(self, rows: Examples) -> tuple[Examples, Bools]:
        """The next rows with their noise, and which of them were scrambled."""
        if not self._share:
            return rows, np.zeros(len(rows), dtype=np.bool_)
        known = rows.X if self._recent is None else np.concatenate([self._recent, rows.X])
        self._recent = known[-_DONOR_ROWS:].copy()
        places = np.arange(len(known) - len(rows), len(known))
        draws = self._generator.random((len(rows), 1 + known.shape[1]))
        scrambled = (draws[:, 0] < self._share) & (places > 0)
        chosen = places[scrambled, np.newaxis]
        back = 1 + (draws[scrambled, 1:] * np.minimum(chosen, _DONOR_ROWS)).astype(np.int64)
        X = rows.X.copy()
        X[scrambled] = np.take_along_axis(known, chosen - back, axis=0)
        return replace(rows, matrix=X), scrambled
