import numpy as np
import pytest

from mdem_ref import StreamModel, reference
from tests.stored import STORED
from tests.streams import make_stream
from tests.weka_bridge.plugin.helpers import (
    awkward_rows,
    part,
    shuffled,
    singly,
    trained,
    verdicts,
)
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances
from weka_bridge.plugin import IPPM_CLASS, MDEM_CLASS, STREAM_CLASS

pytestmark = pytest.mark.weka
J48 = "weka.classifiers.trees.J48"


def filtered(ippm, data):
    return java_class("weka.filters.Filter").useFilter(data, ippm)


def kept_rows(make, options, data):
    ippm = make(IPPM_CLASS, options)
    ippm.setInputFormat(data)
    return filtered(ippm, data)


@pytest.mark.parametrize("neighbours", [None, 1, 3, 9])
@pytest.mark.parametrize("admit", ["all", "kept"])
@pytest.mark.parametrize("memory", ["local", "global"])
def test_agrees_with_the_reference(make, memory, admit, neighbours):
    rows = awkward_rows(neighbours or 0, 90)
    exact = reference.IPPM(
        12,
        memory=memory,
        admit=admit,
        neighbours=neighbours,
        bins=3,
        horizon=20,
        min_class=2,
        nominal=rows.schema.nominal,
    ).filter(rows.X.tolist(), rows.labels.tolist())
    options = f"-L 1 -W 12 -M {memory} -A {admit} -K {neighbours or 0} -B 3 -H 20 -C 2"
    assert verdicts(make(IPPM_CLASS, options), to_instances(rows)) == exact
    assert not all(exact)


def test_only_the_first_batch_is_filtered_and_a_new_format_starts_afresh(make, read):
    data, ippm = read("diabetes"), make(IPPM_CLASS, "-L 1")
    ippm.setInputFormat(data)
    first = filtered(ippm, data)
    assert len(first) < len(filtered(ippm, data)) == 768
    ippm.setInputFormat(data)
    assert str(filtered(ippm, data)) == str(first)


@pytest.mark.parametrize("options", ["", "-L 1"])
def test_kept_rows_keep_their_text_and_weight(make, options):
    lines = [f"'row {i}',{i % 2},{'ab'[(i % 2) ^ (i == 50)]},{{{i + 2}}}" for i in range(60)]
    header = "@relation r\n@attribute id string\n@attribute x {0,1}\n@attribute c {a,b}\n@data\n"
    reader = java_class("java.io.StringReader")(header + "\n".join(lines))
    data = java_class("weka.core.Instances")(reader)
    data.setClassIndex(2)
    assert [str(row) for row in kept_rows(make, options, data)] == lines[:50] + lines[51:]


def test_filtered_classifier_learns_from_the_kept_rows_and_scores_all(make, read):
    data = read("diabetes")
    for i, row in enumerate(data):
        row.setWeight(1 + i % 3)
    both = make(
        "weka.classifiers.meta.FilteredClassifier", f'-F "{IPPM_CLASS} -W 99 -L 1" -W {J48}'
    )
    alone = trained(make(J48), kept_rows(make, "-W 99 -L 1", data))
    assert singly(trained(both, data), data) == singly(alone, data)


def test_the_stream_learner_refits_on_the_latest_kept_rows(make, read):
    data = read("diabetes")
    kept = np.flatnonzero(verdicts(make(IPPM_CLASS, "-W 80 -L 1"), data))
    learner = trained(make(STREAM_CLASS, f'-F "-W 80" -R 50 -W {J48}'), part(data, 0, 0))
    predicted = []
    for row in data:
        predicted.append(learner.classifyInstance(row))
        learner.updateClassifier(row)
    assert np.isnan(predicted[0])
    for start in range(50, 750, 50):
        window = part(data, 0, 0)
        window.addAll([data[i] for i in kept[kept < start][-80:].tolist()])
        expected = singly(trained(make(J48), window), part(data, start, 50))
        assert predicted[start : start + 50] == expected


def test_the_stream_learner_can_update_its_base(make, read):
    data = shuffled(read("vote"))
    learner = trained(make(STREAM_CLASS, f'-F "-W 50" -U -W {MDEM_CLASS} -- -M 2'), data)
    kept = kept_rows(make, "-W 50", data)
    assert f"purged {435 - len(kept)} of 435 rows" in str(learner)
    assert str(learner).endswith(str(trained(make(MDEM_CLASS, "-M 2"), kept)))
    with pytest.raises(Exception, match="J48 is not updateable"):
        trained(make(STREAM_CLASS, "-U"), data)


