"""Rows as learners see them: numbers and class codes, with no pandas."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.data.attribute import Attribute


@dataclass(frozen=True)
class Schema:
    """The numeric and nominal attributes that a learner may use, and the nominal class."""

    name: str  # The file's stem.
    attributes: tuple[Attribute, ...]
    target: Attribute
    target_position: int  # Among the attributes. Some of Weka's results depend on it.
    # The DataFrame that a user gave, whose types their own pipeline may rely on.
    frame: Any = field(default=None, compare=False, repr=False)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.target.labels

    @property
    def nominal(self) -> dict[int, int]:
        """The number of labels of each nominal column, by its index."""
        return {
            column: len(attribute.labels)
            for column, attribute in enumerate(self.attributes)
            if attribute.kind == "nominal"
        }

    @property
    def declared(self) -> dict[str, Any]:
        """The parameters `classes` and `nominal` with which an estimator takes these rows."""
        return {"classes": range(len(self.classes)), "nominal": self.nominal}


@dataclass(frozen=True)
class Examples:
    """Labelled rows. The arrays are shared between folds and threads: never change them."""

    schema: Schema
    X: Floats  # (rows, attributes). A nominal value is its label's index; missing is NaN.
    y: Ints  # Index into schema.classes, or NO_LABEL.
    weights: Floats
    groups: Ints | None = None  # Rows of one group stay on one side of a split.

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        return type(self)(self.schema, self.X[rows], self.y[rows], self.weights[rows], groups)

    @property
    def labels(self) -> Floats:
        """`y` as the estimators and Weka take it, with NaN for no class."""
        return np.where(self.y == NO_LABEL, np.nan, self.y)
