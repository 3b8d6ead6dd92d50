"""What a filter did to each class."""

from mdem_ref.core.wording import plural
from mdem_ref.jobs.clean import ClassTally, Cleaning
from mdem_ref.reporting.document import Document, Table, fixed

_SMALL_FILE = 10_000


def class_row(tally: ClassTally, third: str) -> tuple[str, ...]:
    """A class's cells in the tables of `clean` and `audit`, which differ in the third."""
    return tally.label, f"{tally.rows:,}", third, f"{tally.rejected:,}", fixed(100 * tally.loss, 1)


def cleaning_document(cleaning: Cleaning) -> Document:
    tallies, rejected = list(cleaning.tallies), cleaning.rejected
    title = (
        f"Filter {cleaning.spec}: {cleaning.rows - rejected:,} of "
        f"{plural(cleaning.rows, 'row')} kept, {rejected:,} rejected"
    )
    if unlabelled := cleaning.rows - sum(tally.rows for tally in tallies):
        tallies.append(ClassTally("(no class)", unlabelled, 0))
    rows = [class_row(tally, f"{tally.rows - tally.rejected:,}") for tally in tallies]
    notes = []
    if (rate := cleaning.noise_rate) is not None:
        notes.append(
            f"Estimated noise rate: {rate:.1%} of the labels, going by the latest rows. "
            "Classes that overlap raise this figure."
        )
    if cleaning.rows < _SMALL_FILE:
        notes.append(
            "A one-pass filter misses many wrong labels in a file this small. "
            "mdem audit judges each row by the whole file, and ranks them."
        )
    header = "Class", "Rows", "Kept", "Rejected", "Rejected %"
    return Document(title, [Table(title, header, rows, notes)])
