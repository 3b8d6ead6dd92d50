"""What `mdem info` shows of a saved model or filter."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

from mdem_ref.base.errors import DataError, listed, plural, shown
from mdem_ref.base.labels import label_text
from mdem_ref.base.saving import LEARNING_STATE, State, learning_state_path, load_learning_state
from mdem_ref.batch.saved import FILTERS, JSON, Codec, SavedModel
from mdem_ref.evaluation.metrics import METRICS
from mdem_ref.methods.auto_mdem.estimator import AutoMDEM
from mdem_ref.reporting.document import Document, Table, fixed
from mdem_ref.reporting.tables.info import labels_in_words, range_in_words
from mdem_ref.reporting.tables.parts import figure_in_words
from mdem_ref.reporting.tables.trade_off import decision_in_words


def saved_document(model: SavedModel, codec: Codec, path: str) -> Document:
    """A table of facts and one of the columns. CSV and JSON get one record with all of it."""
    columns, weights = list(_columns(model)), model.class_weights or {}
    has_state, is_earlier = getattr(model.predictor, "_loaded", None), model.is_earlier
    record: dict[str, Any] = {
        "filter" if isinstance(model.predictor, FILTERS) else "learner": model.spec,
        "format": codec.name,
        "class": model.schema.target.name or None,
        "classes": {label: weights.get(label, 0 if weights else None) for label in model.classes},
        "rows": model.ranges.rows if model.ranges else None,
        "trained": model.dates.get("trained"),
        "updated": model.dates.get("updated"),
        "saved": datetime.fromtimestamp(Path(path).stat().st_mtime, UTC).isoformat(" ", "minutes"),
        "held_out": model.held_out,
        "decision": model.decision,
        "earlier_release": is_earlier if codec is JSON else None,
        "rows_held": model.predictor._rows_held_earlier if is_earlier else codec.rows_held(model),
        "lone_labels": model.predictor._lone_labels if codec is JSON else None,
        "state": str(learning_state_path(path)) if has_state else None,
        "columns": {name: {"type": kind, "values": values} for name, kind, values in columns},
    }
    facts, title = list(_facts(record, model)), plural(len(columns), "column")
    table = partial(Table, text_columns=(0, 1, 2), is_prose=True)
    of_columns = table(title, ("Column", "Type", "Values"), columns)
    return Document(path, [table(path, ("Fact", "Value"), facts), of_columns], [record])


def _facts(record: dict[str, Any], model: SavedModel) -> Iterator[tuple[str, str]]:
    yield "Learner" if "learner" in record else "Filter", model.spec
    yield "Format", record["format"]
    of_class = f" of {shown(record['class'])}" if record["class"] else ""
    yield "Classes", f"{len(model.classes):,}{of_class}: {listed(model.classes)}"
    yield "Rows learned", "not recorded" if record["rows"] is None else f"{record['rows']:,}"
    yield from (
        (key.title(), record[key]) for key in ("trained", "updated", "saved") if record[key]
    )
    yield from (("Held out", held_out_in_words(each, model)) for each in model.held_out)
    if not model.held_out and "learner" in record:
        yield "Held out", "no figures"
    if model.decision:
        yield "Predicts", decision_in_words(model.decision)
    rows = f"{record['rows_held']:,}" if record["rows_held"] else "none"
    held = f"{rows} of your rows"
    if record["format"] != JSON.name and not record["rows_held"]:
        held = "no rows as Weka stores them, but AutoMDEM and others keep rows in their own form"
    elif record["lone_labels"] and not record["rows_held"]:
        held = "no whole row"
    yield "The file holds", f"{held}; the columns' names, labels and statistics"
    if record["lone_labels"]:
        yield "It can give away", lone_labels_in_words(record["lone_labels"])
    if record["earlier_release"]:
        refit = ", so it is refitted whenever it opens" * isinstance(model.predictor, AutoMDEM)
        anew = f"{type(model.predictor).__name__}.load(FILE).save(FILE)"
        yield "Saved by", f"an earlier release{refit}. To save it anew, in Python: {anew}"
    if state := record["state"]:
        yield "To learn more", f"it needs {state}, which {_state_in_words(model, Path(state))}"


def _state_in_words(model: SavedModel, state: Path) -> str:
    stored, path = model.predictor._loaded
    try:
        load_learning_state(path, str(stored.get(LEARNING_STATE)))
    except DataError as error:
        if state.exists():
            return f"is of no use: {error.cause}"
        return "is missing. That file holds your rows"
    return "is there. That file holds your rows"


def lone_labels_in_words(count: int) -> str:
    return f"the class of a row with a nominal value that no other has: {plural(count, 'value')}"


def held_out_in_words(held_out: State, model: SavedModel) -> str:
    """The figures and how they came about."""
    metrics = {metric.key: metric.about(held_out.get("positive")) for metric in METRICS}
    figures = ", ".join(
        f"{m.name} {figure_in_words(x, m)}" if (m := metrics.get(key)) else f"{key} {fixed(x, 3)}"
        for key, x in held_out["figures"].items()
    )
    rows = plural(held_out["rows"], "row")
    if (label := held_out.get("positive")) is not None:
        rows += f" ({held_out['classes'].get(label, 0):,} of {shown(label)})"
    text = f"{figures}, on {rows}, by {held_out['method']}"
    if model.ranges and (since := model.ranges.rows - held_out.get("learned", model.ranges.rows)):
        text += f"; {plural(since, 'row')} came later"
    return text


def _columns(model: SavedModel) -> Iterator[tuple[str, str, str]]:
    for j, each in enumerate(model.schema.attributes):
        values = ""
        if each.kind == "string" and model.words:
            values = plural(len(model.words.words[each.name]), "word")
        elif each.kind == "nominal":
            values = labels_in_words(tuple(map(label_text, each.labels)))
        elif each.kind != "string" and model.ranges and model.ranges.low[j] <= model.ranges.high[j]:
            values = range_in_words(each.kind, model.ranges.low[j], model.ranges.high[j])
        yield each.name, each.kind, values
