"""The folder in which a question is put: its data files, and the ways to run things there."""

import gzip
import json
import os
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.release.matching import csv_table, table
from tests.release.samples import text_files
from tests.stored import STORED

HERE = Path(__file__).parent
ARFF = HERE.parents[1] / "arff"
ENTRY_POINTS = """
[mdem_ref.learners]
nearest = nearest:provider
fading = fading:method
watchful = fading:watchful
[mdem_ref.commands]
extra = extra_command:app
[mdem_ref.filters]
complete = others:complete
recent = others:recent
typical = others:typical
[mdem_ref.metrics]
worst_recall = others:worst_recall
doubt = others:doubt
[mdem_ref.splits]
halves = others:halves
"""
WEKA_PRELUDE = """
import json
import mdem_ref
from jpype import JClass

mdem_ref.compare("labor.arff", ["ZeroR"], folds=2)  # Starts Weka, with its packages.
models, answers = JClass("weka.core.SerializationHelper"), {}

def instances(name):
    data = JClass("weka.core.Instances")(JClass("java.io.FileReader")(name))
    data.setClassIndex(data.numAttributes() - 1)
    return data
"""


class Workspace:
    def __init__(self, mdem, folder):
        self._mdem, self.folder = mdem, folder
        self.env = None
        for file in ARFF.glob("*.arff"):
            shutil.copy(file, folder)
        header, rows = (ARFF / "drift.arff").read_text().split("@data\n")
        (folder / "drift.arff").write_text(
            f"{header}@data\n" + "".join(rows.splitlines(True)[:1600])
        )
        for name, text in text_files().items():
            (folder / name).write_text(text)

    def mdem(self, command, **options):
        """The standard output of a command, typed as in a shell."""
        return self.run(command, **options).stdout

    def run(self, command, **options):
        return self._mdem(*shlex.split(command), cwd=self.folder, env=self.env, **options)

    def json(self, command, code=0, **options):
        return table(json.loads(self.mdem(f"{command} --format json", code=code)), **options)

    def csv(self, command, code=0, **options):
        return csv_table(self.mdem(f"{command} --format csv", code=code), **options)

    def csv_file(self, name):
        return csv_table((self.folder / name).read_text("utf-8"), may_grow=False)

    def python(self, program):
        """The JSON that a program prints."""
        done = subprocess.run(
            [sys.executable, "-c", program],
            cwd=self.folder,
            env=os.environ | (self.env or {}),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def in_weka(self, program):
        """The `answers` of a program that follows WEKA_PRELUDE, with our package installed."""
        self.env = {"WEKA_HOME": str(self.folder / "wekafiles")}
        self.mdem("weka install")
        return self.python(f"{WEKA_PRELUDE}{program}\nprint(json.dumps(answers))")

    def rows(self, name):
        """X, y and the weights."""
        from mdem_ref import read_dataset

        data = read_dataset(self.folder / f"{name}.arff")
        return data.frame.iloc[:, :-1], data.frame.iloc[:, -1], data.weights

    def frame(self, name):
        """X and y of a CSV file of orders, as pandas reads them."""
        import pandas as pd

        frame = pd.read_csv(self.folder / f"{name}.csv", parse_dates=["placed"])
        return frame.iloc[:, 1:-1], frame["late"]

    def write_job(self, **keys):
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
        (self.folder / "job.toml").write_text("".join(lines))

    def fetch(self, release, name):
        """The path of a copy of a stored file. Large ones are stored gzipped."""
        stored, packed = STORED / release / name, STORED / release / f"{name}.gz"
        content = gzip.decompress(packed.read_bytes()) if packed.exists() else stored.read_bytes()
        (copy := self.folder / name).write_bytes(content)
        return copy

    def restore(self, release, name):
        """Makes the results folder of that name from its stored SQL."""
        (self.folder / name).mkdir()
        with closing(sqlite3.connect(self.folder / name / "results.sqlite")) as store:
            store.executescript(self.fetch(release, f"{name}.sql").read_text("utf-8"))

    def install_third_party(self):
        """From now on, commands and programs see the package in third_party/."""
        site = shutil.copytree(HERE / "third_party", self.folder / "site")
        install(site, "third_party", ENTRY_POINTS)
        paths = filter(None, [str(site), os.environ.get("PYTHONPATH")])
        self.env = {"PYTHONPATH": os.pathsep.join(paths)}


def install(site, name, entry_points):
    """Declares a package's entry points as pip does."""
    (info := site / f"{name}-0.1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 0.1.0\n")
    (info / "entry_points.txt").write_text(entry_points)
