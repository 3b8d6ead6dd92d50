"""From a file or table to Examples: which column is the class, and which ones a learner may use."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.columns import as_pandas
from mdem_ref.base.errors import DataError, listed, note, option, shown, warn
from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema, joined
from mdem_ref.base.sparse import Matrix, as_sparse, first_infinite, in_columns, is_sparse, pays
from mdem_ref.data.frames import from_frame, from_sparse, joined_frame, survey_columns
from mdem_ref.io.cells import cell_texts
from mdem_ref.io.dataset import Dataset
from mdem_ref.io.limits import CHUNK_ROWS
from mdem_ref.io.lines import STANDARD_INPUT, is_pipe, source_name
from mdem_ref.io.options import ReadOptions, find_class, find_column
from mdem_ref.io.reading import read_chunks, read_whole
from mdem_ref.io.survey import Survey, are_codes
from mdem_ref.runtime.files import StrPath

Source = StrPath | Dataset | pd.DataFrame

ZERO_WEIGHTS = "every row with a class has the weight 0, so none counts. Correct the weights."
_CLASS_NAMES = ("class", "label", "target")
# Such as Class Label and true_labels. Any other word makes it a feature, as in passenger class.
_NEAR_CLASS_NAME = re.compile(
    r"(?i)((true|actual)[\W_]?)?((class|label|target|outcome)(e?s)?[\W_]*){1,2}(var|variable)?"
)
RARE_CODES = "a code whose values seldom repeat"
_REMARKS_NAME = re.compile(r"(?i).*(comment|note|remark|memo)s?")


def as_source(data: Any, keep_sparse: bool = False) -> Source:
    """What a user passed as data, as a path, a Dataset or a pandas DataFrame.

    It may also be a frame of another library, or `(X, y)`, whose y becomes the last column.
    """
    if isinstance(data, str | PathLike | Dataset):
        return data
    if isinstance(data, tuple) and len(data) == 2:
        X = as_sparse(data[0]) if keep_sparse and is_sparse(data[0]) else None
        if X is not None and pays(*X.shape, X.size):
            return from_sparse(X, data[1])
        return joined_frame(*data)
    if isinstance(frame := as_pandas(data), pd.DataFrame):
        return frame
    raise DataError(
        "data must be a file's name, a Dataset, a frame with its class column or the pair (X, y), "
        f"not of type {type(data).__name__}."
    )


def load_examples(source: Source, options: ReadOptions) -> Examples:
    """All the rows at once."""
    return joined_examples(whole_chunks(source, options), options)


def whole_chunks(source: Source, options: ReadOptions) -> Iterable[Dataset]:
    """The chunks of data that is to be held in memory."""
    if isinstance(source := as_source(source, options.keep_sparse), Dataset | pd.DataFrame):
        return _chunks(source, options, CHUNK_ROWS)
    return read_whole(source, options)


def joined_examples(datasets: Iterable[Dataset], options: ReadOptions) -> Examples:
    return joined(list(_examples(datasets, options)))


def example_chunks(
    source: Source, options: ReadOptions, chunk_rows: int = CHUNK_ROWS
) -> Iterator[Examples]:
    """At least one chunk, each of at most `chunk_rows` rows, all with the same schema."""
    return _examples(_chunks(as_source(source), options, chunk_rows), options)


def _examples(chunks: Iterable[Dataset], options: ReadOptions) -> Iterator[Examples]:
    selection, has_class, has_weight = None, False, False
    for chunk in chunks:
        selection = selection or select(chunk, options)
        examples = selection.examples(chunk)
        if not has_weight:
            weights = examples.weights[examples.y != NO_LABEL]
            has_class, has_weight = has_class or len(weights) > 0, bool(weights.any())
        yield examples
    if has_class and not has_weight:
        raise DataError(ZERO_WEIGHTS, chunk.source)


def _chunks(source: Source, options: ReadOptions, chunk_rows: int) -> Iterator[Dataset]:
    if isinstance(source, pd.DataFrame):
        dataset = from_frame(source, options=options)
    elif isinstance(source, Dataset):
        dataset = _as_it_stands(source) if source.cells is None else source
    else:
        return read_chunks(source, options, chunk_rows)
    starts = range(0, max(len(dataset), 1), chunk_rows)
    return (dataset.take(slice(start, start + chunk_rows)) for start in starts)


def _as_it_stands(dataset: Dataset) -> Dataset:
    """Users edit `frame` in place, so it decides the columns and their types."""
    strings = [each.name for each in dataset.attributes if each.kind == "string"]
    current = from_frame(dataset.frame, dataset.name, strings)
    if len(current) != len(dataset.weights):
        if (dataset.weights != 1).any():
            raise DataError("the frame and the weights no longer have the same number of rows.")
        return current
    weights = {attribute.name: attribute.weight for attribute in dataset.attributes}
    attributes = tuple(replace(a, weight=weights.get(a.name, 1.0)) for a in current.attributes)
    unchanged = [a.kind for a in attributes] == [a.kind for a in dataset.attributes]
    surveys = None if dataset.surveys is None and unchanged else current.surveys
    return replace(dataset, frame=current.frame, attributes=attributes, surveys=surveys)


@dataclass(frozen=True)
class Selection:
    """The choice of columns, made on a file's first chunk and applied to each."""

    schema: Schema
    columns: tuple[int, ...]
    target: int
    texts: tuple[int, ...] = ()

    def examples(self, chunk: Dataset) -> Examples:
        X = _checked_matrix(chunk, self.columns)
        texts = np.column_stack([cell_texts(chunk, j) for j in self.texts]) if self.texts else None
        return Examples(self.schema, X, self._classes(chunk), checked_weights(chunk), texts=texts)

    def _classes(self, chunk: Dataset) -> Ints:
        codes = with_coded_class(chunk, self.target).numbers(self.target)
        return np.where(np.isnan(codes), NO_LABEL, codes).astype(np.int64)


