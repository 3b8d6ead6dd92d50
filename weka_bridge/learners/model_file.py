"""Weka's own .model file, read through a filter that admits only the classes of models.

Reading an object runs code of its class, and a file can name any class that Java can find.
"""

import gzip
import json
import zlib
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.errors import DataError, require_extra, shown
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.sparse import dense, stacked
from mdem_ref.batch.saved import Codec, SavedModel
from mdem_ref.learners.protocol import Learner, Model, Prediction
from mdem_ref.runtime.files import StrPath
from weka_bridge.jvm import classes_in, java_class, one_at_a_time
from weka_bridge.learners.instances import (
    declared_header,
    filled,
    first_line,
    from_weka,
    plain_errors,
    predict_instances,
)
from weka_bridge.learners.learner import WekaLearner

MAX_BYTES = 2**30
_MAX_DEPTH = 5000
_SMALL_ARRAY = 2**16  # A hash table may have more slots than its file has bytes.

# In the notation of Java's filters: .* is a package, and .** takes in those below it.
_WEKA = (
    *("weka.associations.**", "weka.attributeSelection.**", "weka.classifiers.**"),
    *("weka.clusterers.**", "weka.core.**", "weka.estimators.**", "weka.filters.**"),
    *("weka.experiment.Stats", "no.uib.cipr.matrix.**"),
)
_PLAIN_TYPES = {
    "java.lang": "Boolean Byte Character Double Enum Float Integer Long Number Object Short "
    "String StringBuffer StringBuilder",
    "java.io": "File",
    "java.math": "BigDecimal BigInteger RoundingMode",
    "java.text": "DateFormat DateFormatSymbols DecimalFormat DecimalFormatSymbols Format "
    "NumberFormat SimpleDateFormat",
    "java.util": "ArrayDeque ArrayList Arrays$ArrayList BitSet Calendar Collections$EmptyList "
    "Currency Date GregorianCalendar HashMap HashSet Hashtable LinkedHashMap LinkedHashSet "
    "LinkedList Locale Map$Entry Properties Random SimpleTimeZone Stack TimeZone TreeMap TreeSet "
    "Vector",
    "java.util.concurrent.atomic": "AtomicBoolean AtomicInteger AtomicLong",
    "java.util.regex": "Pattern",
    "sun.util.calendar": "ZoneInfo",
}
INPUT_MAPPED = "weka.classifiers.misc.InputMappedClassifier"
# These go on to read objects or scripts by themselves, out of the filter's sight.
_READ_MORE = (
    *(INPUT_MAPPED, "weka.classifiers.misc.SerializedClassifier"),
    *("weka.core.SerializedObject", "weka.core.scripting.**", "weka.classifiers.scripting.**"),
)

_JAVA_MAGIC, _GZIP_MAGIC = b"\xac\xed\x00\x05", b"\x1f\x8b"
_NOTE = "mdem-ref"  # Its key among the class attribute's metadata, which Weka ignores.


class RefusedError(Exception):
    """The filter stopped the reading: at the class `class_name`, or if that is None at a limit."""

    def __init__(self, class_name: str | None) -> None:
        super().__init__(class_name)
        self.class_name = class_name


def write_objects(objects: Sequence[Any]) -> bytes:
    """The Java objects, serialised one after another."""
    with one_at_a_time:
        sink = java_class("java.io.ByteArrayOutputStream")()
        java_class("weka.core.SerializationHelper").writeAll(sink, list(objects))
        return bytes(memoryview(sink.toByteArray()))


def read_objects(content: bytes, count: int, also: Collection[str] = ()) -> list[Any]:
    """The first `count` Java objects, or all if there are fewer. `also` admits further classes.

    Raises RefusedError, or what Java throws for damaged content and for unknown classes.
    """
    with one_at_a_time:
        packages = Path(str(java_class("weka.core.WekaPackageManager").PACKAGES_DIR))
        names = [
            *also,
            *(f"!{name}" for name in _READ_MORE),
            *_WEKA,
            *(f"{home}.{name}" for home, names in _PLAIN_TYPES.items() for name in names.split()),
            *sorted(classes_in(packages.glob("*/**/*.jar"))),
            "!*",
        ]
        limits = [f"maxdepth={_MAX_DEPTH}", f"maxarray={max(len(content), _SMALL_ARRAY)}"]
        try:
            return _read(content, count, _filter([*limits, *names]))
        except java_class("java.io.InvalidClassException") as error:
            if "REJECTED" not in str(error.getMessage()):
                raise
        raise RefusedError(_first_refused(content, count, _filter(limits), _filter(names)))


def _filter(patterns: Sequence[str]) -> Any:
    return java_class("java.io.ObjectInputFilter$Config").createFilter(";".join(patterns))


def _read(content: bytes, count: int, class_filter: Any) -> list[Any]:
    # Unless it is buffered here, Weka adds a buffer, which hides how much is left.
    source = java_class("java.io.BufferedInputStream")(
        java_class("java.io.ByteArrayInputStream")(content)
    )
    # Weka's stream finds the classes of installed packages too.
    stream = java_class("weka.core.SerializationHelper").getObjectInputStream(source)
    stream.setObjectInputFilter(class_filter)
    objects = [stream.readObject()]
    while len(objects) < count and source.available():
        objects.append(stream.readObject())
    return objects


def _first_refused(content: bytes, count: int, limits: Any, names: Any) -> str | None:
    """The class that the filter refused. Java does not name it, so this reads the file again."""
    status, refused = java_class("java.io.ObjectInputFilter$Status"), []

    def watch(step: Any) -> Any:
        if names.checkInput(step) == status.REJECTED:
            refused.append(str(step.serialClass().getTypeName()))
            return status.REJECTED
        return limits.checkInput(step)

    with suppress(java_class("java.io.InvalidClassException")):
        _read(content, count, java_class("java.io.ObjectInputFilter") @ watch)
    return refused[0] if refused else None


