"""MDEM: a row belongs to the class whose moment it would displace least.

Each class keeps, per attribute, its count, mean and central moments. A row is added to every
class on trial, and the class whose moment of the chosen order moves least wins. Training is one
pass over the rows, and the model's size does not depend on their number.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError, warn
from mdem_ref.base.options import one_of, whole_number
from mdem_ref.base.ranges import Ranges
from mdem_ref.base.saving import State, pack, unpack_floats
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.sparse import Matrix
from mdem_ref.methods.base import Classifier
from mdem_ref.methods.mdem.indicators import Indicators
from mdem_ref.methods.mdem.kernels import SMALLEST_CLASS, Moments
from mdem_ref.methods.mdem.model import MomentModel
from mdem_ref.methods.mdem.moments import BLOCK_CELLS
from mdem_ref.methods.mdem.sparse import squared_terms
from mdem_ref.runtime.kernels import blocks

HIGHEST_ORDER = 20
LIGHT_WEIGHTS = (
    f"the weights make every class lighter than {SMALLEST_CLASS:g} rows, which spoils MDEM's "
    "scores. A weight counts as that many rows, so scale them to average 1, not to sum to 1."
)


class MDEM(Classifier):
    """The Minimum Displacement in Existing Moment classifier.

    X is (rows, attributes): an array, a list of rows, a DataFrame or a sparse matrix of SciPy's.
    Categorical, text and boolean columns are nominal. NaN or None is a missing value in X, and no
    label in y. A call that raises DataError leaves the model as it was.

    Args:
        order: The moment to watch: 1 for the mean, 2 for the variance, and so on up to 20.
        scale: "range" scales each attribute by its range in training; "none" does not.
        classes: All the classes, in the order that breaks ties. By default they are those of
            y: a Categorical's in their order, others sorted.
        nominal: For columns that hold codes 0, 1, …: their number of labels, by column index.

    >>> model = MDEM().fit([[1], [2], [3], [7], [8], [9]], ["low"] * 3 + ["high"] * 3)
    >>> model.predict([[4], [6]]).tolist()
    ['low', 'high']
    """

    _kind = "MDEM"
    _unlocked = ("predict", "displacement", "scored")
    _finds_infinities = _implies_ranges = True
    _model: MomentModel  # Exists once the schema has columns.

    def __init__(
        self,
        order: int = 1,
        *,
        scale: str = "range",
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.order = whole_number("order", order, 1, HIGHEST_ORDER)
        self.scale = one_of("scale", scale, "range", "none")
        super().__init__(classes, nominal)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Forget everything, and learn these rows. A row of weight w counts as w rows."""
        sizes = super().fit(X, y, sample_weight)._model.moments.sizes
        if sample_weight is not None and len(sizes) and not sizes.any():
            warn("no row has both a class and a weight above 0, so the model has learned nothing.")
        return self

    def merge(self, other: "MDEM") -> Self:
        """Add what `other` has learned to this model, as if it had seen those rows too."""
        if not isinstance(other, MDEM) or (other.order, other.scale) != (self.order, self.scale):
            raise DataError(f"only an MDEM of the same order and scale merges, not {other!r:.80}.")
        if not other._schema.width:
            return self
        schema, places = self._schema.union(other._schema)
        mine = self._model_for(schema, self._schema)
        both = mine.plus(other._model.moved(schema, places))
        self._ranges = self._merged_ranges(other, places)
        self._outdate_facts()
        return self._adopt(both)

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class. The model does not change."""
        model, rows = self._to_predict(X)
        return model.indicators.schema.classes.decode(model.classify(rows))

    def displacement(self, X: Any) -> Floats:
        """The scores, (rows, classes) in the order of `classes_`. The lowest wins.

        A class with too few rows to be predicted scores infinity.
        """
        return self.scored(X)[1]

    def scored(self, X: Any, *, evolve: bool = False, scores: bool = True) -> tuple[Ints, Floats]:
        """Each row's place in `classes_`, and the displacements that decided it.

        With `evolve`, each row joins its class in a copy. The model itself does not change.
        Without `scores` it is quicker, and the displacements are an empty array.
        """
        model, rows = self._to_predict(X)
        made = np.full((rows.shape[0] if scores else 0, len(model.moments.sizes)), np.inf)
        return model.evolve(rows, made)[1] if evolve else model.classify(rows, made), made

    def predict_evolving(self, X: Any) -> NDArray[Any]:
        """The paper's rule: each row joins the class predicted for it, and the model changes."""
        rows = self._schema.encode(X, check_finite=False).matrix
        self._model, winners = self._model.evolve(rows)
        return self._schema.classes.decode(winners)

    def test_then_train(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None
    ) -> NDArray[Any]:
        """Predict each row from the earlier ones alone; then learn it, if the mask `learn` allows.

        A model that has learned nothing yet needs `classes`, and predicts the first of them.
        """
        winners = self.scored_then_train(X, y, sample_weight, learn, scores=False)[0]
        return self._schema.classes.decode(winners)

    def scored_then_train(
        self, X: Any, y: Any, sample_weight: Any = None, learn: Any = None, *, scores: bool = True
    ) -> tuple[Ints, Floats]:
        """`test_then_train`, with its answers as `scored` gives them."""
        batch = self._stream_batch(X, y, sample_weight, learn)
        schema, rows, codes, weights = batch.schema, batch.matrix, batch.y, batch.weights
        made = np.full((len(codes) if scores else 0, len(schema.classes)), np.inf)
        model, winners = self._model_for(schema, self._schema).follow(rows, codes, weights, made)
        _warn_if_light(model, codes, weights)
        self._adopt(model)
        return winners, made

    def _snapshot(self) -> dict[str, Any]:
        return dict(vars(self))  # What it has learned is replaced, never changed.

    def _to_predict(self, X: Any) -> tuple[MomentModel, Matrix]:
        """The model as it stands, and the rows in its codes. Threads then predict side by side."""
        with self._lock:
            schema, model = self._schema, getattr(self, "_model", None)
        rows = schema.encode(X, check_finite=False).matrix  # This refuses if there is no model.
        return cast(MomentModel, model), rows

    @property
    def _can_predict(self) -> bool:
        return bool(self._schema.classes)

    def _learn(self, known: Schema, batch: Examples) -> None:
        model = self._model_for(batch.schema, known).with_rows(batch.matrix, batch.y, batch.weights)
        _warn_if_light(model, batch.y, batch.weights)
        self._adopt(model)

    def _model_for(self, schema: Schema, known: Schema) -> MomentModel:
        if known.width:
            return self._model.moved(schema)
        return MomentModel.empty(schema, self.order, self.scale == "range")

    def _adopt(self, model: MomentModel) -> Self:
        self._model, self._schema = model, model.indicators.schema
        return self

    def _training_ranges(self) -> Ranges | None:
        if self._ranges or self._schema.vocabulary or not self._schema.width:
            return self._ranges
        return self._model.ranges()

    @property
    def _rows_held_earlier(self) -> int:
        """Each class's sums were taken about its first row."""
        return int(np.count_nonzero(self._model.moments.sizes)) if self._schema.width else 0

    @property
    def _lone_labels(self) -> int:
        if not self._schema.nominal:
            return 0
        indicators = self._model.indicators
        sums = self._model.moments.sums[-1][:, indicators.is_nominal[indicators.attributes]]
        return int(np.isclose(sums[0] * (sums[-1] + sums[1]), 1).sum())

    def _learned_state(self) -> State:
        return {name: pack(array) for name, array in self._model.moments._asdict().items()}

    def _restore(self, learned: State) -> None:
        indicators, classes = Indicators(self._schema), len(self._schema.classes)
        sums = unpack_floats(learned, "sums", (classes + 1, self.order + 2, indicators.width))
        sizes = unpack_floats(learned, "sizes", (classes,))
        bounds = unpack_floats(learned, "bounds", (2, indicators.width), finite=False)
        if (sums[:, 0] < 0).any() or (sizes < 0).any():
            raise ValueError("a count is negative")
        (moments := Moments(sums, sizes, bounds)).centre()  # Earlier releases did not.
        self._model = MomentModel(indicators, moments, self.scale == "range")


