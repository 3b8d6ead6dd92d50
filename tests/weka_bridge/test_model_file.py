import gzip
import re
import subprocess
import warnings
import zipfile

import numpy as np
import pytest

from mdem_ref.base.errors import DataError, DataWarning
from mdem_ref.batch.options import TrainOptions
from mdem_ref.batch.saved import SavedModel
from mdem_ref.batch.train import train
from mdem_ref.data.selection import load_examples
from mdem_ref.io.dataset import concatenate
from mdem_ref.io.options import ReadOptions
from mdem_ref.io.reading import read_chunks
from mdem_ref.learners.registry import create_learner
from tests.real_weka import weka_read
from tests.weka_bridge.plugin.conftest import make  # noqa: F401
from weka_bridge.jvm import java_class, java_command, weka_jars, wekas_classes
from weka_bridge.learners import model_file
from weka_bridge.learners.learner import WekaLearner
from weka_bridge.learners.model_file import INPUT_MAPPED, WekaCodec, read_objects, write_objects
from weka_bridge.learners.provider import _CLASSIFIER
from weka_bridge.plugin import NAME, STREAM_CLASS, ZIP

pytestmark = pytest.mark.weka
WORDS = "weka.filters.unsupervised.attribute.StringToWordVector"


def frame_of(path):
    return concatenate(list(read_chunks(str(path), ReadOptions()))).frame


def run_weka(*arguments, zone="UTC"):
    """The class distributions that Weka's command line prints, in a process of its own."""
    output = "weka.classifiers.evaluation.output.prediction.CSV -distribution -decimals 12"
    scheme, *options = map(str, arguments)
    command = [*java_command(), f"-Duser.timezone={zone}", "weka.Run", "-no-scan", scheme]
    done = subprocess.run(
        [*command, "-classifications", output, *options], capture_output=True, text=True
    )
    rows = [line.split(",")[4:] for line in done.stdout.splitlines() if line[:1].isdigit()]
    assert rows, (done.stdout + done.stderr)[:1000]
    return np.array([[float(share.lstrip("*")) for share in row] for row in rows])


def write_messages(path, text=True):
    """The class, which comes first, follows the hour and a word."""
    random = np.random.default_rng(1)
    lines = ["@relation r", "@attribute c {late,early}", '@attribute at date "yyyy-MM-dd HH:mm"']
    lines += ["@attribute k {b,a}", "@attribute x numeric", *["@attribute t string"] * text]
    lines.append("@data")
    for hour in random.integers(0, 24, 80).tolist():
        early = hour + random.normal(0, 4) < 12
        cells = ["early" if early else "late", f"'2021-07-01 {hour:02}:30'", "ab?"[hour % 3]]
        word = random.choice(
            ["'good morning'", "'café time'", "?"], p=[0.2 + 0.5 * early, 0.7 - 0.5 * early, 0.1]
        )
        lines.append(",".join([*cells, f"{random.normal():.3f}", *[word] * text]))
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def stored(tmp_path, *objects):
    (tmp_path / "a.model").write_bytes(write_objects(objects))
    return tmp_path / "a.model"


@pytest.fixture(scope="module")
def iris(arff_folder):
    """A J48 that Weka trained on its own reading of the file, and the header."""
    data, tree = weka_read(arff_folder / "iris.arff"), java_class("weka.classifiers.trees.J48")()
    tree.buildClassifier(data)
    return tree, data.stringFreeStructure()


def answer(model, frame):
    return model.answer(model.schema.encode(frame))


