"""The folder in which a question is put: its data files, and the ways to run things there."""

import json
import os
import random
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.release.matching import csv_table, table

HERE = Path(__file__).parent
ARFF = HERE.parents[1] / "arff"
STORED = HERE / "stored"
ENTRY_POINTS = """
[mdem_ref.learners]
nearest = nearest:provider
[mdem_ref.commands]
extra = extra_command:app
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
        for name, seed, count in [("mixed", 1, 120), ("more", 2, 40)]:
            (folder / f"{name}.arff").write_text(_mixed_rows(seed, count))

    def mdem(self, command, **options):
        """The standard output of a command, typed as in a shell."""
        return self._mdem(*shlex.split(command), cwd=self.folder, env=self.env, **options).stdout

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

    def write_job(self, **keys):
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in keys.items()]
        (self.folder / "job.toml").write_text("".join(lines))

    def restore(self, name):
        """Makes the results folder of that name from its stored SQL."""
        (self.folder / name).mkdir()
        with closing(sqlite3.connect(self.folder / name / "results.sqlite")) as store:
            store.executescript((STORED / f"{name}.sql").read_text("utf-8"))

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


def _mixed_rows(seed, count):
    """Three classes, weights, a nominal, missing values in every column, and unlabelled rows."""
    draw = random.Random(seed).random  # The one method whose numbers Python promises to keep.
    lines = [
        "@relation mixed",
        "@attribute length numeric",
        "@attribute mass numeric",
        "@attribute colour {red,green,blue}",
        "@attribute kind {ant,bee,fly}",
        "@data",
    ]
    for _ in range(count):
        kind = int(3 * draw())
        values = [
            f"{kind + 2 * draw():.2f}",
            f"{100 + 30 * (kind == 1) + 50 * draw():.1f}",
            ("red", "green", "blue")[int(kind + 1.6 * draw()) % 3],
        ]
        values = ["?" if draw() < 0.12 else value for value in values]
        label = ("ant", "bee", "fly")[kind if draw() < 0.9 else int(3 * draw())]
        weight = (1, 1, 2, 0.5)[int(4 * draw())]
        lines.append(",".join([*values, "?" if draw() < 0.04 else label, f"{{{weight}}}"]))
    return "\n".join(lines) + "\n"
