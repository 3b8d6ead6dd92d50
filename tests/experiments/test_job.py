import shutil

import pytest

from mdem_ref import DataError
from mdem_ref.evaluation.crossval.design import CrossValidation
from mdem_ref.evaluation.options import CompareOptions
from mdem_ref.experiments.job import read_job
from mdem_ref.experiments.plan import make_plan
from tests.experiments.helpers import ARFF, write_job

IRIS = f"datasets = ['{ARFF / 'iris.arff'}']\nlearners = 'mdem1'\n"


def plan_of(folder, text):
    (path := folder / "job.toml").write_text(text, encoding="utf-8")
    return make_plan(read_job(path))


def test_keys_default_as_on_the_command_line(tmp_path):
    job = read_job(write_job(tmp_path))
    assert job.designs == (CrossValidation(),)
    assert job.files[0].options == CompareOptions()


def test_a_file_saved_by_notepad(tmp_path):
    (path := tmp_path / "job.toml").write_bytes(b"\xef\xbb\xbfdatasets = 'a.arff'\r\nfolds = 3\r\n")
    assert read_job(path).designs == (CrossValidation(folds=3),)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("folds = 3", "names no data"),
        ("datasets = []", "list of datasets is empty"),
        ("datasets = [iris.arff]", "not valid TOML.*line 1"),
        ("datasets = ['none/*.arff']", "no file matches 'none/"),
        ("datasets = ['none.arff']", "none.arff: there is no such file"),
        ("datasets = [{ class = 1 }]", "needs a path"),
        ("datasets = [{ path = 'a', clas = 1 }]", "no dataset key 'clas'.*'class'"),
        ("[[datasets]]\npath = 'a'\nfolds = 3", "above the first"),
        (IRIS + "repeat = 3", "no key 'repeat'. Did you mean 'repeats'"),
        (IRIS + "folds = '3'", "folds must be a whole number"),
        (IRIS + "seed = true", "seed must be a whole number"),
        (IRIS + "folds = 151", "iris: there are fewer rows"),
        (IRIS + "noise = [0, 30]", "noise must be a number of at least 0 and below 1"),
        (IRIS + "noise = nan", "noise must be a number of at least 0 and below 1"),
        (IRIS + "time_limit = 0", "above 0"),
        (IRIS + "window = 'auto'", "window must be a whole number"),
        (IRIS + "filters = 'locl'", "Did you mean 'local'"),
        (IRIS + "preprocess = 'scal'", "scale"),
        (IRIS.replace("mdem1", "mdem1 colour=red"), "no option"),
        (IRIS + "mode = 'streams'", "mode must be"),
        (IRIS + "refit = 5", 'only for mode = "stream"'),
        (IRIS + "mode = 'stream'\nfolds = 5", 'only for mode = "cross-validation"'),
        (IRIS + "mode = 'stream'\nrepeats = 0", "repeats must be"),
        (IRIS + "mode = 'stream'\nwarm_up = 150", "leaves none"),
    ],
)
def test_a_fault_is_named_before_any_work(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        plan_of(tmp_path, text)


def test_globs_exceptions_and_names(tmp_path):
    folder = tmp_path / "odd [1]"
    for name in ("a/train.arff", "b/train.arff", "b/vote[2].arff"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ARFF / "vote.arff", folder / name)
    plan = plan_of(
        folder,
        "learners = 'mdem1'\nignore = 2\n"
        "datasets = ['**/*.arff', { path = 'b/vote[2].arff', class = 1 },"
        "{ path = 'a/train.arff', name = 'whole', ignore = [] }]",
    )
    schemas = [source.data.schema for source in plan.sources]
    assert [(s.name, len(s.attributes), s.target_position) for s in schemas] == [
        ("a/train.arff", 15, 15),
        ("b/train.arff", 15, 15),
        ("vote[2]", 15, 0),
        ("whole", 16, 16),
    ]
    assert len(plan.distinct) == 3 * 2  # The two that are the same share their work.


def test_the_key_follows_whatever_decides_a_result(tmp_path):
    def key(text):
        return plan_of(tmp_path, text).rows[-1].recipe.key

    stream = "mode = 'stream'\nwindow = 50\nfilters = "
    changes = [
        *("", "folds = 5", "stratify = false", "noise = 0.1", "freeze = true", "ignore = 1"),
        *("preprocess = 'scale'", "filters = 'local'", "filters = 'local'\nwindow = 50"),
        *("mode = 'stream'", "mode = 'stream'\nrefit = 5", "mode = 'stream'\nwarm_up = 5"),
        *(stream + "'local'", stream + "'local window=1000'"),
    ]
    assert len({key(IRIS + change) for change in changes}) == len(changes)
    idle = ("repeats = 3", "time_limit = 5", "window = 50", "noise = 0.0", "class = 5")
    assert {key(IRIS + change) for change in idle} == {key(IRIS.replace("mdem1", "MDEM1"))}


@pytest.mark.weka
def test_the_example_job_and_wekas_version():
    plan = make_plan(read_job(ARFF.parent / "docs" / "job.toml"))
    assert len(plan.sources) >= 5
    assert plan.manifest()["versions"]["J48"].startswith("Weka 3.9")
