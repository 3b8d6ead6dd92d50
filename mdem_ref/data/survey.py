"""Whether a column holds class codes or row ids, found chunk by chunk in bounded memory."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats

MAX_CLASS_CODES = 30
_ID_SAMPLE = 1000
_ROWS_TO_TELL_AN_ID = 20
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|(row|record|case|sample|serial)[\W_]?(id|no|nr|number)\.?"
    r"|row|row[\W_]?names?|index|idx|no\.?|nr\.?|#|unnamed: 0)|.*[a-z](Id|ID)"
)


@dataclass
class Survey:
    """Fed a column's numbers, or the indices of its labels."""

    is_text: bool = False
    rows: int = 0
    whole: bool = True
    counts_rows: bool = True  # It runs 0, 1, 2, ... or 1, 2, 3, ...
    codes: list[float] = field(default_factory=list)  # The first distinct values.
    sample: list[float] = field(default_factory=list)

    def add(self, values: Floats) -> None:
        self.sample += values[: _ID_SAMPLE - len(self.sample)].tolist()
        if self.counts_rows and len(values):
            expected = self.sample[0] + self.rows + np.arange(len(values))
            self.counts_rows = self.sample[0] in (0, 1) and bool((values == expected).all())
        self.rows += len(values)
        if self.whole:
            known = values[~np.isnan(values)]
            self.whole = bool((np.isfinite(known) & (known == np.floor(known))).all())
            if len(self.codes) <= MAX_CLASS_CODES:
                found = pd.unique(known)[: MAX_CLASS_CODES + 1].tolist()
                self.codes = list(dict.fromkeys(self.codes + found))

    @property
    def holds_codes(self) -> bool:
        return self.whole and 0 < len(self.codes) <= MAX_CLASS_CODES

    def is_row_id(self, name: str) -> bool:
        """Sorted or distinct numbers are not enough: years and timestamps are both."""
        distinct = len({value for value in self.sample if not np.isnan(value)})
        if self.whole and _ID_NAME.fullmatch(name):
            return distinct > 2 and distinct >= 0.9 * len(self.sample)
        if self.rows < _ROWS_TO_TELL_AN_ID:
            return False
        return distinct == len(self.sample) if self.is_text else self.counts_rows
