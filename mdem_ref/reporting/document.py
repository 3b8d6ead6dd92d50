"""What a command has to show, before any format is chosen. All text in it is plain text."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from mdem_ref.base.errors import DataError, plural

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Key = TypeVar("_Key")
_Titled = TypeVar("_Titled", "Table", "Chart")


class Best(str):
    """A cell that a format may set in bold."""


class BestMark(str):
    """A cell of marks that ends in "best". Formats with bold type leave that word out."""

    WORD = "best"


def beside_bold(cell: str) -> str:
    return cell.removesuffix(BestMark.WORD) if isinstance(cell, BestMark) else cell


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()
    text_columns: Sequence[int] = (0,)  # Set left. The others hold figures, and are set right.
    label: str = ""  # For LaTeX's \ref.
    is_matrix: bool = False  # Headings are names, and cells figures that may have an SD and a mark.
    totals: int = 0  # So many of the last rows sum up the others.
    # A heading's learner and filter, for a format that sets the one above the other.
    tiers: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    is_prose: bool = False  # Its cells are sentences, which plain text wraps even in a pipe.


@dataclass(frozen=True)
class Chart:
    """Drawn only on demand, so matplotlib is needed only then."""

    title: str
    draw: Callable[["Figure"], None]
    size: tuple[float, float] = (8.0, 4.5)  # Inches.
    note: str = ""  # How to read it.
    section: str = ""  # The HTML page folds the charts of a section away together.


@dataclass(frozen=True)
class Document:
    title: str
    tables: Sequence[Table]
    records: Sequence[dict[str, Any]] = ()  # For CSV and JSON: one per row, unrounded.
    # The rest is for the HTML report.
    conclusion: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    chart_notes: Sequence[str] = ()
    appendix: Sequence[Table] = ()
    rerun: str = ""

    def chart(self, words: str = "") -> Chart:
        """The first; or else the one with the shortest title that has all these words."""
        found = with_words(self.charts, words, "chart")
        return min(found, key=lambda each: len(each.title)) if words else found[0]


def with_words(items: Sequence[_Titled], words: str, kind: str) -> list[_Titled]:
    """Those whose titles have all these words."""
    found = [each for each in items if _words(str(words)) <= _words(each.title)]
    if not found:
        titles = [repr(each.title) for each in items]
        offered = ", ".join(titles[:20]) + " and more" * (len(titles) > 20)
        raise DataError(f"there is no such {kind}. This result has {offered or 'none'}.")
    return found


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def column_blocks(widths: Sequence[int], most: int, gap: int) -> list[list[int]]:
    """Splits a table's columns into runs no wider than `most`, each led by the first column."""
    blocks = [[0]]
    for column in range(1, len(widths)):
        if len(blocks[-1]) > 1 and sum(widths[c] + gap for c in blocks[-1]) + widths[column] > most:
            blocks.append([0])
        blocks[-1].append(column)
    return blocks


def fixed(value: float | None, decimals: int, missing: str = "n/a") -> str:
    if value is None or math.isnan(value):
        return missing
    return f"{value:z.{decimals}f}"


def p_value(value: float) -> str:
    return "< 0.0001" if value < 0.0001 else fixed(value, 4)


def brief(value: float | None) -> str:
    """About three significant digits and no exponent, for times and ratios of any size."""
    if value is None or not math.isfinite(value):
        return "n/a"
    if value == 0:
        return "0"
    if 0 < value < 0.00005:
        return "<0.0001"
    return fixed(value, min(4, max(0, 2 - math.floor(math.log10(abs(value))))))


def count(value: float) -> str:
    """A number of rows, which weights or a mean over repeats can make fractional."""
    return fixed(value, 2).rstrip("0").removesuffix(".")


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def over_datasets(names: Sequence[str]) -> str:
    return f"on {names[0]}" if len(names) == 1 else f"as a mean over {len(names)} datasets"


def grouped(pairs: Iterable[tuple[_Key, str]]) -> dict[_Key, list[str]]:
    """For each key, its distinct names, in the order met."""
    groups: dict[_Key, dict[str, None]] = {}
    for key, name in pairs:
        groups.setdefault(key, {})[name] = None
    return {key: list(names) for key, names in groups.items()}


def failures(cells: Iterable[tuple[str, str, str | None]], link: str = "on") -> list[str]:
    """From each cell's label, place and error: a line for each learner and cause."""
    places = grouped(((label, error), place) for label, place, error in cells if error)
    return [f"{label} failed {link} {in_words(at)}: {why}" for (label, why), at in places.items()]


def visible(text: str) -> str:
    """Control characters spelt out, so that a name can break no line and steer no terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def shortened(name: str, length: int = 40) -> str:
    """A name as a chart shows it. The middle goes, since a label ends in its filter's name."""
    half = length // 2
    return visible(name if len(name) <= length else f"{name[:half]}…{name[1 - half :]}")


def combined(documents: Mapping[str, Document]) -> Document:
    """One for many files, in which each table and each record names its file."""

    def named(part: str) -> list[Table]:
        return [
            table
            if table.title.startswith(name)
            else replace(table, title=f"{name}: {table.title}")
            for name, document in documents.items()
            for table in getattr(document, part)
        ]

    return Document(
        plural(len(documents), "file"),
        named("tables"),
        [{"file": name, **record} for name, each in documents.items() for record in each.records],
        [f"{name}: {text}" for name, each in documents.items() for text in each.conclusion],
        [chart for each in documents.values() for chart in each.charts],
        [note for each in documents.values() for note in each.chart_notes],
        named("appendix"),
    )
