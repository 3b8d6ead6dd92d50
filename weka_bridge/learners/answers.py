"""What comes back from Java, as Python's predictions and errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mdem_ref.core.arrays import Floats
from mdem_ref.core.errors import option
from mdem_ref.core.labels import NO_LABEL
from mdem_ref.learners.protocol import Prediction
from mdem_ref.learners.timing import untimed
from weka_bridge.jvm import java_class, one_at_a_time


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
