"""The options of the `reproduce` commands, whose results are tables and several charts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.cli.groups import Group
from mdem_ref.cli.output import Destination
from mdem_ref.core.errors import DataError, has_extra, install_hint, warn
from mdem_ref.core.files import check_output
from mdem_ref.reporting.charts.drawing import save_chart
from mdem_ref.reporting.document import Document
from mdem_ref.reporting.formats import ENDINGS, choose_format

_FILES = {"html": "report.html", "csv": "results.csv"}


@dataclass(frozen=True)
class FolderDestination:
    """Standard output and a folder; or, as for other commands, one file named by its ending."""

    tables: Destination
    folder: Path | None

    def check(self, source: str) -> None:
        self.tables.check([source])
        if self.folder is None:
            return
        if self.folder.is_file():
            raise DataError("this is a file. Name a folder for the results.", str(self.folder))
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in _FILES.values():
            check_output(self.folder / name, [source])
        if not has_extra("report"):
            warn(f"the charts are left out. For the report extra, {install_hint('report')}.")

    def show(self, document: Document, chart_names: list[str]) -> None:
        """`chart_names` are the charts' file names, with no ending."""
        if self.folder is not None:
            for format_name, name in _FILES.items():
                Destination(format_name, self.folder / name).show(document)
            if has_extra("report"):
                for chart, name in zip(document.charts, chart_names, strict=True):
                    save_chart(chart, self.folder / f"{name}.png")
        self.tables.show(document)


def _folder_destination(
    format_name: Annotated[
        str | None,
        typer.Option("--format", metavar="FORMAT", help=f"One of {', '.join(ENDINGS)}."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="DIR",
            help="Also write report.html, results.csv and the charts to this folder. "
            "A name with a format's ending, such as paper.html, is one file.",
        ),
    ] = None,
) -> FolderDestination:
    if output and any(output.suffix.lower() in endings for endings in ENDINGS.values()):
        return FolderDestination(Destination(choose_format(format_name, output), output), None)
    return FolderDestination(Destination(choose_format(format_name, None)), output)


FolderOutput = Annotated[FolderDestination, Group(_folder_destination)]
