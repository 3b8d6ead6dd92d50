"""The MDEM paper's preprocessing. A step is fitted on training rows, then applied to any rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mdem_ref.base.arrays import Bools, Floats
from mdem_ref.base.errors import DataError, did_you_mean
from mdem_ref.base.schema import Examples, Schema

Transform = Callable[[Floats], Floats]
# Takes the training rows. Gives those that stay, and what to do to their values and to test rows.
Step = Callable[[Examples], tuple[Bools | None, Transform]]

OUTLIER_FACTOR = 3.0


@dataclass(frozen=True)
class Preprocessed:
    """Steps that have been fitted, and the training rows as they left them."""

    train: Examples
    kept: Bools  # Which of the original training rows are in `train`.
    _transforms: tuple[Transform, ...]

    def applied_to(self, test: Examples) -> Examples:
        """As `transform`. With no steps, sparse rows stay sparse."""
        return replace(test, matrix=self.transform(test.X)) if self._transforms else test

    def transform(self, X: Floats) -> Floats:
        """Test rows, changed as the training rows were. None is dropped."""
        for transform in self._transforms:
            X = transform(X)
        return X


def preprocess(train: Examples, steps: Sequence[str]) -> Preprocessed:
    """Fits `steps` in order: "outliers", "zeros" or "zeros=COLUMN,...", "impute", "scale"."""
    kept = np.ones(len(train), dtype=np.bool_)
    transforms = []
    for step in parse_steps(steps, train.schema):
        stay, transform = step(train)
        if stay is not None:
            kept[kept] = stay
            train = train.take(stay)
        train = replace(train, matrix=transform(train.X))
        transforms.append(transform)
    return Preprocessed(train, kept, tuple(transforms))


def parse_steps(steps: Sequence[str], schema: Schema) -> list[Step]:
    plain: dict[str, Step] = {"outliers": _drop_outliers, "impute": _impute, "scale": _scale}
    parsed = []
    for text in steps:
        name, _, columns = (part.strip() for part in text.partition("="))
        if name.lower() == "zeros":
            parsed.append(_zeros_as_missing(_named_columns(columns, schema)))
        elif name.lower() in plain and not columns:
            parsed.append(plain[name.lower()])
        else:
            raise DataError(
                f"there is no preprocessing step {text!r}.{did_you_mean(name, ['zeros', *plain])} "
                "Use outliers, zeros, zeros=COLUMN,COLUMN, impute or scale."
            )
    return parsed


def _numeric(schema: Schema) -> Bools:
    return np.array([attribute.kind != "nominal" for attribute in schema.attributes])


def _named_columns(names: str, schema: Schema) -> Bools:
    if not names:
        return _numeric(schema)
    numeric = [attribute.name for attribute in schema.attributes if attribute.kind != "nominal"]
    wanted = [name.strip() for name in names.split(",")]
    for name in wanted:
        if name not in numeric:
            cause = f"there is no numeric attribute {name!r}.{did_you_mean(name, numeric)}"
            raise DataError(cause, schema.name)
    return np.array([attribute.name in wanted for attribute in schema.attributes])


def _zeros_as_missing(columns: Bools) -> Step:
    return lambda train: (None, lambda X: np.where(columns & (X == 0), np.nan, X))


def _impute(train: Examples) -> tuple[None, Transform]:
    """The weighted mean, or the heaviest label, as in Weka's ReplaceMissingValues."""
    fill = np.zeros(train.X.shape[1])
    nominal = train.schema.nominal
    for column, values in enumerate(train.X.T):
        known = ~np.isnan(values)
        weights = train.weights[known]
        if weights.sum() == 0:
            fill[column] = np.nan if nominal.get(column) == 0 else 0.0
        elif column in nominal:
            fill[column] = np.bincount(values[known].astype(np.int64), weights).argmax()
        else:
            fill[column] = np.average(values[known], weights=weights)
    return None, lambda X: np.where(np.isnan(X), fill, X)


def _scale(train: Examples) -> tuple[None, Transform]:
    """Training values to [0, 1], and a constant attribute to 0, as in Weka's Normalize."""
    low = np.fmin.reduce(train.X, axis=0, initial=np.inf)
    width = np.fmax.reduce(train.X, axis=0, initial=-np.inf) - low
    varies = width > 0
    low, width = np.where(varies, low, 0.0), np.where(varies, width, np.inf)
    numeric = _numeric(train.schema)
    return None, lambda X: np.where(numeric, (X - low) / width, X)


def _drop_outliers(train: Examples) -> tuple[Bools, Transform]:
    """Drops what Weka's InterquartileRange calls an outlier or an extreme value."""
    stay = np.ones(len(train), dtype=np.bool_)
    for values in train.X.T[_numeric(train.schema)]:
        known = np.sort(values[~np.isnan(values)])
        if len(known) >= 4:
            lower, upper = _quartiles(known)
            reach = OUTLIER_FACTOR * (upper - lower)
            stay &= ~((values < lower - reach) | (values > upper + reach))
    return stay, lambda X: X


def _quartiles(ordered: Floats) -> tuple[float, float]:
    """Weka's, which are none of NumPy's."""
    half = len(ordered) // 2
    quarter = half // 2
    lower, upper = ordered[quarter], ordered[-quarter - 1]
    if half % 2:
        return lower, upper
    return (lower + ordered[quarter + 1]) / 2, (upper + ordered[-quarter]) / 2
