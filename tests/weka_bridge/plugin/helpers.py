import numpy as np

from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema
from weka_bridge.jvm import java_class


def awkward_rows(seed, count):
    """Weights, gaps, ties, timestamps, a constant, an unused label and a class left empty."""
    random = np.random.default_rng(seed)
    y = random.choice(3, count, p=[0.5, 0.4, 0.1])
    X = np.column_stack(
        [
            random.normal(y, 1 + y),
            1.7e12 + random.integers(0, 1000, count) + 300 * y,
            (y + random.integers(0, 2, count)) % 3,
            np.full(count, 7.0),
            random.integers(-1, 2, count),
        ]
    )
    X[random.random(X.shape) < 0.15] = np.nan
    X[y == 1, 4] = np.nan
    y[random.random(count) < 0.1] = NO_LABEL
    attributes = [Attribute(name) for name in "abcde"]
    attributes[2] = Attribute("c", "nominal", tuple("pqrs"))
    schema = Schema("awkward", tuple(attributes), Attribute("class", "nominal", tuple("wxyz")), 1)
    return Examples(schema, X, y, random.choice([0, 0.5, 1, 1, 3], count))


def part(data, start, count):
    return java_class("weka.core.Instances")(data, start, count)


def shuffled(data):
    data.randomize(java_class("java.util.Random")(1))
    return data


def trained(classifier, data):
    classifier.buildClassifier(data)
    return classifier


def singly(classifier, data):
    return [int(classifier.classifyInstance(row)) for row in data]


def in_batch(classifier, data):
    return np.array(classifier.distributionsForInstances(data)).argmax(axis=1).tolist()


def stored(scheme):
    """The bytes that saving it would write."""
    sink = java_class("java.io.ByteArrayOutputStream")()
    java_class("weka.core.SerializationHelper").write(sink, scheme)
    return bytes(sink.toByteArray())


def verdicts(ippm, data):
    """Only with `-L 1` do the rows come out as they are judged."""
    ippm.setInputFormat(data)
    return [bool(ippm.input(row)) for row in data]
