"""Weka's own .model file: a serialised classifier, then the header of its training rows."""

import gzip
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.core.arrays import Floats
from mdem_ref.core.errors import DataError
from mdem_ref.core.files import StrPath, replacing
from mdem_ref.core.sparse import Sparse, with_column
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.names import shown
from mdem_ref.learners.protocol import Prediction
from weka_bridge.jvm import java_class, one_at_a_time
from weka_bridge.learners.answers import first_line, plain_errors, predict_instances
from weka_bridge.learners.instances import declared_header, fill, from_weka
from weka_bridge.learners.learner import WekaModel
from weka_bridge.learners.serialisation import (
    INPUT_MAPPED,
    MAX_BYTES,
    RefusedError,
    read_objects,
    write_objects,
)

_JAVA_MAGIC, _GZIP_MAGIC = b"\xac\xed\x00\x05", b"\x1f\x8b"
_NOTE = "mdem-ref"  # Its key among the class attribute's metadata, which Weka ignores.


@dataclass(frozen=True)
class SavedWekaModel:
    """A classifier from a .model file, with the columns that it was trained on.

    Attributes:
        attributes: Those columns in Weka's order, without the class.
        target: The class, whose labels the predictions' codes and scores refer to.
        classifier: The Java object.
        header: Its training rows' header, a weka.core.Instances.
    """

    attributes: tuple[Attribute, ...]
    target: Attribute
    classifier: Any
    header: Any

    @property
    def name(self) -> str:
        """The classifier's short name, such as J48."""
        with one_at_a_time:
            return str(self.classifier.getClass().getSimpleName())

    @property
    def note(self) -> str:
        """What `save_model` was given. A file that Weka saved has none."""
        with one_at_a_time:
            metadata = self.header.classAttribute().getMetadata()
            return "" if metadata is None else str(metadata.getProperty(_NOTE, ""))

    def predict(self, frame: pd.DataFrame) -> Prediction:
        """Scores rows whose columns have the attributes' names, in any order and among others.

        Labels are matched by their text, and an unknown one is missing. Dates are datetime64 in
        UTC, or milliseconds. So a Dataset's frame will do, as will KnownColumns' features.
        """
        if absent := [each.name for each in self.attributes if each.name not in frame]:
            raise DataError(f"there is no column {shown(absent[0])}, which was learned from.")
        with plain_errors():
            with one_at_a_time:
                instances = self.header.stringFreeStructure()
                values = np.full((len(frame), len(self.attributes) + 1), np.nan)
                for each in self.attributes:
                    theirs = instances.attribute(each.name)
                    values[:, theirs.index()] = _values(frame[each.name], each, theirs)
                fill(instances, values)
            return predict_instances(self.classifier, instances)

    def predict_sparse(self, X: Sparse) -> Prediction:
        """Scores rows of the attributes' numbers and codes, none of them a string or a date."""
        with plain_errors():
            with one_at_a_time:
                instances, unknown = self.header.stringFreeStructure(), np.full(X.shape[0], np.nan)
                fill(instances, with_column(X, instances.classIndex(), unknown))
            return predict_instances(self.classifier, instances)


def save_model(
    model: WekaModel, path: StrPath, declared: Iterable[Attribute] = (), note: str = ""
) -> None:
    """Writes the file whole or not at all; gzipped if its name ends in .gz, as Weka expects.

    `declared` are the training file's attributes. A Schema has its dates as numbers, and Weka
    accepts a test file with dates only if the header has them as dates. `note` is any text to
    keep in the header.
    """
    with plain_errors():
        header = declared_header(model.schema, declared)
        content = write_objects([model.classifier, _with_note(header, note) if note else header])
    with replacing(path) as stream:
        stream.write(gzip.compress(content, mtime=0) if str(path).endswith(".gz") else content)


def _with_note(header: Any, note: str) -> Any:
    """A third object in the file would be simpler, but other programs expect two."""
    with one_at_a_time:
        metadata, target = java_class("java.util.Properties")(), header.classAttribute()
        metadata.setProperty(_NOTE, note)
        as_list = java_class("java.util.ArrayList")
        attributes = [header.attribute(j).copy() for j in range(header.numAttributes())]
        attributes[header.classIndex()] = java_class("weka.core.Attribute")(
            target.name(),
            java_class("java.util.Collections").list(target.enumerateValues()),
            java_class("weka.core.ProtectedProperties")(metadata),
        )
        noted = java_class("weka.core.Instances")(header.relationName(), as_list(attributes), 0)
        noted.setClassIndex(header.classIndex())
    return noted


def is_model_file(path: StrPath) -> bool:
    """Whether the file starts as serialised Java does, gzipped or not. It starts no Java."""
    try:
        return _content(path, len(_JAVA_MAGIC)) == _JAVA_MAGIC
    except (DataError, OSError):
        return False


