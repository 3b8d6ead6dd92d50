"""What `train --decide` shows: recall, precision and the share of rows at each threshold."""

from typing import TYPE_CHECKING, Any

import numpy as np

from mdem_ref.base.errors import plural, shown
from mdem_ref.base.saving import State
from mdem_ref.batch.decision import TradeOff
from mdem_ref.reporting.document import Chart, Document, fixed, in_words, shortened
from mdem_ref.reporting.table_options import Column
from mdem_ref.reporting.tables.parts import decimals, table_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RECALLS_SHOWN = (0.1, 0.25, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def decision_in_words(decision: State) -> str:
    """The threshold, its goal, and what it gave on held-out rows."""
    label, ranges = shown(decision["class"]), decision["intervals"].items()
    spans = [f"a {name} of {fixed(low, 2)} to {fixed(high, 2)}" for name, (low, high) in ranges]
    return (
        f"{label} from a probability of {decision['threshold']:.4g} up, for {decision['goal']}. "
        f"By {plural(decision['positives'], 'held-out row')} of {label}, expect {in_words(spans)} "
        "(95% intervals)"
    )


def trade_off_document(trade_off: TradeOff) -> Document:
    """Some of the thresholds as a table, and all as a chart."""
    table, chosen = trade_off.table, trade_off.chosen
    names = [name for name in ("recall", "precision", "share", "cost") if name in table]
    columns = [
        Column("threshold", "Threshold", "{:.4g}".format),
        *(Column(name, name.title(), decimals(3)) for name in names),
        Column("mark", ""),
    ]
    places = sorted({chosen, *np.searchsorted(table["recall"], _RECALLS_SHOWN).tolist()})
    rows: Any = [{**table.iloc[k], "mark": "chosen" * (k == chosen)} for k in places]
    title = f"Thresholds for {shown(shortened(trade_off.decision['class']))}, on held-out rows"

    def draw(figure: "Figure") -> None:
        panels = figure.subplots(1 + ("cost" in names), sharex=True, squeeze=False)[:, 0]
        flagging = table[table["rows"] > 0]
        for name in names:
            axes = panels[-1 if name == "cost" else 0]
            axes.plot(flagging["threshold"], flagging[name], label=name.title())
        for axes in panels:
            axes.axvline(table["threshold"].iloc[chosen], color="#333333", ls="--", label="Chosen")
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        panels[-1].set_xlabel("Threshold")

    notes = ["Share is that of all rows which get this class."]
    return Document(title, [table_of(title, columns, rows, notes)], charts=[Chart(title, draw)])
