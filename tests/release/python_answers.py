"""Questions to the Python API."""

from fractions import Fraction

import pytest

from tests.release.command_answers import CALIBRATION_TIMES
from tests.release.matching import frame_table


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


def _frames(result, names, **options):
    return {name: frame_table(getattr(result, name), **options) for name in names.split()}


def results(here):
    from mdem_ref import calibrate, compare, read_dataset, stream

    mixed, more = here.folder / "mixed.arff", read_dataset(here.folder / "more.arff")
    noisy = {"filters": ["none", "local"], "noise": 0.2, "window": 50}
    frozen = ["mdem1 evolve=false"]
    return {
        "compare": _frames(
            compare(mixed, ["mdem2"], folds=2, repeats=2, against="majority", **noisy),
            "table folds per_class confusion",
        ),
        "compare a Dataset": _frames(
            compare(more, ["mdem1"], folds=2, stratify=False, predictions=True), "predictions"
        ),
        "compare a frame": _frames(
            compare(more.frame, ["mdem1"], folds=2, class_column="colour", ignore=["mass"]), "table"
        ),
        "stream": _frames(
            stream(mixed, ["mdem2"], warm_up=100, **noisy), "table history confusion windows"
        ),
        "stream with an automatic window": _frames(
            stream(here.folder / "drift.arff", ["mdem1"], filters=["local"], window="auto"),
            "windows",
        ),
        "calibrate": _frames(calibrate(mixed, frozen, rows=40), "table", varying=CALIBRATION_TIMES),
        "calibrate to a floor": _frames(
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


QUESTIONS = [estimators, reference, sklearn_estimators, datasets, results, stream_model]
