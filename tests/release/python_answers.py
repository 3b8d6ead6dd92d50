"""Questions to the Python API."""

from fractions import Fraction

import pytest

from tests.release.command_answers import CALIBRATION_TIMES
from tests.release.matching import first_rows, frame_table


def classifier_answers(model, X, y, weights):
    """Of a trained MDEM or AutoMDEM, before and after it learns these rows."""
    scores = model.predict_proba if hasattr(model, "half_life") else model.displacement
    return {
        "classes": list(model.classes_),
        "predict": list(model.predict(X)),
        "scores": scores(X[:8]),
        "test_then_train": list(model.test_then_train(X[:20], y[:20], weights[:20])),
        "after partial_fit": list(model.partial_fit(X[20:], y[20:], weights[20:]).predict(X)),
        "scores after": scores(X[:8]),
    }


def filter_answers(model, X, y):
    verdicts = model.judge(X[:25], y[:25])
    return {
        "classes": list(model.classes_),
        "keep": verdicts.keep,
        "suggested": list(verdicts.suggested),
        "scores": verdicts.scores[-8:],
        "filter_one": model.filter_one(X.iloc[25], y.iloc[25]),
        "filter": model.filter(X[26:], y[26:]),
    } | ({"noise_rate_": model.noise_rate_} if hasattr(model, "noise_rate_") else {})


def estimators(here):
    from mdem_ref import IPPM, MDEM, AutoIPPM, AutoMDEM

    first, more = here.rows("mixed"), here.rows("more")
    answers = {
        "MDEM": classifier_answers(MDEM().fit(*first), *more),
        "evolving": list(MDEM(4).fit(*first).predict_evolving(more[0])),
        "merged": MDEM(3).fit(*first).merge(MDEM(3).fit(*more)).displacement(more[0][:8]),
        "AutoMDEM": classifier_answers(AutoMDEM(sample_size=400).fit(*first), *more),
        "fading": classifier_answers(AutoMDEM(half_life=50, sample_size=30).fit(*first), *more),
    }
    for model in (IPPM(), AutoIPPM()):
        model.filter(*first[:2])
        answers[type(model).__name__] = filter_answers(
            type(model).from_state(model.to_state()), *more[:2]
        )
    return answers


def reference(here):
    from mdem_ref.reference import IPPM, MDEM

    X = [[Fraction(i * i % 7, 3), Fraction(i % 5 + 3 * (i % 2))] for i in range(30)]
    y = ["ab"[i % 2] for i in range(30)]
    model = MDEM(order=3).fit(X[:20], y[:20])
    return {
        "displacement": [list(map(str, row)) for row in model.displacement(X[20:23])],
        "predict": model.predict(X[20:]),
        "evolving": model.predict_evolving(X[20:]),
        "filter": IPPM(window=12, min_class=2, bins=3).filter(X, y),
    }


def sklearn_estimators(here):
    from mdem_ref import sklearn

    X, y, _ = here.rows("diabetes")
    X, y, test = X[:150], y[:150], X[150:158]
    answers = {
        "decision_function": sklearn.MDEMClassifier(order=2).fit(X, y).decision_function(test),
        "predict_proba": sklearn.AutoMDEMClassifier(sample_size=60).fit(X, y).predict_proba(test),
    }
    for sampler in (sklearn.IPPMSampler(window=60), sklearn.AutoIPPMSampler(window=60)):
        kept, _ = sampler.fit_resample(X, y)
        purged = sorted({*range(len(X))} - {*sampler.sample_indices_})
        answers[type(sampler).__name__] = {"kept": len(kept), "purged": purged}
    return answers


def datasets(here):
    from mdem_ref import DataError, Dataset, read_dataset

    data = read_dataset(here.folder / "more.arff")
    (bad := here.folder / "bad.arff").write_text("@relation r\n@attribute a numeric\n@data\nx\n")
    with pytest.raises(DataError) as refusal:
        read_dataset(bad)
    error = refusal.value
    return {
        "is a Dataset": isinstance(data, Dataset),
        "frame": frame_table(data.frame[:6], may_grow=False),
        "dtypes": [str(dtype) for dtype in data.frame.dtypes],
        "weights": data.weights,
        "lines": data.lines,
        "relation": data.relation,
        "attributes": [[each.name, each.kind, each.labels] for each in data.attributes],
        "refusal": [error.source == str(bad), error.line, error.cause in str(error)],
    }


