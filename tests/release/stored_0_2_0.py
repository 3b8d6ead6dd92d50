"""Questions to the files that 0.2.0 stored, and how it wrote most of them."""

import hashlib
import json
import sqlite3
from contextlib import closing

from tests.release import samples
from tests.release.batch_answers import before_and_after_learning
from tests.release.command_answers import cleaned, experimenter_file, predictions
from tests.release.python_answers import probability_answers, sparse_matrix
from tests.release.stored_0_1_0 import NOTHING

RELEASE = "0.2.0"
# For each file: the arguments of `mdem train`, and rows to try it on.
MODELS = {
    "train-dates.json": ("orders.csv -l mdem2", "later.csv"),
    "train-dates-auto.json": ("orders.csv -l mdem-auto", "later.csv"),
    "train-dates-drift.json": ("orders.csv -l 'mdem-drift window=30 delay=5'", "later.csv"),
    "train-words-auto.json": ("texts.csv -l mdem-auto --words review", "reviews.csv"),
    "train-sparse.json": ("sparse.arff -l mdem2", "more-sparse.arff"),
    "train-sparse-auto.json": ("sparse.arff -l 'mdem-auto sample_size=20'", "more-sparse.arff"),
}
WEKA_MODELS = {
    "train-dates.model": ("orders.csv -l J48", "later.csv"),
    "train-dates-as-numbers.model": ("orders.csv -l NB", "later.csv"),
    "train-sparse.model": ("sparse.arff -l SMO", "more-sparse.arff"),
}
FILTERS = {"auto": "auto", "local": "'local min_class=3'", "global": "'global min_class=3'"}
JOBS = {
    "store-dates": {"datasets": ["orders.csv"], "learners": ["mdem2", "mdem-auto"], "folds": 2},
    "store-words": {"datasets": ["texts.csv"], "learners": ["mdem1"], "words": "review"}
    | {"split": 0.6},
    "store-delay": {"datasets": ["orders.csv"], "learners": ["mdem1"], "mode": "stream"}
    | {"delay": 5, "filters": ["auto"], "window": 40},
    "store-failed": {"datasets": ["mixed.arff"], "learners": ["J48", "LinearRegression"]}
    | {"folds": 2, "noise": [0.2], "filters": ["local"], "scores": False},
}
# For each file: a classifier with its options, and the rows that Weka trained it on.
SCHEMES = {
    "MDEM.model": ("MDEM -M 3 -F", "more.arff"),
    "IPPM.model": ("FilteredClassifier -F '.IPPM -W 20 -C 2 -M global' -W .MDEM", "more.arff"),
    "IPPMClassifier-updating.model": ("IPPMClassifier -U -F '-W 20 -C 2' -W .MDEM", "more.arff"),
    "AutoMDEM-trees.model": ("AutoMDEM", "large.arff"),
    "AutoMDEM-fading.model": ("AutoMDEM -H 20 -N 15", "more.arff"),
    "LabelAudit-relabel.model": (
        "FilteredClassifier -F '.LabelAudit -A relabel -T 0.2 -W .NaiveBayes' -W .MDEM",
        "more.arff",
    ),
}


def write_files(here):
    """Has the release write its files in the workspace, and returns their names."""
    from mdem_ref import IPPM, MDEM, AutoIPPM, AutoMDEM, DriftMDEM

    for name, (arguments, _) in (MODELS | WEKA_MODELS).items():
        here.mdem(f"train {arguments} -o {name}")
    for name, spec in FILTERS.items():
        options = f"--filter {spec} --window 40 --state clean-{name}.json"
        cleaned(here, f"orders.csv {options}", "order_id")
    X, y = here.frame("orders")
    for model in (MDEM(order=3), AutoMDEM(), DriftMDEM(window=30)):
        model.fit(X, y).save(here.folder / f"save-{type(model).__name__}.json")
    for model in (IPPM(window=40, min_class=3), AutoIPPM(window=40)):
        model.filter(X, y)
        model.save(here.folder / f"save-{type(model).__name__}.json")
    MDEM().fit(_array(X), y.to_numpy()).save(here.folder / "save-array.json")
    MDEM().fit(*sparse_matrix(here, "sparse")).save(here.folder / "save-sparse.json")
    for name, job in JOBS.items():
        here.write_job(**job)
        here.mdem(f"run job.toml -o {name} -j 1", code=int(name == "store-failed"))
        (here.folder / f"{name}.sql").write_text(_dump(here.folder / name), "utf-8")
    here.in_weka(f"""
import shlex
for name, (scheme, rows) in {SCHEMES}.items():
    kind, *options = shlex.split(scheme)
    model = JClass("weka.classifiers.AbstractClassifier").forName("." + kind, options)
    model.buildClassifier(data := instances(rows))
    models.writeAll(name, [model, JClass("weka.core.Instances")(data, 0)])
""")
    others = [path.name for start in ("clean", "save") for path in here.folder.glob(f"{start}-*")]
    return [*MODELS, *WEKA_MODELS, *SCHEMES, *others, *(f"{name}.sql" for name in JOBS)]


def _array(X):
    return X[["amount", "gift"]].to_numpy(float)


def _dump(folder):
    """A store as SQL text, without the name of the folder in which it was made."""
    with closing(sqlite3.connect(folder / "results.sqlite")) as store:
        (manifest,) = store.execute("SELECT manifest FROM runs").fetchone()
        manifest = manifest.replace(f"{folder.parent}/", "")
        checksum = hashlib.sha256(json.dumps(manifest).encode()).hexdigest()
        store.execute("UPDATE runs SET manifest = ?, checksum = ?", (manifest, checksum))
        lines = list(store.iterdump())
        for pragma in ("application_id", "user_version"):
            lines.append(f"PRAGMA {pragma} = {store.execute(f'PRAGMA {pragma}').fetchone()[0]};")
    return "\n".join(lines) + "\n"