def test_wekas_model_of_dates_and_text_scores_reversed_columns_as_weka_does(tmp_path):
    data, path = write_messages(tmp_path / "a.arff"), tmp_path / "a.model.gz"
    expected = run_weka(
        *("weka.classifiers.meta.FilteredClassifier", "-t", data, "-T", data, "-c", 1, "-d", path),
        *("-F", WORDS, "-W", "weka.classifiers.functions.Logistic"),
        zone="Asia/Tokyo",
    )
    model = WekaCodec().load(path)
    assert path.read_bytes().startswith(b"\x1f\x8b")
    assert [each.kind for each in model.schema.attributes] == [
        "date",
        "nominal",
        "numeric",
        "string",
    ]
    assert (model.spec, model.classes) == ("FilteredClassifier", ("late", "early"))
    frame = frame_of(data).iloc[:, :0:-1]
    frame = frame.assign(k=frame["k"].cat.reorder_categories(["a", "b"]))
    assert answer(model, frame).scores == pytest.approx(expected, abs=1e-9)
    assert answer(model, frame[70:]).codes.tolist() == expected[70:].argmax(axis=1).tolist()
    assert answer(model, frame[:0]).scores.shape == (0, 2)
    with pytest.raises(DataError, match="no column 'x'"):
        answer(model, frame.drop(columns="x"))
    with pytest.raises(DataError, match="'x' held numbers before"):
        answer(model, frame.assign(x="high"))


def test_weka_scores_the_original_file_with_our_model(tmp_path):
    data, path = write_messages(tmp_path / "a.arff", text=False), tmp_path / "a.model.gz"
    with pytest.warns(DataWarning, match="dates are used as numbers"):
        rows = load_examples(str(data), ReadOptions(class_column="c"))
    model = create_learner("Logistic").fit(rows)
    with warnings.catch_warnings(action="ignore"):
        train(data, path, TrainOptions(class_column="c", learner="Logistic"))
    found = run_weka("weka.classifiers.functions.Logistic", "-l", path, "-T", data, "-c", 1)
    assert found == pytest.approx(model.predict_rows(rows).scores, abs=1e-9)


def test_a_packages_classifier_goes_both_ways(make, arff_folder, tmp_path, monkeypatch):  # noqa: F811
    data, path = arff_folder / "labor.arff", tmp_path / "a.model"
    rows = load_examples(str(data), ReadOptions())
    model = WekaLearner(make(STREAM_CLASS, "-W weka.classifiers.misc.MDEM")).fit(rows)
    path.write_bytes(WekaCodec().encode(SavedModel("", model, rows.schema), path.name))
    expected = model.predict_rows(rows).scores
    loaded = answer(WekaCodec().load(path), frame_of(data)).scores
    assert loaded == pytest.approx(expected, abs=1e-14)  # Saving moves MDEM's origins.
    monkeypatch.setenv("WEKA_HOME", str(tmp_path))
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(tmp_path / "packages" / NAME)
    assert run_weka(STREAM_CLASS, "-l", path, "-T", data) == pytest.approx(expected, abs=1e-9)


def test_every_classifier_that_weka_bundles_comes_back(arff_folder, tmp_path):
    """Each learns from the first table that it accepts: mixed, nominal, or a numeric class."""
    labor, iris = (weka_read(arff_folder / f"{name}.arff") for name in ("labor", "iris"))
    numbers = java_class("weka.core.Instances")(iris, 0, 60)
    numbers.setClassIndex(0)
    numbers.deleteAttributeAt(4)
    failed, checked = [], 0
    for name in sorted(filter(_CLASSIFIER.fullmatch, wekas_classes())):
        learner = WekaLearner.find(name, [])
        if not learner or name.endswith((".SerializedClassifier", ".InputMappedClassifier")):
            continue
        options = {"CostSensitiveClassifier": ["-cost-matrix", "[0 1; 2 0]"]}
        classifier = WekaLearner.find(name, options.get(name.rpartition(".")[2], [])).template
        counts = java_class("weka.core.Instances")(iris, 25, 50)
        data = next(d for d in (labor, counts, numbers) if classifier.getCapabilities().test(d))
        classifier.buildClassifier(data)
        try:
            (back,) = read_objects(write_objects([classifier]), 2)
        except Exception as error:
            failed.append(f"{name}: {error}")
            continue
        answers = [np.array(each.distributionsForInstances(data)) for each in (classifier, back)]
        np.testing.assert_array_equal(*answers, err_msg=name)
        checked += 1
    assert (failed, checked >= 50) == ([], True)


