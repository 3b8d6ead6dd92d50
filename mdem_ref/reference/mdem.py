"""MDEM: minimum displacement in existing moment (Nizam, PLOS ONE 20(12), 2025).

Add a row to every class on trial, and see how far each class's moment of order p moves:

    score(c) = sqrt( Σ_j ( n_cj · Δ_cj / r_j^p )² )

The class with the lowest score wins. "Choice" marks what the paper leaves open.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import comb, inf, isqrt
from typing import Any, NamedTuple, Self

from .values import Row, exact, is_label, is_missing

# A numeric attribute j is the column (j, None). Choice: a nominal one is a 0/1 column (j, label)
# for each of its labels.
Column = tuple[int, Any]


@dataclass(frozen=True)
class Example:
    row: Row
    label: Any
    weight: Fraction  # Choice: a row of weight w counts as w rows.
    self_labelled: bool = False


class Term(NamedTuple):
    """What one column adds to one class's score."""

    column: Column
    x: Fraction
    n: Fraction
    before: Fraction  # The moment without x,
    after: Fraction  # and with it.
    r: Fraction
    p: int

    @property
    def value(self) -> Fraction:
        return self.n * (self.after - self.before) / self.r**self.p


class Working(NamedTuple):
    """How one row was classified. A class that cannot be predicted has no terms and no score."""

    terms: dict[Any, list[Term]]
    scores: dict[Any, Fraction]
    predicted: Any


def central_moment(power_sums: Sequence[Fraction]) -> Fraction:
    """The paper's Equation 1, from Σx⁰, Σx¹ … Σxᵖ. For p = 1 it is the mean."""
    p, n = len(power_sums) - 1, power_sums[0]
    mean = power_sums[1] / n
    if p == 1:
        return mean
    return sum(comb(p, k) * (-mean) ** (p - k) * power_sums[k] for k in range(p + 1)) / n


