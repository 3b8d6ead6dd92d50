"""Following the electricity stream: MDEM against River's tree, and IPPM against cleanlab."""

import numpy as np
from cleanlab.filter import find_label_issues
from river.tree import HoeffdingTreeClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_predict
from threadpoolctl import threadpool_limits

from mdem_ref import IPPM, MDEM
from mdem_ref.data.noise import LabelNoise
from mdem_ref.data.selection import load_examples
from mdem_ref.io.options import ReadOptions
from tests.benchmarks.harness import Figure, best_times, duration, public_data, race

WINDOWS = 100, 1000, 10_000


def prequential(rows, options):
    names = [attribute.name for attribute in rows.schema.attributes]
    dicts = [dict(zip(names, row, strict=True)) for row in rows.X.tolist()]
    nominal, labels = [names[j] for j in rows.schema.nominal], rows.y.tolist()

    def river():
        tree = HoeffdingTreeClassifier(nominal_attributes=nominal)
        for row, label in zip(dicts, labels, strict=True):
            tree.predict_one(row)
            tree.learn_one(row, label)

    jobs = lambda: MDEM(**options).test_then_train(rows.X, rows.y), river
    return race("MDEM test-then-train, electricity", "River Hoeffding tree", *jobs, 10, rounds=3)


def filtering(rows, options):
    def cleanlab():
        trees = HistGradientBoostingClassifier(random_state=1)
        with threadpool_limits(1):  # As IPPM has.
            votes = cross_val_predict(trees, rows.X, rows.y, cv=5, method="predict_proba")
            return np.logical_not(find_label_issues(rows.y, votes, n_jobs=1))

    jobs = lambda: IPPM(**options).filter(rows.X, rows.y), cleanlab
    return race("IPPM local, electricity", "cleanlab, 5-fold boosting", *jobs, 20, rounds=3)


def time_by_window(rows, options, memory):
    filters = (
        lambda window=window: IPPM(window, memory=memory, **options).filter(rows.X, rows.y)
        for window in WINDOWS
    )
    return Figure(
        f"IPPM {memory}, per row, with a window of {'; '.join(f'{w:,}' for w in WINDOWS)}",
        "; ".join(duration(seconds / len(rows)) for seconds in best_times(*filters)),
    )


def measure():
    rows = load_examples(public_data("electricity.arff"), ReadOptions())
    options = {"classes": range(len(rows.schema.classes)), "nominal": rows.schema.nominal}
    yield prequential(rows, options)
    noisy = LabelNoise(0.3, seed=1).apply(rows)
    yield filtering(noisy, options)
    for memory in "local", "global":
        yield time_by_window(noisy, options, memory)
