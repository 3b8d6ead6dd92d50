"""Whether a column holds class codes, row ids or free text, found in bounded memory."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats

MAX_CLASS_CODES = 30
UNNAMED_INDEX = "Unnamed: 0"  # As pandas calls a first column that has no name.
_ID_SAMPLE = 1000
_ROWS_TO_TELL_AN_ID = 20
_WORDS_OF_A_SENTENCE = 3
_ID_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*|(row|record|case|sample|serial)[\W_]?(id|no|nr|number)\.?"
    r"|row|row[\W_]?names?|index|idx|no\.?|nr\.?|#)|.*[a-z](Id|ID)"
)


@dataclass
class Survey:
    """What is known of a whole column. `add` takes its numbers, or the indices of its labels."""

    is_text: bool = False
    rows: int = 0
    whole: bool = True
    rises: bool = True  # Followed only while it is whole.
    last: float = -1.0
    codes: list[float] = field(default_factory=list)  # The first distinct values.
    spellings: dict[float, str] = field(default_factory=dict)  # Of codes such as 01.
    sample: list[float] = field(default_factory=list)

    def add(self, values: Floats) -> None:
        if not len(values):
            return
        self.sample += values[: _ID_SAMPLE - len(self.sample)].tolist()
        first = values.item(0)  # It settles most columns at once, and wide data has many.
        self.whole = self.whole and (first.is_integer() or math.isnan(first))
        self.rises = self.rises and self.whole and first > self.last
        self.rises = self.rises and bool((values[1:] > values[:-1]).all())
        self.last = values.item(-1)
        self.rows += len(values)
        if self.whole:
            known = values[~np.isnan(values)]
            self.whole = bool((np.isfinite(known) & (known == np.floor(known))).all())
            if len(self.codes) <= MAX_CLASS_CODES and not self._has_codes_for(known):
                found = pd.unique(known)[: MAX_CLASS_CODES + 1].tolist()
                self.codes = list(dict.fromkeys(self.codes + found))

    def _has_codes_for(self, values: Floats) -> bool:
        """A quick yes where every whole number in their range is a code already."""
        if not (self.whole and self.codes and len(values)):
            return False
        low, high = float(values.min()), float(values.max())
        return sum(low <= code <= high for code in self.codes) - 1 == high - low

    @property
    def holds_codes(self) -> bool:
        return self.whole and 0 < len(self.codes) <= MAX_CLASS_CODES

    @property
    def _counts_rows(self) -> bool:
        """Whether it runs 1, 2, 3, ..., perhaps with the gaps that dropped rows leave."""
        return self.whole and self.rises and self.last <= 1.5 * self.rows

    def is_free_text(self, labels: Sequence[str]) -> bool:
        """Whether most values differ, unlike a questionnaire's answers, and have several words."""
        if not (self.is_text and labels):
            return False
        values = [int(code) for code in self.sample if 0 <= code < len(labels)]
        if len(values) < _ROWS_TO_TELL_AN_ID or len(set(values)) <= len(values) / 2:
            return False
        return sum(_is_sentence(labels[code]) for code in values) > len(values) / 2

    def is_row_id(self, name: str) -> bool:
        """Whether it names the rows. Sorted or distinct numbers, such as years, are not enough."""
        distinct = len({value for value in self.sample if not np.isnan(value)})
        if name == UNNAMED_INDEX:
            return distinct > 1
        if self.whole and _ID_NAME.fullmatch(name):
            return distinct > 2 and distinct >= 0.9 * len(self.sample)
        if self.rows < _ROWS_TO_TELL_AN_ID:
            return False
        return distinct == len(self.sample) if self.is_text else self._counts_rows


def _is_sentence(text: str) -> bool:
    words = (word for word in text[:200].split() if any(map(str.isalpha, word)))
    return len(list(words)) >= _WORDS_OF_A_SENTENCE
