"""A real table against pandas and LightGBM: flights 11 times over, with dates and labels."""

import csv
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd

from mdem_ref import read_dataset
from tests.benchmarks.harness import Figure, best_times, process, public_data, race
from tests.benchmarks.reading import seconds_and_peak

REPEATS = 11
LABELS = dict.fromkeys(["carrier", "flight", "tailnum", "origin", "dest", "late"], "category")
SCRIPT = f"""
import sys
import lightgbm
import pandas as pd
job, data, model = sys.argv[1:4]
X = pd.read_csv(data, parse_dates=["scheduled"], dtype={LABELS})
when, late = X.pop("scheduled"), X.pop("late")
X["at"], X["hour"] = when.astype("int64"), when.dt.hour
X["weekday"], X["month"] = when.dt.day_of_week, when.dt.month
if job == "train":
    settings = dict(objective="binary", verbose=-1)
    lightgbm.train(settings, lightgbm.Dataset(X, late == "yes")).save_model(model)
else:
    is_late = lightgbm.Booster(model_file=model).predict(X) > 0.5
    predicted = pd.Categorical.from_codes(is_late.astype(int), ["no", "yes"])
    pd.DataFrame(dict(predicted=predicted)).to_csv(sys.argv[4], index=False)
"""


def mdem(*arguments):
    return process(sys.executable, "-m", "mdem_ref", *arguments)


def write_csv(path, frame, repeats=REPEATS, **how):
    header, _, rows = frame.to_csv(index=False, **how).partition("\n")
    with path.open("w", newline="") as stream:
        stream.writelines([header, "\n", *[rows] * repeats])
    return path


def variants(frame):
    """The table as other programs and people save it: each name, frame and way to write it."""
    km = frame.assign(distance=(frame.distance * 1.609344).round(2))
    is_gap = frame.index % 20 == 7
    gaps = km.assign(scheduled=km.scheduled.mask(is_gap), distance=km.distance.mask(is_gap))
    american = frame.scheduled.dt.strftime("%m/%d/%Y %I:%M %p").str.replace(
        r"\b0(?=\d[/:])", "", regex=True
    )
    yield "day first", frame, {"date_format": "%d/%m/%Y %H:%M"}
    yield "9/1/2013 8:05 PM", frame.assign(scheduled=american), {}
    yield "months by name", frame, {"date_format": "%d-%b-%Y %H:%M:%S"}
    yield "microseconds and a zone", frame, {"date_format": "%Y-%m-%dT%H:%M:%S.%f-05:00"}
    yield "decimal commas", km, {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y %H:%M"}
    yield "decimal commas in quotes", km, {"decimal": ","}
    yield "amounts such as $1,200.50", km.assign(distance=km.distance.map("${:,.2f}".format)), {}
    yield "every cell in quotes", km, {"quoting": csv.QUOTE_ALL}
    yield "commas and quotes in text", frame.assign(dest=frame.dest.map('{}, "US"'.format)), {}
    broken = frame.dest.astype(str).mask(frame.index % 100 == 0, "two\nlines")
    yield "line breaks in 1% of rows", frame.assign(dest=broken), {}
    yield "N/A among numbers and dates", gaps, {"na_rep": "N/A"}


def reading(frame, plain, folder):
    def by_pandas():
        pd.read_csv(plain, parse_dates=["scheduled"], dtype=LABELS)

    def ours(path):
        return lambda: read_dataset(path)

    yield race("read flights as CSV", "pandas", ours(plain), by_pandas, 0.5, memory=False)
    mdem("convert", plain, arff := folder / "flights.arff")()
    yield race("read flights as ARFF", "our CSV", ours(arff), ours(plain), 1, memory=False)
    pd.read_csv(plain, parse_dates=["scheduled"]).to_parquet(parquet := folder / "flights.parquet")
    jobs = ours(parquet), lambda: pd.read_parquet(parquet)
    yield race("read flights as Parquet", "pandas", *jobs, 0.5, memory=False)
    for name, changed, how in variants(frame):
        path = write_csv(folder / "variant.csv", changed, **how)
        seconds, plain_seconds = best_times(ours(path), ours(plain), rounds=3)
        yield Figure(f"read flights with {name}", f"{seconds / plain_seconds:.1f}× the time, aim 3")


def whole_processes(frame, plain, folder):
    model, theirs, output = folder / "model.json", folder / "model.txt", folder / "predicted.csv"
    few = write_csv(folder / "few.csv", frame.head(100), 1)
    peer, script = "pandas and LightGBM", (sys.executable, "-c", SCRIPT)
    jobs = (
        mdem("train", plain, "-l", "mdem-auto", "-o", model),
        process(*script, "train", plain, theirs),
    )
    yield race("`mdem train -l mdem-auto`, flights", peer, *jobs, 0.7, rounds=4, memory=False)
    for name, data in ("flights", plain), ("100 flights", few):
        jobs = (
            mdem("predict", model, data, "-o", output),
            process(*script, "predict", data, theirs, output),
        )
        yield race(f"`mdem predict`, {name}", peer, *jobs, 1, rounds=3, memory=False)
    long = write_csv(folder / "long.csv", frame, 10 * REPEATS)
    for command, call in {
        "predict": lambda data: ("predict", model, data, "-o", output),
        "train": lambda data: ("train", data, "-l", "mdem-auto", "-o", model),
    }.items():
        (time, peak), (long_time, long_peak) = (seconds_and_peak(*call(d)) for d in (plain, long))
        yield Figure(
            f"{command}, from flights to ten times the rows",
            f"{peak / 1e6:.0f} to {long_peak / 1e6:.0f} MB; CPU {time:.1f} to {long_time:.1f} s",
        )


def measure():
    import lightgbm  # noqa: F401 (So that its absence is told at once.)

    frame = pd.read_csv(public_data("flights.csv.gz"), parse_dates=["scheduled"])
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        plain = write_csv(Path(name, "flights.csv"), frame)
        yield from reading(frame, plain, Path(name))
        yield from whole_processes(frame, plain, Path(name))
