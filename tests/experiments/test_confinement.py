"""A job file can neither open a Java object nor write outside its results."""

import json

import pytest

from mdem_ref import DataError
from mdem_ref.learners.protocol import confined
from mdem_ref.learners.registry import create_learner
from tests.experiments.helpers import write_job

pytestmark = pytest.mark.weka

WORDS = "weka.filters.unsupervised.attribute.StringToWordVector"
META = "weka.classifiers.meta"


def quoted(text):
    return json.dumps(text)  # Weka's quoting, for these texts.


@pytest.mark.parametrize(
    "spec",
    [
        "SerializedClassifier -model f",
        "Vote -P f",
        "InputMappedClassifier -L f",
        "BayesNet -B f",
        "BayesNet -Q weka.classifiers.bayes.net.search.fixed.FromFile -- -B f",
        "CostSensitiveClassifier -C f",
        "Bagging -W SerializedClassifier -- -model f",
        "Bagging -W izedClassifier -- -model 5",
        "Bagging -W AdaBoostM1 -- -W Vote -- -P f",
        "Bagging -W Vote -batch-size -- -- -P f",
        "SerializedClassifier -batch-size -- -model f",
        "Stacking -M " + quoted("Vote -B " + quoted(".SerializedClassifier\t-model f")),
        f"FilteredClassifier -F '{WORDS} -dictionary f'",
        f"FilteredClassifier -F '.MultiFilter -F \"{WORDS} -dictionary f\"'",
        "FilteredClassifier -F '.AddClassification -serialized f'",
        "FilteredClassifier -F '.FixedDictionaryStringToWordVector -dictionary f'",
        "NaiveBayesMultinomialText -stopwords-handler '.WordsFromFile -stopwords f'",
        "SMO -K '.PrecomputedKernelMatrixKernel -M f'",
    ],
)
def test_an_option_that_names_a_file_is_refused_at_any_depth(spec):
    with confined(), pytest.raises(DataError, match="names a file"):
        create_learner(spec)


@pytest.mark.parametrize("spec", ["java.util.Random", "Bagging -W java.util.Random"])
def test_no_other_java_class_is_made(spec):
    with confined(), pytest.raises(DataError, match=r"no learner|only Weka's schemes"):
        create_learner(spec)


@pytest.mark.parametrize(
    "spec",
    [
        "CostSensitiveClassifier -cost-matrix '[0 1; 5 0]' -W J48 -- -C 0.1",
        "Bagging -P 50 -W Vote -- -B 'IBk -K 3' -B NB",
        f"FilteredClassifier -F '{WORDS} -L -tokenizer \".NGramTokenizer -max 2\"' -W SMO",
        "IBk -A 'weka.core.neighboursearch.KDTree -A \"weka.core.EuclideanDistance -R 1-2\"'",
        "FilteredClassifier -F '.MathExpression -E A/MAX'",
    ],
)
def test_nested_schemes_without_files_are_allowed(spec):
    with confined():
        allowed = create_learner(spec)
    assert list(allowed.template.getOptions()) == list(create_learner(spec).template.getOptions())


def test_every_setting_of_wekas_that_is_a_file_has_a_flag_that_is_refused():
    """Found by the type of the setter, where the check reads the help."""
    from weka_bridge.jvm import java_class
    from weka_bridge.learners.confinement import _file_flags, allowed_classes

    loader, file = java_class("weka.core.WekaPackageClassLoaderManager"), java_class("java.io.File")
    checked = []
    for name in allowed_classes():
        if any(each in name for each in (".pmml.", ".evaluation.", ".Check")):
            continue  # No option takes these.
        kind = loader.forName(name, False)
        for method in kind.getDeclaredMethods():
            is_setter = str(method.getName()).startswith("set")
            if is_setter and file.class_ in method.getParameterTypes() and "Abstract" not in name:
                scheme = loader.objectForName(name)
                assert _file_flags(name), name
                checked.append(scheme)
    assert len(checked) >= 8


@pytest.mark.parametrize("dry", [["--dry-run"], []])
@pytest.mark.parametrize("key", ["learners", "filters"])
def test_a_job_leaves_the_file_alone(mdem, tmp_path, key, dry):
    (file := tmp_path / "thesis.txt").write_text("years of work")
    spec = f"FilteredClassifier -F '{WORDS} -dictionary {file.name}'"
    keys = {"learners": ["mdem1"], key: [spec if key == "learners" else f'audit learner="{spec}"']}
    done = mdem("run", write_job(tmp_path, **keys), "-o", "out", *dry, code=2, cwd=tmp_path)
    assert "-dictionary of StringToWordVector names a file" in done.stderr
    assert file.read_text() == "years of work"
