"""Rows as learners see them: numbers and class codes, with no pandas."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Bools, Floats, Ints
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.sparse import Matrix, dense, stacked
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
    words: tuple[str, ...] = ()  # The text columns that each fold turns into columns of words.
    # If some learners may take strings or dates: the columns in use as declared, the class too.
    in_file: tuple[Attribute, ...] = ()
    source: str | None = field(default=None, compare=False, repr=False)  # As messages name it.

    @property
    def text_names(self) -> tuple[str, ...]:
        """The columns of an Examples' `texts`."""
        return self.words or tuple(each.name for each in self.in_file if each.kind == "string")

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


@dataclass(frozen=True, init=False)
class Examples:
    """Labelled rows. The arrays are shared between folds and threads: never change them.

    `X` is always an array. Code that can use sparse rows reads `matrix`, which has the same values.
    """

    schema: Schema
    matrix: Matrix  # (rows, attributes). A nominal value is its label's index; missing is NaN.
    y: Ints  # Index into schema.classes, or NO_LABEL.
    weights: Floats
    groups: Ints | None = None  # Rows of one group stay on one side of a split.
    texts: NDArray[np.object_] | None = None  # (rows, schema.text_names); missing is None.

    def __init__(
        self,
        schema: Schema,
        matrix: Any = None,
        y: Any = None,
        weights: Any = None,
        groups: Ints | None = None,
        texts: NDArray[np.object_] | None = None,
        *,
        X: Floats | None = None,
    ) -> None:
        """`X` is another name for `matrix`, so that `replace(rows, X=...)` works."""
        matrix = matrix if X is None else X
        vars(self).update(schema=schema, matrix=matrix, y=y, weights=weights)
        vars(self).update(groups=groups, texts=texts)

    @cached_property
    def X(self) -> Floats:
        """The values as an array. Sparse rows too many to be made dense raise DataError."""
        return dense(self.matrix)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints | Bools | slice) -> Self:
        groups = None if self.groups is None else self.groups[rows]
        texts = None if self.texts is None else self.texts[rows]
        y, weights = self.y[rows], self.weights[rows]
        return type(self)(self.schema, self.matrix[rows], y, weights, groups, texts)

    @property
    def labels(self) -> Floats:
        """`y` as the estimators and Weka take it, with NaN for no class."""
        return np.where(self.y == NO_LABEL, np.nan, self.y)


def joined(parts: Sequence[Examples]) -> Examples:
    """The rows of each in turn, under the schema of the first and with no groups."""
    texts = [part.texts for part in parts if part.texts is not None]
    return Examples(
        parts[0].schema,
        stacked([part.matrix for part in parts]),
        np.concatenate([part.y for part in parts]),
        np.concatenate([part.weights for part in parts]),
        texts=np.concatenate(texts) if texts else None,
    )


def latest(earlier: Examples | None, new: Examples, count: int) -> Examples:
    """The last `count` rows of the two."""
    return joined([new] if earlier is None else [earlier, new]).take(slice(-count, None))


def learnable(rows: Examples) -> Bools:
    """Whether each row has both a label and a weight."""
    return np.asarray((rows.y != NO_LABEL) & (rows.weights > 0))
