"""The designs' defaults, apart from the designs so that `mdem --help` need not load NumPy."""

from typing import Final

DEFAULT_ALPHA = 0.05
DEFAULT_FOLDS = 10
DEFAULT_REFIT = 100
DEFAULT_SEED = 1

AUTO: Final = "auto"
WARM_UP = 1000
LONG_STREAM = 5 * WARM_UP  # A shorter one gives a fifth of its rows to the warm-up.