def select(first_chunk: Dataset, options: ReadOptions) -> Selection:
    """Applies --class and --ignore, and announces whatever else is left out or converted."""
    source, attributes = first_chunk.source, first_chunk.attributes
    target = find_class(first_chunk.names, options, source)
    if doubt := doubt_about_class(first_chunk, options):
        raise DataError(doubt, source)
    target_attribute = _class_attribute(first_chunk, target)
    ignored = {find_column(first_chunk.names, spec, source) for spec in options.ignore}
    words = _word_columns(first_chunk, options, target, ignored)
    left_out = {target, *ignored, *words}
    columns = [j for j in range(len(attributes)) if j not in left_out]
    strings, dates = ([j for j in columns if attributes[j].kind == k] for k in ("string", "date"))
    keeps_kinds = options.keep_kinds and bool(strings or dates) and not words
    for found, announce in (strings, announce_strings), (dates, announce_dates):
        if found and not keeps_kinds:
            announce([attributes[j] for j in found], source)
    columns = [j for j in columns if attributes[j].kind != "string"]
    texts = strings if keeps_kinds else words
    if not options.keep_ids:
        columns = without_ids(first_chunk, columns, options)
    if not columns and not texts:
        names = [attributes[j].name for j in strings]
        raise DataError(nothing_to_learn(target_attribute, names), source)
    used = tuple(
        replace(a, kind="numeric", date_format=None, declared_as="date") if a.kind == "date" else a
        for a in (attributes[j] for j in columns)
    )
    in_use = sorted([*columns, *strings, target]) if keeps_kinds else []
    schema = Schema(
        first_chunk.name,
        used,
        target_attribute,
        sum(j < target for j in columns),
        file_width=len(attributes),
        words=tuple(attributes[j].name for j in words),
        in_file=tuple(target_attribute if j == target else attributes[j] for j in in_use),
        source=source,
    )
    return Selection(schema, tuple(columns), target, tuple(texts))


def doubt_about_class(dataset: Dataset, options: ReadOptions) -> str | None:
    """Why the last column may not be the class. In ARFF, Weka's convention settles that it is."""
    if options.class_column is not None or dataset.surveys is None:
        return None
    names, source = dataset.names, dataset.source
    last = names[find_class(names, options, source)]
    unfit = {names[find_column(names, each, source)] for each in (*options.ignore, *options.words)}
    called = [name for name in names if name.strip().lower() in _CLASS_NAMES and name not in unfit]
    fit = {
        each.name: each
        for each in dataset.attributes
        if (survey := dataset.surveys.get(each.name)) and (each.labels or survey.holds_codes)
    }
    called = called or [n for n in fit if _NEAR_CLASS_NAME.fullmatch(n) and n not in unfit]
    if last in called:
        return None
    if called:
        return (
            f"the class could be {shown(called[0])} or the last column, {shown(last)}. Say which, "
            f"with {option('class_column', called[0])} or {option('class_column', last)}."
        )
    if last not in fit or not (survey := dataset.surveys[last]).is_text:
        return None
    is_rare = 2 * survey.empty_rows > survey.rows
    are_remarks = is_rare and (survey.is_mostly_distinct or _REMARKS_NAME.fullmatch(last))
    if not (are_remarks or survey.names_rows(fit[last])):
        return None
    return (
        f"the last column, {shown(last)}, looks like remarks or names, and not like a class. "
        f"Name the class with {option('class_column')}."
    )