def frames(result, names, **options):
    return {name: frame_table(getattr(result, name), **options) for name in names.split()}


def results(here):
    from mdem_ref import calibrate, compare, read_dataset, stream

    mixed, more = here.folder / "mixed.arff", read_dataset(here.folder / "more.arff")
    noisy = {"filters": ["none", "local"], "noise": 0.2, "window": 50}
    frozen = ["mdem1 evolve=false"]
    return {
        "compare": frames(
            compare(mixed, ["mdem2"], folds=2, repeats=2, against="majority", freeze=True, **noisy),
            "table folds per_class confusion",
        ),
        "compare a Dataset": frames(
            compare(more, frozen, folds=2, stratify=False, predictions=True), "predictions"
        ),
        "compare a frame": frames(
            compare(more.frame, frozen, folds=2, class_column="colour", ignore=["mass"]), "table"
        ),
        "stream": frames(
            stream(mixed, ["mdem2"], warm_up=100, **noisy), "table history confusion windows"
        ),
        "stream with an automatic window": frames(
            stream(here.folder / "drift.arff", ["mdem1"], filters=["local"], window="auto"),
            "windows",
        ),
        "calibrate": frames(calibrate(mixed, frozen, rows=40), "table", varying=CALIBRATION_TIMES),
        "calibrate to a floor": frames(
            calibrate(mixed, frozen, measure="roc", rows=40, floor=60), "table points"
        ),
    }


def stream_model_answers(learner, X, y):
    from mdem_ref import StreamModel

    model = StreamModel(learner, filter="local", window=50, refit=10)
    model.partial_fit(X[:90], y[:90])
    return {
        "predict": list(model.predict(X[90:])),
        "test_then_train": list(model.test_then_train(X[90:], y[90:])),
        "kept_": model.kept_.tolist(),
    }


def stream_model(here):
    X, y, _ = here.rows("mixed")
    return {learner: stream_model_answers(learner, X, y) for learner in ("mdem2", "majority")}


def probability_answers(model, X, y):
    """Of a trained AutoMDEM or DriftMDEM, before and after it learns these rows."""
    return {
        "classes": list(model.classes_),
        "predict": list(model.predict(X)),
        "predict_proba": model.predict_proba(X[:5]),
        "test_then_train_proba": model.test_then_train_proba(X[:5], y[:5]),
        "after partial_fit": model.partial_fit(X[5:], y[5:]).predict_proba(X[:5]),
    }


def default_estimators(here):
    from mdem_ref import AutoMDEM, DriftMDEM

    mixed, more, large = (here.rows(name) for name in ("mixed", "more", "large"))
    models = {
        "AutoMDEM": AutoMDEM().fit(*mixed),
        "AutoMDEM with trees": AutoMDEM().fit(*large),
        "AutoMDEM, merged": AutoMDEM().fit(*large).merge(AutoMDEM().fit(*mixed)),
        "DriftMDEM": DriftMDEM().fit(*mixed),
        "DriftMDEM with a delay": DriftMDEM(window=50, delay=30).fit(*mixed),
    }
    return {name: probability_answers(model, *more[:2]) for name, model in models.items()}


def change_of_concept(here):
    from mdem_ref import DriftMDEM, stream

    X, y, _ = here.rows("drift")
    y = y.astype(str)
    y[800:] = y[800:].map({"normal": "alert", "alert": "normal"})
    model = DriftMDEM(classes=["normal", "alert"])
    right = model.test_then_train(X, y) == y
    result = stream((X, y), ["mdem-drift"], delay=20)
    return {
        "right": int(right.sum()),
        "changes_": list(model.changes_),
        "points": frame_table(result.points(smooth=800)[::16]),
    } | frames(result, "table changes")


def kinds_of_input(here):
    """A later frame has its columns in another order, one more, and a label that is new."""
    import polars
    import pyarrow

    from mdem_ref import IPPM, MDEM, AutoMDEM, DriftMDEM

    (X, y), (later, late) = here.frame("orders"), here.frame("later")
    later = later.iloc[:, ::-1].assign(other=1.5)
    answers = {}
    for name, made in [
        ("pandas", lambda frame: frame),
        ("polars", polars.from_pandas),
        ("Arrow", pyarrow.Table.from_pandas),
    ]:
        answers[name] = {
            "MDEM": MDEM(order=2).fit(made(X), y).displacement(made(later))[:8],
            "AutoMDEM": AutoMDEM().fit(made(X), y).predict_proba(made(later))[:, 1],
        }
    answers["DriftMDEM"] = probability_answers(DriftMDEM().fit(X, y), later[X.columns], late)
    answers["IPPM"] = IPPM(window=40, min_class=3).filter(X, y)
    codes = [[i % 3, None if i == 4 else i * i % 11] for i in range(20)]
    model = MDEM(order=2, classes=["b", "a"], nominal={0: 3}).fit(codes, list("aab" * 7)[:20])
    return answers | {"lists of codes": model.displacement(codes[:6])}


