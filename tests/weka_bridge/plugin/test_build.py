import io
import shutil
import zipfile

import pytest

from mdem_ref import __version__
from mdem_ref.base.errors import DataError, SetupError
from weka_bridge.jvm import java_class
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


@pytest.mark.weka
def test_weka_finds_the_fields_that_its_repository_requires(tmp_path):
    url, maintainer = "https://example.org/mdem-ref.zip", "José Łoś <jose@example.org>"
    (tmp_path / "copy.zip").write_bytes(build.for_repository(ZIP.read_bytes(), url, maintainer))
    manager = java_class("weka.core.WekaPackageManager")
    found = manager.getPackageArchiveInfo(str(tmp_path / "copy.zip")).getPackageMetaData()
    assert (found["PackageURL"], found["Maintainer"]) == (url, maintainer)
    assert found["License"] == "GPL-3.0-or-later"
    assert all(found[name] for name in ("PackageName", "Version", "Title", "Author", "Depends"))


@pytest.mark.parametrize(
    ("url", "maintainer", "message"),
    [
        ("mdem-ref.zip", "A <a@example.org>", "--url takes"),
        ("https://example.org/a.zip", "No Address", "write --maintainer"),
    ],
)
def test_a_copy_for_the_repository_needs_both_addresses(url, maintainer, message):
    with pytest.raises(DataError, match=message):
        build.for_repository(ZIP.read_bytes(), url, maintainer)