class WekaCodec(Codec):
    """Weka's .model files. Our facts about the training are kept as a note in the header."""

    name, endings = "Weka's model format", (".model", ".model.gz")

    def can_save(self, learner: Learner) -> bool:
        return isinstance(learner, WekaLearner)

    def recognises(self, path: StrPath) -> bool:
        """Whether the file starts as serialised Java does, gzipped or not. It starts no Java."""
        try:
            return _content(path, len(_JAVA_MAGIC)) == _JAVA_MAGIC
        except (DataError, OSError):
            return False

    def encode(self, model: SavedModel, name: str) -> bytes:
        """Gzipped if the name ends in .gz, as Weka expects."""
        fitted, note = model.predictor, json.dumps(model.facts | {"width": model.schema.file_width})
        with plain_errors():
            header = _with_note(declared_header(fitted.schema, model.schema.attributes), note)
            content = write_objects([fitted.classifier, header])
        return gzip.compress(content, mtime=0) if name.endswith(".gz") else content

    def rows_held(self, model: SavedModel) -> int:
        """Counts the instances within the classifier, whichever of its parts keeps them."""
        held = 0
        with one_at_a_time, plain_errors():
            for name in ("weka.core.DenseInstance", "weka.core.SparseInstance"):
                # Java writes every object of a class but the first with the same first six bytes.
                first, second = java_class(name)(0), java_class(name)(0)
                content = write_objects([first, second, model.predictor.classifier])
                start = len(write_objects([first]))
                held += content.count(content[start : start + 6]) - 1
        return min(held, model.ranges.rows) if model.ranges else held

    def load(self, path: StrPath) -> SavedModel:
        """Opens a file from `mdem train`, the Explorer or Weka's -d."""
        require_extra("weka", f"{path} is a model of Weka's, and opening it")
        # A changed byte can leave objects that load, and then fail in any way.
        damage = RuntimeError, ValueError, TypeError, LookupError, AttributeError, OverflowError
        try:
            return self._opened(*_classifier_and_header(path), path)
        except DataError:
            raise
        except (java_class("java.lang.Exception"), *damage) as error:
            raise DataError(f"the file is damaged ({error}).", str(path)) from None

    def _opened(self, classifier: Any, header: Any, path: StrPath) -> SavedModel:
        with one_at_a_time:
            attributes = [from_weka(header.attribute(j)) for j in range(header.numAttributes())]
            target = attributes.pop(position := header.classIndex())
            metadata = header.classAttribute().getMetadata()
            name = classifier.getClass().getSimpleName()
            note = "{}" if metadata is None else str(metadata.getProperty(_NOTE, "{}"))
        if target.kind != "nominal":
            cause = f"{shown(target.name)}, which is {target.kind} and no class."
            raise DataError(f"this model predicts {cause}", str(path))
        schema = Schema("data", tuple(attributes), target, position)
        facts = json.loads(note)
        model = SavedModel.of(_OpenedModel(classifier, header), schema, str(name), facts)
        ranges, numeric = model.ranges, (a.kind == "numeric" for a in model.schema.attributes)
        empty = ranges.missing == ranges.rows if ranges else False
        blank = frozenset(np.flatnonzero(np.fromiter(numeric, bool) & empty).tolist())
        model.schema = replace(model.schema, blank=blank, file_width=int(facts.get("width", 0)))
        return model


@dataclass(frozen=True)
class _OpenedModel(Model):
    """A classifier with the header of its training rows, a weka.core.Instances."""

    classifier: Any
    header: Any

    def predict_rows(self, rows: Examples) -> Prediction:
        X, unknown = rows.matrix, np.full(len(rows), np.nan)
        with plain_errors():
            with one_at_a_time:
                for j, each in enumerate(rows.schema.attributes):
                    if each.kind == "date":
                        times = _in_training_zone(
                            dense(X[:, [j]])[:, 0], self.header.attribute(each.name)
                        )
                        X = stacked([X[:, :j], times[:, None], X[:, j + 1 :]], axis=1)
                instances = filled(self.header, rows.schema, X, unknown, rows.texts)
            return predict_instances(self.classifier, instances)


def _with_note(header: Any, note: str) -> Any:
    """A copy with the note as the class's metadata. Other programs expect no third object."""
    with one_at_a_time:
        metadata, target = java_class("java.util.Properties")(), header.classAttribute()
        metadata.setProperty(_NOTE, note)
        labels = java_class("java.util.Collections").list(target.enumerateValues())
        protected = java_class("weka.core.ProtectedProperties")(metadata)
        noted = java_class("weka.core.Instances")(header)
        noted_class = java_class("weka.core.Attribute")(target.name(), labels, protected)
        noted.replaceAttributeAt(noted_class, header.classIndex())
    return noted


def _classifier_and_header(path: StrPath) -> tuple[Any, Any]:
    source = str(path)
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
    return classifier, header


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
    except java_class("java.lang.OutOfMemoryError"):
        raise
    except java_class("java.lang.Throwable") as error:
        cause = f"the file is damaged or cut short ({first_line(error)})"
    raise DataError(f"{cause.rstrip('.')}.", source)


def _unwrapped(content: bytes) -> list[Any]:
    """The objects, without the wrapper that the Explorer adds if a test set had other columns."""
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


def _in_training_zone(milliseconds: Floats, attribute: Any) -> Floats:
    """Moves dates that we read as UTC to the zone in which Weka read the training rows."""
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