def _word_columns(
    chunk: Dataset, options: ReadOptions, target: int, ignored: set[int]
) -> list[int]:
    found = sorted({find_column(chunk.names, spec, chunk.source) for spec in options.words})
    for j in found:
        name, kind = shown(chunk.attributes[j].name), chunk.attributes[j].kind
        if j == target:
            cause = (
                f"{name} is the class, so its words cannot be learned from. Check "
                f"{option('class_column')}."
            )
            raise DataError(cause, chunk.source)
        if j in ignored:
            raise DataError(f"{name} is both ignored and named by {option('words')}.", chunk.source)
        if kind not in ("string", "nominal"):
            raise DataError(
                f"{option('words')} is for text, and {name} is a {kind} column.", chunk.source
            )
    return found


def announce_strings(columns: Sequence[Attribute], source: str | None, whom: str = "") -> None:
    """`whom` names the learners, as in " for mdem1", unless it holds for all."""
    if codes := [each.name for each in columns if each.declared_as == "codes"]:
        cause = f"what looks like {RARE_CODES} is left out{whom}: {listed(codes)}."
        note(f"{cause} {offer_labels(codes)}", source)
    if names := [each.name for each in columns if each.name not in codes]:
        note(f"free text is left out{whom}: {listed(names)}. {offer_words(names)}", source)


def announce_dates(columns: Sequence[Attribute], source: str | None, whom: str = "") -> None:
    """As `announce_strings`."""
    names = [each.name for each in columns]
    text = f"dates are used as numbers (milliseconds since 1970){whom}: {listed(names)}."
    note(f"{text} mdem-auto's trees also read their weekday, hour and month.", source)


def nothing_to_learn(target: Attribute, strings: Sequence[str], whom: str = "") -> str:
    """Why data is refused whose only columns, if it has any, are these `strings`."""
    cause = f"there is no numeric, nominal or date column{whom} to learn {shown(target.name)} from."
    if strings:
        return f"{cause} It has free text: {listed(strings)}. {offer_words(strings)}"
    return (
        f"{cause} Check {option('ignore')}, {option('keep_ids', True)} and, for CSV, "
        f"{option('delimiter')}."
    )


def offer_labels(names: Sequence[str]) -> str:
    return f"Use it with {option('nominal', names[0])} and {option('keep_ids', True)}."


def offer_words(names: Sequence[str]) -> str:
    return f"Learn from its words with {option('words', names[0])}."


def with_coded_class(dataset: Dataset, target: int) -> Dataset:
    """`dataset`, with a class that is undeclared and holds a few whole numbers made nominal."""
    attribute = dataset.attributes[target]
    survey = (dataset.surveys or {}).get(attribute.name)
    if attribute.kind != "numeric" or survey is None or not survey.holds_codes:
        return dataset
    attributes = list(dataset.attributes)
    columns: list[Any] = [values for _, values in dataset.frame.items()]
    labels = tuple(str(int(code)) for code in survey.codes)
    attributes[target] = Attribute(attribute.name, "nominal", labels)
    codes = pd.Index(survey.codes, dtype=float).get_indexer(pd.Index(dataset.numbers(target)))
    spelling = {name: texts for name, texts in dataset.spelling.items() if name != attribute.name}
    columns = [*columns[:target], codes, *columns[target + 1 :]]
    return replace(dataset.with_columns(attributes, columns), spelling=spelling)


def announce_coded_class(dataset: Dataset, target: int) -> None:
    attribute = with_coded_class(dataset, target).attributes[target]
    if attribute.labels and dataset.attributes[target].kind == "numeric":
        cause = f"the numbers in the class {shown(attribute.name)} are taken as labels"
        note(f"{cause}: {listed(attribute.labels)}.", dataset.source)


