"""A dataset with what its split needs: each row's group, or the rows of a test set."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Ints
from mdem_ref.core.columns import as_column
from mdem_ref.core.errors import DataError, option_name, warn
from mdem_ref.core.sparse import Matrix, stacked
from mdem_ref.core.wording import plural
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.dataset import Dataset, Texts
from mdem_ref.data.examples import Examples, Schema
from mdem_ref.data.matching import KnownColumns
from mdem_ref.data.names import find_class, find_column, listed, match_names, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.selection import (
    Source,
    as_source,
    checked_weights,
    joined_examples,
    load_examples,
    whole_chunks,
)
from mdem_ref.data.text.cells import cell_texts
from mdem_ref.evaluation.crossval.splits import TESTED


def load_for_split(
    source: Source, options: ReadOptions, groups: Any = None, test: Source | None = None
) -> Examples:
    """`groups` is a column, which no learner then sees, or a value for each row."""
    source, options = (
        as_source(source, keep_sparse=True),
        replace(options, keep_sparse=True, keep_kinds=True),
    )
    if isinstance(groups, str | int):
        data = _grouped_by(str(groups), list(whole_chunks(source, options)), options)
    elif test is not None:
        chunks = list(whole_chunks(source, options))
        data = _with_test_set(joined_examples(chunks, options), chunks[0], test, options)
    else:
        data = load_examples(source, options)
        if groups is not None:
            values = pd.Series(np.asarray(as_column(groups, "groups", len(data))))
            data = replace(data, groups=_group_codes(values, data.schema.name))
    if isinstance(source, Dataset) and source.cells is not None:
        source = source.frame
    if isinstance(source, pd.DataFrame):
        return replace(data, schema=replace(data.schema, frame=source.rename(columns=str)))
    return data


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
    """The test rows come first, so that their positions are those in their own file."""
    schema, declared = train.schema, dict(zip(first.names, first.attributes, strict=True))
    columns = KnownColumns(
        [declared[a.name] for a in schema.attributes], schema.target, len(declared)
    )
    reading = columns.reading(replace(options, ignore=(), class_column=ReadOptions.class_column))
    strings = (Attribute(name, "string") for name in schema.text_names)
    reading = replace(reading, known=(*reading.known, *strings))
    X: list[Matrix] = []
    y, weights, texts = [], [], []
    for number, chunk in enumerate(whole_chunks(test, reading)):
        if number == 0:
            columns.locate(chunk, reading)
        if chunk.cells is None:
            frame = columns.features(chunk, learn=False)
            floats = [_as_floats(values) for _, values in frame.items()]
            X.append(np.column_stack(floats) if floats else np.empty((len(chunk), 0)))
        else:
            X.append(columns.sparse_features(chunk, learn=False))
        y.append(columns.given_classes(chunk).cat.codes.to_numpy(np.int64))
        weights.append(checked_weights(chunk))
        if schema.text_names:
            texts.append(_test_texts(chunk, schema))
    _check_labels(np.concatenate(y), columns, len(schema.classes), chunk.source)
    tested = np.arange((rows := sum(map(len, y))) + len(train)) < rows
    return Examples(
        replace(schema, target=columns.target),
        stacked([*X, train.matrix]),
        np.concatenate([*y, train.y]),
        np.concatenate([*weights, train.weights]),
        np.where(tested, TESTED, TESTED + 1),
        None if train.texts is None else np.concatenate([*texts, train.texts]),
    )


def _test_texts(chunk: Dataset, schema: Schema) -> Texts:
    places = match_names(schema.text_names, chunk.names)
    texts = np.full((len(chunk), len(schema.text_names)), None, object)
    for j, name in enumerate(schema.text_names):
        if name in places:
            texts[:, j] = cell_texts(chunk, places[name])
        elif schema.words:
            cause = f"there is no column {shown(name)}, which {option_name('words')} names."
            raise DataError(cause, chunk.source)
        else:
            warn(f"there is no column {shown(name)}, so its text counts as missing.", chunk.source)
    return texts


def _as_floats(values: "pd.Series[Any]") -> Any:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return np.where(values.cat.codes < 0, np.nan, values.cat.codes)
    return values.to_numpy(np.float64)


def _check_labels(y: Ints, columns: KnownColumns, known: int, source: str | None) -> None:
    labels = columns.target.labels
    if not ((y >= 0) & (y < known)).any():
        found = f"Its classes are {listed(labels[known:])}." if labels[known:] else "It has none."
        raise DataError(f"no test row has a class of the training rows. {found}", source)
    if new := int((y >= known).sum()):
        unseen = listed(labels[code] for code in np.unique(y[y >= known]))
        warn(
            f"no training row has the class {unseen}, so {plural(new, 'row')} must be wrong.",
            source,
        )
    for name, first in columns.unseen.items():
        warn(
            f"{shown(name)} has labels that no training row has, such as {shown(first.label)}, in "
            f"{plural(first.rows, 'row')}. They count as missing.",
            source,
            first.line,
        )
