"""Prints the figures of docs/mdem-drift.md: mdem-drift against MOA's and River's learners.

    pip install --no-deps --target FOLDER capymoa
    python -m tests.benchmarks.drift DATA FOLDER/capymoa/jar/moa.jar [CACHE.json]

DATA is a folder with the six streams in streams/. It needs Java, River and the fast extra. The
peers take about a quarter of an hour, so their results are kept in CACHE.json if it is given.
"""

import json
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
PREFIX = 5000  # Rows, for the peers in ON_PREFIX.
ON_PREFIX = "ARF+", "River ARF"
EVERYWHERE = "SAMkNN", "ARF"  # The other peers run on the six streams alone.
LONGEST_DELAY = 500  # A report later than this after a change is a false alarm.


def peers(jar):
    sam, forest = partial(moa, jar, "lazy.SAMkNN"), partial(moa, jar, "meta.AdaptiveRandomForest")
    return {
        "SAMkNN": sam,
        "ARF": forest,
        "SAMkNN+": partial(sam, previous_label=True),
        "ARF+": partial(forest, previous_label=True),
        "River HAT": partial(river, HoeffdingAdaptiveTreeClassifier),
        "River ARF": partial(river, ARFClassifier),
    }


def peer_results(jar, six, others, cache):
    """(accuracy, CPU seconds), by "PEER on STREAM"."""
    results = json.loads(cache.read_text()) if cache and cache.exists() else {}
    for peer, run in peers(jar).items():
        for name, rows in (six | others if peer in EVERYWHERE else six).items():
            if (key := f"{peer} on {name}") not in results:
                results[key] = run(rows.take(np.arange(len(rows))[: rows_for(peer)]))
                if cache:
                    cache.write_text(json.dumps(results, indent=1))
    return results


def rows_for(peer):
    return PREFIX if peer in ON_PREFIX else None


def follow(rows):
    """The model, its predictions and its CPU seconds."""
    model, start = DriftMDEM(**rows.schema.declared), time.process_time()
    predicted = model.test_then_train(rows.X, rows.y)
    return model, predicted, time.process_time() - start


def accuracy(predicted, y, rows=None):
    return 100 * float((predicted == y)[:rows].mean())


def show(*cells):
    print(
        "|", " | ".join(f"{c:.1f}" if isinstance(c, float) else c for c in cells), "|", flush=True
    )


def show_accuracies(groups, results, names):
    show("Stream", "mdem-drift", "no-change", *names)
    show("---", *["--:"] * (2 + len(names)))
    for title, streams in groups.items():
        table, on_prefix = [], []
        for name, rows in streams.items():
            predicted = follow(rows)[1]
            theirs = [results.get(f"{peer} on {name}", [np.nan])[0] for peer in names]
            table.append([accuracy(predicted, rows.y), accuracy(rows.y[:-1], rows.y[1:]), *theirs])
            on_prefix.append(accuracy(predicted, rows.y, PREFIX))
            show(name, *cells(table[-1], on_prefix[-1], names))
        show(f"**Mean, {title}**", *cells(np.mean(table, axis=0), mean(on_prefix), names))


def cells(figures, ours_on_prefix, names):
    for figure, name in zip(figures, ["", "", *names], strict=True):
        ours = f" ({ours_on_prefix:.1f})" if name in ON_PREFIX else ""
        yield "" if np.isnan(figure) else f"{figure:.1f}{ours}"


def show_times(six, results, names):
    ours = sum(follow(rows)[2] for rows in six.values()) / sum(map(len, six.values()))
    theirs = [
        sum(results[f"{peer} on {name}"][1] for name in six)
        / sum(len(rows.y[: rows_for(peer)]) for rows in six.values())
        for peer in names
    ]
    show("µs a row, the six", 1e6 * ours, "", *(f"{1e6 * each:,.0f}" for each in theirs))
    show("Times ours", "1", "", *(f"{each / ours:,.0f}" for each in theirs))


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
def main(folder, jar, cache=None):
    load = partial(load_examples, options=ReadOptions())
    six = {path.name.split(".")[0]: load(path) for path in sorted(folder.glob("streams/*.arff*"))}
    development = {name: load(make()) for name, make in DEVELOPMENT.items()}
    unseen = {name: load(make()) for name, make in UNSEEN.items()}
    results, names = peer_results(jar, six, development | unseen, cache), list(peers(jar))
    expect_work(10**9)
    show_accuracies({"the six": six, "made up": development, "unseen": unseen}, results, names)
    show_times(six, results, names)
    show_changes(six | development | unseen)
    show_hardships(six)
    show_long_run(10)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
