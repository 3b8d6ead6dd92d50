"""The options of jobs that nobody watches: a summary, strictness, and many files at once."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from mdem_ref.base.errors import DataError, note, plural
from mdem_ref.base.options import Option
from mdem_ref.batch.log import FORESEEN, Entry, JobLog
from mdem_ref.batch.outputs import check_distinct
from mdem_ref.cli.flags import Group
from mdem_ref.cli.output import exit_if_any_failed, tell
from mdem_ref.io.formats import DATA_ENDINGS, FORMATS, parquet_parts, without_gz
from mdem_ref.reporting.document import Document, combined
from mdem_ref.runtime.files import check_output, keep_private, shell_command, write_text
from mdem_ref.runtime.signals import on_forced_exit

if TYPE_CHECKING:
    from mdem_ref.evaluation.results import LearnerResult

T = TypeVar("T")


@contextmanager
def _logged(
    summary: Annotated[
        Path | None, Option("Write the job's counts and messages as JSON.", "FILE")
    ] = None,
    strict: Annotated[bool, Option("Make a warning an error.")] = False,
) -> Iterator[JobLog]:
    log, code = JobLog(strict, summary), 0
    if summary:
        _check_summary(summary, log)

    def write_summary(code: int) -> None:
        if path := log.summary_file:
            write_text(path, log.summary(shell_command(["mdem", *sys.argv[1:]]), code))

    def write_from_other_thread() -> None:
        keep_private([*filter(os.path.isfile, sys.argv[2:]), *log.files])  # Each thread's own.
        write_summary(log.stop(KeyboardInterrupt()))

    with on_forced_exit(write_from_other_thread):
        try:
            with log.listening():
                yield log
            if log.failed:
                tell(f"{len(log.failed):,} of {plural(len(log.files), 'file')} failed.")
                raise typer.Exit(1)
        except typer.Exit as ending:
            code = ending.exit_code
            raise
        except BaseException as error:
            code = log.stop(error)
            if isinstance(error, FORESEEN):
                raise
            raise DataError(str(log.job.error)) from error  # Typer has its own codes for some.
        finally:
            write_summary(code)


def _check_summary(summary: Path, log: JobLog) -> None:
    """Refuses a summary that would replace another file, as it is written whatever happens."""
    if summary == Path("-"):
        raise DataError("the summary is kept in a file. Name one, such as --summary job.json.")
    check_output(summary)
    log.check_summary_spares(
        re.sub(r"^(--[^=]*=?|-o)", "", word)
        for before, word in pairwise(sys.argv[1:])
        if before != "--summary" and not word.startswith("--summary=")
    )
    if summary.is_file() and summary.stat().st_size:
        with summary.open("rb") as stream:
            if b'"command"' not in stream.read(20):
                raise DataError("this file is not a summary. Choose another name.", str(summary))


Log = Annotated[JobLog, Group(_logged)]


class Files:
    """The files that a command was given. If they are many, a bad one does not stop the others."""

    def __init__(self, given: Sequence[str], log: JobLog) -> None:
        self.names = list(dict.fromkeys(name for each in given for name in _expanded(each)))
        self.many = len(given) > 1 or self.names != list(given)
        self._log = log
        self._in_folders: list[Path] = []  # The outputs that were given names so far.

    def outputs(self, output: str | None, ending: str | None) -> dict[str, str | None]:
        """Each file's output. For many files `output` is a folder, which is made if need be.

        An output is named after its file, with `ending` in place of its own if one is given.
        """
        if output is None or not (self.many or Path(output).is_dir() or output.endswith("/")):
            return dict.fromkeys(self.names, output)
        folder = Path(output)
        if (
            output == "-"
            or folder.is_file()
            or (folder.suffix in DATA_ENDINGS and not folder.exists())
        ):
            raise DataError(
                "each of these files gets an output of its own. Name a folder for them."
            )
        if "-" in self.names:
            raise DataError(
                "standard input has no name for its output. Give it alone, with a file."
            )
        if any(Path(name).resolve().parent == folder.resolve() for name in self.names):
            raise DataError("this folder holds an input. Name another for the outputs.", output)
        names = {name: _renamed(Path(name), ending) for name in self.names}
        uses = Counter(each.lower() for each in names.values())
        for source in (source for source in names if uses[names[source].lower()] > 1):
            names[source] = Path(source).name + Path(names[source]).suffix  # As in a.arff.csv.
        for name, count in Counter(each.lower() for each in names.values()).items():
            if count > 1:
                raise DataError(f"two outputs would be named {name}. Do one folder at a time.")
        self._in_folders += (folder / name for name in names.values())
        check_distinct(self._in_folders)
        self._log.check_summary_spares(self._in_folders)
        folder.mkdir(parents=True, exist_ok=True)
        return {source: str(folder / name) for source, name in names.items()}

    def each(self, work: Callable[[str, Entry], T], keep_going: bool | None = None) -> dict[str, T]:
        """What `work` gives for each file on which it does not fail."""
        results = {}
        for name in self.names:
            with self._log.file(
                name, keep_going=self.many if keep_going is None else keep_going
            ) as entry:
                results[name] = work(name, entry)
            if entry.error:
                results.pop(name, None)
                report_failure(name, entry.error)
        return results

    def document(self, work: Callable[[str, Entry], Document]) -> Document:
        """The one file's document, or those of many as one."""
        documents = self.each(work)
        return combined(documents) if self.many else documents[self.names[0]]


def report_failure(name: str, error: str) -> None:
    tell(f"Error: {error}" if name in error else f"Error: {name}: {error}")


def row_counts(rows: Sequence["LearnerResult"]) -> dict[str, Any]:
    """For the summary of a job that makes a table."""
    failed = [{**row.identity(), "error": row.error} for row in rows if row.error]
    classes = {row.dataset: row.class_column or None for row in rows}
    return {"results": len(rows) - len(failed), "failures": failed, "class_columns": classes}


def finish(log: JobLog, rows: Sequence["LearnerResult"]) -> None:
    """Ends a job that made a table: logs its counts, and exits with 1 if a learner failed."""
    log.job.counts |= row_counts(rows)
    exit_if_any_failed((row.label, row.dataset, row.error) for row in rows)


def _expanded(name: str) -> list[str]:
    if name == "-" or not Path(name).is_dir() or parquet_parts(name):
        return [name]
    # A name that starts with ~$ is Excel's mark that a workbook is open.
    paths = sorted(p for p in Path(name).iterdir() if not p.name.startswith((".", "~$")))
    named = {p for p in paths if p.name.lower().removesuffix(".gz").endswith(DATA_ENDINGS)}
    found = [p for p in paths if (parquet_parts(p) if p.is_dir() else p in named)]
    if not found:
        raise DataError(f"no file in this folder ends in {', '.join(DATA_ENDINGS)}.", name)
    if others := [p.name for p in paths if p not in found]:
        shown = ", ".join(others[:5]) + ", ..." * (len(others) > 5)
        note(f"not taken for data, and left out: {shown}", name)
    return list(map(str, found))


def _renamed(source: Path, ending: str | None) -> str:
    plain = without_gz(source)
    if ending is None and plain.suffix.lower().removeprefix(".") in FORMATS:
        return source.name
    return f"{plain.stem}.{(ending or 'csv').lower().removeprefix('weka-')}"
