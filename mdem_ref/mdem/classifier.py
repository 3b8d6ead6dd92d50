"""What the classifiers offer alike."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats, first_highest
from mdem_ref.core.columns import as_mask
from mdem_ref.core.errors import DataError
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.schema import Examples, Schema

NOTHING_LEARNED = "the model has learned no row with both a class and a weight."


class Classifier(Estimator):
    """The base of classifiers, which learn from whole tables and from streams."""

    _finds_infinities: ClassVar[bool] = False  # If so, encoding need not look for them.

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows. NaN or None is missing, in y too."""
        self._learn(self._declared, self._batch(self._declared, X, y, sample_weight))
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows too, after the others. They may bring new classes and labels."""
        self._learn(self._schema, self._batch(self._schema, X, y, sample_weight))
        return self

    def _batch(self, known: Schema, X: Any, y: Any, sample_weight: Any) -> Examples:
        is_checked = not self._finds_infinities
        return known.encode(X, y, sample_weight, learn=True, check_finite=is_checked)

    def _stream_batch(self, X: Any, y: Any, sample_weight: Any, learn: Any) -> Examples:
        """Rows to predict and then learn, where the mask `learn` allows."""
        if not (self.classes or self._can_predict):
            raise DataError(f"to start a stream, name the classes: {self._kind}(classes=[...]).")
        batch = self._batch(self._schema, X, y, sample_weight)
        if learn is None:
            return batch
        return replace(batch, weights=batch.weights * as_mask(learn, "learn", len(batch.y)))

    @property
    @abstractmethod
    def _can_predict(self) -> bool:
        """Whether it has learned enough to name a class."""

    @abstractmethod
    def _learn(self, known: Schema, batch: Examples) -> None:
        """Add the batch to what was learned under `known`: nothing, if that has no columns."""


class ProbabilityClassifier(Classifier):
    """A classifier that predicts the likeliest class. Of those that tie, the first wins."""

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row. The model does not change."""
        return self._likeliest(self.predict_proba(X))

    def test_then_train(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> NDArray[Any]:
        """Predict each row from earlier rows alone; then learn it, unless `learn` is False there.

        A model that has learned nothing yet needs `classes`, and predicts the first of them.
        """
        return self._likeliest(self.test_then_train_proba(X, y, sample_weight, learn))

    def _likeliest(self, probabilities: Floats) -> NDArray[Any]:
        return self._schema.classes.decode(first_highest(probabilities))

    @abstractmethod
    def predict_proba(self, X: Any) -> Floats: ...

    @abstractmethod
    def test_then_train_proba(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> Floats: ...
