"""The Java LabelAudit, against the Python audit and as a filter of Weka's."""

from dataclasses import replace

import numpy as np
import pytest

from mdem_ref.base.labels import NO_LABEL, Attribute
from mdem_ref.base.schema import Examples, Schema
from mdem_ref.learners.audit import LabelAudit
from mdem_ref.learners.registry import create_learner
from tests.examples import make_examples
from tests.learners.audit.test_method import blobs, fraud
from tests.methods.test_overlap import OVERLAPPING, SEPARATE, bells, smokers
from tests.weka_bridge.plugin.helpers import awkward_rows, part, stored, trained
from weka_bridge.crosscheck.agreement import Sample
from weka_bridge.jvm import java_class
from weka_bridge.learners.instances import to_instances
from weka_bridge.learners.model_file import read_objects
from weka_bridge.plugin import AUDIT_CLASS, AUTO_CLASS

pytestmark = pytest.mark.weka
NAIVE_BAYES = "weka.classifiers.bayes.NaiveBayes"


def noisy(sizes, rate, one_way=False):
    """Clusters with flipped labels, many copies, and labels that are declared out of order."""
    random = np.random.default_rng(0)
    true = np.repeat(np.arange(len(sizes)), sizes)
    X = np.column_stack([random.normal(3 * true).round(1), random.integers(0, 3, len(true))])
    other = (true + random.integers(1, len(sizes), len(true))) % len(sizes)
    y = np.where(random.random(len(true)) < rate, 0 if one_way else other, true)
    attributes = Attribute("x"), Attribute("tag", "nominal", ("😀", "\uff21", "a"))
    schema = Schema("noisy", attributes, Attribute("class", "nominal", tuple("zyxwvu")), 0)
    return Examples(schema, X, y, np.ones(len(y)))


def filtered(audit, data):
    audit.setInputFormat(data)
    return java_class("weka.filters.Filter").useFilter(data, audit)


def column(data, name):
    return np.array(data.attributeToDoubleArray(data.attribute(name).index()))


def findings(rows, learner="mdem-auto", **settings):
    return LabelAudit(create_learner(learner), **settings).judge(rows)


CASES = {
    "awkward": awkward_rows(0, 300),
    "tiny": awkward_rows(4, 5),
    "a small class": noisy([500, 80], 0.1),
    "one way": noisy([200, 200, 200], 0.3, one_way=True),
    "a few one way": noisy([150, 150], 0.06, one_way=True),
    "evenly spread": noisy([1200, 400, 400, 30], 0.35),
    "rare classes": noisy([300, 300, 3, 6], 0.02),
    "never the likeliest": fraud(1)[0],
    "weakly ranked": blobs([1000, 150], gap=0.6),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("learner", "options"), [("mdem-auto", ""), ("NB", f"-W {NAIVE_BAYES}")])
def test_the_added_attributes_are_pythons_findings(make, case, learner, options):
    rows = CASES[case]
    found, labelled = findings(rows, learner), rows.y != NO_LABEL
    output = filtered(make(AUDIT_CLASS, f"-A annotate {options}"), to_instances(rows))
    expected = np.where(labelled, [found.p_wrong, found.suggested], np.nan)
    added = column(output, "p_wrong"), column(output, "suggested")
    np.testing.assert_allclose(added, expected, rtol=0, atol=1e-6)
    np.testing.assert_array_equal(column(output, "class"), rows.labels)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("action", ["remove", "relabel", "annotate"])
