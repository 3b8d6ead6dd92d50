"""mdem-drift against MOA's and River's learners, for docs/measurements.md.

    pip install --no-deps --target FOLDER capymoa
    python -m tests.benchmarks.drift DATA FOLDER/capymoa/jar/moa.jar [PART]...

DATA is a folder with the six streams in streams/. The parts are held-out, development, changes,
hardships and long-run. It needs Java, River and the fast extra. The peers take about five minutes
on the held-out streams, and half an hour on the others.
"""

import sys
import time
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
from river.forest import ARFClassifier
from river.tree import HoeffdingAdaptiveTreeClassifier

from mdem_ref import AutoMDEM, DriftMDEM
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from mdem_ref.runtime.kernels import expect_work
from mdem_ref.runtime.threads import one_thread
from tests.benchmarks.drift_peers import moa, river
from tests.benchmarks.drift_streams import CONCEPTS, DEVELOPMENT, UNSEEN
from tests.methods.drift_mdem.streams import planes, runs, with_late_labels

DELAY = 100
LONGEST_DELAY = 500  # A report later than this after a change is a false alarm.


def peers(jar):
    """A + marks a peer that gets the previous label as an attribute, since ours uses that label."""
    sam, forest = partial(moa, jar, "lazy.SAMkNN"), partial(moa, jar, "meta.AdaptiveRandomForest")
    return {
        "SAMkNN": sam,
        "SAMkNN+": partial(sam, previous_label=True),
        "ARF": forest,
        "ARF+": partial(forest, previous_label=True),
        "River HAT": partial(river, HoeffdingAdaptiveTreeClassifier),
        "River ARF": partial(river, ARFClassifier),
    }


def follow(rows):
    """The model, its predictions and its CPU seconds."""
    model, start = DriftMDEM(**rows.schema.declared), time.process_time()
    predicted = model.test_then_train(rows.X, rows.y)
    return model, predicted, time.process_time() - start


def accuracy(predicted, y):
    return 100 * float((predicted == y).mean())


def show(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def ours(rows):
    _, predicted, seconds = follow(rows)
    return accuracy(predicted, rows.y), seconds


def show_beside_peers(streams, jar):
    learners, results = {"mdem-drift": ours} | peers(jar), []
    ours(next(iter(streams.values())))  # Compiling is not timed.
    show("Stream", "no-change", *learners)
    show("---", *["--:"] * (1 + len(learners)))
    unchanged = {name: accuracy(rows.y[:-1], rows.y[1:]) for name, rows in streams.items()}
    for name, rows in streams.items():
        results.append([run(rows) for run in learners.values()])
        show(name, unchanged[name], *(correct for correct, _ in results[-1]))
    accuracies, seconds = np.transpose(results, (2, 0, 1))
    show("**Mean**", mean(unchanged.values()), *accuracies.mean(axis=0))
    each = 1e6 * seconds.sum(axis=0) / sum(map(len, streams.values()))
    show("µs a row", "", *(f"{microseconds:,.0f}" for microseconds in each))


def late(rows, model):
    return accuracy(with_late_labels(model, rows.X, rows.y, DELAY), rows.y)


def show_hardships(six):
    print(f"\nWith 30% of the training labels flipped, and with labels {DELAY} rows late:\n")
    show("Stream", "Flipped", "Late", "Late, and told", "mdem-auto, late", "no-change, late")
    show("---", *["--:"] * 5)
    table = []
    for name, rows in six.items():
        declared = rows.schema.declared
        table.append(
            [
                accuracy(follow(LabelNoise(0.3, 1).apply(rows))[1], rows.y),
                late(rows, DriftMDEM(**declared)),
                late(rows, DriftMDEM(delay=DELAY, **declared)),
                late(rows, AutoMDEM(half_life=250, sample_size=250, **declared)),
                accuracy(rows.y[: -DELAY - 1], rows.y[DELAY + 1 :]),
            ]
        )
        show(name, *table[-1])
    show("**Mean**", *np.mean(table, axis=0))
    X, y = runs(1, 10_000, wandering=False)
    models = DriftMDEM, partial(DriftMDEM, delay=DELAY), partial(AutoMDEM, half_life=250)
    found = (accuracy(with_late_labels(each(classes=[0, 1]), X, y, DELAY), y) for each in models)
    print("\nLabels in runs, late: untold {:.1f}, told {:.1f}, mdem-auto {:.1f}".format(*found))


def show_changes(streams):
    print()
    show("Stream", "Changes", "Reported", "Median delay", "False alarms")
    show("---", *["--:"] * 4)
    for name, concepts in CONCEPTS.items():
        rows = streams[name]
        reports, length = follow(rows)[0].changes_, len(rows) // concepts
        delays = {}
        for report in reports:
            concept, delay = divmod(report - 1, length)
            if concept and delay < LONGEST_DELAY:
                delays.setdefault(concept, delay)
        typical = f"{median(delays.values()):.0f}" if delays else ""
        show(name, str(concepts - 1), str(len(delays)), typical, str(len(reports) - len(delays)))
    shuffled = [
        rows.take(np.random.default_rng(1).permutation(len(rows))) for rows in streams.values()
    ]
    alarms = sum(len(follow(rows)[0].changes_) for rows in shuffled)
    print(f"\nAll streams shuffled: {alarms} reports in {sum(map(len, shuffled)):,} rows.")


def show_long_run(millions):
    """The plane turns every 100,000 rows. The values are tiny, and far from 0 for their size."""
    model = DriftMDEM(classes=[0, 1])
    for million in range(millions):
        X, y = planes(million, 10**6, concepts=10)
        found = accuracy(model.test_then_train((X + 1e6) * 1e-100, y), y)
        print(f"Million {million + 1}: {found:.2f}%, {len(model.changes_)} reports", flush=True)


@one_thread()
def main(folder, jar, chosen):
    load = partial(load_examples, options=ReadOptions())
    six = {path.name.split(".")[0]: load(path) for path in sorted(folder.glob("streams/*.arff*"))}
    made_up = {name: load(make()) for name, make in DEVELOPMENT.items()}
    unseen = {name: load(make()) for name, make in UNSEEN.items()}
    parts = {
        "held-out": lambda: show_beside_peers(unseen, jar),
        "development": lambda: [show_beside_peers(streams, jar) for streams in (six, made_up)],
        "changes": lambda: show_changes(six | made_up | unseen),
        "hardships": lambda: show_hardships(six),
        "long-run": lambda: show_long_run(10),
    }
    if not parts.keys() >= set(chosen):
        sys.exit(__doc__)
    expect_work(10**9)
    for part in chosen or parts:
        parts[part]()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
