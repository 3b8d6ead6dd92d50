"""One module a format, each with `render(document) -> str`."""

from importlib import import_module
from pathlib import Path

from mdem_ref.base.errors import DataError, did_you_mean, option
from mdem_ref.reporting.document import Document

ENDINGS = {
    "table": (".txt",),
    "csv": (".csv",),
    "json": (".json",),
    "markdown": (".md", ".markdown"),
    "latex": (".tex",),
    "html": (".html", ".htm"),
}


def choose_format(name: str | None, output: Path | None) -> str:
    """The format that is named, or else the one that the output's ending implies."""
    choices = ", ".join(ENDINGS)
    if name is not None:
        if name.lower() not in ENDINGS:
            raise DataError(
                f"there is no format {name!r}.{did_you_mean(name, ENDINGS)} Use one of {choices}."
            )
        return name.lower()
    if output is None or not output.suffix:
        return "table"
    for known, endings in ENDINGS.items():
        if output.suffix.lower() in endings:
            return known
    usable = ", ".join(endings[0] for endings in ENDINGS.values())
    raise DataError(
        f"its ending implies no format of a report. End the name in one of {usable}, or add "
        f"{option('format')}: {choices}.",
        str(output),
    )


def render(document: Document, name: str) -> str:
    return str(import_module(f"{__name__}.{name}").render(document))
