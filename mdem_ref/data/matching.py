"""Finding a schema's columns in a file, and handing them to `Schema.encode`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats, Ints
from mdem_ref.base.columns import Table, Unseen, match_names
from mdem_ref.base.errors import (
    DataError,
    did_you_mean,
    first_repeat,
    listed,
    note,
    option,
    option_name,
    plural,
    shown,
    warn,
)
from mdem_ref.base.labels import (
    Attribute,
    Labels,
    is_doubtful_label,
    label_text,
    label_value,
    truth,
)
from mdem_ref.base.schema import CLASS, Examples, Schema
from mdem_ref.base.sparse import Matrix, as_sparse, in_columns, stacked
from mdem_ref.data.selection import Source, checked_weights, refusal, select, whole_chunks
from mdem_ref.io.arff.header import java_number
from mdem_ref.io.cells import cell_texts
from mdem_ref.io.dataset import Dataset, Texts
from mdem_ref.io.limits import CHUNK_ROWS, LARGE_CHUNK_ROWS, MAX_LABELS
from mdem_ref.io.lines import is_pipe
from mdem_ref.io.options import ReadOptions, find_class, find_column
from mdem_ref.io.reading import read_chunks

_FEW_CLASSES = 100
_VALUES_TO_FIND_A_CLASS = 1000
_FEW_LABELS = 20


class Matching:
    """Reads one file under a schema. Iterating gives each chunk, and its rows encoded.

    Args:
        schema: If it has no attributes, they are chosen from the file.
        learn: As for `Schema.encode`.
        relabel: Each OLD=NEW reads OLD as NEW, in the columns that know NEW and not OLD.
        whole: The caller will hold every chunk.

    Attributes:
        schema: After the chunks so far.
        first: The first chunk.
        places: Each attribute's index in the file, and last the class's; None if it is absent.
        names: The same columns' names: the file's, where the schema has none.
        unseen: By the attribute's index.
        is_guess: Whether the class's column is only guessed, and has had no known class yet.
    """

    def __init__(
        self,
        source: Source | list[Dataset],
        options: ReadOptions,
        schema: Schema,
        *,
        learn: bool,
        relabel: Sequence[str] = (),
        whole: bool = False,
    ) -> None:
        self.schema, self.learn, self.unseen = schema, learn, dict[int, Unseen]()
        self.aliases = _aliases(relabel, schema)
        reading = _typed_as(schema, options) if schema.width else options
        if isinstance(source, str | PathLike) and not whole:
            # Each row of a chunk may get a score for every class.
            is_heavy = reading.keep_text or len(schema.classes) > _FEW_CLASSES
            self._chunks = read_chunks(
                source, reading, CHUNK_ROWS if is_heavy else LARGE_CHUNK_ROWS
            )
        else:
            self._chunks = iter(
                source if isinstance(source, list) else whole_chunks(source, reading)
            )
        self.first = first = next(self._chunks)
        if not schema.width:
            self.schema = schema = _chosen(first, options)
        self.places = find_places(schema, first.names, options, first.source)
        self.names = [
            each.name
            if place is None or (schema.named and each.name)
            else first.attributes[place].name
            for each, place in zip((*schema.attributes, schema.target), self.places, strict=True)
        ]
        self.is_guess = not schema.target.name and options.class_column == ReadOptions.class_column
        is_live = bool(options.live) and isinstance(source, str | PathLike) and is_pipe(source)
        self._patience = _VALUES_TO_FIND_A_CLASS if is_live and schema.named and not learn else 0
        self._confirm_class(first)

    def __iter__(self) -> Iterator[tuple[Dataset, Examples]]:
        for chunk in chain([self.first], self._chunks):
            if chunk is not self.first:
                self._confirm_class(chunk)
            table = _FileTable(self, chunk)
            y = table if self.learn or self.places[CLASS] is not None else None
            rows = self.schema.encode(table, y, checked_weights(chunk), learn=self.learn)
            for name, labels in zip(
                self.names, (*rows.schema.labels, rows.schema.classes), strict=True
            ):
                if self.learn and labels and len(labels) > MAX_LABELS:
                    cause = f"{shown(name)} has more labels than the limit, {MAX_LABELS:,}."
                    raise DataError(cause, chunk.source)
            self.schema = rows.schema
            yield chunk, rows

    def _confirm_class(self, chunk: Dataset) -> None:
        """A column that is only guessed to be the class must hold a known one.

        A live pipe's first rows may be of a new class, so its column stands as the class a while.
        """
        if not self.is_guess or (place := self.places[CLASS]) is None:
            return
        values = chunk.column(place).dropna()
        texts = map(label_text, values.unique().tolist())
        given = [self.aliases.get(text, text) for text in texts if not is_doubtful_label(text)]
        known = {label_value(label_text(label)) for label in self.schema.classes}
        self.is_guess = known.isdisjoint(map(label_value, given))
        self._patience -= len(values)
        if (
            given
            and self.is_guess
            and (self._patience < 0 or chunk.attributes[place].kind == "date")
        ):
            if not self.schema.named:
                raise DataError(
                    f"the last column, {shown(self.names[CLASS])}, has none of the model's "
                    f"classes. Name the class with {option('class_column')}, or leave out the "
                    f"extra column with {option('ignore')}.",
                    chunk.source,
                )
            self.places[CLASS] = None


class _FileTable(Table):
    """A chunk of a file. Its columns must be of the kinds that they had in training."""

    def __init__(self, matching: Matching, chunk: Dataset) -> None:
        super().__init__((), list(map(shown, matching.names)), len(chunk))
        self.source, self._matching, self._chunk = chunk.source, matching, chunk
        self.missing_advice = f"If it means missing, name it with {option('missing')}."
        self._schema, self._places = matching.schema, matching.places
        self._known = (*self._schema.attributes, self._schema.target)
        if chunk.cells is not None:
            self.ready = {
                j
                for j, (known, place) in enumerate(
                    zip(self._known, self._places[:CLASS], strict=False)
                )
                if place is not None
                and (found := chunk.attributes[place]).kind == known.kind != "string"
                and found.labels == known.labels
            }

    def declared(self, j: int) -> Attribute:
        place = self._places[j]
        found = self._known[j] if place is None else self._chunk.attributes[place]
        return found if found.kind != "string" else self._known[j]

    def numbers(self, j: int) -> Floats | None:
        chunk, known, nothing = self._chunk, self._known[j], np.full(self.rows, np.nan)
        if (place := self._places[j]) is None:
            return nothing
        found, is_blank = chunk.attributes[place], j in self._schema.blank
        if found.kind == known.kind or (is_blank and found.kind in ("numeric", "date")):
            return chunk.numbers(place)
        if is_blank:
            if self._matching.learn and found.kind == "string":
                note(f"free text is left out: {self.titles[j]}.", self.source)
            return None if self._matching.learn and found.kind == "nominal" else nothing
        if known.kind == "numeric" and found.kind != "date":  # Numbers as ARFF's labels, or codes.
            labels, codes = self.labels(j)
            numbers = [java_number(text) if truth(text) is None else truth(text) for text in labels]
            values: Floats = np.array([*numbers, np.nan], np.float64)[codes]
            if not len(words := np.flatnonzero(~np.isfinite(values) & (codes >= 0))):
                return values
            raise self.refusal(
                f"{shown(labels[codes[words[0]]])} is not a plain number, but {self.titles[j]} was "
                f"numeric in training. Correct it, or name it with {option('missing')}.",
                words[0],
            )
        if chunk.column(place).notna().any():
            raise self._other_kind(j, found)
        return nothing

    def labels(self, j: int) -> tuple[Labels, Ints]:
        known, aliases = Labels.of(self._known[j].labels), self._matching.aliases
        if (place := self._places[j]) is None:
            fix = "" if self._known[j].name else f", or name it with {option('class_column')}"
            raise DataError(
                f"no column holds the classes that were learned. Add it{fix}.", self.source
            )
        found, values = self._chunk.attributes[place], self._chunk.column(place)
        if found.kind == "date":
            raise self._other_kind(j, found)
        if found.kind == "nominal":
            codes, labels = values.cat.codes.to_numpy(np.int64), list(found.labels)
        else:
            codes, distinct = pd.factorize(values)
            labels = distinct.tolist()
        is_guessed = labels and found.kind == "numeric" and self._chunk.surveys is not None
        if is_guessed and len({label_value(label_text(each)) for each in known}) < len(known):
            cause = f"the labels of {shown(found.name)} look like numbers here, as 2 and 02 do."
            raise DataError(f"{cause} Name it with {option('nominal')}.", self.source)
        if aliases:
            texts = set(map(label_text, known))
            meant = {old: new for old, new in aliases.items() if new in texts and old not in texts}
            labels = [meant.get(label_text(label), label) for label in labels]
        return Labels(labels, declared=True), np.asarray(codes, np.int64)

    def texts(self, j: int) -> Texts:
        place = self._places[j]
        return np.full(self.rows, None) if place is None else cell_texts(self._chunk, place)

    def matrix(self, columns: Mapping[int, Floats]) -> Matrix:
        if (cells := self._chunk.cells) is None:
            return super().matrix(columns)
        ready = sorted(self.ready)
        X = in_columns(cells, np.array([self._places[j] for j in ready], np.int64))
        if not columns:
            return X
        others = stacked([as_sparse(values[None]) for values in columns.values()])
        return in_columns(stacked([X, as_sparse(others.T)], axis=1), np.argsort([*ready, *columns]))

    def meet_unseen(self, j: int, unseen: Unseen) -> None:
        unseen, met = (
            replace(unseen, place=int(self._chunk.lines[unseen.place])),
            self._matching.unseen,
        )
        met[j] = met[j] + unseen if j in met else unseen

    def refusal(self, cause: str, row: int) -> DataError:
        return refusal(self._chunk, row, cause)

    def _other_kind(self, j: int, found: Attribute) -> DataError:
        was, fix = self._known[j].kind, "Give it the same type."
        if was == "date" and self._chunk.surveys is not None:
            fix = f"Give the dates' form with {option('date_format')}."
        cause = f"{self.titles[j]} is a {found.kind} column here, but was {was} in training."
        return DataError(f"{cause} {fix}", self.source)


def _chosen(first: Dataset, options: ReadOptions) -> Schema:
    """The schema of a new model, with its dates as the file declares them."""
    selection = select(first, options)
    attributes = tuple(first.attributes[j] for j in selection.columns)
    blank = frozenset(j for j, each in enumerate(attributes) if each.kind != "nominal")
    return replace(selection.schema, attributes=attributes, blank=blank).with_texts()


def relabel_hint(label: str, known: Labels) -> str:
    """Two sentences, with a leading space, on what a new label may have meant; or nothing."""
    if len(known) > _FEW_LABELS:  # Among many labels, some other is always alike by chance.
        known = Labels(filter(None, [known.twin_of(label)]))
    suggestion = did_you_mean(label[:200], map(label_text, known))
    return suggestion and f"{suggestion} If so, map it with {option('relabel', 'OLD=NEW')}."


def _aliases(pairs: Sequence[str], schema: Schema) -> dict[str, str]:
    columns = (each.labels for each in (*schema.attributes, schema.target) if pairs)
    by_column = [set(map(label_text, labels)) for labels in columns if labels]
    known, aliases = set[str]().union(*by_column), {}
    for pair in pairs:
        # A label may hold the sign too, as <=50K does.
        cuts = (j for j, sign in enumerate(pair) if sign == "=" and pair[j + 1 :] in known)
        if not (cut := next(cuts, 0)):
            hint = did_you_mean(pair.rpartition("=")[2], sorted(known))
            cause = "takes OLD=NEW, where NEW is a label that the model knows"
            raise DataError(f"{option_name('relabel')} {cause}, not {shown(pair)}.{hint}")
        old, new = pair[:cut], pair[cut + 1 :]
        if all(old in labels for labels in by_column if new in labels):
            cause = f"is for new labels, and the model knows {shown(old)}."
            raise DataError(f"{option_name('relabel')} {cause}")
        aliases[old] = new
    return aliases


def _typed_as(schema: Schema, options: ReadOptions) -> ReadOptions:
    """Options under which a file's columns get the kinds that they had in training."""
    known = []
    for j, each in enumerate((*schema.attributes, schema.target)):
        texts = (
            each.labels if Labels.of(each.labels).are_text else tuple(map(label_text, each.labels))
        )
        if texts is not each.labels and (twice := first_repeat(texts)) is not None:
            raise DataError(f"two of the model's labels would both be {shown(twice)} in a file.")
        if j not in schema.blank:
            known.append(replace(each, labels=Labels.of(texts)) if texts else each)
    if not schema.named:  # With no names, only a whole CSV file shows its header.
        live = tuple(each for each in options.live if each != "csv")
        return replace(options, known=(known[-1],), live=live)
    if not schema.target.name:
        return replace(options, known=tuple(known))
    if options.class_column not in (None, "last", schema.target.name):
        saved = shown(schema.target.name)
        warn(f"{option('class_column')} has no effect: the saved class is {saved}.")
    if options.ignore:
        warn(f"{option('ignore')} has no effect: the saved columns are used, and no others.")
    if numbers := _numbers_in([each.name for each in known]):
        # Should the class be left out, those after it move up: only a type that stays is sure.
        kinds = {number: each.kind for number, each in zip(numbers, known, strict=True)}
        last, target = schema.file_width or max(numbers), numbers[-1]
        known = [
            each
            for number, each in zip(numbers, known, strict=True)
            if number < target or number == last or kinds.get(number + 1) == each.kind != "date"
        ]
        formats = (each.date_format for each in schema.attributes if each.date_format)
        options = replace(options, date_format=options.date_format or next(formats, None))
    return replace(options, ignore=(), known=tuple(known))


