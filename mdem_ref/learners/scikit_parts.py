"""The parts of a scikit-learn estimator, and how weights and groups reach them.

Metadata routing is not used, since every part must ask for it, and some cannot.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import warn


def parts_of(estimator: Any) -> Iterator[Any]:
    """The estimator and all that it wraps, at any depth."""
    yield estimator
    for inner in wrapped_by(estimator):
        yield from parts_of(inner)


def wrapped_by(estimator: Any) -> list[Any]:
    """Its steps, members or base, and a search's candidates for them."""
    settings = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}
    return list(_estimators_in(settings))


def _estimators_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list | tuple):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _estimators_in(inner)
    elif hasattr(value, "fit") and not isinstance(value, type):
        yield value


def fit_arguments(
    estimator: Any, X: Any, y: Any, weights: Floats, groups: Any
) -> tuple[Ints | None, dict[str, Any]]:
    """The row numbers to fit on, or None for each row once; and the keywords for `fit`.

    An estimator that takes no weights gets repeated rows. Its inner folds are drawn here, in
    place, so that they keep a row's copies together, and so that a splitter gets the groups.
    """
    from sklearn.model_selection import check_cv

    rows, keywords = None, {}
    splitting = [part for part in _given_all_rows(estimator) if _splits(part)]
    if (weights != 1).any() and not (keywords := dict.fromkeys(_weight_keys(estimator), weights)):
        if len(splitting) < sum(map(_splits, parts_of(estimator))):
            warn(f"{type(estimator).__name__} takes no weights, so it learns each row once.")
        else:
            rows = _repeated(weights)
    for part in splitting:
        if rows is not None or "Group" in type(part.cv).__name__:
            folds = check_cv(part.cv, y, classifier=True).split(X, y, groups)
            given = np.arange(len(y)) if rows is None else rows
            part.cv = [[np.flatnonzero(np.isin(given, side)) for side in fold] for fold in folds]
    return rows, keywords


def _splits(part: Any) -> bool:
    """Whether it cross-validates inside its `fit`."""
    return not isinstance(getattr(part, "cv", "none"), str)


def _given_all_rows(estimator: Any) -> Iterator[Any]:
    """The estimator, and the parts to which it passes its rows as they are."""
    yield estimator
    if hasattr(estimator, "steps") or hasattr(estimator, "voting"):
        for inner in wrapped_by(estimator):
            if hasattr(inner, "fit_resample"):
                break
            yield from _given_all_rows(inner)


def _weight_keys(estimator: Any) -> list[str]:
    """The keywords by which `fit` takes weights. There are none if a classifier would lack them."""
    from sklearn.utils.validation import has_fit_parameter

    inner = wrapped_by(estimator)
    if hasattr(estimator, "steps"):
        if any(hasattr(step, "fit_resample") for step in inner) or not _weight_keys(inner[-1]):
            return []
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return [f"{name}__{key}" for name, step in steps for key in _weight_keys(step)]
    if hasattr(estimator, "refit") and inner:  # A search passes any keyword on, to any candidate.
        candidates = [each for each in inner if each is not estimator.estimator]
        return _weight_keys(estimator.estimator) * all(map(_takes_weights_directly, candidates))
    if hasattr(estimator, "estimators"):  # Voting and stacking pass on this keyword alone.
        return ["sample_weight"] * all(map(_takes_weights_directly, inner))
    return ["sample_weight"] * has_fit_parameter(estimator, "sample_weight")


def _takes_weights_directly(estimator: Any) -> bool:
    return _weight_keys(estimator) == ["sample_weight"]


def _repeated(weights: Floats) -> Ints:
    """Row numbers, repeated by weight. Their count is the total weight, within 1 to 10 a row."""
    rows = np.clip(weights.sum(), len(weights), 10 * len(weights))
    ends = np.floor(weights.cumsum() * (rows / weights.sum()) + 0.5).astype(np.int64)
    return np.repeat(np.arange(len(weights)), np.diff(ends, prepend=0))
