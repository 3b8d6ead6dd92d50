"""A file's rows with other labels: corrected by the audit, or flipped by noise."""

import warnings

import numpy as np

from mdem_ref.base.errors import DataWarning
from mdem_ref.base.labels import Attribute
from mdem_ref.batch.audit import _relabelled
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.selection import joined_examples, whole_chunks
from mdem_ref.evaluation.design import check_classes
from mdem_ref.evaluation.options import NoiseOptions
from mdem_ref.io.dataset import Dataset, concatenate
from mdem_ref.io.options import ReadOptions


def with_noise(source: str, reading: ReadOptions, options: NoiseOptions) -> tuple[Dataset, Dataset]:
    """The rows with the flips that `compare` makes with this seed, and a table of those flips."""
    noise = LabelNoise(options.noise, options.seed)
    dataset = concatenate(list(whole_chunks(source, reading)))
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # No column is left out.
        rows = joined_examples([dataset], reading)
    check_classes(rows)
    labels = noise.apply(rows).y
    flipped, classes = labels != rows.y, rows.schema.classes
    numbers = np.flatnonzero(flipped) + 1
    flips = Dataset(dataset.frame, (), np.ones(len(numbers)), "flips", "flips", numbers).arranged(
        [
            (Attribute("row"), numbers.astype(np.float64)),
            (Attribute("true", "nominal", classes), rows.y[flipped]),
            (Attribute("label", "nominal", classes), labels[flipped]),
        ]
    )
    return _relabelled(dataset, rows, labels, flipped), flips