class MDEM:
    """The classifier. It keeps its rows, and works everything out from them when asked."""

    def __init__(
        self,
        order: int = 1,
        *,
        scale: str = "range",
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.order, self.scale = order, scale
        self.classes = None if classes is None else list(classes)
        self.nominal = dict(nominal or {})
        self._examples: list[Example] = []

    @property
    def classes_(self) -> list[Any]:
        return self.classes or sorted({e.label for e in self._examples if not is_missing(e.label)})

    def fit(self, X: Sequence[Row], y: Row, sample_weight: Row | None = None) -> Self:
        self._examples = []
        return self.partial_fit(X, y, sample_weight)

    def partial_fit(self, X: Sequence[Row], y: Row, sample_weight: Row | None = None) -> Self:
        weights = [1] * len(X) if sample_weight is None else sample_weight
        for row, label, weight in zip(X, y, weights, strict=True):
            self._examples.append(Example(list(row), label, exact(weight)))
        return self

    def merge(self, other: "MDEM") -> Self:
        self._examples = self._examples + other._examples
        return self

    def displacement(self, X: Sequence[Row]) -> list[list[float]]:
        """Each class's score for each row; infinite for a class that cannot be predicted."""
        return [[float(row.scores.get(c, inf)) for c in self.classes_] for row in self.working(X)]

    def predict(self, X: Sequence[Row]) -> list[Any]:
        return [row.predicted for row in self.working(X)]

    def predict_evolving(self, X: Sequence[Row]) -> list[Any]:
        """The paper's testing phase: each row joins the class predicted for it, for good."""
        return [row.predicted for row in self.working(X, evolve=True)]

    def working(self, X: Sequence[Row], evolve: bool = False) -> Iterator[Working]:
        """Classify the rows one by one, and show how."""
        sums = _Sums(self)
        for row in X:
            terms = {c: list(sums.terms(c, row)) for c in sums.candidates()}
            scores = {c: _square_root(sum(term.value**2 for term in terms[c])) for c in terms}
            predicted = self._winner(scores)
            if evolve:
                joined = Example(sums.known(row), predicted, Fraction(1), self_labelled=True)
                self._examples.append(joined)
                sums.add(joined)
            yield Working(terms, scores, predicted)

    def test_then_train(
        self, X: Sequence[Row], y: Row, sample_weight: Row | None = None, learn: Row | None = None
    ) -> list[Any]:
        """Predict each row, then learn it with its true label unless `learn` says not to."""
        predictions = []
        for i, row in enumerate(X):
            self.partial_fit([row], [None])  # From here on, the row's nominal labels are known.
            predictions += self.predict([row])
            if learn is None or learn[i]:
                self.partial_fit([row], [y[i]], [1 if sample_weight is None else sample_weight[i]])
        return predictions

    def _winner(self, scores: dict[Any, Fraction]) -> Any:
        """Choice: scores within rounding of the lowest tie, and the first class wins."""
        if not scores:
            return self.classes_[0]
        limit = min(scores.values()) * (1 + Fraction(1, 10**9))
        if self.scale == "range":
            limit += Fraction(1, 10**12)
        return next(label for label, score in scores.items() if score <= limit)


class _Sums:
    """The power sums and ranges of a model's rows."""

    def __init__(self, model: MDEM) -> None:
        self.order, self.scaled = model.order, model.scale == "range"
        self.labels: dict[int, set[Any]] = {j: set(range(n)) for j, n in model.nominal.items()}
        for example in model._examples:
            for j, value in enumerate(example.row):
                if is_label(value):
                    self.labels.setdefault(j, set()).add(value)

        self.sizes = dict.fromkeys(model.classes_, Fraction(0))
        self.of_class: dict[Any, dict[Column, list[Fraction]]] = defaultdict(dict)
        self.pooled: dict[Column, list[Fraction]] = {}  # Of all labelled rows, as are the bounds.
        self.bounds: dict[Column, tuple[Fraction, Fraction]] = {}
        for example in model._examples:
            if example.weight and not is_missing(example.label):
                self.add(example)

    def add(self, example: Example) -> None:
        if example.label in self.sizes:
            self.sizes[example.label] += example.weight
        own, empty = self.of_class[example.label], [Fraction(0)] * (self.order + 1)
        for column, x in self._columns(example.row).items():
            own[column] = _plus(own.get(column, empty), x, example.weight)
            if not example.self_labelled:
                self.pooled[column] = _plus(self.pooled.get(column, empty), x, example.weight)
                low, high = self.bounds.get(column, (x, x))
                self.bounds[column] = min(low, x), max(high, x)

    def candidates(self) -> list[Any]:
        """Choice: a class of weight under 3 would capture every row, so it is not predicted unless
        all are that small. Self-labelled rows count, and 1e-9 allows for rounded weights.
        """
        sizes = self.sizes
        return [c for c in sizes if sizes[c] >= 3 - 1e-9] or [c for c in sizes if sizes[c]]

    def terms(self, c: Any, row: Row) -> Iterator[Term]:
        for column, x in self._columns(row).items():
            # Choice: where a class has seen no value, the sums of all labelled rows stand in.
            sums = self.of_class[c].get(column) or self.pooled.get(column)
            # Choice: r is the range over the labelled rows. A column with none is left out.
            low, high = self.bounds.get(column, (x, x))
            r = high - low if self.scaled else Fraction(1)
            if sums and r:
                before, after = central_moment(sums), central_moment(_plus(sums, x))
                yield Term(column, x, sums[0], before, after, r, self.order)

    def known(self, row: Row) -> Row:
        """The row, without the labels that the model does not know."""
        return [
            None if is_label(value) and value not in self.labels.get(j, ()) else value
            for j, value in enumerate(row)
        ]

    def _columns(self, row: Row) -> dict[Column, Fraction]:
        """Choice: missing values are skipped, and so are labels that the model does not know."""
        columns: dict[Column, Fraction] = {}
        for j, value in enumerate(row):
            if value in self.labels.get(j, ()):
                columns |= {(j, label): exact(label == value) for label in self.labels[j]}
            elif not is_missing(value) and not is_label(value):
                columns[j, None] = exact(value)
        return columns


def _plus(
    power_sums: Sequence[Fraction], x: Fraction, weight: Fraction | int = 1
) -> list[Fraction]:
    return [s + weight * x**k for k, s in enumerate(power_sums)]


def _square_root(x: Fraction | int) -> Fraction:
    """To 30 digits, at any size: the one step that cannot be exact."""
    return Fraction(isqrt(x.numerator * x.denominator * 10**60), x.denominator * 10**30)
