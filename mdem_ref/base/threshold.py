"""The decision for one class from a given probability up, and how a user names that class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.errors import DataError, did_you_mean, listed, option_name, shown
from mdem_ref.base.labels import label_text

ROUNDING = 1e-12


def class_code(label: Any, classes: Sequence[Any], keyword: str = "positive") -> int:
    """The place of the class that the option `keyword` names."""
    texts, text = list(map(label_text, classes)), label_text(label)
    if text not in texts and (text := text.strip()) not in texts:
        hint = did_you_mean(text, texts) or f" The classes are {listed(texts)}."
        raise DataError(f"{option_name(keyword)}: there is no class {shown(text)}.{hint}")
    return texts.index(text)


@dataclass(frozen=True)
class Threshold:
    """One class wins from a given probability up. Below it, the likeliest of the others does."""

    code: int
    least: float

    @classmethod
    def parse(cls, text: str, classes: Sequence[str]) -> Self:
        """From CLASS=CHANCE. A class may hold the sign too, as <=50K does."""
        label, sign, number = text.rpartition("=")
        try:
            least = float(number)
        except ValueError:
            least = math.nan
        if not sign or not 0 <= least <= 1:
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
