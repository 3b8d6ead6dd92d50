"""A column's distinct texts, and which of them spell one label."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count, repeat

import numpy as np

from mdem_ref.base.arrays import Ints, grown
from mdem_ref.base.errors import shown, warn
from mdem_ref.base.labels import Attribute, Labels, label_value, normalised, tidied, truth
from mdem_ref.io.limits import MANY_LABELS, MAX_LABEL_CHARACTERS, MAX_LABELS
from mdem_ref.io.numbers import is_missing_marker
from mdem_ref.io.raw_columns import Cells
from mdem_ref.io.survey import Survey

_LONGEST_CODE = 50  # In characters, on average.


@dataclass
class Spellings:
    """The texts in first-seen order, up to the limits. `as_labels` gives them their final codes."""

    codes: dict[str, int] = field(default_factory=dict)
    survey: Survey = field(default_factory=lambda: Survey(is_text=True))
    characters: int = 0
    is_complete: bool = True

    def __len__(self) -> int:
        return len(self.codes)

    def add(self, column: Cells) -> None:
        if not self.is_complete:
            return
        if (codes := self.codes_of(column)).min(initial=0) < 0:
            new = [text for i in np.flatnonzero(codes < 0) if (text := column.texts[i]) is not None]
            self.codes |= zip(new, count(len(self)))
            self.characters += sum(map(len, new))
            codes = self.codes_of(column) if new else codes
        uses = np.zeros(len(self) + 1, np.int64)
        uses[codes] = column.counts
        self.survey.add_uses(uses[:-1], len(column.codes))
        self.is_complete = len(self) <= MAX_LABELS and self.characters <= MAX_LABEL_CHARACTERS

    def codes_of(self, column: Cells) -> Ints:
        """Of each of its texts; -1 for a missing or new one."""
        found = map(self.codes.get, column.texts, repeat(-1))  # type: ignore[arg-type]
        return np.fromiter(found, np.int64, len(column.texts))

    @property
    def are_free(self) -> bool:
        """Whether they are many, and not codes that repeat."""
        are_long = self.characters > _LONGEST_CODE * len(self)
        return len(self) > MANY_LABELS and (are_long or self.survey.is_mostly_distinct)

    @property
    def are_truths(self) -> bool:
        """Whether they are true and false, some perhaps written as 1 and 0."""
        values = (label_value(text) for text in self.codes if not is_missing_marker(text))
        return all(value in (0, 1) for value in values) and any(
            truth(text) is not None for text in self.codes
        )

    def as_labels(self, known: Labels, missing: Collection[str], bare: bool) -> tuple[str, ...]:
        """One label for texts that look the same, or differ only as True and 1 do.

        Args:
            known: A saved model's labels, which stay as they are.
            missing: The texts that are no label.
            bare: No tokenizer has taken the padding off, or has read ? as missing.
        """
        meaning = label_value if self.are_truths else tidied

        def oddness(text: str) -> tuple[bool, ...]:
            return text not in known.codes, truth(text) is None, text != tidied(text)

        usual: dict[object, str] = {}
        meanings = dict(zip(self.codes, map(meaning, self.codes), strict=True))
        has_twins = len(set(meanings.values())) < len(self)
        for text in sorted(self.codes, key=oddness) if has_twins else self.codes:
            is_trimmed = bare and text not in known.codes
            usual.setdefault(meanings[text], text.strip() if is_trimmed else text)
        labels: dict[str, int] = {}
        for text in self.codes:
            if text in known.codes:
                self.codes[text] = labels.setdefault(text, len(labels))
            elif text in missing or (bare and text.strip() in ("", "?")):
                self.codes[text] = -1
            else:
                self.codes[text] = labels.setdefault(usual[meanings[text]], len(labels))
        codes = np.fromiter(self.codes.values(), np.int64, len(self))
        uses = grown(self.survey.uses, len(codes))
        self.survey.uses = np.bincount(codes + 1, uses)[1:].astype(np.int64)
        return tuple(labels)


def question_twins(column: Attribute, source: str | None) -> None:
    """Warns of labels that stay apart, but may mean one."""
    first_spelling: dict[str, str] = {}
    for label in column.labels:
        if (twin := first_spelling.setdefault(normalised(label), label)) != label:
            cause = f"{shown(twin)} and {shown(label)} in {shown(column.name)} are two labels."
            warn(f"{cause} If they mean one, spell them alike.", source)
            return
