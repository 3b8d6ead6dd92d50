"""The schemes of the Weka package, and the settings at which each is checked.

The filters get `-L 1`, since Python's `--filter` never refuses a fold.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError
from mdem_ref.base.labels import NO_LABEL
from mdem_ref.base.schema import Examples
from mdem_ref.learners.filters import FilterSpec
from weka_bridge.plugin import AUDIT_CLASS, AUTO_CLASS, IPPM_CLASS, MDEM_CLASS


@dataclass(frozen=True)
class Scheme:
    """A method that exists both in Python and in Java.

    Attributes:
        name: What the table calls its check.
        java_class: Its full name in Weka.
        settings: Weka's options for each spec that the registry reads.
        summary: Those settings in words, to follow "NAME runs".
    """

    name: str
    java_class: str
    settings: Mapping[str, str]
    summary: str


@dataclass(frozen=True)
class ClassifierScheme(Scheme):
    """A classifier whose cross-validated predictions must be equal in Python and in Java.

    Attributes:
        probabilities: Whether its class probabilities must agree too.
    """

    probabilities: bool = False


@dataclass(frozen=True)
class FilterScheme(Scheme):
    """A filter that must keep the same rows, of the whole file and of each training fold.

    The Java filter must pass a string attribute on, by which its rows are told apart.

    Attributes:
        before_mdem: The specs that are also checked inside FilteredClassifier.
        annotations: The columns that the Java filter must add under `-A annotate`, given a spec
            and the rows.
    """

    before_mdem: tuple[str, ...] = ()
    annotations: Callable[[str, Examples], Floats] | None = None


def _audit_findings(spec: str, rows: Examples) -> Floats:
    audit: Any = FilterSpec.parse(spec).start(rows.schema)
    found = audit.judge(rows)
    chances = np.where(rows.y == NO_LABEL, np.nan, found.p_wrong)
    suggested = np.where(found.suggested == NO_LABEL, np.nan, found.suggested)
    return np.column_stack([chances, suggested])


SCHEMES: list[ClassifierScheme | FilterScheme] = [
    ClassifierScheme(
        "AutoMDEM",
        AUTO_CLASS,
        {"mdem-auto": "", "mdem-auto half_life=500 sample_size=100": "-H 500 -N 100"},
        "at its defaults, and with a half-life and a small sample",
        probabilities=True,
    ),
    FilterScheme(
        "LabelAudit", AUDIT_CLASS, {"audit": "-L 1"}, "at its defaults", annotations=_audit_findings
    ),
    ClassifierScheme(
        "MDEM",
        MDEM_CLASS,
        {
            f"mdem{order}{ours}": f"-M {order}{theirs}"
            for order in (1, 2, 3, 4)
            for ours, theirs in ((" evolve=false", " -F"), ("", ""))
        },
        "at orders 1 to 4, frozen and evolving",
    ),
    FilterScheme(
        "IPPM",
        IPPM_CLASS,
        {
            "local": "-L 1 -M local",
            "global": "-L 1 -M global",
            # The short windows slide even on a few rows.
            "local window=20 min_class=2 admit=kept bins=4": (
                "-L 1 -M local -W 20 -C 2 -A kept -B 4"
            ),
            "global window=20 min_class=2 neighbours=5 horizon=30": (
                "-L 1 -M global -W 20 -C 2 -K 5 -H 30"
            ),
        },
        "with both memories, at its defaults and with a short window",
        before_mdem=("local", "global"),
    ),
]


def schemes_named(names: Sequence[str]) -> list[ClassifierScheme | FilterScheme]:
    """The schemes with these names, in any case of letters, or all if there are none."""
    known = {scheme.name.lower(): scheme for scheme in SCHEMES}
    for name in names:
        if name.lower() not in known:
            choices = ", ".join(scheme.name for scheme in SCHEMES)
            raise DataError(f"there is no scheme {name!r} to check. Choose from {choices}.")
    return [known[name] for name in dict.fromkeys(map(str.lower, names)) or known]
