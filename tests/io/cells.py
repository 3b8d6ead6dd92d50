"""A Dataset, or Weka's Instances, as plain lists that can be compared."""

import math

from mdem_ref.io.arff.writer import arff_header, arff_rows
from weka_bridge.jvm import java_class


def rows_of(dataset):
    columns = []
    for j, attribute in enumerate(dataset.attributes):
        if attribute.kind in ("numeric", "date"):
            values = dataset.numbers(j).tolist()
        else:
            values = dataset.frame.iloc[:, j].tolist()
        columns.append([None if isinstance(v, float) and math.isnan(v) else v for v in values])
    return [list(row) for row in zip(*columns, strict=True)]


def weka_instances(path):
    if path.suffix == ".csv":
        loader = java_class("weka.core.converters.CSVLoader")()
        loader.setOptions(["-B", "100000"])  # Else it settles the types on the first 100 rows.
    else:
        loader = java_class("weka.core.converters.ArffLoader")()
    loader.setSource(java_class("java.io.File")(str(path)))
    return loader.getDataSet()


def weka_rows(instances):
    columns = []
    for j in range(instances.numAttributes()):
        attribute = instances.attribute(j)
        values = memoryview(instances.attributeToDoubleArray(j)).tolist()
        labels = [str(attribute.value(i)) for i in range(attribute.numValues())]
        columns.append([None if math.isnan(v) else labels[int(v)] if labels else v for v in values])
    return [list(row) for row in zip(*columns, strict=True)]


def arff_text(dataset):
    return arff_header(dataset) + arff_rows(dataset)
