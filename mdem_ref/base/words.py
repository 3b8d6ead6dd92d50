"""Learning from free text: a 0/1 column for each word, which says whether a row's text has it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from mdem_ref.base.errors import DataError, listed, option
from mdem_ref.base.labels import Attribute
from mdem_ref.base.saving import State
from mdem_ref.base.schema import Examples, Schema, learnable
from mdem_ref.base.sparse import stacked

MOST_WORDS = 4000  # Of one column.
# \w leaves out the accents and vowel signs that some scripts write as separate marks.
_WORD = re.compile(r"[\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff]+")


def words_of(text: str | None) -> set[str]:
    """The runs of letters and digits, without their case. A missing text has none.

    >>> sorted(words_of("Great fit, GREAT price!"))
    ['fit', 'great', 'price']
    """
    return set(_WORD.findall(_folded(text or "")))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@dataclass(frozen=True)
class Vocabulary:
    """The words that were chosen from each text column of some training rows."""

    words: dict[str, tuple[str, ...]]  # By the column's name.

    @classmethod
    def fit(cls, names: Sequence[str], columns: Iterable[Iterable[str | None]]) -> Self:
        """The commonest words among those that two rows have, or among all if there is none."""
        chosen = {}
        for name, texts in zip(names, columns, strict=True):
            counts = Counter(chain.from_iterable(map(words_of, texts)))
            found = sorted([word for word, rows in counts.items() if rows > 1] or counts)
            commonest = sorted(found, key=counts.__getitem__, reverse=True)[:MOST_WORDS]
            chosen[name] = tuple(sorted(commonest))
        if not any(chosen.values()):
            raise DataError(
                f"the training rows have no word in {listed(names)}. Check {option('words')}."
            )
        return cls(chosen)

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        """The words' columns, text by text."""
        pairs = self.words.items()
        return tuple(Attribute(f"{name} has {word}") for name, words in pairs for word in words)

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        return [{word: j for j, word in enumerate(words)} for words in self.words.values()]

    def unknown_texts(self, rows: Examples) -> dict[str, int]:
        """For each text column, how many of the rows have text but none of its words."""
        columns = zip(self.words, self._places, np.asarray(rows.texts).T, strict=True)
        return {
            name: sum(
                not any(word[0] in known for word in _WORD.finditer(_folded(text)))
                for text in texts
                if text is not None
            )
            for name, known, texts in columns
        }

    @classmethod
    def of_rows(cls, train: Examples) -> Self:
        """Fitted on the texts of the rows that can be learned."""
        return cls.fit(train.schema.text_names, np.asarray(train.texts)[learnable(train)].T)

    def applied_to(self, rows: Examples) -> Examples:
        """With the words' columns in place of the texts: last, but before a class that was.

        Words that are not in the vocabulary are ignored.
        """
        from scipy.sparse import csr_array

        schema = rows.schema
        others = tuple(each for each in schema.attributes if each.kind != "string")
        parts = [rows.matrix if len(others) == schema.width else rows.matrix[:, : len(others)]]
        for places, texts in zip(self._places, np.asarray(rows.texts).T, strict=True):
            found = [sorted(places[w] for w in words_of(text) if w in places) for text in texts]
            starts = np.cumsum([0, *map(len, found)])
            indices = np.fromiter(chain.from_iterable(found), np.int64, starts[-1])
            flags = np.ones(len(indices)), indices, starts
            parts.append(csr_array(flags, (len(found), len(places))))
        X, was_last = stacked(parts, axis=1), schema.target_position >= len(others)
        schema = replace(
            schema,
            attributes=others + self.attributes,
            target_position=X.shape[1] if was_last else schema.target_position,
            words=(),
            vocabulary=self,
        )
        return replace(rows, schema=schema, matrix=X, texts=None)

    def texts_of(self, schema: Schema) -> Schema:
        """The schema of the rows that `applied_to` gives this one: with texts in place of words."""
        if schema.attributes[-len(self.attributes) :] != self.attributes:
            raise ValueError("its columns do not agree")
        others = schema.attributes[: -len(self.attributes)]
        return replace(
            schema, attributes=others, words=tuple(self.words), vocabulary=None
        ).with_texts()

    def to_state(self) -> State:
        return {name: list(words) for name, words in self.words.items()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls({str(name): tuple(map(str, words)) for name, words in dict(state).items()})