def _warn_if_light(model: MomentModel, codes: Ints, weights: Floats) -> None:
    """Warn of weights that make every class tiny, though a class has rows enough."""
    if model.moments.sizes.max(initial=0) < SMALLEST_CLASS:
        counts = np.bincount(codes[(codes >= 0) & (weights > 0)])
        if counts.max(initial=0) >= SMALLEST_CLASS:
            warn(LIGHT_WEIGHTS)


def displacement_terms(estimator: MDEM, X: Any, classes: Ints) -> Floats:
    """(rows, attributes). Row i adds up to the square of its displacement of `classes[i]`.

    A nominal attribute's term is the sum over its labels' columns, and a missing value's is 0.
    """
    model, rows = estimator._to_predict(X)
    polynomials, factors = model.scoring.terms, model.scoring.factors
    starts = model.indicators.starts
    spanned = np.flatnonzero(np.diff(starts))  # A nominal attribute may have no labels.
    terms = np.zeros(rows.shape)
    for block in blocks(len(classes), max(BLOCK_CELLS // max(polynomials[0].size, 1), 1)):
        values = model.indicators.expand(rows[block])
        with np.errstate(over="ignore", invalid="ignore"):  # Only where the factor is 0.
            squares = squared_terms(polynomials[classes[block]], factors, values)
        squares[np.isnan(values) | (factors == 0)] = 0
        terms[block, spanned] = np.add.reduceat(squares, starts[spanned], axis=1)
    return terms