def find_places(
    schema: Schema, names: Sequence[str], options: ReadOptions, source: str | None
) -> list[int | None]:
    """Each attribute's index among `names`, and last the class's; None if it is absent."""
    if not schema.named:
        return _in_order(schema.width, names, options, source)
    wanted = [*schema.names, schema.target.name]
    found = _without_the_class(wanted, schema.file_width, names, source) or match_names(
        wanted, names
    )
    others = [names[j] for j in sorted(set(range(len(names))).difference(found.values()))]
    for j, name in enumerate(schema.names):
        if name not in found and j not in schema.blank:
            hint = did_you_mean(name, sorted(others)) or f" It has {listed(names)}."
            cause = f"there is no column {shown(name)}, which was learned from.{hint}"
            raise DataError(cause, source)
    if not schema.target.name:
        if options.class_column != ReadOptions.class_column:
            if (name := names[find_class(names, options, source)]) not in others:
                raise DataError(f"{shown(name)} is an attribute of this model, not its class.")
            others = [name]
        found |= {"": names.index(others[-1])} if others else {}
    return [found.get(name) for name in wanted]


def _numbers_in(names: Sequence[str]) -> list[int] | None:
    """Each name's number from 1, if all are those of a file that has no header."""
    digits = [name.removeprefix("column ") for name in names if name.startswith("column ")]
    if len(digits) == len(names) and all(each.isdecimal() and len(each) < 9 for each in digits):
        return list(map(int, digits))
    return None


