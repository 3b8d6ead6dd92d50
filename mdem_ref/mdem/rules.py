"""The numbers that the kernels and their NumPy twins must agree on.

numba's cache does not notice a change here: delete __pycache__ after one.
"""

SMALLEST_CLASS = 3 - 1e-9  # A lighter class would capture every row. 1e-9 allows for rounding.
TIE = 1 + 1e-9  # A score of at most lowest · TIE + SLACK ties with the lowest.
SLACK = 1e-12  # Dropped with scale="none", where small units would make everything tie.
LARGEST_POWER = 1e280  # Of range^order, and of its inverse: room is left for sums and rounding.
CANCELLED = 1e-3  # A sparse row's squared score is added up afresh below this share of the base's.
UNSCORED = -1
