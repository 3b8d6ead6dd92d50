"""From a filter as typed, such as "local" or "global admit=kept", to a Filter."""

import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Bools
from mdem_ref.base.errors import DataError, did_you_mean
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.specs import DEFAULT_WINDOW, parse_settings, split_spec
from mdem_ref.learners.audit import METHOD as AUDIT
from mdem_ref.learners.audit import LabelAudit
from mdem_ref.learners.classic_filters import CLASSIC_FILTERS
from mdem_ref.learners.protocol import Filter, Method
from mdem_ref.learners.registry import name_of, provided_filters
from mdem_ref.learners.scikit import SamplerFilter
from mdem_ref.methods.audit import LEARNER as AUDIT_LEARNER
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
_NAMED = re.compile(r"\s*([^\s=]+)\s*=\s*(\S.*)", re.DOTALL)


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


OWN_FILTERS = (Method(NO_FILTER, lambda schema: _KeepAll()), *IPPM_FILTERS, AUDIT, *CLASSIC_FILTERS)


def find_filter(name: str) -> Method:
    """The filter of this name: our own, one of the `mdem_ref.filters` group, or a provider's."""
    known = []
    for method in chain(OWN_FILTERS, plugins("filters")):
        if method.name.lower() == name.lower():
            return method
        known.append(method.name)
    provided = provided_filters()
    matches = [each for each in provided if f".{each.name}".lower().endswith(f".{name.lower()}")]
    if len(matches) > 1:
        names = " or ".join(method.name for method in matches)
        raise DataError(f"{name} could be {names}. Give the full name.")
    if matches:
        return matches[0]
    hint = did_you_mean(name, [*known, *(each.name.rpartition(".")[2] for each in provided)])
    raise DataError(
        f"there is no filter {name!r}.{hint} Use one of {', '.join(known)}, or with the weka "
        "extra one of Weka's instance filters."
    )


def _spec_of(estimator: IPPM | AutoIPPM) -> str:
    """The spec that builds a fresh estimator with these parameters."""
    method = find_filter(estimator.memory if isinstance(estimator, IPPM) else "auto")
    given, usual = vars(estimator), vars(type(estimator)())
    changed = [key for key in method.options or () if key == "window" or given[key] != usual[key]]
    return " ".join([method.name, *(f"{key}={given[key]}" for key in changed)])


@dataclass(frozen=True)
class FilterSpec:
    """A filter with its options. One that was typed holds plain values, to be sent to a worker."""

    name: str = NO_FILTER  # For tables.
    kind: str = NO_FILTER
    text: str = NO_FILTER  # The kind, and any options as typed.
    typed: tuple[tuple[str, Any], ...] = ()
    window: int | None = None  # The job's, if the filter takes one and none was typed.
    given: Any = field(default=None, compare=False)  # A user's object, which each fold copies.

    @classmethod
    def of(cls, given: Any, name: str | None = None, window: int = DEFAULT_WINDOW) -> Self:
        """From a spec, "NAME=SPEC", one of our estimators, a sampler, or an object with `keep`."""
        if isinstance(given, type):
            raise DataError(f"{given.__name__} is a class. Pass an object: {given.__name__}().")
        if isinstance(given, IPPM | AutoIPPM):
            spec = cls.parse(_spec_of(given))
        elif hasattr(given, "fit_resample") or hasattr(given, "keep"):
            text = name_of(given)
            own = given if hasattr(given, "keep") else SamplerFilter(given, text)
            spec = cls(text, text, text, given=own)
        else:
            if name is None and (named := _NAMED.fullmatch(str(given))):
                name, given = named.groups()
            spec = cls.parse(given, window)
        if name is not None and (str(name).lower() == NO_FILTER) != (spec.kind == NO_FILTER):
            raise DataError(f"{NO_FILTER!r} stands for no filter, which has no other name.")
        return spec if name is None or spec.kind == NO_FILTER else replace(spec, name=str(name))

    @classmethod
    def parse(cls, spec: str, window: int = DEFAULT_WINDOW) -> Self:
        name, options = split_spec(spec)
        method = find_filter(name)
        if (readers := method.options) is None:
            return cls(spec.strip(), method.name, spec.strip(), (("words", tuple(options)),))
        typed = parse_settings(f"the filter {method.name}", options, readers)
        own = window if "window" in readers and "window" not in typed else None
        text = " ".join([method.name, *options])
        return cls(text, method.name, text, tuple(typed.items()), own)

    def with_window(self, window: int) -> Self:
        return self if self.window is None else replace(self, window=window)

    @property
    def method(self) -> Method:
        if self.given is None:
            return find_filter(self.kind)
        if isinstance(self.given, SamplerFilter | LabelAudit):  # They keep no state.
            return Method(self.kind, lambda schema: self.given, needs_all_rows=True)
        return Method(self.kind, lambda schema: deepcopy(self.given))

    @property
    def learners(self) -> list[str]:
        """The specs of the learners that one of our filters judges by."""
        one = self.settings.get("learner", AUDIT_LEARNER if self.kind == AUDIT.name else None)
        return [one] if one else list(self.settings.get("learners", ()))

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