def stored_trained_models(here):
    """The last three learned 2,250 rows like those of mixed.arff, that file, and some reviews."""
    rows = {name: data for name, (_, data) in MODELS.items()}
    rows |= {"mdem-auto-trees.json": "few.arff", "mdem-drift.json": "few.arff"}
    rows |= {"words.json": "reviews.csv"}
    return {
        name: before_and_after_learning(here, here.fetch(RELEASE, name).name, data)
        for name, data in rows.items()
    }


def stored_ranges(here):
    """Whether `predict` names a column whose unit has changed, and one whose unit has not."""
    in_pence = [row | {"amount": 100 * (row["amount"] or 1)} for row in samples.later_orders()]
    samples.write_table(here.folder / "pence.csv", in_pence)
    return {
        name: [
            "amount" in here.run(f"predict {here.fetch(RELEASE, name).name} {data}").stderr
            for data in ("pence.csv", "later.csv")
        ]
        for name in ("train-dates.json", "train-dates-auto.json")
    }


def stored_from_python(here):
    """Python and the commands each open what the other saved."""
    from mdem_ref import MDEM, AutoMDEM, DriftMDEM

    (X, y), answers = here.frame("later"), {}
    samples.write_table(
        here.folder / "two.csv", X[["amount", "gift"]].fillna(0).astype(float).to_dict("records")
    )
    for name, rows, data in [
        ("save-MDEM.json", X, "later.csv"),
        ("save-array.json", _array(X), "two.csv"),
        ("save-sparse.json", sparse_matrix(here, "more-sparse")[0], "more-sparse.arff"),
        ("train-dates.json", X, "later.csv"),
    ]:
        model = MDEM.load(here.fetch(RELEASE, name))
        answers[name] = {
            "predict": list(model.predict(rows)),
            "displacement": model.displacement(rows)[:5],
            "command": predictions(here, f"{name} {data} --scores"),
        }
    for kind in (AutoMDEM, DriftMDEM):
        path = here.fetch(RELEASE, f"save-{kind.__name__}.json")
        answers[path.name] = {
            "Python": probability_answers(kind.load(path), X, y),
            "commands": before_and_after_learning(here, path.name, "later.csv"),
        }
    return answers


def stored_filter_states(here):
    from mdem_ref import IPPM, AutoIPPM

    (X, y), answers = here.frame("later"), {}
    for kind, name, labels in [
        (AutoIPPM, "clean-auto.json", y.astype(str)),
        (IPPM, "clean-local.json", y.astype(str)),
        (IPPM, "clean-global.json", y.astype(str)),
        (AutoIPPM, "save-AutoIPPM.json", y),
        (IPPM, "save-IPPM.json", y),
    ]:
        verdicts = kind.load(here.fetch(RELEASE, name)).judge(X, labels)
        answers[name] = {
            "keep": verdicts.keep,
            "scores": verdicts.scores[-5:],
            "command": cleaned(here, f"later.csv --state {name}", "order_id"),
        }
    return answers


def stored_weka_models(here):
    """words.model is NB with --words. The words are in a note of ours, inside Weka's file."""
    rows = {name: data for name, (_, data) in WEKA_MODELS.items()} | {"words.model": "reviews.csv"}
    return {
        name: predictions(here, f"{here.fetch(RELEASE, name).name} {data} --scores")
        for name, data in rows.items()
    }


def stored_schemes_in_weka(here):
    """The last three learned more.arff, and LabelAudit is inside a FilteredClassifier."""
    names = [*SCHEMES, "AutoMDEM.model", "LabelAudit.model", "IPPMClassifier.model"]
    for name in names:
        here.fetch(RELEASE, name)
    answers = here.in_weka(f"""
data = instances("mixed.arff")
for name in {names}:
    model = models.read(name)
    chances = lambda: [list(model.distributionForInstance(data[i])) for i in range(8)]
    answers[name] = {{"as saved": chances()}}
    if hasattr(model, "updateClassifier"):
        for row in data:
            model.updateClassifier(row)
    else:  # A trained filter keeps only its settings, which this puts to use.
        model.buildClassifier(data)
    answers[name]["after learning"] = chances()
""")
    return answers | {"command": predictions(here, "AutoMDEM-trees.model few.arff --scores")}


def stored_results(here):
    """store-folds has mdem1 and mdem-auto in two folds, and store-stream has mdem-drift."""
    answers = {}
    for name in ("store-folds", "store-stream", "store-dates", "store-words", "store-delay"):
        here.restore(RELEASE, name)
        metrics = "--metric accuracy --metric auc --metric log_loss"
        answers[name] = here.json(f"report {name} {metrics}", varying=NOTHING)
    here.restore(RELEASE, "store-failed")
    here.mdem("report store-dates --experimenter dates.arff")
    return answers | {
        "store-failed": here.json("report store-failed --confusion", code=1, varying=NOTHING),
        "experimenter": experimenter_file(here, "dates.arff"),
    }


def stored_results_resumed(here):
    """Once it has been run again, a rerun finds its results by the hashes of data and settings."""
    answers = {}
    for name in ("store-dates", "store-words", "store-delay"):
        here.restore(RELEASE, name)
        here.write_job(**JOBS[name])
        here.mdem(f"run job.toml -o {name} -j 1")
        answers[name] = here.mdem(f"run job.toml -o {name} --dry-run").startswith("0 tasks")
    return answers


QUESTIONS = [
    stored_trained_models,
    stored_ranges,
    stored_from_python,
    stored_filter_states,
    stored_weka_models,
    stored_schemes_in_weka,
    stored_results,
    stored_results_resumed,
]
