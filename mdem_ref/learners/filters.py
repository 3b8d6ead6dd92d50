"""From a filter as typed, such as "local" or "global admit=kept", to an IPPM."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from mdem_ref.core.arrays import Bools
from mdem_ref.core.errors import DataError, did_you_mean
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.learners.settings import parse_settings, split_spec

if TYPE_CHECKING:
    from mdem_ref.ippm.auto.estimator import AutoIPPM
    from mdem_ref.ippm.estimator import IPPM

NO_FILTER = "none"
DEFAULT_WINDOW = 1000

_IPPM_OPTIONS: dict[str, Callable[[str], Any]] = {
    "window": int,
    "admit": str,
    "neighbours": lambda text: None if text == "all" else int(text),
    "bins": int,
    "horizon": int,
    "min_class": int,
}
_OPTIONS: dict[str, dict[str, Callable[[str], Any]]] = {
    NO_FILTER: {},
    "local": _IPPM_OPTIONS,
    "global": _IPPM_OPTIONS,
    "auto": {"window": int},
}


@dataclass(frozen=True)
class FilterSpec:
    name: str = NO_FILTER  # For tables: the kind, and any options as typed.
    kind: str = NO_FILTER
    settings: tuple[tuple[str, Any], ...] = ()

    @classmethod
    def parse(cls, spec: str, window: int = DEFAULT_WINDOW) -> "FilterSpec":
        name, options = split_spec(spec)
        if (kind := name.lower()) not in _OPTIONS:
            raise DataError(
                f"there is no filter {name!r}.{did_you_mean(name, _OPTIONS)} "
                f"Use one of {', '.join(_OPTIONS)}."
            )
        settings = parse_settings(f"the filter {kind}", options, _OPTIONS[kind])
        if kind == NO_FILTER:
            return cls()
        settings.setdefault("window", window)
        return cls(" ".join([kind, *options]), kind, tuple(sorted(settings.items())))

    def build(self, **columns: Any) -> "IPPM | AutoIPPM | None":
        """A fresh filter, given any of the estimators' `classes` and `nominal`."""
        if self.kind == NO_FILTER:
            return None
        if self.kind == "auto":
            from mdem_ref.ippm.auto.estimator import AutoIPPM

            return AutoIPPM(**dict(self.settings), **columns)
        from mdem_ref.ippm.estimator import IPPM

        return IPPM(memory=self.kind, **dict(self.settings), **columns)

    def start(self, schema: Schema) -> "RowFilter":
        return RowFilter(self.build(classes=range(len(schema.classes)), nominal=schema.nominal))


@dataclass(frozen=True)
class RowFilter:
    estimator: "IPPM | AutoIPPM | None"

    def keep(self, rows: Examples) -> Bools:
        if self.estimator is None:
            return np.ones(len(rows), dtype=np.bool_)
        return self.estimator.filter(rows.X, rows.labels)
