"""A plug-in of learners that misbehave. Each takes a folder, and logs its fits there."""

import os
import sys
import time
from pathlib import Path

from mdem_ref.learners.registry import create_learner
from mdem_ref.runtime.kernels import setting_up


class Logged:
    """mdem1. While the file `limit` exists, fits beyond the number in it wait."""

    def __init__(self, folder):
        self.folder = Path(folder)

    @property
    def version(self):
        return os.environ.get("ODD_VERSION", "1")

    def fit(self, train):
        with (self.folder / "fits").open("ab", buffering=0) as log:
            length = log.write(b"%20d\n" % os.getpid())
            self.place = log.tell() // length  # Exact, even if another process logs at once.
        self.misbehave()
        return create_learner("mdem1").fit(train)

    def misbehave(self):
        limit = self.folder / "limit"
        allowed = int(limit.read_text()) if limit.exists() else self.place
        while self.place > allowed and limit.exists():
            time.sleep(0.02)


class Throws(Logged):
    def misbehave(self):
        if not (self.folder / "mended").exists():
            raise ValueError("no good")


class Hangs(Logged):
    def misbehave(self):
        sum(range(10**15))  # Never lets go of Python's lock, so no thread can end the process.


class Dies(Logged):
    def misbehave(self):
        sys.stderr.write("last words\n")
        sys.stderr.flush()
        os._exit(7)


class Prints(Logged):
    def misbehave(self):
        os.write(1, b"chatter\n")


class Compiles(Logged):
    def misbehave(self):
        with setting_up():
            time.sleep(4)


class Provider:
    def __init__(self):
        kinds = Logged, Throws, Hangs, Dies, Prints, Compiles
        self.kinds = {kind.__name__.lower(): kind for kind in kinds}

    def names(self):
        return list(self.kinds)

    def create(self, name, options):
        return self.kinds[name](*options) if name in self.kinds else None


provider = Provider()
