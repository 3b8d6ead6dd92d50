"""How the time and memory of train and clean grow with the file."""

import tempfile
from pathlib import Path

from tests.benchmarks.harness import Figure, duration
from tests.benchmarks.reading import ROWS, seconds_and_peak, write_file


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
        large = write_file(folder / "large.arff", 10 * ROWS)
        yield growth(small, large, "train", folder / "model.json", "-l", "mdem1")
        yield growth(small, large, "clean", folder / "kept.arff", "--filter", "local")
        yield growth(small, large, "clean", folder / "kept.arff")
