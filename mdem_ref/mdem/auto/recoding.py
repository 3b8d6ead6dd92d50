"""Moves what was learned to a schema that has more classes or labels, or another column order."""

from dataclasses import replace

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.core.schema import Schema
from mdem_ref.mdem.auto.comoments import CoMoments, too_wide
from mdem_ref.mdem.auto.marginals import Marginals
from mdem_ref.mdem.auto.sample import LargeSample, Sample
from mdem_ref.mdem.auto.summary import Summary


class Recoding:
    """The change from one schema to another."""

    def __init__(self, old: Schema, new: Schema, places: list[int] | None = None) -> None:
        """`places` says which column of `old` each column of `new` is."""
        self._new, self._places = new, places or list(range(new.width))
        self._classes = old.classes.positions_in(new.classes)
        self._codes = {
            attribute: before.positions_in(now)
            for attribute, (place, now) in enumerate(zip(self._places, new.labels, strict=True))
            if now is not None and (before := old.labels[place]) is not None
        }

    def sample(self, sample: Sample) -> Sample:
        """The same rows in the new codes."""
        X = sample.X[:, self._places]
        for attribute, codes in self._codes.items():
            known = ~np.isnan(X[:, attribute])
            X[known, attribute] = codes[X[known, attribute].astype(np.int64)]
        return replace(sample, X=X, y=self._classes[sample.y])

    def summary(self, summary: Summary) -> Summary:
        """The same summary in the new codes."""
        marginals, comoments = self._marginals(summary.marginals), None
        if summary.comoments is not None and not too_wide(marginals):
            comoments = self._comoments(summary.comoments).moved(marginals, marginals)
        sample, large = self.sample(summary.sample), summary.large
        if large is not None:
            large = LargeSample(self.sample(large.kept), self.sample(large.waiting))
        return replace(
            summary, marginals=marginals, comoments=comoments, sample=sample, large=large
        )

    def _marginals(self, old: Marginals) -> Marginals:
        labels = {}
        for attribute, size in self._new.nominal.items():
            labels[attribute] = table = np.zeros((len(self._new.classes), size))
            if attribute in self._codes:  # Otherwise the column was blank until now.
                cells = np.ix_(self._classes, self._codes[attribute])
                table[cells] = old.labels[self._places[attribute]]
        numeric = old.numeric.searchsorted(np.delete(self._places, list(labels)))
        by_class = (
            self._by_class(each[:, numeric]) for each in (old.count, old.mean, old.variance)
        )
        weight, gaps = self._by_class(old.weight), old.ever_missing[self._places]
        return Marginals(weight, gaps, labels, old.low[numeric], old.high[numeric], *by_class)

    def _comoments(self, old: CoMoments) -> CoMoments:
        attributes = np.argsort(self._places).tolist()
        renamed = ((attributes[attribute], level) for attribute, level in old.features)
        features = [
            (attribute, level if level < 0 else int(self._codes[attribute][level]))
            for attribute, level in renamed
        ]
        return CoMoments(features, self._by_class(old.mean), self._by_class(old.covariance))

    def _by_class(self, array: Floats) -> Floats:
        moved = np.zeros((len(self._new.classes), *array.shape[1:]))
        moved[self._classes] = array
        return moved
