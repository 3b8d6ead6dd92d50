"""IPPM and AutoIPPM as Filters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from mdem_ref.core.arrays import Bools
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.ippm.auto.estimator import AutoIPPM
from mdem_ref.ippm.estimator import IPPM
from mdem_ref.learners.protocol import Method

_IPPM_OPTIONS: dict[str, Callable[[str], Any]] = {
    "window": int,
    "admit": str,
    "neighbours": lambda text: None if text == "all" else int(text),
    "bins": int,
    "horizon": int,
    "min_class": int,
}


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
