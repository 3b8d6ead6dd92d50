"""Bounds far above real use. Past one, a job is refused before the memory is taken."""

from mdem_ref.base.errors import DataError
from mdem_ref.base.sparse import MOST_DENSE_CELLS

MAX_LINE_BYTES = 32 * 2**20
MAX_LINES_IN_A_CELL = 1000
MAX_ATTRIBUTES = 100_000
MAX_LABELS = 100_000
MAX_LABEL_CHARACTERS = 2**24  # An undeclared column past either of these is a string column.
MANY_LABELS = 1000  # So is one with more than this, unless they are short and repeat.
# For a file that is held whole, with sparse rows made dense: 4 GB of numbers.
MAX_CELLS_IN_MEMORY = 500_000_000
MAX_SPARSE_CELLS_IN_MEMORY = MOST_DENSE_CELLS
MAX_SHEET_CELLS = 50_000_000  # Each takes about 100 bytes while the sheet is read.
CELLS_TO_COUNT_AHEAD = 20_000_000  # With so many held, the remaining rows are counted first.

CHUNK_ROWS = 20_000
LARGE_CHUNK_ROWS = 80_000  # Quicker, where rows are held anyway or no cell's text is kept.
CHUNK_CELLS = 1_000_000
CHUNK_BYTES = 2**24  # A chunk ends with the line that passes this.
MAX_HELD_BYTES = 2**27  # Past this, the second pass over a table reads it again.
_FEWEST_ROWS = 100  # With fewer, the cost of each column would swamp that of the cells.


def check_size(cells: int, sparse: bool, source: str | None) -> None:
    """For a file that will be held whole."""
    limit = MAX_SPARSE_CELLS_IN_MEMORY if sparse else MAX_CELLS_IN_MEMORY
    if cells > limit:
        raise DataError(
            f"{'made dense, ' if sparse else ''}it has more than {limit:,} cells, the limit for a "
            "file held in memory. predict, clean, stream, and train with an mdem learner, take any "
            "number of rows.",
            source,
        )


def rows_per_chunk(wanted: int, columns: int) -> int:
    """Wide data comes in fewer rows, so that a chunk's memory stays bounded."""
    return max(1, min(wanted, max(CHUNK_CELLS // max(columns, 1), _FEWEST_ROWS)))
