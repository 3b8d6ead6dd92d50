"""Running a filter over a file, with a tally of what each class loses."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Ints
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.profile import ClassOrder, grown
from mdem_ref.data.selection import with_coded_class
from mdem_ref.ippm.auto.estimator import AutoIPPM
from mdem_ref.jobs.saved import Filter, Saved


@dataclass(frozen=True)
class ClassTally:
    label: str
    rows: int
    rejected: int

    @property
    def loss(self) -> float:
        return self.rejected / self.rows


@dataclass
class Cleaner:
    saved: Saved[Filter]
    rows: int = 0
    order: ClassOrder = field(default_factory=ClassOrder)
    _rejected: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    def split(self, chunk: Dataset) -> tuple[Dataset, Dataset]:
        """The kept rows, and the rejected ones with their lines and the filter's reasons."""
        columns = self.saved.columns
        X, y = columns.features(chunk, learn=True), columns.classes(chunk)
        labels, codes = columns.target.labels, np.asarray(y.cat.codes, np.int64)
        keep, scores, suggested = self.saved.estimator.judge(X, y)
        out = np.flatnonzero(~keep)
        self.rows += len(chunk)
        self.order.add(codes, len(labels))
        losses = np.bincount(codes[out], minlength=len(labels))
        self._rejected = grown(self._rejected, len(labels)) + losses
        better = pd.Index(labels, dtype=object).get_indexer(pd.Index(suggested[out], dtype=object))
        reasons: list[tuple[Attribute, Any]] = [
            (Attribute("suggested", "nominal", labels), better),
            (Attribute("label_score"), scores[out, codes[out]]),
            (Attribute("suggested_score"), scores[out, better]),
        ]
        line = Attribute("line"), chunk.lines[out].astype(np.float64)
        if (target := columns.class_column(chunk)) is not None:
            chunk = with_coded_class(chunk, target)
        rejected = replace(chunk.take(out), sparse=False)
        return chunk.take(keep), rejected.arranged([line, *range(len(chunk.attributes)), *reasons])

    @property
    def tallies(self) -> list[ClassTally]:
        """Of the classes that have rows."""
        counts = self.order.counts.tolist(), self._rejected.tolist()
        every = map(ClassTally, self.saved.columns.target.labels, *counts)
        return [tally for tally in every if tally.rows]

    @property
    def noise_rate(self) -> float | None:
        estimator = self.saved.estimator
        return estimator.noise_rate_ if isinstance(estimator, AutoIPPM) else None
