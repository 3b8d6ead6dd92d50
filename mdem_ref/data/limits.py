"""Bounds far above real use. Past one, a job is refused before the memory is taken."""

MAX_LINE_BYTES = 32 * 2**20
MAX_ATTRIBUTES = 100_000
MAX_LABELS = 100_000
MAX_INFERRED_LABELS = 1000  # An undeclared column with more distinct texts is a string column.
# For a file that is held whole, with sparse rows made dense: 4 GB of numbers.
MAX_CELLS_IN_MEMORY = 500_000_000
MAX_SPARSE_CELLS_IN_MEMORY = 100_000_000

CHUNK_ROWS = 20_000
CHUNK_CELLS = 1_000_000


def rows_per_chunk(wanted: int, columns: int) -> int:
    """Wide data comes in fewer rows, so that a chunk's memory stays bounded."""
    return max(1, min(wanted, CHUNK_CELLS // max(columns, 1)))
