import subprocess
import sys

import pytest

# JPype shows other threads a Java class before it has finished wrapping it. Stalling each thread
# at that point makes certain a crash that is otherwise rare.
PROGRAM = """
import sys, time
import _jpype, jpype
from mdem_ref import compare

finish_wrapping = _jpype._jclassPost
def slowly(*arguments):
    time.sleep(0.01)
    return finish_wrapping(*arguments)
_jpype._jclassPost = slowly

table = compare(sys.argv[1], ["J48", "LinearRegression", "NB"], jobs=10).table
print(*table["accuracy"].round(2))
"""


@pytest.mark.weka
def test_threads_that_meet_new_java_classes_together_do_not_crash(arff_folder, tmp_path):
    command = [sys.executable, "-c", PROGRAM, arff_folder / "iris.arff"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stdout.split()) == (0, ["33.33", "96.0", "nan", "96.0"]), (
        done.stderr
    )


@pytest.mark.weka
def test_numpy_keeps_its_stack_once_java_has_started(tmp_path):
    program = (
        "import numpy as np; from weka_bridge.jvm import java_class;"
        "java_class('java.lang.String'); print(np.linalg.inv(2 * np.eye(600)).trace())"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stdout.strip()) == (0, b"300.0")
