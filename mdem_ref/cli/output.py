"""What a command shows: messages on standard error, and where its tables go."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import typer

from mdem_ref.base.errors import DataError, warn
from mdem_ref.base.options import Option, declared
from mdem_ref.batch.outputs import check_files
from mdem_ref.cli.flags import Group
from mdem_ref.reporting.charts import check_chart_file, save_chart
from mdem_ref.reporting.document import Document, failures, visible
from mdem_ref.reporting.formats import ENDINGS, choose_format, render
from mdem_ref.reporting.table_options import DEFAULT_OPTIONS, SUMMARIES, TableOptions
from mdem_ref.reporting.table_options import SHAPING as SHAPING
from mdem_ref.runtime.files import (
    StrPath,
    is_written_in_place,
    keep_private,
    shell_command,
    write_text,
)

# What a terminal would obey: all control characters but a tab and a line's end.
_CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def tell(message: str) -> None:
    with suppress(OSError):  # A log that is full or closed must not cost the results.
        sys.stderr.write("".join(f"{visible(line)}\n" for line in message.split("\n")))
        sys.stderr.flush()


def exit_if_any_failed(cells: Iterable[tuple[str, str, str | None]], *advice: str) -> None:
    """Names the failures and exits with 1, given each row's label, dataset and error."""
    if lines := failures(cells):
        tell("\n".join([*lines, *advice]))
        raise typer.Exit(1)


@dataclass(frozen=True)
class Destination:
    """A document's format and file, the file for one of its charts, and how to shape its tables."""

    format: str = "table"
    path: Path | None = None
    plot: Path | None = None
    tables: TableOptions = DEFAULT_OPTIONS
    chart: str = ""

    def check(self, inputs: Iterable[StrPath | None], *other_outputs: StrPath | None) -> None:
        """Refuses, before any work, outputs that cannot be written."""
        table = self.path or (None if "-" in other_outputs else "-")
        check_outputs(inputs, table, self.plot, *other_outputs)
        if self.plot:
            check_chart_file(self.plot)

    @property
    def needs_scores(self) -> bool:
        """Whether it may show ROC or reliability curves."""
        return self.format == "html" or bool(self.chart)

    def show(self, document: Document, *, aside: bool = False) -> None:
        """Writes the document and its plot. `aside` puts it on standard error, clear of data."""
        rerun = document.rerun or shell_command(["mdem", *sys.argv[1:]])
        text = render(replace(document, rerun=rerun), self.format)
        if self.path:
            write_text(self.path, text)
        elif aside:
            tell(text.rstrip())
        else:
            if on_terminal := sys.stdout.isatty():
                text = _CONTROLS.sub(lambda control: visible(control[0]), text)
            encoding = sys.stdout.encoding if on_terminal else "utf-8"
            sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
            sys.stdout.flush()  # A failure belongs in the summary.
        if self.plot:
            save_chart(document.chart(self.chart), self.plot)


def _destination(
    tables: TableOptions,
    format: Annotated[
        str | None,
        Option(f"One of {', '.join(ENDINGS)}. By default it follows the ending of -o.", "FORMAT"),
    ] = None,
    output: Annotated[Path | None, Option("Write to this file.", "FILE", short="-o")] = None,
    plot: Annotated[Path | None, Option("Draw the plot, as .png, .svg or .pdf.", "FILE")] = None,
    chart: Annotated[
        str, Option("For --plot: the chart of the HTML page whose title has these words.", "WORDS")
    ] = "",
) -> Destination:
    if chart and not plot:
        raise DataError("--chart chooses what --plot draws. Add --plot FILE.")
    path = None if output == Path("-") else output
    chosen = choose_format(format, path)
    if chosen in ("csv", "json"):
        for name in (name for name in (*SHAPING, *SUMMARIES) if getattr(tables, name)):
            warn(f"--{name} is for tables. {chosen.upper()} always holds every field.")
    elif tables.label and chosen != "latex":
        warn("--label is for LaTeX. Add --format latex, or -o with a name that ends in .tex.")
    return Destination(chosen, path, plot, tables, chart)


def output_flags(*offered: str) -> Group:
    """Annotates a Destination: --format, -o, and these of --plot, --chart and TableOptions."""
    return Group(_destination, without={"plot", "chart", *declared(TableOptions)} - {*offered})


def is_piped(*outputs: str | None) -> bool:
    """Whether data goes to standard output, so that a table has to go elsewhere."""
    return bool({"-", "/dev/stdout"} & {*outputs})


def check_outputs(
    inputs: Iterable[StrPath | None], *outputs: StrPath | None, saved: StrPath | None = None
) -> None:
    """Refuses outputs that would replace an input, a saved model or each other.

    Only a text may be "-". `saved` is the model or filter state that the job itself saves.
    From here on, the command's outputs are no more readable than these inputs.
    """
    # Standard input may be a redirected file, which no output may replace either.
    sources = ["/dev/stdin" if each == "-" else each for each in inputs if each]
    keep_private(sources)
    paths = [Path(each) for each in (*outputs, saved) if each is not None and each != "-"]
    if outputs.count("-") > 1:
        raise DataError("only one output can go to standard output.")
    if "-" in outputs:
        for source in filter(_is_standard_output, sources):
            raise DataError("standard output goes to this input. Send it elsewhere.", str(source))
        for path in (p for p in paths if _is_standard_output(p) and not is_written_in_place(p)):
            raise DataError("standard output goes to this output. Send it elsewhere.", str(path))
    if Path("-") in paths:
        raise DataError("only the table can go to standard output. Name a file, not -.")
    check_files(sources, paths, saved)


def _is_standard_output(name: StrPath) -> bool:
    """Whether standard output goes to this file, as after `>> name`."""
    with suppress(OSError):
        path = Path(name)
        return path.is_file() and os.path.samestat(path.stat(), os.fstat(sys.stdout.fileno()))
    return False
