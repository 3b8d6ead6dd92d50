"""Adapters for scikit-learn's Pipeline and GridSearchCV, and imbalanced-learn's Pipeline.

Each takes the parameters of what it wraps, which it holds as `estimator_` once fitted.
A frame of pandas, polars or Arrow keeps its types, so its text and categorical columns are nominal.
"""

from collections.abc import Mapping
from contextlib import nullcontext
from threading import Lock
from typing import Any, ClassVar, Self

import narwhals as nw
import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.columns import as_pandas, as_weights, is_frame
from mdem_ref.base.errors import DataError, require_extra
from mdem_ref.base.sparse import is_sparse
from mdem_ref.methods.audit import LEARNER, THRESHOLD
from mdem_ref.methods.auto_ippm.estimator import AutoIPPM
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from mdem_ref.methods.ippm.estimator import IPPM
from mdem_ref.methods.mdem.estimator import MDEM

require_extra("sklearn", "mdem_ref.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils import multiclass, validation  # noqa: E402

__all__ = ["AuditSampler", "AutoIPPMSampler", "AutoMDEMClassifier", "IPPMSampler", "MDEMClassifier"]

_FIRST_CALL = Lock()  # Two threads must not each start an estimator for one adapter.


class _Adapter(BaseEstimator):  # type: ignore[misc]
    _wraps: ClassVar[Any]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        return tags

    def _rows(self, X: Any, *, reset: bool) -> Any:
        X = as_pandas(X)
        return validation.validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_frame(X),
            accept_sparse="csr",
            ensure_all_finite="allow-nan",
        )

    def _labels(self, y: Any) -> Any:
        y = validation.column_or_1d(as_pandas(y), warn=True)
        validation.assert_all_finite(y, input_name="y")
        multiclass.check_classification_targets(y)
        return y


class _Classifier(ClassifierMixin, _Adapter):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows."""
        X, y = self._rows(X, reset=True), self._labels(y)
        if not as_weights(sample_weight, len(y)).any():
            raise DataError("every weight is zero, so there is nothing to learn.")
        self.estimator_ = self._wraps(**self.get_params()).fit(X, y, sample_weight)
        self.classes_ = self.estimator_.classes_
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """`classes` is optional. Given on the first call, it fixes `classes_`."""
        with _FIRST_CALL if not hasattr(self, "estimator_") else nullcontext():
            estimator = getattr(self, "estimator_", None)
            X, y = self._rows(X, reset=estimator is None), self._labels(y)
            if estimator is None:
                declared = None if classes is None else np.unique(classes)
                estimator = self._wraps(**self.get_params(), classes=declared)
            with estimator._lock:
                self.estimator_ = estimator.partial_fit(X, y, sample_weight)
                self.classes_ = estimator.classes_
        return self

    def predict(self, X: Any) -> Any:
        """Each row's class."""
        return self._ask("predict", X)

    def _ask(self, method: str, X: Any) -> Any:
        validation.check_is_fitted(self, "estimator_")
        return getattr(self.estimator_, method)(self._rows(X, reset=False))


class MDEMClassifier(_Classifier):
    """MDEM, frozen: predicting never changes it."""

    _wraps = MDEM

    def __init__(
        self, order: int = 1, *, scale: str = "range", nominal: Mapping[int, int] | None = None
    ) -> None:
        self.order, self.scale, self.nominal = order, scale, nominal

    def decision_function(self, X: Any) -> Floats:
        """The displacements, negated. With two classes, the first one's less the second one's."""
        moved = np.minimum(self._ask("displacement", X), np.finfo(np.float64).max)
        scores: Floats = moved[:, 0] - moved[:, 1] if moved.shape[1] == 2 else -moved
        return scores

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = self.order != 1
        return tags


class AutoMDEMClassifier(_Classifier):
    """AutoMDEM, which needs no tuning and gives probabilities."""

    _wraps = AutoMDEM

    def __init__(
        self,
        *,
        half_life: float | None = None,
        sample_size: int | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.half_life, self.sample_size, self.nominal = half_life, sample_size, nominal

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        probabilities: Floats = self._ask("predict_proba", X)
        return probabilities


class _Sampler(_Adapter):
    def fit(self, X: Any, y: Any) -> Self:
        """Run a fresh filter over the rows in order. `sample_indices_` are those that it keeps."""
        X, y = self._rows(X, reset=True), self._labels(y)
        self.estimator_ = self._wraps(**self.get_params())
        self.sample_indices_ = np.flatnonzero(self.estimator_.filter(X, y))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The rows that the filter keeps, in their order. A DataFrame or a Series stays one."""
        if not is_frame(X) and isinstance(
            lazy := nw.from_native(X, pass_through=True), nw.LazyFrame
        ):
            X = lazy.collect().to_native()  # Once, as its rows may come in another order each time.
        kept = self.fit(X, y).sample_indices_
        return _taken(X, kept), _taken(y, kept)


def _taken(data: Any, rows: Any) -> Any:
    if hasattr(data, "iloc"):
        return data.iloc[rows]
    if is_sparse(data):
        return data.tocsr()[rows]
    wrapped = nw.from_native(data, pass_through=True, allow_series=True)
    if isinstance(wrapped, nw.DataFrame | nw.Series):
        return wrapped[rows].to_native()
    data = as_pandas(data)
    return data.iloc[rows] if hasattr(data, "iloc") else np.asarray(data)[rows]


class IPPMSampler(_Sampler):
    """IPPM, which drops the training rows whose labels it contradicts."""

    _wraps = IPPM

    def __init__(
        self,
        window: int = 1000,
        *,
        memory: str = "local",
        admit: str = "all",
        neighbours: int | None = None,
        bins: int = 10,
        horizon: int = 1000,
        min_class: int = 10,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.window, self.memory, self.admit, self.neighbours = window, memory, admit, neighbours
        self.bins, self.horizon, self.min_class, self.nominal = bins, horizon, min_class, nominal


class AutoIPPMSampler(_Sampler):
    """AutoIPPM, which drops the training rows whose labels are probably wrong."""

    _wraps = AutoIPPM

    def __init__(self, window: int = 1000, *, nominal: Mapping[int, int] | None = None) -> None:
        self.window, self.nominal = window, nominal


class AuditSampler(_Sampler):
    """The label audit, which drops the training rows that it flags."""

    def __init__(
        self,
        learner: Any = LEARNER,
        *,
        threshold: float = THRESHOLD,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.learner, self.threshold, self.nominal = learner, threshold, nominal

    def fit(self, X: Any, y: Any) -> Self:
        """Audit the rows. `p_wrong_` has each one's chance, and `sample_indices_` those kept."""
        from mdem_ref.batch.audit import judge_arrays

        X, y = self._rows(X, reset=True), self._labels(y)
        found = judge_arrays(X, y, self.learner, self.threshold, self.nominal)
        self.p_wrong_, self.sample_indices_ = found.p_wrong, np.flatnonzero(~found.flagged)
        return self
