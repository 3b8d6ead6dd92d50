"""Reading files against liac-arff and pandas, alone and as part of train and predict."""

import csv
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import arff
from mdem_ref import read_dataset
from tests.benchmarks.harness import Figure, Unavailable, best_times, process, race

ROWS = 450_000
# A child inherits its parent's peak, so a small process stands between this one and the command.
USAGE_OF_A_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""
SCRIPT = """
import sys
import pandas as pd
from sklearn.neighbors import NearestCentroid
old, new = map(pd.read_csv, sys.argv[1:3])
model = NearestCentroid().fit(old.iloc[:, :-1], old.iloc[:, -1])
pd.DataFrame({"predicted": model.predict(new.iloc[:, :-1])}).to_csv(sys.argv[3], index=False)
"""


def write_file(path, rows):
    """Shaped like the electricity data: a day, seven numbers and a class; 10% of labels flipped."""
    random = np.random.default_rng(1)
    X = random.random((45_000, 7))
    rises = (X[:, 0] + X[:, 1] > 1) ^ (random.random(len(X)) < 0.1)
    block = "".join(
        f"{row % 7 + 1},{','.join(f'{x:.6f}' for x in values)},{'UP' if up else 'DOWN'}\n"
        for row, (values, up) in enumerate(zip(X, rises, strict=True))
    )
    with path.open("w") as stream:
        if path.suffix == ".csv":
            stream.write("day,x0,x1,x2,x3,x4,x5,x6,class\n")
        else:
            stream.write("@relation prices\n@attribute day {1,2,3,4,5,6,7}\n")
            stream.writelines(f"@attribute x{j} numeric\n" for j in range(7))
            stream.write("@attribute class {UP,DOWN}\n@data\n")
        stream.writelines([block] * (rows // len(X)))
    return path


def read_with_liac_arff(path):
    with path.open() as stream:
        return arff.load(stream)


def seconds_and_peak(*arguments):
    if sys.platform == "win32":
        raise Unavailable("a process's peak memory is measured on Linux and macOS only")
    command = [sys.executable, "-c", USAGE_OF_A_CHILD, sys.executable, "-m", "mdem_ref", *arguments]
    return tuple(map(float, subprocess.check_output(command).split()))


def write_wide_file(path):
    """Shaped like a table of gene expression."""
    X = np.random.default_rng(1).normal(size=(100, 19_999)).round(4)
    frame = pd.DataFrame(X).add_prefix("gene").assign(tissue=["healthy", "tumour"] * 50)
    frame.to_csv(path, index=False)
    return path


def against_pandas(work, path, target, rounds):
    jobs = lambda: read_dataset(path), lambda: pd.read_csv(path)
    return race(work, "pandas.read_csv", *jobs, target, rounds=rounds, memory=False)


def other_numbers(plain):
    """The same numbers, as other programs write them."""
    frame, path = pd.read_csv(plain), plain.with_name("variant.csv")
    gaps = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.05).assign(
        **frame[["day", "class"]]
    )
    for name, changed, how in (
        ("decimal commas", frame, {"sep": ";", "decimal": ","}),
        ("every cell in quotes", frame, {"quoting": csv.QUOTE_ALL}),
        ("N/A in 5% of cells", gaps, {"na_rep": "N/A"}),
    ):
        changed.to_csv(path, index=False, **how)
        with warnings.catch_warnings(action="ignore"):
            times = best_times(lambda: read_dataset(path), lambda: read_dataset(plain), rounds=3)
        yield Figure(f"read 450,000 × 9 with {name}", f"{times[0] / times[1]:.1f}× the time, aim 3")


def train_then_predict(small, large, folder):
    model, output = folder / "model.json", folder / "predicted.csv"

    def peaks(data):
        calls = ("train", data, "-l", "mdem1", "-o", model), ("predict", model, data, "-o", output)
        return [seconds_and_peak(*call)[1] for call in calls]

    peaks(small)  # This compiles the kernels, if they are not in the cache.
    small_peaks, large_peaks = peaks(small), []
    script = process(sys.executable, "-c", SCRIPT, large, large, output)
    yield race(
        "`mdem train -l mdem1`, then `predict`, CSV of 4,500,000 × 9",
        "a script of pandas and NearestCentroid",
        lambda: large_peaks.append(peaks(large)),
        script,
        1.5,
        rounds=2,
        memory=False,
    )
    for command, before, after in zip(
        ("train", "predict"), small_peaks, large_peaks[0], strict=True
    ):
        yield Figure(
            f"{command}, peak memory on CSV, from 1.8 to 4.5 million rows",
            f"{before / 1e6:.0f} to {after / 1e6:.0f} MB",
        )


def measure():
    # Memory is not raced: tracemalloc cannot see what pyarrow holds.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = write_file(folder / "small.arff", ROWS)
        jobs = lambda: read_dataset(path), lambda: read_with_liac_arff(path)
        yield race("read ARFF, 450,000 × 9", "liac-arff", *jobs, 15, rounds=4, memory=False)
        small = write_file(folder / "small.csv", ROWS)
        yield against_pandas("read CSV, 450,000 × 9", small, 0.6, 7)
        yield against_pandas("read CSV, 100 × 20,000", write_wide_file(folder / "wide.csv"), 0.5, 3)
        yield from other_numbers(small)
        # A smaller file would need no numba, which takes memory of its own.
        files = [write_file(folder / f"{times}.csv", times * ROWS) for times in (4, 10)]
        yield from train_then_predict(*files, folder)