def test_every_filter_that_weka_bundles_is_admitted(arff_folder):
    """FilteredClassifier can hold any of them."""
    data = weka_read(arff_folder / "iris.arff")
    with zipfile.ZipFile(next(jar for jar in weka_jars() if jar.name == "weka.jar")) as jar:
        files = [
            name
            for name in jar.namelist()
            if re.fullmatch(r"weka/filters/\w+/\w+/\w+\.class", name)
        ]
    failed, checked = [], 0
    for file in files:
        try:
            chosen = java_class(file.removesuffix(".class").replace("/", "."))()
            chosen.setInputFormat(data)
            java_class("weka.filters.Filter").useFilter(data, chosen)
            content = write_objects([chosen])
        except (TypeError, AttributeError, java_class("java.lang.Exception")):
            continue  # It is abstract or no filter, or needs options or other data.
        try:
            read_objects(content, 1)
        except Exception as error:
            failed.append(f"{file}: {error}")
        checked += 1
    assert (failed, checked >= 60) == ([], True)


def test_the_explorers_wrapper_for_other_columns_is_taken_off(iris, arff_folder, tmp_path):
    tree, header = iris
    wrapper = java_class(INPUT_MAPPED)()
    wrapper.setClassifier(tree)
    wrapper.setModelHeader(header)
    other = java_class("weka.core.Instances")(header)
    other.deleteAttributeAt(0)
    model = WekaCodec().load(stored(tmp_path, wrapper, other))
    assert (model.spec, len(model.schema.attributes)) == ("J48", 4)
    outer = java_class(INPUT_MAPPED)()
    outer.setClassifier(wrapper)
    with pytest.raises(DataError, match=f"holds a {INPUT_MAPPED}"):
        WekaCodec().load(stored(tmp_path, outer, header))


@pytest.mark.parametrize(
    "name",
    ["java.util.concurrent.ConcurrentLinkedQueue", "weka.classifiers.misc.SerializedClassifier"],
)
def test_a_class_outside_the_list_is_refused_by_name(iris, tmp_path, name):
    inside = java_class("java.util.ArrayList")([java_class(name)()])
    for objects in ([inside, iris[1]], [iris[0], inside]):
        with pytest.raises(DataError, match=f"not opened: it holds a {name}\\."):
            WekaCodec().load(stored(tmp_path, *objects))


def test_sizes_are_limited(iris, tmp_path, monkeypatch):
    path = tmp_path / "a.model"
    content = write_objects([java_class("java.util.stream.LongStream").range(0, 1).toArray()])
    path.write_bytes(content[:-12] + (2**31 - 9).to_bytes(4) + content[-8:])
    with pytest.raises(DataError, match="not opened: it is damaged"):
        WekaCodec().load(path)
    path.write_bytes(gzip.compress(write_objects(iris) + bytes(10**6)))
    monkeypatch.setattr(model_file, "MAX_BYTES", 10**5)
    with pytest.raises(DataError, match="larger than the limit"):
        WekaCodec().load(path)


@pytest.mark.parametrize(
    ("whole", "changed"),
    [
        (b"weka.classifiers.trees.j48.C45Split", b"weka/classifiers.trees.j48.C45Split"),
        (b"m_Attributes", b"m_Attributez"),
        (b"m_Values", b"m_Valuez"),
    ],
)
def test_a_changed_byte_is_called_damage(iris, tmp_path, whole, changed):
    path = tmp_path / "a.model"
    path.write_bytes(write_objects(iris).replace(whole, changed))
    with pytest.raises(DataError, match=r"a\.model: the file is damaged"):
        WekaCodec().load(path)


def test_what_is_no_usable_model_is_named(iris, tmp_path):
    tree, header = iris
    whole, regression = write_objects(iris), java_class("weka.core.Instances")(header)
    regression.setClassIndex(0)
    for content, message in [
        (write_objects([tree]), "without its header"),
        (write_objects([header]), "holds a weka.core.Instances, and no classifier"),
        (write_objects([tree, regression]), "'sepallength', which is numeric"),
        (whole.replace(b"trees.J48", b"trees.J49"), "not installed.*J49"),
        (whole[:900], "cut short"),
        (whole[:-40], "cut short"),
        (gzip.compress(whole)[:900], "cut short"),
        (b"{}", "not a model in Weka's"),
    ]:
        (tmp_path / "a.model").write_bytes(content)
        assert WekaCodec().recognises(tmp_path / "a.model") == (content != b"{}")
        with pytest.raises(DataError, match=message):
            WekaCodec().load(tmp_path / "a.model")
