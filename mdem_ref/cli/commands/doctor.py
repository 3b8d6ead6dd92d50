"""`mdem doctor`."""

import platform
import sys
from collections.abc import Iterator
from importlib import import_module, metadata

import typer

from mdem_ref import __version__
from mdem_ref.base.errors import EXTRAS, SetupError, has_extra, install_hint
from mdem_ref.cli.flags import Java

_BASE = ("numpy", "pandas", "scipy", "liac-arff", "chardet", "threadpoolctl", "typer", "rich")
_DISTRIBUTIONS = {"weka": "python-weka-wrapper3", "jpype": "jpype1", "sklearn": "scikit-learn"}
_BROKEN = "broken: "


def doctor(java: Java) -> None:
    """Show the versions, the Java in use, and which extras work."""
    findings = list(_findings())
    width = max(len(name) for name, _ in findings)
    for name, finding in findings:
        typer.echo(f"{name:<{width}}  {finding}")
    if any(finding.startswith(_BROKEN) for _, finding in findings):
        raise typer.Exit(1)


def _findings() -> Iterator[tuple[str, str]]:
    from mdem_ref.learners.registry import providers
    from mdem_ref.runtime.kernels import status

    yield "mdem-ref", __version__
    yield "Python", f"{platform.python_version()} ({sys.executable})"
    for name in _BASE:
        yield name, metadata.version(name)
    for extra in EXTRAS:
        yield f"extra {extra}", _extra(extra)
    yield "Kernels", status()
    for provider in providers():
        try:
            yield from provider.diagnose().items()
        except (SetupError, ImportError) as error:
            yield "Learners", f"{_BROKEN}{error}"


def _extra(extra: str) -> str:
    if not has_extra(extra):
        return f"not installed: {install_hint(extra)}"
    try:
        for module in EXTRAS[extra]:
            import_module(module)
    except Exception as error:
        return f"{_BROKEN}{error}"
    names = (_DISTRIBUTIONS.get(module, module) for module in EXTRAS[extra])
    return "ok: " + ", ".join(f"{name} {metadata.version(name)}" for name in names)