def sparse_matrix(here, name):
    from scipy.sparse import csr_array

    X, y, _ = here.rows(name)
    return csr_array(X.to_numpy(float)), list(y)


def sparse_input(here):
    from mdem_ref import MDEM, AutoMDEM, compare

    (X, y), (more, labels) = sparse_matrix(here, "sparse"), sparse_matrix(here, "more-sparse")
    answers = {"compare": frames(compare((X, y), ["mdem1"], folds=2, freeze=True), "table")}
    for order in (1, 3):
        model = MDEM(order=order).fit(X, y)
        answers[f"order {order}"] = {
            "displacement": model.displacement(more),
            "evolving": list(model.predict_evolving(more)),
            "test_then_train": list(model.test_then_train(more, labels)),
            "after both": model.displacement(more),
        }
    return answers | {"AutoMDEM": AutoMDEM().fit(X, y).predict_proba(more)}


def later_results(here):
    """Of the functions and keywords that 0.2.0 added."""
    import pandas as pd

    from mdem_ref import MDEM, AutoMDEM, audit, compare, curve, explain

    mixed, (X, y) = here.folder / "mixed.arff", here.frame("orders")
    audited = audit(X.assign(late=y), threshold=0.3)
    objects = {"second": MDEM(order=2), "auto": AutoMDEM(sample_size=30)}
    halves = [(range(45), range(45, 90)), (range(45, 90), range(45))]
    texts = pd.read_csv(here.folder / "texts.csv")
    return {
        "audit": {
            "table": first_rows(frame_table(audited.table), 8),
            "mix_ups": frame_table(audited.mix_ups),
            "keep": audited.keep,
            "noise_rate": audited.noise_rate,
        },
        "curve": frames(curve(mixed, ["mdem1"], at=[20, 1], folds=2, freeze=True), "table folds"),
        "explain": frames(explain(AutoMDEM().fit(X, y), (X, y), metrics="log_loss"), "table"),
        "objects": frames(
            compare((X, y), objects, cv=halves, freeze=True, metrics=["mcc", "auc"]), "table"
        ),
        "groups": frames(
            compare((X, y), ["mdem1"], groups=list(X.index // 7), folds=3, freeze=True), "table"
        ),
        "words": frames(compare(texts, ["mdem1"], words="review", folds=2, freeze=True), "table"),
    }


def sklearn_objects(here):
    from sklearn.naive_bayes import GaussianNB
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from mdem_ref import compare, explain
    from mdem_ref.sklearn import AuditSampler, AutoMDEMClassifier

    X, y = here.frame("orders")
    X, pipeline = X.drop(columns="placed"), make_pipeline(StandardScaler(), GaussianNB())
    sampler, model = AuditSampler(), AutoMDEMClassifier().fit(X, y)
    sampler.fit_resample(X, y)
    return {
        "compare": frames(compare((X, y), {"NB": pipeline}, folds=2, metrics="brier"), "table"),
        "AuditSampler": {"kept": sampler.sample_indices_},
        "AutoMDEMClassifier": model.predict_proba(X[:5]),
        "explain": frames(explain(model, (X, y), repeats=2), "table"),
    }


def river_both_ways(here):
    from mdem_ref import river

    X, y = here.frame("orders")
    rows = X.drop(columns="placed").to_dict("records")
    answers = {"theirs": here.json("stream mixed.arff -l river:GaussianNB")}
    for kind in (river.MDEMClassifier, river.AutoMDEMClassifier, river.DriftMDEMClassifier):
        model, predicted = kind(), []
        for row, label in zip(rows, y, strict=True):
            predicted.append(model.predict_one(row))
            model.learn_one(row, label)
        answers[kind.__name__] = predicted
    return answers


QUESTIONS = [
    estimators,
    reference,
    sklearn_estimators,
    datasets,
    results,
    stream_model,
    default_estimators,
    change_of_concept,
    kinds_of_input,
    sparse_input,
    later_results,
    sklearn_objects,
    river_both_ways,
]