def test_each_action_keeps_text_and_weights_and_leaves_later_batches_alone(make, action, sparse):
    rows = noisy([100, 100, 100], 0.2)
    rows = replace(rows, weights=1 + np.arange(300) % 2 / 2)
    found = findings(rows, threshold=0.8)
    assert 20 < found.flagged.sum() < findings(rows).flagged.sum()
    data = Sample(rows, to_instances(rows), np.arange(300)).numbered()
    if sparse:
        data = filtered(make("weka.filters.unsupervised.instance.NonSparseToSparse"), data)
    audit = make(AUDIT_CLASS, f"-A {action} -T 0.8 -L 1")

    def described(output):
        return [(int(str(row.stringValue(3))), row.classValue(), row.weight()) for row in output]

    original = described(data)
    labels = np.where(found.flagged & (action == "relabel"), found.suggested, rows.y)
    kept = np.flatnonzero(~found.flagged | (action != "remove"))
    assert described(filtered(audit, data)) == [(i, labels[i], rows.weights[i]) for i in kept]
    later = java_class("weka.filters.Filter").useFilter(data, audit)
    assert described(later) == described(data) == original
    assert action != "annotate" or np.isnan(column(later, "p_wrong")).all()


def test_filtered_classifier_trains_on_the_kept_rows_and_can_be_saved(make):
    rows = noisy([150, 150], 0.2)
    data, options = to_instances(rows), f'-F "{AUDIT_CLASS} -L 1" -W {AUTO_CLASS}'
    model = trained(make("weka.classifiers.meta.FilteredClassifier", options), data)
    kept = rows.take(~findings(rows).flagged)
    expected = create_learner("mdem-auto").fit(kept).predict_rows(rows).scores
    for each in model, *read_objects(stored(model), 1):
        np.testing.assert_allclose(each.distributionsForInstances(data), expected, atol=1e-6)


@pytest.mark.parametrize("case", [*list(CASES)[:5], *OVERLAPPING, *SEPARATE, "smokers"])
def test_it_changes_the_rows_that_python_tells_from_overlap(make, case):
    cases = CASES | {"smokers": make_examples(*smokers())}
    rows = cases[case] if case in cases else make_examples(*bells(case)[:2])
    found = findings(rows, "NB")
    audit = make(AUDIT_CLASS, f"-A relabel -L 0.999 -W {NAIVE_BAYES}")
    output = filtered(audit, to_instances(rows))
    changed = np.nan_to_num(output.attributeToDoubleArray(output.classIndex()), nan=-1) != rows.y
    np.testing.assert_array_equal(changed, found.flagged & found.separable)


@pytest.mark.parametrize("classes", [2, 3])
def test_random_labels_are_refused(make, classes):
    random = np.random.default_rng(1)
    data = to_instances(make_examples(random.normal(size=(300, 4)), np.arange(300) % classes))
    with pytest.raises(Exception, match=r"maxLoss \(-L\)"):
        filtered(make(AUDIT_CLASS), data)
    assert len(filtered(make(AUDIT_CLASS, "-L 1"), data)) < 300


def test_no_rows_or_one_class_pass_whole(make, read):
    for count in 0, 50:
        assert len(filtered(make(AUDIT_CLASS), part(read("iris"), 0, count))) == count


def test_refusals_name_their_cause(make):
    data = to_instances(noisy([100, 100], 0.2))
    with pytest.raises(Exception, match=r"would relabel \d+ of the \d+ rows of the class 'z'"):
        filtered(make(AUDIT_CLASS, "-A relabel -L 0.05"), data)
    annotate = make(AUDIT_CLASS, "-A annotate")
    with pytest.raises(Exception, match="already has an attribute 'p_wrong'"):
        filtered(annotate, filtered(annotate, data))


def test_a_class_that_cannot_be_learned_gets_a_warning(make):
    system, sink = java_class("java.lang.System"), java_class("java.io.ByteArrayOutputStream")()
    rows, usual = noisy([100, 100], 0), system.err
    system.setErr(java_class("java.io.PrintStream")(sink, True))
    try:
        filtered(make(AUDIT_CLASS), to_instances(rows))
        assert not sink.size()
        filtered(make(AUDIT_CLASS, "-L 1"), to_instances(replace(rows, matrix=0 * rows.X)))
    finally:
        system.setErr(usual)
    assert "finds 'y', 'z' no more often than guessing" in str(sink.toString())
