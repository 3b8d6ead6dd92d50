"""Moves rows into Weka in bulk."""

from functools import cache, lru_cache
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.data.attribute import Attribute
from mdem_ref.data.examples import Examples, Schema
from weka_bridge.jvm import java_class, one_at_a_time


def to_instances(rows: Examples) -> Any:
    """The rows as a weka.core.Instances, with the class where the file had it."""
    with one_at_a_time:
        instances = _instances(rows.schema, rows.X, rows.labels)
        for row in np.flatnonzero(rows.weights != 1).tolist():
            instances.instance(row).setWeight(float(rows.weights[row]))
    return instances


def unlabelled_instances(schema: Schema, X: Floats) -> Any:
    with one_at_a_time:
        return _instances(schema, X, np.full(len(X), np.nan))


def _instances(schema: Schema, X: Floats, labels: Floats) -> Any:
    instances = java_class("weka.core.Instances")(_header(schema), len(X))
    if len(X):
        import jpype

        values = np.ascontiguousarray(np.insert(X, schema.target_position, labels, axis=1))
        rows = java_class("java.util.Arrays").asList(jpype.JArray.of(values))
        as_list = java_class("java.util.stream.Collectors").toList()
        instances.addAll(rows.stream().map(_row_maker()).collect(as_list))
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
    else:
        made = make(attribute.name)
    made.setWeight(attribute.weight)
    return made
