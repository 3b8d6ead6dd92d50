"""DriftMDEM as users call it."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats
from mdem_ref.core.columns import as_mask, as_weights
from mdem_ref.core.errors import DataError
from mdem_ref.core.estimator import Estimator
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.layout import Layout
from mdem_ref.core.parameters import whole_number
from mdem_ref.core.saving import State
from mdem_ref.core.sizes import check_size
from mdem_ref.mdem.drift.model import Model

WINDOW = 1000
LARGEST_WINDOW = 100_000
_MOST_CLASSES = 500
_MOST_ATTRIBUTES_BY_CLASSES = 200_000


class DriftMDEM(Estimator):
    """A classifier for rows in time order, whose concept may change. It learns after every row.

    Cheap experts with short and long memories vote on each row, and a blend weighs them by how well
    they have done of late. Its memory is bounded and it needs no tuning. How the rows are cut into
    calls makes no difference, and a row that is not learned changes nothing. It is not from the
    MDEM paper. For rows in no order, use AutoMDEM.

    Args:
        window: How many rows it stores, for its nearest neighbours. A row's time grows with this.
        delay: How many rows late the labels come, if you know. It then leans less on the
            latest labels, without having to tell from the rows. It learns the same either way.
        classes, nominal: As for MDEM, whose rules for X, y and weights hold here too.

    >>> X = np.random.default_rng(1).normal(size=(600, 2))
    >>> y = np.append(X[:300, 0], X[300:, 1]) > 0  # After 300 rows, the other attribute decides.
    >>> model = DriftMDEM().fit(X, y)
    >>> model.predict([[-1.0, 1.0]]).tolist(), [300 < row < 350 for row in model.changes_]
    ([True], [True])
    """

    _kind = "DriftMDEM"
    _model: Model  # It exists once the layout has columns.

    def __init__(
        self,
        *,
        window: int = WINDOW,
        delay: int = 0,
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        super().__init__(classes, nominal)
        self.window = whole_number("window", window, 1, LARGEST_WINDOW)
        self.delay = whole_number("delay", delay, 0)

    @property
    def changes_(self) -> list[int]:
        """Where it reported a change of concept, by counting the learned rows from 1.

        A report comes some rows after the change. The latest 10,000 are kept.
        """
        return list(self._model.changes) if self._layout.width else []

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows alone, in order. X is (rows, attributes); NaN or None is missing."""
        return self._learn(self._declared, X, y, sample_weight)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn these rows too, after the others. They may bring new classes and labels."""
        return self._learn(self._layout, X, y, sample_weight)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, as if it came next. The model does not change."""
        return self._likeliest(self.predict_proba(X))

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`. A class with no rows has 0."""
        matrix = self._layout.read(X)
        if not self._model.rows:
            raise DataError("the model has learned no row with both a class and a weight.")
        none = np.zeros(len(matrix), bool)
        return self._model.run(matrix, np.full(len(none), NO_LABEL), 1.0 * none, none, self.delay)

    def test_then_train(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> NDArray[Any]:
        """Predict each row from earlier rows alone; then learn it, unless `learn` is False there.

        A model that has learned nothing yet needs `classes`, and predicts the first of them.
        """
        return self._likeliest(self.test_then_train_proba(X, y, sample_weight, learn))

    def test_then_train_proba(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> Floats:
        """As `test_then_train`, but return (rows, classes), in the order of `classes_` afterwards.

        Until a row has been learned, all classes are equally likely.
        """
        old = self._layout
        if not (self.classes or (old.width and self._model.rows)):
            raise DataError("to start a stream, name the classes: DriftMDEM(classes=[...]).")
        layout, matrix, codes = old.read_labelled(X, y)
        weights = as_weights(sample_weight, len(codes))
        chosen = (codes != NO_LABEL) & (weights > 0)
        if learn is not None:
            chosen &= as_mask(learn, "learn", len(codes))
        model = self._model_for(old, layout)
        if not chosen.any():
            known = old.classes.positions_in(layout.classes)
            return model.run(matrix, codes, weights, chosen, self.delay)[:, known]
        self._layout, self._model = layout, model
        return model.run(matrix, codes, weights, chosen, self.delay)

    def _likeliest(self, probabilities: Floats) -> NDArray[Any]:
        return self._layout.classes.decode(probabilities.argmax(axis=1))

    def _learn(self, old: Layout, X: Any, y: Any, sample_weight: Any) -> Self:
        layout, matrix, codes = old.read_labelled(X, y)
        weights = as_weights(sample_weight, len(codes))
        self._layout, self._model = layout, self._model_for(old, layout)
        self._model.learn(matrix, codes, weights, (codes != NO_LABEL) & (weights > 0))
        return self

    def _model_for(self, old: Layout, new: Layout) -> Model:
        if new is old:
            return self._model
        check_size(
            "mdem-drift", new.width, len(new.classes), _MOST_CLASSES, _MOST_ATTRIBUTES_BY_CLASSES
        )
        return self._model.moved(old, new) if old.width else Model(new, self.window)

    def _learned_state(self) -> State:
        return self._model.to_state()

    def _restore(self, learned: State) -> None:
        self._model = Model.from_state(learned, self._layout, self.window)
