"""What other packages add through entry points."""

from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from mdem_ref.base.errors import warn


def plugins(kind: str) -> Iterator[Any]:
    """What the entry point group `mdem_ref.KIND` names, each loaded only when it is reached."""
    entries = entry_points(group=f"mdem_ref.{kind}")
    # The Weka bridge comes first, so that a later install cannot take over one of its names.
    for entry in sorted(entries, key=lambda entry: (entry.name != "weka", entry.name)):
        try:
            loaded = entry.load()
        except Exception as error:  # Another package's fault must not hide the rest.
            warn(
                f"the {kind} of {entry.value} are left out, as it does not load "
                f"({type(error).__name__}: {error}). Reinstall or remove its package."
            )
        else:
            yield loaded


def plugin_version(given: object) -> str:
    """Its own `version`, or else that of the plug-in package that has its class, or else ""."""
    home = type(given).__module__.partition(".")[0]
    return str(getattr(given, "version", None) or _package_version(home))


@cache
def _package_version(home: str) -> str:
    """Of the other package with entry points of ours that has this top module, or else ""."""
    versions = (
        f"{entry.dist.name} {entry.dist.version}"
        for kind in ("learners", "filters", "splits")
        for entry in entry_points(group=f"mdem_ref.{kind}")
        if entry.dist and entry.module.partition(".")[0] == home
    )
    return "" if home in ("mdem_ref", "weka_bridge") else next(versions, "")
