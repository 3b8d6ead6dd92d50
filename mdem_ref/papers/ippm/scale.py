"""How much of the IPPM paper's experiment is run. At its own size it takes weeks."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdem_ref.evaluation.defaults import DEFAULT_REFIT
from mdem_ref.learners.settings import DEFAULT_WINDOW, split_spec

_QUICK = {"j48", "nb", "ibk", "decisiontable", "smo"}


@dataclass(frozen=True)
class Tier:
    """Learners that get the same rows."""

    learners: Sequence[str]
    sample_rows: int  # For the calibration and Table 1.
    stream_rows: int  # For Table 2.


@dataclass(frozen=True)
class Scale:
    full: bool = False
    window: int | None = None
    refit: int | None = None

    @property
    def refit_every(self) -> int:
        return self.refit or (1 if self.full else DEFAULT_REFIT)

    def window_for(self, rows: int) -> int:
        quarter = _papers_window(rows)
        return self.window or (quarter if self.full else min(quarter, DEFAULT_WINDOW))

    def tiers(self, learners: Sequence[str], rows: int) -> list[Tier]:
        """The sizes are shares of the data, so that a small file is done quickly."""

        def share(divisor: int, least: int, most: int) -> int:
            return rows if self.full else min(rows, max(least, min(rows // divisor, most)))

        quick = share(4, 1000, 10_000), share(1, 1000, 50_000)
        slow = share(20, 300, 2000), share(10, 300, 4000)
        by_sizes: dict[tuple[int, int], list[str]] = {quick: [], slow: []}
        for spec in learners:
            name = split_spec(spec)[0].lower()
            by_sizes[quick if name in _QUICK or name.startswith("mdem") else slow].append(spec)
        return [Tier(names, *sizes) for sizes, names in by_sizes.items() if names]

    def reductions(self, tiers: Sequence[Tier], rows: int) -> list[str]:
        found = []
        for tier in tiers:
            names = ", ".join(tier.learners)
            if tier.sample_rows < rows:
                found.append(
                    f"{names}: the calibration and Table 1 use a reservoir sample of "
                    f"{tier.sample_rows:,} of the {rows:,} rows."
                )
            if tier.stream_rows < rows:
                found.append(f"{names}: Table 2 uses the first {tier.stream_rows:,} rows.")
        sizes = (size for tier in tiers for size in (tier.sample_rows, tier.stream_rows))
        if (windows := {self.window_for(size) for size in sizes}) != {_papers_window(rows)}:
            *smaller, largest = (f"{window:,}" for window in sorted(windows))
            shown = f"{', '.join(smaller)} or {largest}" if smaller else largest
            found.append(
                f"The window is {shown} rows, as each table says. The paper's is a quarter of the "
                f"data, {_papers_window(rows):,}."
            )
        if self.refit_every > 1:
            found.append(
                f"Learners that cannot update are refitted every {self.refit_every:,} rows. "
                "The paper refits after each."
            )
        return found


def _papers_window(rows: int) -> int:
    return max(rows // 4, 1)
