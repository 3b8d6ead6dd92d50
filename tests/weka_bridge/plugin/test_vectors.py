"""The Java classes on the test vectors."""

import numpy as np
import pytest

from mdem_ref.reference.cases import vectors
from tests.reference.examples import examples_of
from tests.weka_bridge.plugin.helpers import trained, verdicts
from weka_bridge.learners.instances import to_instances
from weka_bridge.plugin import IPPM_CLASS, MDEM_CLASS

pytestmark = pytest.mark.weka


def each_vector(algorithm):
    chosen = [vector for vector in vectors() if vector["algorithm"] == algorithm]
    return pytest.mark.parametrize("vector", chosen, ids=lambda vector: vector["name"])


@each_vector("mdem")
def test_mdem(make, vector):
    """Weka is given shares, which are in inverse proportion to the scores."""
    settings, expected = vector["parameters"], vector["expected"]
    options = "-M {order} -S {scale} ".format(**settings) + ("-O" if settings["evolve"] else "-F")
    train, test = (to_instances(examples_of(vector, part)) for part in ("train", "test"))
    shares = np.array(trained(make(MDEM_CLASS, options), train).distributionsForInstances(test))
    assert [vector["classes"][code] for code in shares.argmax(axis=1)] == expected["predicted"]
    scores = np.array(expected["scores"], float) + 1e-12 * (settings["scale"] == "range")
    inverse = np.nan_to_num(1 / scores)
    assert shares == pytest.approx(inverse / inverse.sum(axis=1, keepdims=True), rel=1e-6)


@each_vector("ippm")
def test_ippm(make, vector):
    """Weka is given the verdicts alone."""
    settings = vector["parameters"]
    options = "-W {window} -M {memory} -A {admit} -B {bins} -H {horizon} -C {min_class}"
    ippm = make(IPPM_CLASS, f"{options.format(**settings)} -K {settings['neighbours'] or 0} -L 1")
    assert verdicts(ippm, to_instances(examples_of(vector, "train"))) == vector["expected"]["keep"]
