"""Questions to the files that 0.1.0 stored. Its models and filters had learned mixed.arff."""

import json

from tests.release.command_answers import cleaned, experimenter_file, predictions
from tests.release.python_answers import classifier_answers, filter_answers

RELEASE = "0.1.0"
MODELS = ("train-mdem", "train-mdem-auto")
FILTERS = ("local", "auto")
JOBS = {
    "store-folds": {
        "datasets": ["iris.arff", "labor.arff", "vote.arff", "mixed.arff", "more.arff"],
        "learners": ["mdem1", "mdem2", "mdem4"],
        "folds": 2,
    },
    "store-noise": {
        "datasets": ["mixed.arff"],
        "learners": ["J48", "LinearRegression"],  # The second fails.
        "filters": ["none", "local"],
        "noise": [0, 0.2],
        "folds": 2,
    },
    "store-stream": {
        "datasets": ["mixed.arff"],
        "mode": "stream",
        "learners": ["mdem1"],
        "filters": ["none", "local"],
        "window": 50,
    },
}
NOTHING = "(?!)"  # A stored time is a fact like any other.


def stored_estimators(here):
    from mdem_ref import IPPM, MDEM, AutoIPPM, AutoMDEM

    more, answers = here.rows("more"), {}
    for kind in (MDEM, AutoMDEM, IPPM, AutoIPPM):
        name = kind.__name__
        stored = here.fetch(RELEASE, f"{name}.json")
        kind.load(stored).save(again := here.folder / "again.json")
        for label, path in [(name, stored), (f"{name}, saved again", again)]:
            model = kind.load(path)
            answers[label] = (
                classifier_answers(model, *more)
                if kind in (MDEM, AutoMDEM)
                else filter_answers(model, *more[:2])
            )
    return answers


def stored_models(here):
    answers = {}
    for name in MODELS:
        here.fetch(RELEASE, f"{name}.json")
        answers[name] = predictions(here, f"{name}.json more.arff --scores")
        here.mdem(f"train more.arff -o {name}.json --update")
        answers[f"{name}, updated"] = predictions(here, f"{name}.json more.arff --scores")
    return answers


def stored_filters(here):
    answers = {}
    for name in FILTERS:
        here.fetch(RELEASE, f"clean-{name}.json")
        answers[name] = cleaned(here, f"more.arff --state clean-{name}.json")
    return answers


def stored_reports(here):
    for name in JOBS:
        here.restore(RELEASE, name)
    noise = "report store-noise --against J48 --alpha 0.3 --confusion --experimenter noise.arff"
    return {
        "folds": here.json("report store-folds", varying=NOTHING),
        "noise": here.json(noise, code=1, varying=NOTHING),
        "noise as CSV": here.csv("report store-noise", code=1, varying=NOTHING),
        "experimenter": experimenter_file(here, "noise.arff"),
        "stream": here.json("report store-stream --confusion", varying=NOTHING),
    }


def stored_runs_resumed(here):
    from mdem_ref import __version__

    answers = {}
    for name in ("store-folds", "store-stream"):
        here.restore(RELEASE, name)
        before = stored_seconds(here, name)
        frozen = {"freeze": True} if name == "store-folds" else {}
        here.write_job(**JOBS[name] | {"learners": [*JOBS[name]["learners"], "mdem3"]}, **frozen)
        here.mdem(f"run job.toml -o {name} -j 1")
        answers[name] = here.json(f"report {name}")
        # A result that was redone has another time. A new version of mdem-ref redoes them all.
        kept = before.items() <= stored_seconds(here, name).items()
        answers[f"{name} keeps its results"] = kept or __version__ != RELEASE
    return answers


def stored_seconds(here, name):
    rows = json.loads(here.mdem(f"report {name} --format json"))
    return {(row["dataset"], row["learner"], row["filter"]): row["seconds"] for row in rows}


def stored_weka_schemes(here):
    """Each was trained in Weka on the first 30 rows of labor.arff. These are their options.

    MDEM: -M 3
    IPPM: -W 20 -C 2, in a FilteredClassifier around MDEM
    IPPMClassifier: -F "-W 28 -C 8 -M global -B 2 -H 10" -R 19, around MDEM
    """
    for name in ("MDEM", "IPPM", "IPPMClassifier"):
        here.fetch(RELEASE, f"{name}-0.1.0.model")
    return here.in_weka("""
data = instances("labor.arff")
for name in ("MDEM", "IPPM", "IPPMClassifier"):
    model = models.read(f"{name}-0.1.0.model")
    predictions = lambda: "".join(str(int(model.classifyInstance(row))) for row in data)
    answers[name] = predictions()
    if name != "IPPM":
        for row in data:
            model.updateClassifier(row)
        answers[name + ", updated"] = predictions()
""")


QUESTIONS = [
    stored_weka_schemes,
    stored_estimators,
    stored_models,
    stored_filters,
    stored_reports,
    stored_runs_resumed,
]
