"""One column's declaration, as an ARFF header gives it."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["numeric", "nominal", "string", "date"]


@dataclass(frozen=True)
class Attribute:
    name: str
    kind: Kind = "numeric"
    labels: tuple[str, ...] = ()
    date_format: str | None = None  # A Java SimpleDateFormat pattern.
    weight: float = 1.0
