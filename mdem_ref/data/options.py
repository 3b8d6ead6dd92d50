"""How to read a file, and which of its columns to use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class DataOptions:
    class_column: str = "last"  # A name, a 1-based index, "first" or "last".
    ignore: tuple[str, ...] = ()
    encoding: str | None = None
