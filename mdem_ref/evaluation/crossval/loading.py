"""A dataset as it is split: with its groups or its test set, and without its row ids."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Ints
from mdem_ref.base.columns import are_few, as_column
from mdem_ref.base.errors import DataError, listed, note, plural, shown, warn
from mdem_ref.base.schema import CLASS, Examples, joined
from mdem_ref.base.sparse import as_sparse, in_columns, is_sparse
from mdem_ref.data.matching import Matching
from mdem_ref.data.selection import (
    Source,
    as_source,
    joined_examples,
    whole_chunks,
    without_ids,
)
from mdem_ref.evaluation.splits import (
    TESTED,
)
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.options import ReadOptions, find_class, find_column


def load_for_split(
    source: Source,
    options: ReadOptions,
    groups: Any = None,
    test: Source | None = None,
    in_place: bool = False,
) -> tuple[Examples, Examples | None]:
    """The rows to split; and for ARFF those that the Explorer would take, with their row ids.

    `groups` is a column, hidden from learners, or a value for each row. With `in_place` no id's
    column goes, since a user's estimator may count on positions.
    """
    source = as_source(source, keep_sparse=True)
    options = replace(options, keep_sparse=True, keep_kinds=True)
    rest = iter(whole_chunks(source, options))
    chunks: Iterable[Dataset] = chain([first := next(rest)], rest)
    is_arff = first.surveys is None
    reading = replace(options, keep_ids=options.keep_ids or is_arff or in_place)
    if isinstance(groups, str | int):
        data = _grouped_by(str(groups), list(chunks), reading)
    elif test is not None:
        data = _with_test_set(joined_examples(chunks, reading), first, test, reading)
    else:
        data = joined_examples(chunks, reading)
        if groups is not None:
            values = pd.Series(np.asarray(as_column(groups, "groups", len(data))))
            data = replace(data, groups=_group_codes(values, data.schema.name))
    if isinstance(source, Dataset) and source.cells is not None:
        source = source.frame
    if isinstance(source, pd.DataFrame):
        data = replace(data, schema=replace(data.schema, frame=source.rename(columns=str)))
    explorers = data if is_arff else None
    if reading.keep_ids and not options.keep_ids:
        data = _without_ids(data, first, options, in_place)
    return data, explorers


def _without_ids(data: Examples, first: Dataset, options: ReadOptions, in_place: bool) -> Examples:
    """Drops the columns that are row ids or, with `in_place`, sets the numeric ones to 0.

    An id that is text can stay in place, since it has no order to give away.
    """
    schema, places = data.schema, {name: j for j, name in enumerate(first.names)}
    columns = [places[name] for name in schema.names]
    suspects = [
        j for j in columns if not (in_place and 2 * len(first.attributes[j].labels) > len(first))
    ]
    of_what = " of the honest figure" if first.surveys is None else ""
    if not (ids := {*suspects} - {*without_ids(first, suspects, options, of_what)}):
        return data
    kept = np.flatnonzero(~(is_id := np.isin(columns, [*ids])))
    if in_place:
        X = data.matrix
        X = as_sparse(X * ~is_id) if is_sparse(X) else np.where(is_id, 0, X)
        return replace(data, matrix=X)
    schema = replace(
        schema,
        attributes=tuple(schema.attributes[j] for j in kept),
        target_position=int((kept < schema.target_position).sum()),
        in_file=tuple(each for each in schema.in_file if places[each.name] not in ids),
    )
    return replace(data, schema=schema, matrix=in_columns(data.matrix, kept))


def _grouped_by(spec: str, chunks: list[Dataset], options: ReadOptions) -> Examples:
    names, source = chunks[0].names, chunks[0].source
    if (column := find_column(names, spec, source)) == find_class(names, options, source):
        raise DataError(f"{shown(names[column])} is the class, so it cannot be the groups.", source)
    data = joined_examples(chunks, replace(options, ignore=(*options.ignore, names[column])))
    values = pd.concat([chunk.column(column) for chunk in chunks])
    return replace(data, groups=_group_codes(values, source))


def _group_codes(values: "pd.Series[Any]", source: str | None) -> Ints:
    codes = pd.factorize(values)[0].astype(np.int64)
    if lacking := int((codes < 0).sum()):
        warn(f"no group is given in {plural(lacking, 'row')}, so each is its own.", source)
        codes[codes < 0] = codes.max() + 1 + np.arange(lacking)
    return codes


def _with_test_set(train: Examples, first: Dataset, test: Source, options: ReadOptions) -> Examples:
    """Both sets as one. The test rows come first, to keep the positions of their own file."""
    schema, declared = train.schema, dict(zip(first.names, first.attributes, strict=True))
    in_file = replace(
        schema, attributes=tuple(declared[name] for name in schema.names)
    ).with_texts()
    texts = range(schema.width, in_file.width)
    if not schema.words:  # Few learners use the texts, so the test set may lack them.
        in_file = replace(in_file, blank=frozenset(texts))
    reading = replace(options, ignore=(), class_column=ReadOptions.class_column)
    matching = Matching(test, reading, in_file, learn=False, whole=True)
    if matching.places[CLASS] is None:
        raise DataError(
            f"there is no column {shown(schema.target.name)}, which holds the class. "
            f"It has {listed(matching.first.names)}.",
            matching.first.source,
        )
    for name in (matching.names[j] for j in texts if matching.places[j] is None):
        warn(
            f"there is no column {shown(name)}, so its text counts as missing.",
            matching.first.source,
        )
    tested = joined([rows for _, rows in matching])
    _check_labels(tested.y, matching, len(schema.classes), matching.first.source)
    tested = replace(
        tested,
        schema=replace(schema, target=matching.schema.target),
        matrix=tested.matrix[:, : schema.width] if texts else tested.matrix,
    )
    groups = np.repeat([TESTED, TESTED + 1], [len(tested), len(train)])
    return replace(joined([tested, train]), groups=groups)


def _check_labels(y: Ints, matching: Matching, known: int, source: str | None) -> None:
    labels = matching.schema.classes
    if not ((y >= 0) & (y < known)).any():
        found = f"Its classes are {listed(labels[known:])}." if labels[known:] else "It has none."
        raise DataError(f"no test row has a class of the training rows. {found}", source)
    if new := int((y >= known).sum()):
        unseen = listed(labels[code] for code in np.unique(y[y >= known]))
        warn(
            f"no training row has the class {unseen}, so {plural(new, 'row')} must be wrong.",
            source,
        )
    for j, first in matching.unseen.items():
        (note if are_few(first.rows, len(y)) else warn)(
            f"{shown(matching.names[j])} has labels that no training row has, such as "
            f"{shown(first.label)}, in {plural(first.rows, 'row')}. They count as missing.",
            source,
            first.place,
        )
