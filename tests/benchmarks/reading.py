"""Reading ARFF against liac-arff, and how train and clean grow with the file."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import arff
from mdem_ref import read_dataset
from tests.benchmarks.harness import Figure, Unavailable, duration, race

ROWS = 450_000
# A child inherits its parent's peak, so a small process stands between this one and the command.
USAGE_OF_A_CHILD = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, capture_output=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def write_file(path, rows):
    """Shaped like the electricity data: a day, seven numbers and a class; 10% of labels flipped."""
    random = np.random.default_rng(1)
    X = random.random((45_000, 7))
    rises = (X[:, 0] + X[:, 1] > 1) ^ (random.random(len(X)) < 0.1)
    block = "".join(
        f"{row % 7 + 1},{','.join(f'{x:.6f}' for x in values)},{'UP' if up else 'DOWN'}\n"
        for row, (values, up) in enumerate(zip(X, rises, strict=True))
    )
    with path.open("w") as stream:
        stream.write("@relation prices\n@attribute day {1,2,3,4,5,6,7}\n")
        stream.writelines(f"@attribute x{j} numeric\n" for j in range(7))
        stream.write("@attribute class {UP,DOWN}\n@data\n")
        stream.writelines([block] * (rows // len(X)))
    return path


def read_with_liac_arff(path):
    with path.open() as stream:
        return arff.load(stream)


def seconds_and_peak(*arguments):
    command = [sys.executable, "-c", USAGE_OF_A_CHILD, sys.executable, "-m", "mdem_ref", *arguments]
    return tuple(map(float, subprocess.check_output(command).split()))


def growth(small, large, command, output, *options):
    calls = [(command, path, "-o", output, *options) for path in (small, small, large)]
    _, (time, peak), (long_time, long_peak) = (seconds_and_peak(*call) for call in calls)
    return Figure(
        f"{' '.join([command, *options])}, from 450,000 to 4.5 million rows",
        f"CPU {duration(time)} to {duration(long_time)} ({long_time / time:.1f}×, aim about 10); "
        f"{peak / 1e6:.0f} to {long_peak / 1e6:.0f} MB ({long_peak / peak:.2f}×, aim 1.25)",
    )


def measure():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = write_file(folder / "small.arff", ROWS)
        jobs = lambda: read_dataset(small), lambda: read_with_liac_arff(small)
        yield race("read ARFF, 450,000 × 9", "liac-arff", *jobs, 8, rounds=3)
        if sys.platform == "win32":
            raise Unavailable("a process's peak memory is measured on Linux and macOS only")
        large = write_file(folder / "large.arff", 10 * ROWS)
        yield growth(small, large, "train", folder / "model.json")
        yield growth(small, large, "clean", folder / "kept.arff", "--filter", "local")
        yield growth(small, large, "clean", folder / "kept.arff")
