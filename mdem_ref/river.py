"""Our classifiers as River's, for its pipelines, ensembles and evaluation; and the way back.

>>> model = DriftMDEMClassifier()
>>> for x, y in [({"t": 1.0}, "low"), ({"t": 9.0}, "high")] * 20:
...     model.learn_one(x, y)
>>> model.predict_one({"t": 8.0})
'high'
"""

from collections.abc import Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from mdem_ref.base.errors import DataError, require_extra, warn
from mdem_ref.learners.river import RiverLearner
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from mdem_ref.methods.drift_mdem.estimator import WINDOW, DriftMDEM
from mdem_ref.methods.mdem.estimator import MDEM

require_extra("river", "mdem_ref.river")

from river import base  # noqa: E402

__all__ = ["AutoMDEMClassifier", "DriftMDEMClassifier", "MDEMClassifier", "RiverLearner"]

_FIRST_ROWS = 1000  # They are kept, to be learned again if one of them brings a new feature.

_Row = dict[Any, Any]


class _Classifier(base.Classifier):
    """Turns dicts into rows of fixed columns. Numbers are numeric, and all else is nominal."""

    _wraps: ClassVar[Any]

    def __init__(self) -> None:
        self.estimator_ = self._new_estimator()
        self._columns: dict[Any, set[Any] | None] = {}  # A nominal feature's labels, or None.
        self._first: list[tuple[_Row, Any, float]] | None = []

    def _new_estimator(self) -> Any:
        return self._wraps(**self._get_params())

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: _Row, y: Any, w: float = 1.0) -> None:
        """Learn one row, with the weight `w`. A feature that is absent, None or NaN is missing."""
        if not _is_known(y) or w == 0:
            return
        known = {name: value for name, value in x.items() if _is_known(value)}
        new = {
            name: None if _is_number(value) else set[Any]()
            for name, value in known.items()
            if name not in self._columns
        }
        if new and self._first is not None:
            columns = dict(sorted((self._columns | new).items(), key=lambda item: repr(item[0])))
            estimator = self._new_estimator()
            rows, labels, weights = zip(*self._first, (known, y, w), strict=True)
            estimator.partial_fit(_matrix(columns, rows), list(labels), weights)
            self.estimator_, self._columns = estimator, columns
        elif self._columns:
            self._learn(_matrix(self._columns, [known]), y, w)
            if new:
                warn(f"a feature that first comes after {_FIRST_ROWS:,} rows is left out.")
        for name, value in known.items():
            if (seen := self._columns.get(name)) is not None:
                seen.add(value)
        if self._first is not None and self._columns:
            self._first.append((known, y, w))
            self._first = self._first if len(self._first) < _FIRST_ROWS else None

    def _learn(self, X: Any, y: Any, w: float) -> None:
        self.estimator_.partial_fit(X, [y], [w])

    def _question(self, x: _Row) -> Any:
        """A label that was never learned is missing."""
        known = {
            name: value
            for name, value in x.items()
            if (seen := self._columns.get(name)) is None or value in seen
        }
        return _matrix(self._columns, [known])


class _ProbabilisticClassifier(_Classifier):
    def predict_proba_one(self, x: _Row, **kwargs: Any) -> dict[Any, float]:
        """Each class's probability. It is empty until a row has been learned."""
        if not self._columns:
            return {}
        probabilities = self._probabilities(self._question(x))[0].tolist()
        return dict(zip(self.estimator_.classes_.tolist(), probabilities, strict=True))

    def _probabilities(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)


def _is_known(value: Any) -> bool:
    return value is not None and value == value


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | np.bool_)


def _matrix(columns: dict[Any, set[Any] | None], rows: Sequence[_Row]) -> Any:
    has_labels = any(labels is not None for labels in columns.values())
    matrix = np.full((len(rows), len(columns)), np.nan, object if has_labels else float)
    for cells, x in zip(matrix, rows, strict=True):
        for place, (name, labels) in enumerate(columns.items()):
            if not _is_known(value := x.get(name, np.nan)):
                continue
            if labels is None and not _is_number(value):
                raise DataError(f"the feature {name!r} began as a number, and now is {value!r}.")
            cells[place] = float(value) if labels is None else str(value)
    return matrix


class MDEMClassifier(_Classifier):
    """MDEM, with its parameters. It forgets nothing, and gives no probabilities."""

    _wraps = MDEM

    def __init__(self, order: int = 1, scale: str = "range") -> None:
        self.order, self.scale = order, scale
        super().__init__()

    def predict_one(self, x: _Row, **kwargs: Any) -> Any:
        """The row's class, or None until a row has been learned."""
        return self.estimator_.predict(self._question(x)).tolist()[0] if self._columns else None


class AutoMDEMClassifier(_ProbabilisticClassifier):
    """AutoMDEM, with its parameters. Rows take effect in batches, as in its `test_then_train`."""

    _wraps = AutoMDEM

    def __init__(self, half_life: float | None = None, sample_size: int = 400) -> None:
        self.half_life, self.sample_size = half_life, sample_size
        super().__init__()

    def _learn(self, X: Any, y: Any, w: float) -> None:
        self.estimator_.test_then_train_proba(X, [y], [w], asked=[False])

    def _probabilities(self, X: Any) -> Any:
        return self.estimator_.test_then_train_proba(X, [None])


class DriftMDEMClassifier(_ProbabilisticClassifier):
    """DriftMDEM, with its parameters. `estimator_.changes_` lists the changes of concept."""

    _wraps = DriftMDEM

    def __init__(self, window: int = WINDOW, delay: int = 0) -> None:
        self.window, self.delay = window, delay
        super().__init__()
