"""One column's declaration, as an ARFF header gives it."""

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["numeric", "nominal", "string", "date"]


@dataclass(frozen=True)
class Attribute:
    """A column's name and kind, with a nominal column's labels and a date's pattern."""

    name: str
    kind: Kind = "numeric"
    labels: tuple[Any, ...] = ()  # A file's are texts.
    date_format: str | None = None  # A Java SimpleDateFormat pattern.
    weight: float = 1.0
    # A numeric type as the header spells it, such as "integer [0,8]".
    declared_as: str = field(default="numeric", compare=False, repr=False)
