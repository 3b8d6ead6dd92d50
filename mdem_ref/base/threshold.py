"""The decision for one class from a given probability up, and how a user names that class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError, did_you_mean, listed, option_name, shown
from mdem_ref.base.labels import label_text
from mdem_ref.base.options import as_share
from mdem_ref.base.saving import State, check_fields

ROUNDING = 1e-12


def class_code(label: Any, classes: Sequence[Any], keyword: str = "positive") -> int:
    """The place of the class that the option `keyword` names."""
    texts, text = list(map(label_text, classes)), label_text(label)
    if text not in texts and (text := text.strip()) not in texts:
        hint = did_you_mean(text, texts) or f" The classes are {listed(texts)}."
        raise DataError(f"{option_name(keyword)}: there is no class {shown(text)}.{hint}")
    return texts.index(text)


def checked_decision(decision: State | None, classes: Sequence[Any]) -> State | None:
    """A file's record of `train --decide`, if it has one. For use within `refusing_damage`."""
    if decision is not None:
        check_fields(decision, goal=str, threshold=int | float, positives=int, learned=int)
        if decision["class"] not in map(label_text, classes):
            raise ValueError(f"its threshold is for {decision['class']!r:.60}, which is no class")
        ends = [end for low, high in decision["intervals"].values() for end in (low, high)]
        if not all(-ROUNDING <= x <= 1 + ROUNDING for x in [decision["threshold"], *ends]):
            raise ValueError("its threshold, or a figure of it, is not from 0 to 1")
    return decision


@dataclass(frozen=True)
class Threshold:
    """One class wins from a given probability up. Below it, the likeliest of the others does."""

    code: int
    least: float

    @classmethod
    def parse(cls, text: str, classes: Sequence[str]) -> Self:
        """From CLASS=CHANCE. A class may hold the sign too, as <=50K does."""
        label, sign, number = text.rpartition("=")
        if not sign or isinstance(least := as_share(number), str) or not 0 <= least <= 1:
            example = shown(f"{classes[-1]}=0.3")
            raise DataError(
                f"--threshold takes a class and a chance from 0 to 1, as in {example}, "
                f"not {shown(text)}."
            )
        return cls(class_code(label, classes, "threshold"), least)

    @classmethod
    def saved(cls, decision: Any, classes: Sequence[Any]) -> Self | None:
        """That of a saved model's decision, if it has one."""
        if not decision:
            return None
        return cls(class_code(decision["class"], classes), float(decision["threshold"]))

    def decide(self, probabilities: Floats) -> Ints:
        """A class code for each row of (rows, classes)."""
        others = probabilities.copy()
        others[:, self.code] = -1
        reached = probabilities[:, self.code] >= self.least * (1 - ROUNDING)
        return np.where(reached, self.code, others.argmax(axis=1))
