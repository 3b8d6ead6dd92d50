"""A user's own object as a learner: an estimator or pipeline of scikit-learn or River."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.core.errors import DataError, require_extra, warn
from mdem_ref.core.labels import Labels, plain
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.frames import OF_ARRAY
from mdem_ref.learners.protocol import Learner
from mdem_ref.learners.river import RiverLearner
from mdem_ref.learners.scikit import OneHotEncoding, ScikitLearner, takes_gaps

_LONGEST_NAME = 40
# Steps that choose columns by name or type, or that encode labels themselves.
_TAKE_FRAMES = ("ColumnTransformer", "Encoder", "Vectorizer", "MDEMClassifier", "IPPMSampler")
_TAKE_TEXTS = ("ColumnTransformer", "Vectorizer")


def name_of(given: Any) -> str:
    text = " ".join(repr(given).split())
    is_telling = len(text) <= _LONGEST_NAME and not text.startswith("<")
    return text if is_telling else type(given).__name__


def as_learner(given: Any) -> Learner:
    """`given` itself if its `fit` takes our rows alone, or else an adapter that fits its clones."""
    if isinstance(given, type):
        raise DataError(f"{given.__name__} is a class. Pass an object, such as {given.__name__}().")
    if not hasattr(given, "fit"):
        return RiverLearner(given)
    takes_y = callable(given.fit) and len(inspect.signature(given.fit).parameters) > 1
    if not (takes_y or hasattr(given, "get_params")):
        learner: Learner = given
        return learner
    require_extra("sklearn", f"the learner {name_of(given)}")
    from sklearn.base import is_classifier
    from sklearn.utils import get_tags

    has_tags = hasattr(given, "__sklearn_tags__")
    if not hasattr(given, "predict") or (has_tags and not is_classifier(given)):
        raise DataError(f"{name_of(given)} is not a classifier.")
    if has_tags and get_tags(given).input_tags.pairwise:
        raise DataError(
            f"{name_of(given)} takes a matrix of pairs of rows, which folds would break."
        )
    return _UsersEstimator(given)


class _UsersEstimator(ScikitLearner):
    """It gets the user's own labels, and is left to do whatever preparing it has steps for."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self._parts = list(_parts(estimator))
        self._names = [kind.__name__ for part in self._parts for kind in type(part).__mro__]
        self.takes = ("string",) if any(name.endswith(_TAKE_TEXTS) for name in self._names) else ()

    def with_texts(self, rows: Examples, X: Any) -> Any:
        schema = rows.schema
        if not (self.takes and schema.in_file) or rows.texts is None:
            return X
        texts = dict(zip(schema.text_names, rows.texts.T, strict=True))
        return X.assign(**texts)[[a.name for a in schema.in_file if a.name != schema.target.name]]

    def labels(self, schema: Schema) -> Labels:
        return Labels(_own_values(schema, schema.target))

    def takes_sparse(self) -> bool:
        by_name = (n for n in self._names if n.endswith(_TAKE_FRAMES) and "MDEM" not in n)
        return super().takes_sparse() and not any(by_name)

    def encoding(self, train: Examples) -> Callable[[Floats], Any]:
        parts, names = self._parts, self._names
        was_frame = train.schema.frame is not None and OF_ARRAY not in train.schema.frame.attrs
        if (
            any(name.endswith(_TAKE_FRAMES) for name in names)
            or (was_frame and "FunctionTransformer" in names)
            or any(map(_names_categories, parts))
        ):
            values = {a.name: _own_values(train.schema, a) for a in train.schema.attributes}
            return partial(_as_frame, train.schema, values)
        keep_gaps = any("Imputer" in name for name in names) or takes_gaps(parts[-1])
        if not keep_gaps and np.isnan(train.X).any():
            warn(f"{name_of(self.estimator)} takes no missing numbers, so it gets their mean.")
        return OneHotEncoding(train, keep_gaps)


def _names_categories(part: Any) -> bool:
    """Whether it is told by name or position which columns hold labels."""
    return not isinstance(getattr(part, "categorical_features", None), str | None)


def _parts(estimator: Any) -> Iterator[Any]:
    """The estimator and all that it wraps, with the final classifier last."""
    yield estimator
    settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    for value in settings.values():
        for inner in value if isinstance(value, list) else [value]:
            inner = inner[1] if isinstance(inner, tuple) and len(inner) > 1 else inner
            if hasattr(inner, "fit"):
                yield from _parts(inner)


def _own_values(schema: Schema, attribute: Attribute) -> tuple[Any, ...]:
    """Each label as the user's frame holds it, which may be a number or True."""
    if schema.frame is None or attribute.name not in schema.frame or not attribute.labels:
        return attribute.labels
    values = {str(value): plain(value) for value in schema.frame[attribute.name].dropna().unique()}
    values |= {text.removesuffix(".0"): value for text, value in values.items()}
    found = [values[label] for label in attribute.labels if label in values]
    if len(found) < len(attribute.labels) and not all(isinstance(v, str) for v in found):
        spare = iter(range(-1, -1 - len(attribute.labels), -1))  # For labels that no row has.
        return tuple(
            values[label] if label in values else next(spare) for label in attribute.labels
        )
    return tuple(values.get(label, label) for label in attribute.labels)


def _as_frame(schema: Schema, values: dict[str, tuple[Any, ...]], X: Floats) -> Any:
    import pandas as pd

    columns = {}
    for attribute, numbers in zip(schema.attributes, X.T, strict=True):
        column = pd.Series(numbers)
        if attribute.kind == "nominal":
            codes = np.nan_to_num(numbers, nan=-1).astype(np.int64)
            column = pd.Series(pd.Categorical.from_codes(codes, pd.Index(values[attribute.name])))
        if schema.frame is not None and attribute.name in schema.frame:
            dtype = schema.frame[attribute.name].dtype
            # Preprocessing may have put gaps or fractions where the frame had whole numbers.
            if attribute.kind == "nominal" or (dtype.kind in "iu" and (numbers % 1 == 0).all()):
                column = column.astype(dtype)
        columns[attribute.name] = column
    return pd.DataFrame(columns, pd.RangeIndex(len(X)))
