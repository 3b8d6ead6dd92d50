import shutil
import zipfile
from pathlib import Path

import pytest

from weka_bridge.jvm import java_class
from weka_bridge.plugin import NAME, ZIP


@pytest.fixture(scope="module")
def make():
    """Loads the shipped zip into this JVM for one module. Builds a class from its options."""
    folder = Path(str(java_class("weka.core.WekaPackageManager").PACKAGES_DIR)) / NAME
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(folder)
    loaders = java_class("weka.core.WekaPackageClassLoaderManager")
    manager = loaders.getWekaPackageClassLoaderManager()
    manager.addPackageToClassLoader(java_class("java.io.File")(str(folder)))
    # Weka lists its classes once, and an earlier test may have made it do so.
    java_class("weka.core.ClassDiscovery").clearClassCache()

    def build(name, options=""):
        scheme = loaders.objectForName(name)
        scheme.setOptions(java_class("weka.core.Utils").splitOptions(options))
        return scheme

    yield build
    manager.removeClassLoaderForPackage(NAME)
    java_class("weka.core.ClassDiscovery").clearClassCache()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def read(arff_folder):
    """An example file as Weka reads it."""

    def instances(name):
        source = java_class("weka.core.converters.ConverterUtils$DataSource")
        data = source.read(str(arff_folder / f"{name}.arff"))
        data.setClassIndex(data.numAttributes() - 1)
        return data

    return instances
