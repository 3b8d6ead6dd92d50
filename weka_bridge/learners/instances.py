"""Moves rows and headers into Weka in bulk, and brings back its predictions and errors."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Floats
from mdem_ref.base.dates import DEFAULT_PATTERN
from mdem_ref.base.errors import option
from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.base.sparse import Matrix, in_columns, is_sparse, with_column
from mdem_ref.learners.protocol import Prediction
from mdem_ref.runtime.timing import untimed
from weka_bridge.jvm import java_class, one_at_a_time


def to_instances(rows: Examples) -> Any:
    """The rows as a weka.core.Instances, with the class where the file had it."""
    with one_at_a_time:
        instances = filled(_header(rows.schema), rows.schema, rows.matrix, rows.labels, rows.texts)
        for row in np.flatnonzero(rows.weights != 1).tolist():
            instances.instance(row).setWeight(float(rows.weights[row]))
    return instances


def unlabelled_instances(schema: Schema, X: Matrix) -> Any:
    with one_at_a_time:
        return filled(_header(schema), schema, X, np.full(X.shape[0], np.nan))


def declared_header(schema: Schema, declared: Iterable[Attribute]) -> Any:
    """The schema's header, in which the file's `declared` dates are dates again, not numbers."""
    dates = {each.name: each for each in declared if each.kind == "date"}
    attributes = tuple(dates.get(each.name, each) for each in schema.attributes)
    with one_at_a_time:
        return _header(replace(schema, attributes=attributes))


def from_weka(attribute: Any) -> Attribute:
    """A weka.core.Attribute as one of ours."""
    name, weight = str(attribute.name()), float(attribute.weight())
    if attribute.isNominal():
        labels = tuple(str(attribute.value(code)) for code in range(attribute.numValues()))
        return Attribute(name, "nominal", labels, weight=weight)
    if attribute.isDate():
        return Attribute(name, "date", date_format=str(attribute.getDateFormat()), weight=weight)
    return Attribute(name, "string" if attribute.isString() else "numeric", weight=weight)


def values_and_weights(instances: Any) -> Floats:
    """A weka.core.Instances as an array, with each row's weight in a last column."""
    columns = map(instances.attributeToDoubleArray, range(instances.numAttributes()))
    return np.column_stack([*map(np.array, columns), [row.weight() for row in instances]])


def _add_rows(instances: Any, values: Matrix) -> None:
    """Adds rows by attributes, the class among them."""
    import jpype

    if is_sparse(values):
        make, columns = java_class("weka.core.SparseInstance"), values.indices.astype(np.int32)
        for start, end in pairwise(values.indptr.tolist()):
            row = jpype.JDouble[:](values.data[start:end]), jpype.JInt[:](columns[start:end])
            instances.add(make(1.0, *row, values.shape[1]))
    elif len(values):
        rows = java_class("java.util.Arrays").asList(jpype.JArray.of(np.ascontiguousarray(values)))
        as_list = java_class("java.util.stream.Collectors").toList()
        instances.addAll(rows.stream().map(_row_maker()).collect(as_list))


def filled(header: Any, schema: Schema, X: Matrix, labels: Floats, texts: Any = None) -> Any:
    """A copy of a weka.core.Instances with these rows. The caller holds `one_at_a_time`."""
    instances = java_class("weka.core.Instances")(header, X.shape[0])
    strings = [j for j, each in enumerate(schema.attributes) if each.kind == "string"]
    if strings:
        instances = instances.stringFreeStructure()  # The header's own must stay empty.
        X = in_columns(X, np.delete(np.arange(X.shape[1]), strings))
    for number, j in enumerate(strings):
        codes, distinct = pd.factorize(texts[:, number])
        add = instances.attribute(schema.attributes[j].name).addStringValue
        X = with_column(X, j, np.array([*map(add, distinct), np.nan])[codes])
    _add_rows(instances, with_column(X, schema.target_position, labels))
    return instances


@cache
def _row_maker() -> Any:
    """`values -> new DenseInstance(1, values)` as a Java function, so no row passes Python."""
    import jpype

    handles = java_class("java.lang.invoke.MethodHandles")
    constructor = java_class("weka.core.DenseInstance").class_.getConstructor(
        jpype.JDouble.class_, jpype.JDouble[:].class_
    )
    handle = handles.publicLookup().unreflectConstructor(constructor)
    with_weight = handles.insertArguments(handle, 0, java_class("java.lang.Double")(1.0))
    return java_class("java.lang.invoke.MethodHandleProxies").asInterfaceInstance(
        java_class("java.util.function.Function").class_, with_weight
    )


@lru_cache(maxsize=8)
def _header(schema: Schema) -> Any:
    attributes = list(schema.attributes)
    attributes.insert(schema.target_position, schema.target)
    declared = java_class("java.util.ArrayList")([_attribute(each) for each in attributes])
    relation = schema.name.encode(errors="replace").decode()  # Java takes only valid Unicode.
    header = java_class("weka.core.Instances")(relation, declared, 0)
    header.setClassIndex(schema.target_position)
    return header


def _attribute(attribute: Attribute) -> Any:
    make = java_class("weka.core.Attribute")
    if attribute.kind == "nominal":
        made = make(attribute.name, java_class("java.util.ArrayList")(list(attribute.labels)))
    elif attribute.kind == "date":
        made = make(attribute.name, attribute.date_format or DEFAULT_PATTERN)
    elif attribute.kind == "string":
        made = make(attribute.name, True)
    else:
        made = make(attribute.name)
    made.setWeight(attribute.weight)
    return made


def predict_instances(classifier: Any, instances: Any) -> Prediction:
    """A trained classifier's answers for a weka.core.Instances, in one batch if it takes one."""
    if not len(instances):
        return as_prediction(np.empty((0, instances.numClasses())))
    if isinstance(classifier, java_class("weka.core.BatchPredictor")):
        distributions = classifier.distributionsForInstances(instances)
    else:
        distributions = [classifier.distributionForInstance(row) for row in instances]
    with untimed():
        return as_prediction(np.array(distributions, dtype=np.float64))


def as_prediction(distributions: Floats) -> Prediction:
    """As Weka's Evaluation chooses: the first highest, and no class where that is zero."""
    comparable = np.where(np.isnan(distributions), -np.inf, distributions)
    comparable[np.isnan(distributions[:, 0]), 0] = np.inf  # Nothing is greater than a first NaN.
    codes = np.where(comparable.max(axis=1) <= 0, NO_LABEL, comparable.argmax(axis=1))
    return Prediction(codes, distributions, is_probability=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns what Java throws into a Python error of one line."""
    try:
        yield
    except java_class("java.lang.OutOfMemoryError") as error:
        advice = f"Raise --heap or MDEM_HEAP, or lower {option('jobs')}."
        raise MemoryError(f"Java ran out of memory. {advice}") from error
    except java_class("java.lang.Throwable") as error:
        with one_at_a_time:
            raise RuntimeError(first_line(error)) from error


def first_line(error: Any) -> str:
    message = str(error.getMessage() or "").strip()
    return message.splitlines()[0] if message else str(error.getClass().getSimpleName())
