"""A column's declaration and its labels: their codes, and which spellings mean one label."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from mdem_ref.base.arrays import Ints
from mdem_ref.base.errors import DataError
from mdem_ref.base.saving import State

Kind = Literal["numeric", "nominal", "string", "date"]

NO_LABEL = -1
# What programs write for a missing value, and few people choose as a label.
PROGRAMS_MARKERS = frozenset(
    {"na", "n/a", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "\\n"}
    | {"#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
FEW_LABELS = 7  # As many as a week has days may all differ in a small table by chance.
_LABELS_BESIDE_A_FILLER = 100
_TRUTH = {"true": True, "false": False}
_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?", re.ASCII | re.IGNORECASE)


@dataclass(frozen=True)
class Attribute:
    """A column's name and kind, with a nominal column's labels and a date's pattern."""

    name: str
    kind: Kind = "numeric"
    labels: tuple[Any, ...] = ()  # A file's are texts.
    date_format: str | None = None  # A Java SimpleDateFormat pattern.
    weight: float = 1.0
    # A numeric type as the header spells it, such as "integer [0,8]". Or "codes", of a string
    # column that holds no words.
    declared_as: str = field(default="numeric", compare=False, repr=False)


class Labels(tuple[Any, ...]):
    """Distinct labels. The code of each is its position."""

    declared: bool  # The order is a file's or the user's, and new labels go last. Otherwise sorted.
    closed: bool  # There can be no others.

    def __new__(
        cls, values: Iterable[Any] = (), declared: bool = False, closed: bool = False
    ) -> Self:
        labels = super().__new__(cls, values)
        labels.declared, labels.closed = declared, closed
        return labels

    @classmethod
    def of(cls, values: tuple[Any, ...]) -> "Labels":
        """A plain tuple is taken to declare its labels."""
        return values if isinstance(values, Labels) else cls(values, declared=True)

    @cached_property
    def codes(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self)}

    @cached_property
    def array(self) -> NDArray[Any]:
        """Indexed by codes, this gives labels."""
        types = set(map(type, self))
        if len(types) == 1 and types <= {bool, int, float, str}:
            array = np.array(self)
            if tuple(array.tolist()) == self:
                return array
        return np.fromiter(self, object, len(self))

    def decode(self, codes: Ints) -> NDArray[Any]:
        """The labels of these codes, none of which is NO_LABEL. It may be the same array."""
        return codes if self._are_codes else self.array.take(codes)

    @cached_property
    def _are_codes(self) -> bool:
        return self.array.dtype == np.int64 and self == tuple(range(len(self)))

    def including(self, other: "Labels") -> "Labels":
        """These labels and the other's. The same object if that adds none."""
        new = tuple(dict.fromkeys(value for value in other if value not in self.codes))
        if not new or self.closed:
            return self
        if self.declared or (other.declared and not self):
            return Labels(self + new, declared=True)
        return Labels(_sorted(self + new))

    def spelled_as(self, known: "Labels") -> "Labels":
        """These labels as `known` has them, where a program wrote 1 as 1.0 or "1", or True as TRUE.

        Two of these labels never become one. Texts that a caller passed as such stay exact, but for
        their Unicode form.
        """
        if not known or not (new := [value for value in self if value not in known.codes]):
            return self
        if known.are_text and self.are_text and not (known.declared or self.declared):
            forms = known._by_composed
            return Labels(v if v in known.codes else forms.get(composed(v), v) for v in self)
        meant = {value: known._by_text.get(label_text(value)) for value in new}
        near = {value: known.spelling_of(label_text(value)) for value in new}
        uses = Counter([*near.values(), *(value for value in self if value in known.codes)])
        for value, label in near.items():
            if meant[value] is None:
                is_clear = label is not None and uses[label] == 1
                meant[value] = label if is_clear else known._of_own_type(value, self.declared)
        return Labels((meant.get(value, value) for value in self), self.declared)

    def spelling_of(self, text: str) -> Any:
        """The one label that has this text, or else its value; None if there is none."""
        return self._by_text.get(text, self._by_value.get(label_value(text)))

    def twin_of(self, text: str) -> str | None:
        """The label that differs from this text only in case, spacing or a full stop, if any."""
        return self._by_normal_form.get(normalised(text))

    def is_slip(self, text: str) -> bool:
        """Whether this new label looks like one of these misspelt, or like a mark for missing."""
        return is_doubtful_label(text) or self.twin_of(text) is not None

    @cached_property
    def _by_normal_form(self) -> dict[str, str]:
        return {normalised(label): label for label in self if isinstance(label, str)}

    @cached_property
    def _by_composed(self) -> dict[str, str]:
        return {composed(label): label for label in self}

    @cached_property
    def _by_text(self) -> dict[str, Any]:
        return {label_text(label): label for label in self}

    @cached_property
    def _by_value(self) -> dict[float | str, Any]:
        values = [label_value(label_text(label)) for label in self]
        uses = Counter(values)
        return {value: label for value, label in zip(values, self, strict=True) if uses[value] == 1}

    def _of_own_type(self, value: Any, is_declared: bool) -> Any:
        """A new label as a text, number or truth value, like these; unchanged if it cannot be."""
        if self.are_text:
            return label_text(value) if self.declared or is_declared else value
        if is_declared and (kind := type(self[0])) in (bool, int, float):
            with suppress(KeyError, ValueError):
                text = label_text(value)
                typed = _TRUTH[text.lower()] if kind is bool else kind(text)
                return value if typed in self.codes or is_missing(typed) else typed
        return value

    @cached_property
    def are_text(self) -> bool:
        return all(isinstance(value, str) for value in self)

    @cached_property
    def are_numbers(self) -> bool:
        """Whether all spell numbers or truth values, among which NA can only mean missing."""
        texts = map(label_text, self)
        return bool(self) and all(truth(t) is not None or _NUMBER.fullmatch(t) for t in texts)

    def positions_in(self, other: "Labels") -> Ints:
        """The code that each of these labels has in `other`, or NO_LABEL."""
        return np.array([other.codes.get(value, NO_LABEL) for value in self], np.int64)

    def to_state(self) -> State:
        for value in self:
            if type(value) not in (bool, int, float, str) or value in (math.inf, -math.inf):
                raise DataError(
                    f"the label {value!r} cannot be saved. Use text, numbers or True and False."
                )
        return {"values": list(self), "declared": self.declared, "closed": self.closed}

    @classmethod
    def from_state(cls, state: State) -> Self:
        labels = cls(state["values"], bool(state["declared"]), bool(state["closed"]))
        if len(labels.codes) != len(labels):
            raise ValueError("a label is repeated")
        return labels


