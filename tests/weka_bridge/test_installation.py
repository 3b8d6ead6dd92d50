import json
import os
import shutil
import subprocess
import zipfile

import pytest

from weka_bridge.jvm import weka_jars
from weka_bridge.plugin import JAR_NAME, NAME, ZIP

ALWAYS_LAST = """package other;
public class AlwaysLast extends weka.classifiers.AbstractClassifier {
  public void buildClassifier(weka.core.Instances data) {}
  public double classifyInstance(weka.core.Instance row) { return row.numClasses() - 1; }
}"""


def accuracies(mdem, env, data, *learners):
    options = [word for learner in learners for word in ("-l", learner)]
    table = json.loads(mdem("compare", data, *options, "--format", "json", env=env).stdout)
    return [row["accuracy"] for row in table[1:]]


def test_package_writes_the_shipped_zip(mdem, tmp_path):
    mdem("weka", "package", cwd=tmp_path)
    assert (tmp_path / ZIP.name).read_bytes() == ZIP.read_bytes()
    assert "no folder" in mdem("weka", "package", "-o", tmp_path / "a/b.zip", code=2).stderr


@pytest.mark.weka
def test_install_repair_use_and_remove(mdem, arff_folder, tmp_path):
    home = tmp_path / "my home"  # Left to itself, Java would ask the system for another.
    env = {"WEKA_HOME": "", "HOME": str(home), "USERPROFILE": str(home)}
    home.mkdir()
    folder = home / "wekafiles/packages" / NAME
    assert mdem("weka", "install", env=env).stdout.startswith("Installed")
    assert mdem("weka", "install", env=env).stdout.startswith("Already installed")

    (folder / JAR_NAME).write_bytes(b"damaged")
    (folder / "older.txt").touch()
    assert mdem("weka", "install", env=env).stdout.startswith("Installed")
    assert not (folder / "older.txt").exists()

    learners = ("mdem3", "MDEM -M 3", "mdem3 evolve=false", "misc.MDEM -M 3 -F")
    learners += ("mdem-auto", "AutoMDEM", "mdem-auto half_life=9", "automdem -H 9")
    found = accuracies(mdem, env, arff_folder / "diabetes.arff", *learners)
    assert found[0] == found[1] != found[2] == found[3]
    assert found[4] == found[5] != found[6] == found[7]

    assert mdem("weka", "install", "--remove", env=env).stdout.startswith("Removed")
    assert not folder.exists()
    assert mdem("weka", "install", "--remove", env=env).stdout.startswith("Nothing to remove")


@pytest.mark.weka
def test_a_failed_install_is_not_called_a_success(mdem, tmp_path):
    (tmp_path / "file").touch()
    done = mdem("weka", "install", env={"WEKA_HOME": str(tmp_path / "file")}, code=2)
    assert "did not install" in done.stderr


@pytest.mark.weka
@pytest.mark.skipif(not shutil.which("javac"), reason="needs javac")
def test_compare_uses_a_learner_from_another_package(mdem, arff_folder, tmp_path):
    (tmp_path / "AlwaysLast.java").write_text(ALWAYS_LAST)
    classpath = os.pathsep.join(map(str, weka_jars()))
    javac = ["javac", "--release", "11", "-cp", classpath, "-d", ".", "AlwaysLast.java"]
    subprocess.run(javac, cwd=tmp_path, check=True)
    folder = tmp_path / "packages/other"
    folder.mkdir(parents=True)
    (folder / "Description.props").write_text("PackageName=other\nVersion=1.0.0\n")
    with zipfile.ZipFile(folder / "other.jar", "w") as jar:
        jar.write(tmp_path / "other/AlwaysLast.class", "other/AlwaysLast.class")
    env = {"WEKA_HOME": str(tmp_path)}
    found = accuracies(mdem, env, arff_folder / "diabetes.arff", "other.AlwaysLast")
    assert found == [pytest.approx(100 * 268 / 768)]
