import io
import shutil
import zipfile

import pytest

from mdem_ref import __version__
from mdem_ref.core.errors import SetupError
from weka_bridge.plugin import FOLDER, JAR_NAME, ZIP, build

needs_javac = pytest.mark.skipif(not shutil.which("javac"), reason="needs javac")


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "plugin")


def test_the_zip_is_as_new_as_its_sources():
    assert build.outdated() == [], "run python -m weka_bridge.plugin.build"


def test_changed_added_and_removed_sources_are_noticed(copy):
    (copy / "Description.props").write_text("changed")
    (copy / "src/mdemref/Pair.java").rename(copy / "src/mdemref/New.java")
    expected = ["Description.props", "src/mdemref/New.java", "src/mdemref/Pair.java"]
    assert build.outdated(copy) == expected


def test_the_package_has_the_projects_version_and_runs_on_java_8():
    with zipfile.ZipFile(ZIP) as package:
        assert f"\nVersion={__version__}\n" in package.read("Description.props").decode()
        with zipfile.ZipFile(io.BytesIO(package.read(JAR_NAME))) as jar:
            assert {int.from_bytes(jar.read(name)[6:8]) for name in jar.namelist()} == {52}


@needs_javac
@pytest.mark.weka
def test_the_build_gives_the_same_bytes_anywhere(copy):
    assert build.build(copy) == build.build()


@needs_javac
@pytest.mark.weka
def test_a_warning_fails_the_build(copy):
    (copy / "src/Raw.java").write_text("class Raw { java.util.List rows; }")
    with pytest.raises(SetupError, match="rawtypes"):
        build.build(copy)
