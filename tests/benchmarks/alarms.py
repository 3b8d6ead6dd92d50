"""How often `predict` warns of batches of the business tables in which nothing has changed."""

import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from mdem_ref.base.errors import DataNote, DataWarning
from mdem_ref.batch.options import PredictOptions, TrainOptions
from mdem_ref.batch.predict import Predictor
from mdem_ref.batch.saved import load_model
from mdem_ref.batch.train import train
from tests.benchmarks.harness import Figure, public_data

LEARNERS = "mdem-auto", "mdem1"
BATCHES = {1: 25, 5: 25, 20: 25, 100: 25, 1000: 10, None: 1}  # By their rows. None is all.


def alarms(model, rows, path):
    rows.to_csv(path, index=False)
    asked = PredictOptions()
    with warnings.catch_warnings(record=True, action="always") as said:
        list(Predictor(model, asked).predictions(path, asked.reading(path)))
    return [
        str(each.message)
        for each in said
        if issubclass(each.category, DataWarning) and not issubclass(each.category, DataNote)
    ]


def trials(table, learner, folder):
    """Each batch's size and warnings. Two thirds of the rows are learned, and the others drawn."""
    rows = pd.read_csv(table, dtype=str, keep_default_na=False).sample(frac=1, random_state=0)
    cut, path, random = len(rows) * 2 // 3, folder / "rows.csv", np.random.default_rng(0)
    rows[:cut].to_csv(path, index=False)
    with warnings.catch_warnings(action="ignore"):
        train(path, folder / "model", TrainOptions(learner=learner))
    model = load_model(folder / "model")
    for size, count in BATCHES.items():
        for _ in range(count):
            batch = rows[cut:].sample(size or len(rows) - cut, random_state=random)
            yield size, alarms(model, batch, path)


def measure():
    tables = sorted(public_data("business").iterdir())
    for learner in LEARNERS:
        warned = Counter()
        for table in tables:
            with tempfile.TemporaryDirectory() as folder:
                for size, said in trials(table, learner, Path(folder)):
                    warned[size] += bool(said)
                    for message in said:
                        yield Figure(f"{learner}, {table.name}, {size} rows", message)
        for size, count in BATCHES.items():
            what = f"False alarms of {learner}, batches of {size or 'all'} rows"
            yield Figure(what, f"{warned[size]} of {count * len(tables)}")
