"""Which learners take a file's strings and dates as they are, and what the others get."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from mdem_ref.base.errors import DataError
from mdem_ref.base.schema import Examples, Schema, text_numbers
from mdem_ref.base.sparse import with_column
from mdem_ref.data.selection import announce_dates, announce_strings, nothing_to_learn
from mdem_ref.learners.protocol import Learner


def kinds_taken(learner: Learner, schema: Schema) -> frozenset[str]:
    """Which of "string" and "date" the file has, and the learner lists in its `takes`."""
    present = frozenset(each.kind for each in schema.in_file) & {"string", "date"}
    return present and present & learner.tags.takes


def check_kinds(schema: Schema, learners: Mapping[str, Learner]) -> None:
    """Warn of the learners that will not get the strings or dates; refuse any left with nothing."""
    for kind, announce in ("string", announce_strings), ("date", announce_dates):
        columns = [each for each in schema.in_file if each.kind == kind]
        others = [name for name, each in learners.items() if kind not in kinds_taken(each, schema)]
        whom = f" for {', '.join(others)}" if len(others) < len(learners) else ""
        if columns and others and not schema.attributes:
            names = [each.name for each in columns]
            raise DataError(nothing_to_learn(schema.target, names, whom), schema.source)
        if columns and others:
            announce(columns, schema.source, whom)


def as_declared(rows: Examples, kinds: Collection[str]) -> Examples:
    """With the file's columns of these kinds in their places. A string is 0, or NaN if missing."""
    schema = rows.schema
    if not kinds:
        return rows
    plain = {each.name: each for each in schema.attributes}
    kept = [each for each in schema.in_file if each.kind != "string" or "string" in kinds]
    position = [each.name for each in kept].index(schema.target.name)
    del kept[position]
    attributes = tuple(each if each.kind in kinds else plain[each.name] for each in kept)
    X, strings = rows.matrix, [j for j, each in enumerate(attributes) if each.kind == "string"]
    for number, j in enumerate(strings):
        X = with_column(X, j, text_numbers(np.asarray(rows.texts)[:, number]))
    schema = replace(schema, attributes=attributes, target_position=position, in_file=())
    return replace(rows, schema=schema, matrix=X)


def with_dates(rows: Examples, as_in: Schema) -> Examples:
    """With those columns as dates again that are a file's dates in `as_in`, a schema as wide."""
    attributes = tuple(
        replace(own, kind="date") if "date" in (other.kind, other.declared_as) else own
        for own, other in zip(rows.schema.attributes, as_in.attributes, strict=True)
    )
    return replace(rows, schema=replace(rows.schema, attributes=attributes))


def without_unused(rows: Examples, learners: Collection[Learner]) -> Examples:
    """Without the strings and dates as declared, if none of these learners takes them."""
    if not rows.schema.in_file or any(kinds_taken(each, rows.schema) for each in learners):
        return rows
    return replace(rows, schema=replace(rows.schema, in_file=()), texts=None)
