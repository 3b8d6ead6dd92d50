"""Whether a column holds class codes, row ids, personal data or free text, in bounded memory."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints, grown
from mdem_ref.base.labels import FEW_LABELS, Attribute, are_mostly_distinct

MAX_CLASS_CODES = 30
UNNAMED_INDEX = "Unnamed: 0"  # As pandas calls a first column that has no name.
_ID_SAMPLE = 1000
_ROWS_TO_TELL_AN_ID = 20
_FEW_NAMES = 3  # As FEW_LABELS, for texts with a space or an @.
_NEARLY_ALL = 0.9
_WORDS_OF_A_SENTENCE = 3
SUBJECTS = (
    "patient|subject|subj|participant|person|user|customer|cust|client|speaker|student|household|"
    "session|animal|device|specimen|donor|employee|emp|member|account|acct"
)
_RECORDS = "row|record|case|sample|serial|order|invoice|ticket|transaction|policy|claim|loan|item"
_ID_NAME = re.compile(
    rf"(?i:(.*[\W_])?(id|uuid|({SUBJECTS}|{_RECORDS})[\W_]?(id|no|nr|num|number|key|#)\.?)"
    r"|id[\W_].*|row|row[\W_]?names?|index|idx|no\.?|nr\.?|#)|.*[a-z](Id|ID)"
)
# A Reynolds number and an amount PAID have such names too, so the column must also be sorted.
_SERIAL_NAME = re.compile(r"(?i:(.*[\W_])?(no|nr|num|key|code|ref)\.?|.*(number|#))|.*(ID|No|Nr)")
_PHONE_NAME = re.compile(r"(?i)(.*phone|(.*[\W_])?(tel|mobile|fax|ssn))[\W_]?(no|nr|number)?\.?")
_PHONE = re.compile(r"\+?(?:[ ()./-]{0,2}\d){9,15}(?<!000)")
_PERSONAL = re.compile(
    r"(?:.*\s)?[^\s@]+@[\w.-]+\.[A-Za-z]{2,}>?"  # An address, perhaps after a name.
    rf"|(?=\+(?!\d+\.\d+$)){_PHONE.pattern}"
    r"|(?:3|[2-6]\d)(?:[ -]?\d){14}(?<!000)"  # A card. A timestamp of this length starts with 1.
)


@dataclass
class Survey:
    """What is known of a whole column. `add` takes its numbers, or the indices of its labels."""

    is_text: bool = False
    rows: int = 0
    whole: bool = True
    rises: bool = True  # These two are followed only while it is whole.
    falls: bool = True
    last: float = math.nan
    whole_numbers: int = 0
    codes: list[float] = field(default_factory=list)  # The first distinct values.
    sample: list[float] = field(default_factory=list)
    uses: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # The rows of each label.

    def add(self, values: Floats) -> None:
        if not len(values):
            return
        if self.is_text:
            self.add_uses(np.bincount(values[values >= 0].astype(np.int64)), len(values))
            return
        self.sample += values[: _ID_SAMPLE - len(self.sample)].tolist()
        first = values.item(0)  # It settles most columns at once, and wide data has many.
        self.whole = self.whole and (first.is_integer() or math.isnan(first))
        self.rises = self.rises and self.whole and (first > self.last or not self.rows)
        self.rises = self.rises and bool((values[1:] > values[:-1]).all())
        self.falls = self.falls and self.whole and (first < self.last or not self.rows)
        self.falls = self.falls and bool((values[1:] < values[:-1]).all())
        self.last = values.item(-1)
        self.rows += len(values)
        if self.whole:
            known = values[~gaps] if (gaps := np.isnan(values)).any() else values
            self.whole_numbers += len(known)
            self.whole = bool(np.isfinite(known).all()) and np.array_equal(known, np.floor(known))
            for part in filter(len, (known[:_ID_SAMPLE], known[_ID_SAMPLE:])):
                if len(self.codes) <= MAX_CLASS_CODES and not self._has_codes_for(part):
                    found = pd.unique(part)[: MAX_CLASS_CODES + 1].tolist()
                    self.codes = list(dict.fromkeys(self.codes + found))

    def add_uses(self, uses: Ints, rows: int) -> None:
        """Of a column of labels: how many of so many further rows have each."""
        labels = max(len(uses), len(self.uses))
        self.uses, self.rows = grown(uses, labels) + grown(self.uses, labels), self.rows + rows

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
    def empty_rows(self) -> int:
        """Of a column of labels or whole numbers."""
        return self.rows - self.whole_numbers - int(self.uses.sum())

    @property
    def _counts_rows(self) -> bool:
        """Whether a sorted column spans 1, 2, 3, ..., perhaps with the gaps of dropped rows."""
        return all(0 <= end <= 1.5 * self.rows for end in (self.sample[0], self.last))

    @property
    def is_mostly_distinct(self) -> bool:
        return are_mostly_distinct(self.uses)

    def names_rows(self, column: Attribute) -> bool:
        """Whether a model could learn from it only which row, or which person, is which."""
        is_id = self.is_row_id(column.name) or self.is_personal(column)
        return is_id or self.is_free_text(column.labels)

    def is_personal(self, column: Attribute) -> bool:
        """Whether it holds email addresses, or phone or card numbers, however often they repeat."""
        if self.is_text:
            texts = [column.labels[code][:200] for code in np.flatnonzero(self.uses)[:100]]
        elif self.whole and max(self.codes, default=0) >= 1e6:
            texts = [f"{code:.0f}" for code in self.codes]
        else:
            return False
        form = _PHONE if _PHONE_NAME.fullmatch(column.name) else _PERSONAL
        found = sum(form.fullmatch(text) is not None for text in texts)
        return found > max(_FEW_NAMES, len(texts) * 2 / 3)

    def is_free_text(self, labels: Sequence[str]) -> bool:
        """Whether its texts mostly differ, as addresses and remarks do, and are not just ids."""
        if not (labels and self.is_mostly_distinct):
            return False
        texts = [labels[code] for code in np.flatnonzero(self.uses)[:_ID_SAMPLE]]
        if len(texts) <= FEW_LABELS:
            return len(texts) > _FEW_NAMES and all(" " in text or "@" in text for text in texts)
        return not self.is_row_id("") or sum(map(_is_sentence, texts)) > len(texts) / 2

    def is_row_id(self, name: str) -> bool:
        """Whether it names the rows. Sorted or distinct numbers, such as years, are not enough."""
        if self.is_text:
            distinct, rows = int(np.count_nonzero(self.uses)), self.rows
        else:
            distinct, rows = len({v for v in self.sample if not np.isnan(v)}), len(self.sample)
        if name == UNNAMED_INDEX:
            return distinct > 1
        if self.whole and _ID_NAME.fullmatch(name):
            return distinct > 2 and distinct >= _NEARLY_ALL * rows
        if self.is_text:
            return distinct > FEW_LABELS and distinct >= _NEARLY_ALL * rows
        is_sorted = self.whole and (self.rises or self.falls) and self.rows >= _ROWS_TO_TELL_AN_ID
        return is_sorted and (self._counts_rows or _SERIAL_NAME.fullmatch(name) is not None)


def are_codes(labels: Sequence[str]) -> bool:
    """Whether these texts have no words to learn from, since hardly any has a space."""
    texts = labels[:_ID_SAMPLE]
    return sum(" " not in text.strip() for text in texts) > _NEARLY_ALL * len(texts)


def _is_sentence(text: str) -> bool:
    words = (word for word in text[:200].split() if any(map(str.isalpha, word)))
    return len(list(words)) >= _WORDS_OF_A_SENTENCE
