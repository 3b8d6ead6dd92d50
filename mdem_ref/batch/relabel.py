"""A file's rows with other labels: corrected by the audit, or flipped by noise."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools, Ints
from mdem_ref.base.errors import DataWarning
from mdem_ref.base.labels import Attribute
from mdem_ref.base.schema import Examples
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.selection import joined_examples, whole_chunks
from mdem_ref.evaluation.design import check_classes
from mdem_ref.evaluation.options import NoiseOptions
from mdem_ref.io.dataset import Dataset, concatenate
from mdem_ref.io.options import ReadOptions


def relabelled(dataset: Dataset, rows: Examples, new: Ints, wrong: Bools) -> Dataset:
    """The dataset with `new` labels in the `wrong` rows, each spelt as in a row of its class."""
    y, name = rows.y, rows.schema.target.name
    target, frame = dataset.names.index(name), dataset.frame.copy(deep=False)
    if not np.isin(new[wrong], y).all():  # A review can name a class that is only declared.
        frame[name] = pd.Categorical.from_codes(np.where(wrong, new, y), frame[name].cat.categories)
        others = {key: each for key, each in dataset.originals.items() if key != name}
        return replace(dataset, frame=frame, originals=others)
    codes, firsts = np.unique(y, return_index=True)
    donors = np.arange(len(y))
    donors[wrong] = firsts[np.searchsorted(codes, new[wrong])]
    column = dataset.arranged([target]).take(donors)
    frame[name] = column.frame.iloc[:, 0]
    spelling = {**dataset.spelling, **column.spelling}
    originals = {**dataset.originals, **column.originals}
    return replace(dataset, frame=frame, spelling=spelling, originals=originals)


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
    return relabelled(dataset, rows, labels, flipped), flips
