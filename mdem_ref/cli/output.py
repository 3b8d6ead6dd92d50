"""The options of every command that prints tables, and the printing."""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.cli.console import tell
from mdem_ref.cli.groups import Group
from mdem_ref.core.errors import DataError, warn
from mdem_ref.core.files import StrPath, check_output, write_text
from mdem_ref.core.shell import shell_command
from mdem_ref.reporting.document import Document, visible
from mdem_ref.reporting.formats import ENDINGS, choose_format, render
from mdem_ref.reporting.table_options import TableOptions

# What a terminal would obey: all control characters but a tab and a line's end.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


@dataclass(frozen=True)
class Destination:
    format: str = "table"
    path: Path | None = None

    def check(self, inputs: Iterable[StrPath], *other_outputs: Path | None) -> None:
        """Refuses, before any work, outputs that would replace an input or each other."""
        inputs, seen = list(inputs), set()
        for path in filter(None, [self.path, *other_outputs]):
            if path == Path("-"):
                raise DataError("only the table can go to standard output. Name a file, not -.")
            check_output(path, inputs)
            if path.resolve() in seen:
                raise DataError("two outputs have this name. Give each its own.", str(path))
            seen.add(path.resolve())

    def check_layout(self, layout: TableOptions) -> None:
        """Warns of options that this format has no use for."""
        if self.format in ("csv", "json"):
            shaping = ("columns", "caption", "label", "sd", "mean")
            for name in (name for name in shaping if getattr(layout, name)):
                warn(f"--{name} is for tables. {self.format.upper()} always holds every field.")
        elif layout.label and self.format != "latex":
            warn("--label is for LaTeX. Add --format latex, or -o with a name that ends in .tex.")

    def show(self, document: Document, *, aside: bool = False) -> None:
        """`aside` is for a command whose standard output holds data."""
        rerun = document.rerun or shell_command(["mdem", *sys.argv[1:]])
        text = render(replace(document, rerun=rerun), self.format)
        if self.path:
            write_text(self.path, text)
        elif aside:
            tell(text.rstrip())
        elif sys.stdout.isatty():
            text = _CONTROLS.sub(lambda control: visible(control[0]), text)
            sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
        else:
            sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))


def _destination(
    format_name: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="FORMAT",
            help=f"One of {', '.join(ENDINGS)}. By default it follows the ending of --output.",
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to this file.")
    ] = None,
) -> Destination:
    path = None if output == Path("-") else output
    return Destination(choose_format(format_name, path), path)


Output = Annotated[Destination, Group(_destination)]