def load_model(path: StrPath) -> SavedWekaModel:
    """Opens a file from `save_model`, the Explorer or Weka's -d. Raises DataError if it cannot."""
    source = str(path)
    if not Path(path).is_file():
        raise DataError("there is no such file.", source)
    if _content(path, len(_JAVA_MAGIC)) != _JAVA_MAGIC:
        raise DataError("this is not a model in Weka's binary format.", source)
    if len(content := _content(path, MAX_BYTES + 1)) > MAX_BYTES:
        raise DataError(f"the model is larger than the limit, {MAX_BYTES:,} bytes.", source)
    with one_at_a_time, plain_errors():
        classifier, *rest = _objects(content, source)
        if not isinstance(classifier, java_class("weka.classifiers.Classifier")):
            kind = "nothing" if classifier is None else f"a {type(classifier).__name__}"
            raise DataError(f"this holds {kind}, and no classifier.", source)
        header = rest[0] if rest else None
        if not isinstance(header, java_class("weka.core.Instances")) or header.classIndex() < 0:
            raise DataError(
                "this model was saved without its header, so its columns and labels are unknown. "
                "Save it from the Explorer or with Weka's -d option, or in Java with "
                "SerializationHelper.writeAll, the classifier first and then its header.",
                source,
            )
        if header.checkForAttributeType(java_class("weka.core.Attribute").RELATIONAL):
            raise DataError("this model has a relational attribute, which no table holds.", source)
        attributes = [from_weka(header.attribute(j)) for j in range(header.numAttributes())]
        target = attributes.pop(header.classIndex())
    if target.kind != "nominal":
        cause = f"this model predicts {shown(target.name)}, which is {target.kind} and no class."
        raise DataError(cause, source)
    return SavedWekaModel(tuple(attributes), target, classifier, header)


def _content(path: StrPath, most: int) -> bytes:
    with Path(path).open("rb") as file:
        if not file.peek().startswith(_GZIP_MAGIC):
            return file.read(min(most, Path(path).stat().st_size))
        try:
            return gzip.GzipFile(fileobj=file).read(most)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(f"the file is damaged or cut short ({error}).", str(path)) from None


def _objects(content: bytes, source: str) -> list[Any]:
    try:
        return _unwrapped(content)
    except RefusedError as refusal:
        cause = "it is damaged, or nests objects deeper than any model should."
        if refusal.class_name:
            cause = (
                f"it holds a {refusal.class_name}. Opening a Java object can run code, so only "
                "the parts of Weka's learners, installed packages and plain Java types are opened."
            )
        raise DataError(f"this model was not opened: {cause}", source) from None
    except java_class("java.lang.ClassNotFoundException") as error:
        cause = f"this model needs a Weka package that is not installed: {first_line(error)}"
    except java_class("java.io.InvalidClassException") as error:
        cause = f"this model is from another version of Weka or of a package: {first_line(error)}"
    except (java_class("java.lang.Exception"), java_class("java.lang.StackOverflowError")) as error:
        cause = f"the file is damaged or cut short ({first_line(error)})"
    raise DataError(f"{cause.rstrip('.')}.", source)


def _unwrapped(content: bytes) -> list[Any]:
    """The Explorer wraps a classifier whose test set had other columns. We match them ourselves."""
    try:
        return read_objects(content, 2)
    except RefusedError as refusal:
        if refusal.class_name != INPUT_MAPPED:
            raise
        wrapper, *rest = read_objects(content, 2, also=[INPUT_MAPPED])
        if not isinstance(wrapper, java_class(INPUT_MAPPED)):
            raise
    wrapper.setModelPath("")  # Or it would open the file that it names.
    header = wrapper.getModelHeader(rest[0] if rest else None)
    return read_objects(write_objects([wrapper.getClassifier(), header]), 2)  # No wrapper within.


def _values(column: "pd.Series[Any]", ours: Attribute, theirs: Any) -> Floats:
    """A column as Weka holds it. A string's value is its place in the attribute's own list."""
    if ours.kind in ("nominal", "string"):
        codes, distinct = pd.factorize(column)
        if not all(isinstance(text, str) for text in distinct):
            raise DataError(f"{shown(ours.name)} must hold text, as it did in training.")
        place = theirs.indexOfValue if ours.kind == "nominal" else theirs.addStringValue
        places = np.array([*map(place, distinct), -1])[codes]
        return np.where(places < 0, np.nan, places)
    if column.dtype.kind == "M":
        values = np.where(column.isna(), np.nan, column.to_numpy("M8[ms]").view(np.int64))
    elif column.dtype.kind in "fiub":
        values = column.to_numpy(np.float64, na_value=np.nan)
    else:
        raise DataError(f"{shown(ours.name)} must be {ours.kind}, as it was in training.")
    return _in_training_zone(values, theirs) if ours.kind == "date" else values


def _in_training_zone(milliseconds: Floats, attribute: Any) -> Floats:
    """We read a date without a zone as UTC, and Weka as local time. The header has that zone."""
    utc = java_class("java.text.SimpleDateFormat")(attribute.getDateFormat())
    utc.setTimeZone(java_class("java.util.TimeZone").getTimeZone("UTC"))
    date = java_class("java.util.Date")
    codes, distinct = pd.factorize(milliseconds)
    shifts = np.zeros(len(distinct) + 1)
    for place, moment in enumerate(distinct.tolist()):
        text = utc.format(date(int(moment)))
        try:
            shifts[place] = attribute.parseDate(text) - utc.parse(text).getTime()
        except java_class("java.text.ParseException"):
            continue  # An hour that the clocks skipped, or a month's name in another language.
    shifted: Floats = milliseconds + shifts[codes]
    return shifted