def _class_attribute(dataset: Dataset, target: int) -> Attribute:
    attribute = with_coded_class(dataset, target).attributes[target]
    name = shown(attribute.name)
    if attribute.labels:
        announce_coded_class(dataset, target)
        survey = (dataset.surveys or {}).get(attribute.name)
        if survey and 2 * survey.empty_rows > survey.rows:
            cause = f"the class {name} is empty in {survey.empty_rows:,} of {survey.rows:,} rows"
            warn(f"{cause}, so they are not learned from.", dataset.source)
        return attribute
    if not len(dataset):
        raise DataError("there are no rows.", dataset.source)
    if dataset.column(target).isna().all():
        raise DataError(
            f"the class {name} is empty. Choose another with {option('class_column')}.",
            dataset.source,
        )
    nominal = [each.name for each in dataset.attributes if each.kind == "nominal"]
    fix = f"Choose another with {option('class_column')}" + (
        f" (nominal: {listed(nominal)})" if nominal else ""
    )
    if dataset.surveys is None:
        fix += ", or declare its labels in the header, as in {0,1}"
    elif not dataset.surveys.get(attribute.name, Survey()).is_row_id(attribute.name):
        fix += f", or take its values as labels with {option('nominal')}"
    kind = {"numeric": "numeric", "date": "a date", "string": "free text"}[attribute.kind]
    raise DataError(f"the class {name} is {kind}, but it must be nominal. {fix}.", dataset.source)


def without_ids(
    dataset: Dataset, columns: list[int], options: ReadOptions, of_what: str = ""
) -> list[int]:
    """The columns that are no row ids. A note names the others, as left out `of_what`."""
    surveys, names = dataset.surveys or survey_columns(dataset), dataset.names
    surveyed = (j for j in columns if names[j] in surveys)
    ids = [j for j in surveyed if surveys[names[j]].names_rows(dataset.attributes[j])]
    personal = [j for j in ids if surveys[names[j]].is_personal(dataset.attributes[j])]
    others = [j for j in ids if j not in personal]
    texts = [j for j in others if surveys[names[j]].is_free_text(dataset.attributes[j].labels)]
    codes = {j for j in texts if are_codes(dataset.attributes[j].labels)}
    # How many rows a live pipe has sent so far must not decide its columns.
    source = dataset.source or ""
    is_live = options.live and (source == source_name(STANDARD_INPUT) or is_pipe(source))
    # With nothing else to learn from, ids stay, unless a model would then hold their texts.
    are_all = ids == columns and not options.words
    are_all &= bool(of_what) or not (personal or any(dataset.attributes[j].labels for j in ids))
    are_kept = (is_live and dataset.surveys is None) or are_all
    left_out = set() if are_kept else set(ids)
    groups = {"a row id": {*others} - {*texts}, RARE_CODES: codes, "personal data": {*personal}}
    for what, group in groups.items():
        if not (found := listed(names[j] for j in sorted(group))):
            continue
        cause = f"is left out{of_what}: {found}. Use it with {option('keep_ids', True)}."
        if are_kept:
            cause = f"can inflate accuracy: {found}. Leave it out with {option('ignore')}."
        (warn if are_kept else note)(f"what looks like {what} {cause}", dataset.source)
    fates = {True: f"is left out{of_what}", False: "is used as labels, one for each text"}
    for is_left_out, fate in fates.items():
        if these := [names[j] for j in texts if j not in codes and (j in left_out) == is_left_out]:
            cause = f"what looks like free text {fate}: {listed(these)}."
            (note if is_left_out else warn)(f"{cause} {offer_words(these)}", dataset.source)
    return [j for j in columns if j not in left_out]


def _checked_matrix(chunk: Dataset, columns: Sequence[int]) -> Matrix:
    """Sparse rows stay sparse."""
    X: Matrix
    if chunk.cells is None:
        X = np.empty((len(chunk), len(columns)))
        for position, column in enumerate(columns):
            X[:, position] = chunk.numbers(column)
    else:
        X = in_columns(chunk.cells, columns)
    if place := first_infinite(X):
        name = shown(chunk.attributes[columns[place[1]]].name)
        raise refusal(chunk, place[0], f"{name} is infinite. Correct it, or mark it as missing.")
    return X


def checked_weights(chunk: Dataset) -> Floats:
    bad = np.flatnonzero(~(np.isfinite(chunk.weights) & (chunk.weights >= 0)))
    if len(bad):
        cause = f"the weight is {chunk.weights[bad[0]]:g}, but it must be finite and 0 or more."
        raise refusal(chunk, bad[0], cause)
    return chunk.weights


def refusal(chunk: Dataset, row: int, cause: str) -> DataError:
    """An error that names the row's line, or for a frame its number."""
    if chunk.source is None:
        return DataError(cause, f"row {chunk.lines[row]}")
    return DataError(cause, chunk.source, int(chunk.lines[row]))
