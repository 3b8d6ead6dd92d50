"""MDEM: minimum displacement in existing moment (Nizam, PLOS ONE 20(12), 2025).

Add a row to every class on trial, and see how far each class's moment of order p moves:

    score(c) = sqrt( Σ_j ( n_cj · Δ_cj / r_j^p )² )

The class with the lowest score wins. "Choice" marks what the paper leaves open.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import comb, inf, isqrt
from typing import Any, Self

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
        scores = _Scorer(self).scores
        return [[float(each.get(c, inf)) for c in self.classes_] for each in map(scores, X)]

    def predict(self, X: Sequence[Row]) -> list[Any]:
        scores = _Scorer(self).scores
        return [self._winner(scores(row)) for row in X]

    def predict_evolving(self, X: Sequence[Row]) -> list[Any]:
        """The paper's testing phase: each row joins the class predicted for it, for good."""
        predictions, known = [], _Scorer(self).labels
        for row in X:
            predictions += self.predict([row])
            row = [
                None if is_label(v) and v not in known.get(j, ()) else v for j, v in enumerate(row)
            ]
            self._examples.append(Example(row, predictions[-1], Fraction(1), True))
        return predictions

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


class _Scorer:
    """The power sums and ranges of a model's rows."""

    def __init__(self, model: MDEM) -> None:
        self.order = model.order
        self.labels: dict[int, set[Any]] = {j: set(range(n)) for j, n in model.nominal.items()}
        for example in model._examples:
            for j, value in enumerate(example.row):
                if is_label(value):
                    self.labels.setdefault(j, set()).add(value)

        examples = [e for e in model._examples if e.weight and not is_missing(e.label)]
        labelled = [e for e in examples if not e.self_labelled]
        members = {c: [e for e in examples if e.label == c] for c in model.classes_}
        sizes = {c: sum(e.weight for e in members[c]) for c in members}
        # Choice: a class of weight under 3 would capture every row, so it is not predicted unless
        # all are that small. Self-labelled rows count, and 1e-9 allows for rounded weights.
        candidates = [c for c in sizes if sizes[c] >= 3 - 1e-9] or [c for c in sizes if sizes[c]]
        # Choice: where a class has seen no value, the sums of all labelled rows stand in.
        pooled = self._power_sums(labelled)
        self.sums = {c: pooled | self._power_sums(members[c]) for c in candidates}

        # Choice: r is the range over the labelled rows.
        seen: dict[Column, list[Fraction]] = {}
        for example in labelled:
            for column, x in self._columns(example.row).items():
                seen.setdefault(column, []).append(x)
        self.ranges = {column: max(xs) - min(xs) for column, xs in seen.items()}
        self.scaled = model.scale == "range"

    def _columns(self, row: Row) -> dict[Column, Fraction]:
        """Choice: missing values are skipped, and so are labels that the model does not know."""
        columns: dict[Column, Fraction] = {}
        for j, value in enumerate(row):
            if value in self.labels.get(j, ()):
                columns |= {(j, label): exact(label == value) for label in self.labels[j]}
            elif not is_missing(value) and not is_label(value):
                columns[j, None] = exact(value)
        return columns

    def _power_sums(self, examples: list[Example]) -> dict[Column, list[Fraction]]:
        sums: dict[Column, list[Fraction]] = {}
        for example in examples:
            for column, x in self._columns(example.row).items():
                before = sums.get(column, [Fraction(0)] * (self.order + 1))
                sums[column] = [s + example.weight * x**k for k, s in enumerate(before)]
        return sums

    def scores(self, row: Row) -> dict[Any, Fraction]:
        columns = self._columns(row)
        return {c: self._score(sums, columns) for c, sums in self.sums.items()}

    def _score(self, sums: dict[Column, list[Fraction]], row: dict[Column, Fraction]) -> Fraction:
        total = Fraction(0)
        for column, x in row.items():
            r = self.ranges.get(column, 0) if self.scaled else 1
            if r and column in sums:
                without = sums[column]
                with_x = [s + x**k for k, s in enumerate(without)]
                n, delta = without[0], central_moment(with_x) - central_moment(without)
                total += (n * delta / r**self.order) ** 2
        return _square_root(total)


def _square_root(x: Fraction) -> Fraction:
    """To 30 digits, at any size: the one step that cannot be exact."""
    return Fraction(isqrt(x.numerator * x.denominator * 10**60), x.denominator * 10**30)
