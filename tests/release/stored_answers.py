"""Questions to the files in stored/, and how the release wrote those."""

import json
import shutil
import sqlite3
from contextlib import closing

from tests.release.command_answers import cleaned, experimenter_file, predictions
from tests.release.python_answers import classifier_answers, filter_answers
from tests.release.workspace import STORED

MODELS = {"train-mdem": "mdem3", "train-mdem-auto": "'mdem-auto sample_size=30'"}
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


def write_stored_files(here):
    from mdem_ref import IPPM, MDEM, AutoIPPM, AutoMDEM

    X, y, weights = here.rows("mixed")
    for model in (MDEM(order=4), AutoMDEM(half_life=200, sample_size=30)):
        model.fit(X, y, weights).save(STORED / f"{type(model).__name__}.json")
    for model in (IPPM(window=40, memory="global", bins=3, horizon=20), AutoIPPM(window=40)):
        model.filter(X, y)
        model.save(STORED / f"{type(model).__name__}.json")
    for name, learner in MODELS.items():
        here.mdem(f"train mixed.arff -l {learner} -o {name}.json")
        shutil.copy(here.folder / f"{name}.json", STORED)
    for name in FILTERS:
        cleaned(here, f"mixed.arff --filter {name} --window 40 --state clean-{name}.json")
        shutil.copy(here.folder / f"clean-{name}.json", STORED)
    for name, job in JOBS.items():
        here.write_job(**job)
        here.mdem(f"run job.toml -o {name} -j 1", code=int(name == "store-noise"))
        (STORED / f"{name}.sql").write_text(_dump(here.folder / name), "utf-8")


def _dump(folder):
    """A store as SQL text, without the name of the folder in which it was made."""
    with closing(sqlite3.connect(folder / "results.sqlite")) as store:
        lines = list(store.iterdump())
        for pragma in ("application_id", "user_version"):
            lines.append(f"PRAGMA {pragma} = {store.execute(f'PRAGMA {pragma}').fetchone()[0]};")
    return "\n".join(lines).replace(f"{folder.parent}/", "") + "\n"


def stored_estimators(here):
    from mdem_ref import IPPM, MDEM, AutoIPPM, AutoMDEM

    more, answers = here.rows("more"), {}
    for kind in (MDEM, AutoMDEM, IPPM, AutoIPPM):
        name = kind.__name__
        kind.load(STORED / f"{name}.json").save(again := here.folder / f"{name}.json")
        for label, path in [(name, STORED / f"{name}.json"), (f"{name}, saved again", again)]:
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
        shutil.copy(STORED / f"{name}.json", here.folder)
        answers[name] = predictions(here, f"{name}.json more.arff --scores")
        here.mdem(f"train more.arff -o {name}.json --update")
        answers[f"{name}, updated"] = predictions(here, f"{name}.json more.arff --scores")
    return answers


def stored_filters(here):
    answers = {}
    for name in FILTERS:
        shutil.copy(STORED / f"clean-{name}.json", here.folder)
        answers[name] = cleaned(here, f"more.arff --state clean-{name}.json")
    return answers


def stored_reports(here):
    for name in JOBS:
        here.restore(name)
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
        here.restore(name)
        before = _seconds(here, name)
        here.write_job(**JOBS[name] | {"learners": [*JOBS[name]["learners"], "mdem3"]})
        here.mdem(f"run job.toml -o {name} -j 1")
        answers[name] = here.json(f"report {name}")
        # A result that was redone has another time. A new version of mdem-ref redoes them all.
        kept = before.items() <= _seconds(here, name).items()
        answers[f"{name} keeps its results"] = kept or __version__ != "0.1.0"
    return answers


def _seconds(here, name):
    rows = json.loads(here.mdem(f"report {name} --format json"))
    return {(row["dataset"], row["learner"], row["filter"]): row["seconds"] for row in rows}


def stored_weka_schemes(here):
    """Each was trained in Weka on the first 30 rows of labor.arff. These are their options.

    MDEM: -M 3
    IPPM: -W 20 -C 2, in a FilteredClassifier around MDEM
    IPPMClassifier: -F "-W 28 -C 8 -M global -B 2 -H 10" -R 19, around MDEM
    """
    here.env = {"WEKA_HOME": str(here.folder / "wekafiles")}
    here.mdem("weka install")
    return here.python(f"""
import json, jpype, mdem_ref
mdem_ref.compare("labor.arff", ["ZeroR"], folds=2)  # Starts Weka, with its packages.
data = jpype.JClass("weka.core.Instances")(jpype.JClass("java.io.FileReader")("labor.arff"))
data.setClassIndex(data.numAttributes() - 1)
answers = dict()
for name in ("MDEM", "IPPM", "IPPMClassifier"):
    path = {str(STORED)!r} + "/" + name + "-0.1.0.model"
    model = jpype.JClass("weka.core.SerializationHelper").read(path)
    predictions = lambda: "".join(str(int(model.classifyInstance(row))) for row in data)
    answers[name] = predictions()
    if name != "IPPM":
        for row in data:
            model.updateClassifier(row)
        answers[name + ", updated"] = predictions()
print(json.dumps(answers))
""")


QUESTIONS = [
    stored_weka_schemes,
    stored_estimators,
    stored_models,
    stored_filters,
    stored_reports,
    stored_runs_resumed,
]
