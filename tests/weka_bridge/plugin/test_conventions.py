"""What Weka expects of any scheme."""

import pytest

from weka_bridge.jvm import java_class
from weka_bridge.plugin import AUDIT_CLASS, AUTO_CLASS, IPPM_CLASS, MDEM_CLASS, STREAM_CLASS

pytestmark = pytest.mark.weka
FILTERED = "weka.classifiers.meta.FilteredClassifier"
UNUSUAL_OPTIONS = {
    AUTO_CLASS: "-H 250.0 -N 100",
    AUDIT_CLASS: f'-A relabel -T 0.8 -L 0.25 -W "{AUTO_CLASS} -N 50"',
    MDEM_CLASS: "-M 3 -S none -F -batch-size 100",
    IPPM_CLASS: "-W 5 -M global -B 4 -H 9 -K 2 -C 0 -A kept -L 0.25",
    STREAM_CLASS: '-F "-W 5 -M global -B 4 -H 9 -K 2 -C 0 -A kept" -R 7 -U '
    "-W weka.classifiers.misc.MDEM -- -M 2 -S range",
}


def findings(check_name, scheme_name, *options):
    """Each 'question...answer' that a check prints. Its exit code is 0 whatever it finds."""
    system, sink = java_class("java.lang.System"), java_class("java.io.ByteArrayOutputStream")()
    check, usual = java_class(check_name)(), system.out
    check.setOptions(["-W", scheme_name, "--", *options])
    system.setOut(java_class("java.io.PrintStream")(sink, True))
    try:
        check.doTests()
    finally:
        system.setOut(usual)
    return dict(line.split("...") for line in str(sink.toString()).splitlines() if "..." in line)


@pytest.mark.parametrize("name", [AUTO_CLASS, MDEM_CLASS, STREAM_CLASS])
def test_check_classifier(make, name):
    assert_sound(findings("weka.classifiers.CheckClassifier", name))


def test_check_classifier_on_the_audit_inside_filtered_classifier(make):
    """The check takes no filter by itself, and FilteredClassifier is never updateable."""
    found = findings(
        "weka.classifiers.CheckClassifier", FILTERED, "-F", AUDIT_CLASS, "-W", AUTO_CLASS
    )
    assert found.pop("updateable classifier") == "no"
    assert_sound(found)


def assert_sound(found):
    assert found.pop("multi-instance classifier") == "no"
    assert sum(answer == "yes" for answer in found.values()) > 15
    for question, answer in found.items():
        if question.startswith("basic predict") and answer != "yes":
            # The check's labels are random, so losing to ZeroR on them is chance.
            supported = "(nominal class, " in question and "warning: performs worse" in answer
            assert supported or answer == "no (OK error message)", question
        else:
            assert answer == "yes", question


@pytest.mark.parametrize("name", UNUSUAL_OPTIONS)
def test_check_option_handler_and_check_goe(make, name):
    options = java_class("weka.core.Utils").splitOptions(UNUSUAL_OPTIONS[name])
    for found in (
        findings("weka.core.CheckOptionHandler", name, *map(str, options)),
        findings("weka.core.CheckGOE", name),
    ):
        assert len(found) >= 2
        assert set(found.values()) == {"yes"}, found


@pytest.mark.parametrize(("name", "options"), UNUSUAL_OPTIONS.items())
def test_options_round_trip(make, name, options):
    assert java_class("weka.core.Utils").joinOptions(make(name, options).getOptions()) == options


@pytest.mark.parametrize("name", [MDEM_CLASS, IPPM_CLASS, STREAM_CLASS])
def test_a_published_method_cites_its_paper(make, name):
    scheme = make(name)
    assert "https://doi.org/10." in str(scheme.getTechnicalInformation().toBibTex())
    assert str(scheme.getTechnicalInformation()) in str(scheme.globalInfo())


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        (AUTO_CLASS, "-H 0.5", r"half-life \(-H\) must be at least 1"),
        (AUTO_CLASS, "-N 9000", "from 2 to 8192, not 9000"),
        (AUDIT_CLASS, "-A drop", "-A takes remove or relabel or annotate"),
        (AUDIT_CLASS, "-T 40", r"threshold \(-T\) must be between 0 and 1"),
        (MDEM_CLASS, "-M 0", r"order \(-M\) must be from 1 to 20"),
        (MDEM_CLASS, "-M 21", "not 21"),
        (MDEM_CLASS, "-M two", "-M takes a whole number, not 'two'"),
        (MDEM_CLASS, "-S z", "-S takes range or none"),
        (IPPM_CLASS, "-W 0", r"window \(-W\) must be at least 1"),
        (IPPM_CLASS, "-L 50", r"\(-L\) must be from 0 to 1"),
        (IPPM_CLASS, "-L half", "-L takes a number, not 'half'"),
        (STREAM_CLASS, "-F weka.filters.AllFilter", "AllFilter does not judge a stream"),
        (IPPM_CLASS, "-Q", "Illegal options: -Q"),
        (STREAM_CLASS, '-F "-M both"', "-M takes local or global"),
    ],
)
def test_bad_options_are_named(make, name, options, message):
    with pytest.raises(Exception, match=message):
        make(name, options)
