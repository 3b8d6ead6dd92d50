"""The refusal of data that is too large for a method whose cost grows with attributes × classes."""

from mdem_ref.core.errors import DataError

_MOST_ATTRIBUTES = 10_000


def check_size(method: str, width: int, classes: int, most_classes: int, most_cells: int) -> None:
    """Raise DataError for too many attributes, classes, or cells: their product."""
    if width > _MOST_ATTRIBUTES:
        raise DataError(
            f"{method} takes at most {_MOST_ATTRIBUTES:,} attributes, not {width:,}. "
            "Leave some out."
        )
    if classes > (most := min(most_classes, most_cells // width)):
        raise DataError(
            f"with {width:,} attributes {method} takes at most {most:,} classes, "
            f"not {classes:,}. Check that the right column is the class."
        )
