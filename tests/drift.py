"""Makes arff/drift.arff: `python -m tests.drift > arff/drift.arff`."""

import random
import sys

ROWS, SEED = 6000, 1
SHIFTS = ("day", "evening", "night")
# The class is the side of a plane that a row lies on. The plane jumps every 2,000 rows.
PLANES = ((1.0, 1.0, 0.0), (1.0, -0.5, 1.0), (-0.5, 0.5, 1.0))

HEADER = f"""\
% A synthetic stream whose concept changes at rows 2,001 and 4,001. No label is wrong.
% Made by tests/drift.py with seed {SEED}.

@relation drift

@attribute load numeric
@attribute heat numeric
@attribute speed numeric
@attribute hum numeric
@attribute shift {{{",".join(SHIFTS)}}}
@attribute state {{normal,alert}}

@data
"""


def drift_arff():
    generator = random.Random(SEED)
    lines = []
    for row in range(ROWS):
        values = [round(generator.random(), 3) for _ in range(4)]
        shift = int(generator.random() * len(SHIFTS))
        plane = PLANES[row * len(PLANES) // ROWS]
        side = sum(w * (v - 0.5) for w, v in zip(plane, values, strict=False)) + 0.1 * (shift - 1)
        lines.append(
            ",".join([*map(str, values), SHIFTS[shift], "alert" if side > 1e-9 else "normal"])
        )
    return HEADER + "\n".join(lines) + "\n"


if __name__ == "__main__":
    sys.stdout.write(drift_arff())