@pytest.mark.parametrize("memory", ["local", "global"])
def test_the_stream_learner_predicts_as_mdem_stream_does(make, memory):
    rows = make_stream(400, awkward=False)
    ours = StreamModel("J48", filter=memory, window=80, refit=50, classes=range(3), nominal={2: 2})
    expected = ours.test_then_train(rows.X, rows.y)
    data = to_instances(rows)
    learner = trained(make(STREAM_CLASS, f'-F "-W 80 -M {memory}" -R 50'), part(data, 0, 0))
    predicted = []
    for row in data:
        predicted.append(learner.classifyInstance(row))
        learner.updateClassifier(row)
    assert not ours.kept_.all()
    assert predicted[50:] == expected[50:].tolist()  # They start up differently.


@pytest.fixture
def log():
    """Gives what Java has written to standard error, which Weka's windows copy to their log."""
    system, sink = java_class("java.lang.System"), java_class("java.io.ByteArrayOutputStream")()
    usual = system.err
    system.setErr(java_class("java.io.PrintStream")(sink, True))
    yield lambda: str(sink.toString())
    system.setErr(usual)


def test_taking_most_of_a_class_is_logged(make, read, log):
    kept_rows(make, "", shuffled(read("vote")))
    assert log() == ""
    data = read("iris")
    left = kept_rows(make, "-L 1", data).attributeStats(4).nominalCounts[2]
    warning = f"Warning: IPPM removed {50 - left} of the 50 rows of the class 'Iris-virginica'"
    assert log().count(warning) == 1
    trained(make(STREAM_CLASS, '-F "-L 1"'), data)
    assert log().count(warning) == 2


def test_by_default_it_refuses_before_any_row_comes_out(make, read):
    data, ippm = read("iris"), make(IPPM_CLASS)
    refusal = r"would remove 27 of the 50 rows of the class 'Iris-virginica' \(54%\)"
    assert not any(verdicts(ippm, data))
    with pytest.raises(Exception, match=refusal):
        ippm.batchFinished()
    assert ippm.numPendingOutput() == 0
    with pytest.raises(Exception, match=refusal):
        trained(make(STREAM_CLASS), data)
    with pytest.raises(Exception, match=refusal):
        trained(make("weka.classifiers.meta.FilteredClassifier", f"-F {IPPM_CLASS}"), data)
    ippm.setMaxLoss(0.54)
    ippm.setInputFormat(data)
    assert list(map(str, filtered(ippm, data))) == list(map(str, kept_rows(make, "-L 1", data)))
    assert len(filtered(ippm, data)) == 150


def test_the_stream_learners_filter_can_be_named(make):
    named = make(STREAM_CLASS, f'-F "{IPPM_CLASS} -W 80"')
    assert list(named.getOptions()) == list(make(STREAM_CLASS, '-F "-W 80"').getOptions())


def test_the_stream_learner_takes_another_stream_filter(make, read):
    import jpype

    def implement(interface, **methods):
        found = java_class("weka.core.WekaPackageClassLoaderManager").forName(interface)
        return jpype.JProxy(jpype.JClass(found), dict=methods)

    state = implement("mdemref.StreamFilter$State", keeps=lambda row: row.value(0) < 7)
    short_sepals = implement(
        "mdemref.StreamFilter", start=lambda _: state, getWindow=lambda: 90, getMaxLoss=lambda: 1.0
    )
    data, learner = read("iris"), make(STREAM_CLASS)
    learner.setStreamFilter(short_sepals)
    window = part(data, 0, 0)
    window.addAll([row for row in data if row.value(0) < 7][-90:])
    assert singly(trained(learner, data), data) == singly(trained(make(J48), window), data)


def test_a_saved_filter_keeps_its_lack_of_a_limit(make):
    models = java_class("weka.core.SerializationHelper")
    for path in "0.1.0/IPPM-0.1.0.model", "0.2.0/IPPM.model", "0.2.0/LabelAudit-relabel.model":
        saved = models.read(str(STORED / path)).getFilter()
        assert make(saved.getClass().getName()).getMaxLoss() == 0.5
        options = java_class("weka.core.Utils").joinOptions(saved.getOptions())
        assert saved.getMaxLoss() == make(saved.getClass().getName(), options).getMaxLoss() == 1
