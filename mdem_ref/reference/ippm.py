"""IPPM: the incremental preprocessing model, with its pair-wise classifier (Fong et al., 2015).

A window slides along the stream. Each pair of a new row's values votes for the classes that it
has had in the window, and a row whose label loses the vote is purged. For each row, in order:

1. bin its numbers against the earlier ones, then add them to the horizon;
2. score and judge it against the window, which does not hold it yet;
3. if it is admitted, add it and drop the oldest row beyond `window`. That is a new position.

"Choice" marks what the paper leaves open.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from .values import Row, is_label, is_missing

Value = tuple[int, Any]  # An attribute's index, and a label or bin of it.
Pair = tuple[Value, Value]


class Verdicts(NamedTuple):
    keep: list[bool]
    scores: list[list[Fraction]]  # By row, then by class in the order of `classes_`.
    suggested: list[Any]  # A kept row's own label; else the first class within 1e-9 of the best.


class Working(NamedTuple):
    """How one row was judged."""

    label: Any
    values: list[Value]
    ranks: dict[int, tuple[int, int]]  # For each number: the earlier ones below it, and in all.
    counts: dict[Pair, dict[Any, Any]]  # Of the pairs that vote; sums, under global memory.
    confidences: dict[Pair, dict[Any, Fraction]]
    scores: dict[Any, Fraction]
    in_window: int  # The window's rows with this label.
    keep: bool
    suggested: Any


class IPPM:
    """The filter. Its state carries from one call to the next."""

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
        classes: Iterable[Any] | None = None,
        nominal: Mapping[int, int] | None = None,
    ) -> None:
        self.window, self.memory, self.admit, self.neighbours = window, memory, admit, neighbours
        self.bins, self.horizon, self.min_class = bins, horizon, min_class
        self.classes = None if classes is None else list(classes)
        self.nominal = dict(nominal or {})
        self._seen: set[Any] = set()
        self._earlier: dict[int, deque[Any]] = defaultdict(lambda: deque(maxlen=horizon))
        self._rows: deque[tuple[list[Value], Any]] = deque()
        self._counts: dict[Pair, Counter[Any]] = defaultdict(Counter)  # By class, in the window.
        self._sums: dict[Pair, dict[Any, Fraction]] = defaultdict(lambda: defaultdict(Fraction))

    @property
    def classes_(self) -> list[Any]:
        return self.classes or sorted(self._seen)

    def filter(self, X: Sequence[Row], y: Row) -> list[bool]:
        return self.judge(X, y).keep

    def filter_one(self, row: Row, label: Any) -> bool:
        return self.filter([row], [label])[0]

    def judge(self, X: Sequence[Row], y: Row) -> Verdicts:
        verdicts = Verdicts([], [], [])
        for row in self.working(X, y):
            verdicts.keep.append(row.keep)
            verdicts.scores.append(list(row.scores.values()))
            verdicts.suggested.append(row.suggested)
        return verdicts

    def working(self, X: Sequence[Row], y: Row) -> Iterator[Working]:
        """Judge the rows one by one, and show how."""
        self._seen.update(label for label in y if not is_missing(label))
        for row, label in zip(X, y, strict=True):
            values, ranks = self._values(row)
            counts = self._voting_pairs(values)
            confidences = {pair: _shares(by_class) for pair, by_class in counts.items()}
            scores = dict.fromkeys(self.classes_, Fraction(0))
            for shares in confidences.values():
                for c, confidence in shares.items():
                    scores[c] += confidence
            top = max(scores.values(), default=0)
            best = [c for c in scores if scores[c] >= top - Fraction(1, 10**9)]
            # Choice: a row is also kept if it has no label, or if its class has too few rows in
            # the window to defend itself.
            in_window = sum(other == label for _, other in self._rows)
            keep = is_missing(label) or label in best or in_window < self.min_class
            # Choice: by default purged rows are admitted too. The paper admits the kept ones.
            if not is_missing(label) and (keep or self.admit == "all"):
                self._slide(values, label)
            suggested = None if is_missing(label) else label if keep else best[0]
            yield Working(
                label, values, ranks, counts, confidences, scores, in_window, keep, suggested
            )

    def _values(self, row: Row) -> tuple[list[Value], dict[int, tuple[int, int]]]:
        """Choice: a number becomes the bin of its rank among the attribute's latest values.

        All rows enter the horizon, purged or unlabelled too. A missing value takes no part.
        """
        values, ranks = [], {}
        for j, x in enumerate(row):
            if is_missing(x):
                continue
            if j in self.nominal or is_label(x):
                values.append((j, x))
            else:
                earlier = self._earlier[j]
                below = sum(1 for other in earlier if other < x)
                values.append((j, self.bins * below // (len(earlier) + 1)))
                ranks[j] = below, len(earlier)
                earlier.append(x)
        return values, ranks

    def _voting_pairs(self, values: list[Value]) -> dict[Pair, dict[Any, Any]]:
        """Pairs are ordered, so with all neighbours (v, u) and (u, v) both vote; (v, v) once."""
        memory = self._sums if self.memory == "global" else self._counts
        neighbours = {v: self._neighbours(v, memory) for v in values}
        return {(v, u): dict(memory[v, u]) for v in values for u in values if u in neighbours[v]}

    def _neighbours(self, v: Value, pairs: Iterable[Pair]) -> list[Value]:
        """v itself, which counts as one of the k, then the values most often with it.

        Only values whose pair with v has a confidence are ranked: those with it in the window
        or, under global memory, at any position so far. The rank always goes by the window's
        count, which may be 0 by now; ties go by attribute, then by bin or label order.
        """
        together = {u: sum(self._counts.get((v, u), {}).values()) for w, u in pairs if w == v}
        return sorted(together, key=lambda u: (u != v, -together[u], u))[: self.neighbours]

    def _slide(self, values: list[Value], label: Any) -> None:
        """Move the window on by one position. A row with no values takes a place all the same."""
        self._rows.append((values, label))
        for pair in product(values, values):
            self._counts[pair][label] += 1
        if len(self._rows) > self.window:
            oldest, its_label = self._rows.popleft()
            for pair in product(oldest, oldest):
                self._counts[pair] -= Counter([its_label])
                if not self._counts[pair]:
                    del self._counts[pair]
        if self.memory == "global":
            # The sums take in this position too, and outlast a pair's stay in the window.
            for pair, by_class in self._counts.items():
                for c, confidence in _shares(by_class).items():
                    self._sums[pair][c] += confidence


def _shares(amounts: Mapping[Any, int | Fraction]) -> dict[Any, Fraction]:
    total = sum(amounts.values())
    return {c: Fraction(amount, total) for c, amount in amounts.items()}
