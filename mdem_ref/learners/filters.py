"""From a filter as typed, such as "local" or "global admit=kept", to a Filter."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Bools
from mdem_ref.base.errors import DataError, did_you_mean
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.specs import DEFAULT_WINDOW, parse_settings, split_spec
from mdem_ref.learners.audit import METHOD as AUDIT
from mdem_ref.learners.protocol import Filter, Method
from mdem_ref.methods.auto_ippm.estimator import AutoIPPM
from mdem_ref.methods.ippm.estimator import IPPM
from mdem_ref.runtime.extras import plugins

_IPPM_OPTIONS: dict[str, Callable[[str], Any]] = {
    "window": int,
    "admit": str.lower,
    "neighbours": lambda text: None if text.lower() == "all" else int(text),
    "bins": int,
    "horizon": int,
    "min_class": int,
}

NO_FILTER = "none"


@dataclass(frozen=True)
class EstimatorFilter:
    """One of our filtering estimators, given rows as learners are."""

    estimator: IPPM | AutoIPPM

    def keep(self, rows: Examples) -> Bools:
        return self.estimator.filter(rows.X, rows.labels)


def _method(
    name: str, estimator: Callable[..., Any], options: Mapping[str, Callable[[str], Any]]
) -> Method:
    def create(schema: Schema, **settings: Any) -> EstimatorFilter:
        return EstimatorFilter(estimator(**settings, **schema.declared))

    return Method(name, create, options, estimator)


IPPM_FILTERS = (
    _method("local", partial(IPPM, memory="local"), _IPPM_OPTIONS),
    _method("global", partial(IPPM, memory="global"), _IPPM_OPTIONS),
    _method("auto", AutoIPPM, {"window": int}),
)


class _KeepAll:
    def keep(self, rows: Examples) -> Bools:
        return np.ones(len(rows), dtype=np.bool_)


OWN_FILTERS = (Method(NO_FILTER, lambda schema: _KeepAll()), *IPPM_FILTERS, AUDIT)


def find_filter(name: str) -> Method:
    """Our own come first. Others are found through the `mdem_ref.filters` entry point group."""
    known = []
    for methods in (OWN_FILTERS, plugins("filters")):
        for method in methods:
            if method.name.lower() == name.lower():
                return method
            known.append(method.name)
    raise DataError(
        f"there is no filter {name!r}.{did_you_mean(name, known)} Use one of {', '.join(known)}."
    )


@dataclass(frozen=True)
class FilterSpec:
    """A filter with its options. It holds plain values alone, so it can be sent to a worker."""

    name: str = NO_FILTER  # For tables: the kind, and any options as typed.
    kind: str = NO_FILTER
    typed: tuple[tuple[str, Any], ...] = ()
    window: int | None = None  # The job's, if the filter takes one and none was typed.

    @classmethod
    def parse(cls, spec: str, window: int = DEFAULT_WINDOW) -> Self:
        name, options = split_spec(spec)
        method = find_filter(name)
        readers = method.options or {}
        typed = parse_settings(f"the filter {method.name}", options, readers)
        own = window if "window" in readers and "window" not in typed else None
        return cls(" ".join([method.name, *options]), method.name, tuple(typed.items()), own)

    def with_window(self, window: int) -> Self:
        return self if self.window is None else replace(self, window=window)

    @property
    def method(self) -> Method:
        return find_filter(self.kind)

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.typed) | ({} if self.window is None else {"window": self.window})

    def build(self) -> Any:
        """A fresh estimator that can be saved, or None if the filter has no such thing."""
        estimator = self.method.estimator
        return estimator(**self.settings) if estimator else None

    def start(self, schema: Schema) -> Filter:
        """A fresh filter for rows of this schema."""
        started: Filter = self.method.create(schema, **self.settings)
        return started


def verdicts(row_filter: Filter, rows: Examples) -> Bools:
    """Whether the filter keeps each row. Any answer but a mask, as from a plug-in, is refused."""
    keep = np.asarray(row_filter.keep(rows))
    if keep.shape != (len(rows),) or (len(rows) and keep.dtype != bool):
        raise DataError("the filter did not answer True or False for each row.")
    return keep.astype(bool, copy=False)