def _without_the_class(
    wanted: Sequence[str], width: int, names: Sequence[str], source: str | None
) -> dict[str, int] | None:
    """Where the attributes are, if neither file has a header and this one lacks the class.

    `wanted` ends with the class. `width` is that of the training file, or 0 if it is not known.
    """
    if not (numbers := _numbers_in(wanted)):
        return None
    *attributes, target = numbers
    count = len(names)
    if count != (width or max(numbers)) - 1 or max(attributes) < target:
        return None
    if _numbers_in(names) != list(range(1, count + 1)):
        return None
    if count >= max(attributes):
        raise DataError(
            f"the training file had {width} columns and this one has {count}, so either the class "
            "or the last column is left out. Keep every column, with an empty class if need be.",
            source,
        )
    return {name: n - 1 - (n > target) for name, n in zip(wanted, attributes, strict=False)}


def _in_order(
    width: int, names: Sequence[str], options: ReadOptions, source: str | None
) -> list[int | None]:
    """The places of `width` attributes, and of the class if there is one more column."""
    ignored = {find_column(names, spec, source) for spec in options.ignore}
    left, target = [j for j in range(len(names)) if j not in ignored], None
    if len(left) == width + 1 or options.class_column != ReadOptions.class_column:
        left.remove(target := find_class(names, options, source))
    if len(left) != width:
        besides = "" if target is None else f" besides the class {shown(names[target])}"
        raise DataError(
            f"{plural(width, 'column')} with no names were learned from, and this file has "
            f"{len(left):,}{besides}. Give the same in the same order; {option('ignore')} leaves "
            "out others.",
            source,
        )
    return [*left, target]
