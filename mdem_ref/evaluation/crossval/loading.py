"""A dataset with what its split needs: each row's group, or the rows of a test set."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Ints
from mdem_ref.core.columns import are_few, as_column
from mdem_ref.core.errors import DataError, note, warn
from mdem_ref.core.schema import CLASS, joined
from mdem_ref.core.wording import plural
from mdem_ref.data.dataset import Dataset
from mdem_ref.data.examples import Examples
from mdem_ref.data.matching import Matching
from mdem_ref.data.names import find_class, find_column, listed, shown
from mdem_ref.data.options import ReadOptions
from mdem_ref.data.selection import (
    Source,
    as_source,
    joined_examples,
    load_examples,
    whole_chunks,
)
from mdem_ref.evaluation.crossval.splits import TESTED


def load_for_split(
    source: Source, options: ReadOptions, groups: Any = None, test: Source | None = None
) -> Examples:
    """The rows to split. `groups` is a column, hidden from learners, or a value for each row."""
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
            first.line,
        )
