"""DriftMDEM: a classifier for streams whose concept changes. It learns after every row."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mdem_ref.core.arrays import Floats
from mdem_ref.core.errors import DataError
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.core.parameters import whole_number
from mdem_ref.core.saving import State
from mdem_ref.core.schema import Examples, Schema, learnable
from mdem_ref.core.sizes import check_size
from mdem_ref.mdem.classifier import NOTHING_LEARNED, ProbabilityClassifier
from mdem_ref.mdem.drift.model import Ensemble

WINDOW = 1000
LARGEST_WINDOW = 100_000
_MOST_CLASSES = 500
_MOST_ATTRIBUTES_BY_CLASSES = 200_000


class DriftMDEM(ProbabilityClassifier):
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
    _model: Ensemble  # It exists once the schema has columns.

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
        return list(self._model.changes) if self._schema.width else []

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes) in the order of `classes_`, for each row as if it came next.

        A class with no rows has 0.
        """
        matrix = self._schema.encode(X).X
        if not self._model.rows:
            raise DataError(NOTHING_LEARNED)
        none = np.zeros(len(matrix), bool)
        return self._model.run(matrix, np.full(len(none), NO_LABEL), 1.0 * none, none, self.delay)

    def test_then_train_proba(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> Floats:
        """As `test_then_train`, but return (rows, classes), in the order of `classes_` afterwards.

        Until a row has been learned, all classes are equally likely.
        """
        old, batch = self._schema, self._stream_batch(X, y, sample_weight, learn)
        schema, chosen = batch.schema, learnable(batch)
        rows = batch.X, batch.y, batch.weights, chosen
        model = self._model_for(old, schema)
        if not chosen.any():
            known = old.classes.positions_in(schema.classes)
            return model.run(*rows, self.delay)[:, known]
        self._schema, self._model = schema, model
        return model.run(*rows, self.delay)

    def _likeliest(self, probabilities: Floats) -> NDArray[Any]:
        """Only equal probabilities tie: it adds in a fixed order, so rounding does not vary."""
        return self._schema.classes.decode(probabilities.argmax(axis=1))

    @property
    def _can_predict(self) -> bool:
        return bool(self._schema.width and self._model.rows)

    def _learn(self, known: Schema, batch: Examples) -> None:
        X = batch.X
        self._schema, self._model = batch.schema, self._model_for(known, batch.schema)
        self._model.learn(X, batch.y, batch.weights, learnable(batch))

    def _model_for(self, old: Schema, new: Schema) -> Ensemble:
        if new is old:
            return self._model
        check_size(
            "mdem-drift", new.width, len(new.classes), _MOST_CLASSES, _MOST_ATTRIBUTES_BY_CLASSES
        )
        return self._model.moved(new) if old.width else Ensemble(new, self.window)

    def _learned_state(self) -> State:
        return self._model.to_state()

    def _restore(self, learned: State) -> None:
        self._model = Ensemble(self._schema, self.window)
        self._model.restore(learned)
