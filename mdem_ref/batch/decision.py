"""`train --decide`: the threshold that meets a goal on held-out rows, and the trade-off there."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, plural, shown, warn
from mdem_ref.base.histograms import effective_rows
from mdem_ref.base.options import as_share
from mdem_ref.base.saving import State
from mdem_ref.base.threshold import ROUNDING, Threshold
from mdem_ref.batch.held_out import HeldOut

_FEWEST_CASES = 10  # Held out of the class, and behind a precision.
_SHARES = ("recall", "precision", "share")
_NEAR = 0.1  # A figure that is further from its goal draws a warning.
_Z = 1.96


@dataclass(frozen=True)
class Goal:
    """A recall, a precision or a share of the rows to reach; or, with no level, the lowest cost."""

    measure: str
    level: float = math.nan

    @classmethod
    def parse(cls, text: str) -> Self:
        measure, sign, number = (part.strip().lower() for part in text.partition("="))
        if measure == "cost" and not sign:
            return cls(measure)
        if measure in _SHARES and isinstance(level := as_share(number), float) and 0 < level <= 1:
            return cls(measure, level)
        raise DataError(
            "--decide takes cost, or recall=, precision= or share= and a number above 0 and up "
            f"to 1, as in recall=0.8; not {shown(text)}."
        )

    def __str__(self) -> str:
        return self.measure if math.isnan(self.level) else f"{self.measure}={self.level:g}"


@dataclass(frozen=True)
class TradeOff:
    """What each threshold does to held-out rows, and which one was chosen.

    Attributes:
        table: From the highest `threshold` down: `recall`, `precision`, the `share` of the weight
            and the number of `rows` that get the class, and with costs a row's mean `cost`.
        chosen: A position in the table.
        decision: As the model keeps it.
    """

    table: pd.DataFrame
    chosen: int
    decision: State


def decide(
    goal: Goal, held: HeldOut, classes: Sequence[str], code: int, costs: Floats | None
) -> TradeOff:
    """Choose the threshold of the class with this code. `costs` are (actual, predicted)."""
    label, weights, is_positive = classes[code], held.rows.weights, held.rows.y == code
    if (positives := int(is_positive.sum())) < _FEWEST_CASES:
        raise DataError(
            f"--decide needs {_FEWEST_CASES} held-out rows of {shown(label)}, and there are "
            f"{positives}. Add rows, or leave it out and give predict a --threshold."
        )
    table = _by_threshold(held, code, costs)
    figures = table.iloc[chosen := _meeting(goal, table, label)].to_dict()
    probabilities = np.nan_to_num(np.asarray(held.prediction.scores))
    is_flagged = Threshold(code, figures["threshold"]).decide(probabilities) == code
    behind = weights[is_positive], weights[is_flagged], weights
    decision = {
        "goal": str(goal),
        "class": label,
        "threshold": figures["threshold"],
        "positives": positives,
        "intervals": {
            name: _interval(figures[name], rows) for name, rows in zip(_SHARES, behind, strict=True)
        },
    }
    if goal.measure in ("recall", "share") and abs(figures[goal.measure] - goal.level) > _NEAR:
        warn(
            f"so many rows have the same probability that the nearest {goal.measure} is "
            f"{figures[goal.measure]:.2f}. A learner such as mdem-auto has finer ones."
        )
    return TradeOff(table, chosen, decision)


def _by_threshold(held: HeldOut, code: int, costs: Floats | None) -> pd.DataFrame:
    """The figures at each threshold. These lie midway between the probabilities, 0 and 1."""
    probabilities = np.nan_to_num(np.asarray(held.prediction.scores))
    y, weights = held.rows.y, held.rows.weights / held.rows.weights.sum()
    order = np.argsort(-(chances := probabilities[:, code]), kind="stable")
    steps = np.unique([0, *chances, 1])[::-1]
    thresholds = np.append((steps[:-1] + steps[1:]) / 2, [0.0] * int(chances.min() == 0))
    rows = np.searchsorted(-chances[order], -thresholds * (1 - ROUNDING), side="right")

    def flagged(values: Floats) -> Floats:
        return np.asarray(np.append(0, (weights * values)[order].cumsum())[rows])

    found, share = flagged(1.0 * (y == code)), flagged(np.ones(len(y)))
    table = pd.DataFrame(
        {
            "threshold": thresholds,
            "recall": found / found[-1],
            "precision": found / np.where(share > 0, share, 1),
            "share": share / share[-1],
            "rows": rows,
        }
    )
    if costs is not None:
        otherwise = costs[y, Threshold(code, math.inf).decide(probabilities)]
        table["cost"] = weights @ otherwise + flagged(costs[y, code] - otherwise)
    return table


def _meeting(goal: Goal, table: pd.DataFrame, label: str) -> int:
    figures = table[goal.measure].to_numpy()
    if goal.measure == "cost":
        return int(figures.argmin())
    if goal.measure == "share":
        return int(np.where(figures > 0, abs(figures - goal.level), np.inf).argmin())
    if goal.measure == "recall":
        return int((figures >= goal.level - ROUNDING).argmax())
    figures = np.where(table["rows"] >= _FEWEST_CASES, figures, 0)
    if not (enough := figures >= goal.level - ROUNDING).any():
        raise DataError(
            f"no threshold gives {shown(label)} a precision of {goal.level:g} on held-out rows. "
            f"The highest, over at least {plural(_FEWEST_CASES, 'row')}, is "
            f"{math.floor(100 * figures.max()) / 100:g}. Ask for less."
        )
    return int(np.where(enough, table["recall"], -1).argmax())


def _interval(share: float, weights: Floats) -> list[float]:
    """Wilson's 95% interval for a share of rows with these weights."""
    if not len(weights):
        return [0.0, 1.0]
    slack = _Z**2 / effective_rows(weights)
    half = math.sqrt(slack * max(share * (1 - share), 0) + slack**2 / 4)
    return [(share + slack / 2 + sign * half) / (1 + slack) for sign in (-1, 1)]
