"""Runs the benchmarks that are named, or all, and prints their tables."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import Figure, Race, Unavailable, duration


def megabytes(peak):
    return "" if peak is None else f"{peak / 1e6:,.1f}"


def race_cells(race):
    ratio = race.theirs / race.ours
    aim = f"{race.target:g}×{', missed' if ratio < race.target else ''}" if race.target else ""
    times = duration(race.ours), duration(race.theirs), f"{ratio:.{1 if ratio >= 2 else 2}f}×"
    return race.work, race.peer, *times, aim, megabytes(race.our_peak), megabytes(race.their_peak)


def print_table(header, rows):
    if rows:
        for cells in header, ["---"] * len(header), *rows:
            print("|", " | ".join(cells), "|")
        print()


def main():
    known = [
        path.stem
        for path in sorted(Path(__file__).parent.glob("*.py"))
        if "\ndef measure()" in path.read_text(encoding="utf-8")
    ]
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or known
    if unknown := set(names).difference(known):
        parser.error(f"there is no {', '.join(sorted(unknown))}; choose from {', '.join(known)}")

    results, complete = [], True
    for name in names:
        print(f"running {name}", file=sys.stderr)
        try:
            results.extend(import_module(f"tests.benchmarks.{name}").measure())
        except (Unavailable, ModuleNotFoundError) as reason:
            print(f"{name} is incomplete: {reason}", file=sys.stderr)
            complete = False
    header = "Work", "Peer", "Ours", "Peer's", "Ratio", "Aim", "Our MB", "Peer's MB"
    print_table(header, [race_cells(each) for each in results if isinstance(each, Race)])
    figures = [(each.what, each.value) for each in results if isinstance(each, Figure)]
    print_table(("Measurement", "Result"), figures)
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