def number_text(value: float) -> str:
    """The shortest text that gives `value` back, in Python and in Java."""
    return repr(value).removesuffix(".0").replace("inf", "Infinity").replace("nan", "NaN")


def label_text(label: Any) -> str:
    """A label of any type as a file spells it."""
    return number_text(label + 0.0) if isinstance(label, float) else str(label)


def truth(text: str) -> float | None:
    """1 for true and 0 for false, in any case."""
    value = _TRUTH.get(text.strip().lower())
    return None if value is None else float(value)


def label_value(label: str) -> float | str:
    """What stays the same where another program writes 1.0 as 1, True as 1, or pads a text."""
    if (value := truth(label)) is not None:
        return value
    is_number = _NUMBER.fullmatch(label := label.strip()) and abs(float(label)) < 2**53
    return float(label) if is_number else tidied(label)


def tidied(text: str) -> str:
    """The same for texts that look the same: without padding, and with plain spaces."""
    return composed(text.strip()).replace("\xa0", " ")


def composed(text: str) -> str:
    """With each accent joined to its letter. Some systems write the two apart."""
    return unicodedata.normalize("NFC", text)


def normalised(label: str) -> str:
    """The same for labels that differ only in case, spacing, a full stop or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".")


def is_doubtful_label(label: Any) -> bool:
    """Whether it is a text such as NA, which more likely stands for a missing value."""
    return isinstance(label, str) and label.strip().lower() in PROGRAMS_MARKERS


def is_missing(value: Any) -> bool:
    """None, NaN, or pandas' NA or NaT."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def plain(value: Any) -> Any:
    """Python's own type for a NumPy number or string."""
    return value.item() if isinstance(value, np.number | np.bool_ | np.character) else value


