"""How the time of explain, predict --why and train grows with the columns."""

import tempfile
import time
import warnings
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from mdem_ref import explain
from mdem_ref.batch.options import PredictOptions, TrainOptions
from mdem_ref.batch.predict import predict
from mdem_ref.batch.train import train
from mdem_ref.runtime.kernels import compile_from_now
from tests.benchmarks.harness import Figure, duration

ROWS, ROWS_WITH_REASONS, WIDTHS = 2000, 200, (20, 200, 2000)


def wide_table(rows, width, seed=0):
    """Normal numbers, of which five columns decide the class; and their names, strongest first."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, width)).round(3)).add_prefix("c")
    causes = frame.columns[random.choice(width, 5, replace=False)].tolist()
    score = frame[causes] @ [2, 1.6, 1.3, 1, 0.8] + random.normal(size=rows)
    return frame.assign(result=np.where(score > 0, "yes", "no")), causes


def cpu_seconds(folder, width, learner):
    """Of each job, with the reading of its files."""
    frame, _ = wide_table(ROWS, width)
    data, few, model = folder / "rows.csv", folder / "few.csv", folder / "model.json"
    frame.to_csv(data, index=False)
    frame[:ROWS_WITH_REASONS].to_csv(few, index=False)
    jobs = {
        "train": lambda: train(data, model, TrainOptions(learner=learner)),
        "explain": lambda: explain(model, data),
        "predict --why 3": lambda: predict(model, few, folder / "why.csv", PredictOptions(why=3)),
    }
    seconds = {}
    for name, job in jobs.items():
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            job()
        seconds[name] = time.process_time() - start
    return seconds


def measure():
    compile_from_now()
    with tempfile.TemporaryDirectory() as name:
        for learner in "mdem-auto", "mdem1":
            _, *runs = (cpu_seconds(Path(name), width, learner) for width in (WIDTHS[0], *WIDTHS))
            for job in runs[0]:
                times = [run[job] for run in runs]
                growth = " and ".join(f"{wide / narrow:.1f}×" for narrow, wide in pairwise(times))
                yield Figure(
                    f"{job}, {learner}, on 20, 200 and 2,000 columns",
                    f"CPU {', '.join(map(duration, times))} ({growth})",
                )
