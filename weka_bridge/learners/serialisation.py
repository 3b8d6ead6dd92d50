"""Reads serialised Java objects, admitting only the classes that models are made of.

Reading an object runs code of its class, and a file can name any class that Java can find.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from weka_bridge.jvm import classes_in, java_class, one_at_a_time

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