def are_mostly_distinct(uses: Ints) -> bool:
    """Whether a label has under two rows on average. A filler such as "none" does not count."""
    distinct, rows = np.count_nonzero(uses), uses.sum()
    if np.count_nonzero(uses == 1) > 0.9 * distinct:
        return True
    if distinct > _LABELS_BESIDE_A_FILLER:
        distinct, rows = distinct - 1, rows - uses.max()
    return bool(2 * distinct > rows)


def factorize(column: Any) -> tuple[Labels, Ints]:
    """The labels of a 1-D array or pandas column, and each row's code or NO_LABEL."""
    if hasattr(column.dtype, "categories"):
        categorical = getattr(column, "array", column)
        values = tuple(map(plain, categorical.categories.tolist()))
        return Labels(values, declared=True), categorical.codes.astype(np.int64)
    numbers = isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf"
    if numbers and len(column) > 32 and (found := _factorize_small_integers(np.asarray(column))):
        return found
    cells = list(column) if column.dtype.kind in "mM" else column.tolist()
    try:
        distinct = [plain(value) for value in dict.fromkeys(cells) if not is_missing(value)]
    except TypeError as error:
        raise DataError(f"a label must be a single value, such as text ({error}).") from None
    if any(isinstance(value, float) and math.isinf(value) for value in distinct):
        raise DataError("a label is infinite. Use NaN or None for a missing one.")
    forms = {v: composed(v) for v in distinct if isinstance(v, str) and not v.isascii()}
    uses = Counter(forms.values())
    twins = {text: form for text, form in forms.items() if uses[form] > 1}
    labels = Labels(_sorted(dict.fromkeys(twins.get(value, value) for value in distinct)))
    code = (labels.codes | {text: labels.codes[form] for text, form in twins.items()}).get
    return labels, np.array([code(cell, NO_LABEL) for cell in cells], np.int64)


def _factorize_small_integers(column: NDArray[Any]) -> tuple[Labels, Ints] | None:
    """Class codes are the usual labels, and need neither sorting nor hashing."""
    low, high = np.fmin.reduce(column).item(), np.fmax.reduce(column).item()
    if not -(2**15) < low <= high < 2**15:
        return None
    kind, low, span = type(low), int(low), int(high) - int(low) + 1
    gaps = False
    if kind is float:
        missing = np.isnan(column)
        if gaps := bool(missing.any()):
            column = np.where(missing, np.float64(low + span), column)
    offsets = column.astype(np.int64, copy=False)
    if kind is float and (offsets != column).any():
        return None
    offsets = offsets - low if low else offsets
    present = np.zeros(span + 1, bool)
    present[[0, span - 1]] = True
    for rows in (offsets[:1000], offsets):
        if not present[:span].all():
            present[rows] = True
    present[span] = False
    labels = Labels(tuple(kind(low + offset) for offset in np.flatnonzero(present)))
    if len(labels) == span and not gaps:
        return labels, offsets
    return labels, np.where(present, np.cumsum(present) - 1, NO_LABEL)[offsets]


def _sorted(values: Iterable[Any]) -> tuple[Any, ...]:
    values = list(values)
    try:
        return tuple(sorted(values))
    except TypeError:
        examples = {type(value): value for value in values}
        if len(examples) == 1:
            return tuple(sorted(values, key=repr))
        mixed = " and ".join(map(repr, examples.values()))
        raise DataError(f"labels such as {mixed} are of different types. Use one.") from None
