"""Messages and progress, all on standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

import typer

from mdem_ref.reporting.document import failures, visible


def tell(message: str) -> None:
    with suppress(OSError):  # A log that is full or closed must not cost the results.
        sys.stderr.write("".join(f"{visible(line)}\n" for line in message.split("\n")))
        sys.stderr.flush()


def exit_if_any_failed(cells: Iterable[tuple[str, str, str | None]], *advice: str) -> None:
    """Names the failures and exits with 1, given each row's label, dataset and error."""
    if lines := failures(cells):
        tell("\n".join([*lines, *advice]))
        raise typer.Exit(1)


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yields a function to call with (done, total). The bar shows only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn(description, markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
