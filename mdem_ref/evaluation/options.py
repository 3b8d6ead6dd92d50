"""The options of `compare`, `curve`, `stream` and `calibrate`.

They stand apart from the code that uses them, so that `mdem --help` need not load NumPy.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Final, Literal

from mdem_ref.base.options import Option, Options, as_list
from mdem_ref.base.specs import DEFAULT_WINDOW
from mdem_ref.io.options import InputOptions

DEFAULT_ALPHA = 0.05
DEFAULT_FOLDS = 10
DEFAULT_REFIT = 100
DEFAULT_SEED = 1

AUTO: Final = "auto"
WARM_UP = 1000
LONG_STREAM = 5 * WARM_UP  # A shorter one gives a fifth of its rows to the warm-up.

MAX_REPEATS = 1000
FEWEST_SAMPLE_ROWS = 40  # Two for each of the twenty sizes that `calibrate` tries.
FILTER_HELP = (
    "local, global or auto. The published filters take window=, admit=all|kept, "
    'neighbours=, bins=, horizon= and min_class=, as in "local horizon=50".'
)


def _share(meaning: str) -> Option:
    return Option(meaning, "SHARE", least=0, below=1, example="0.3 for 30%")


def _learners(meaning: str) -> Option:
    return Option(meaning, "SPEC", short="-l")


Seed = Annotated[int, Option("Seeds every random choice.", "N")]
NoiseLevels = Annotated[
    Sequence[str] | Any,
    Option(
        "Flip training labels: a share such as 0.3, each to any other class; pair:0.3, to the next "
        "class; boundary:0.3, near a boundary; or matrix:FILE. Several levels are for compare.",
        "KIND:RATE",
    ),
]
AttributeNoise = Annotated[float, _share("Scramble the attributes of this share of training rows.")]
Jobs = Annotated[
    int | None, Option("Tasks to run at once. By default one a core.", "N", short="-j", least=1)
]
Rope = Annotated[
    float | None,
    Option(
        "For the Bayesian tests: the largest difference that counts as none. By default 1 for a "
        "metric in per cent, and else 0.01.",
        "DIFFERENCE",
        least=0,
    ),
]
Costs = Annotated[
    Any,
    Option(
        "For the metric cost: a table with a row per actual and a column per predicted class, or "
        "Weka's cost file.",
        "FILE",
    ),
]
Positive = Annotated[
    Any, Option("The class of precision, recall and the like. By default the rarest.", "CLASS")
]
OnProgress = Annotated[
    Callable[[int, int | None], None],
    Option("Is called with the steps done, and their total if it is known.", python_only=True),
]


def silent(done: int, total: int | None) -> None:
    """Shows no progress."""


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """How the work is done. No result depends on them."""

    jobs: Jobs = None
    progress: OnProgress = silent


@dataclass(frozen=True, kw_only=True)
class MetricOptions(Options):
    """What is measured."""

    metrics: Annotated[
        Sequence[Any] | Any,
        Option(
            "accuracy, kappa, macro_f1, balanced_accuracy, mcc, auc, prc, log_loss, brier, cost, "
            "precision, recall or average_precision. The first decides best, marks and ranks.",
            "NAME",
        ),
    ] = None
    costs: Costs = None
    positive: Positive = None


@dataclass(frozen=True, kw_only=True)
class StandingOptions(MetricOptions):
    """How results are set against each other. A run leaves them to its report."""

    against: Annotated[
        str | None,
        Option("Test the others against this one. By default the first learner.", "LEARNER"),
    ] = None
    alpha: Annotated[
        float, Option("The significance level.", "LEVEL", above=0, below=1, example="0.05")
    ] = DEFAULT_ALPHA
    rope: Rope = None


@dataclass(frozen=True, kw_only=True)
class NoiseOptions(Options):
    """The wrong labels that training rows are given."""

    noise: NoiseLevels = 0.0
    seed: Seed = DEFAULT_SEED

    @property
    def noise_files(self) -> list[str]:
        """The matrices' files, which no output may replace."""
        parts = (str(each).partition(":") for each in as_list(self.noise))
        return [path.strip() for kind, _, path in parts if kind.strip().lower() == "matrix"]


@dataclass(frozen=True, kw_only=True)
class RepeatOptions(NoiseOptions):
    """What every design has."""

    repeats: Annotated[
        int, Option("Repeats, each with the next seed.", "N", least=1, most=MAX_REPEATS)
    ] = 1


@dataclass(frozen=True, kw_only=True)
class FoldOptions(RepeatOptions):
    """The fields of a CrossValidation. They decide results, and so a stored result's key."""

    folds: Annotated[int, Option("Folds.", "N", least=2)] = DEFAULT_FOLDS
    stratify: Annotated[bool, Option("Give each fold the same class balance.")] = True
    preprocess: Annotated[
        Sequence[str],
        Option(
            "outliers, zeros, zeros=COLUMN,COLUMN, impute or scale. The steps are fitted on each "
            "training fold in the order given.",
            "STEP",
        ),
    ] = ()
    split: Annotated[Any, Option("Train on this share of the rows, as in 0.66.", "SHARE")] = None


@dataclass(frozen=True, kw_only=True)
class CompareOptions(FoldOptions, StandingOptions, InputOptions, RunOptions):
    """All the options of `compare`."""

    learners: Annotated[
        Sequence[str] | Any,
        _learners(
            "mdem1 to mdem4, mdem-auto, or a classifier of Weka or scikit-learn with its options, "
            'as in "IBk -K 5"; NAME=SPEC gives it a short name. By default mdem1 to mdem4, '
            "mdem-auto and eight of Weka's."
        ),
    ] = field(default=None, kw_only=False)
    filters: Annotated[
        Sequence[str] | Any,
        Option(
            f"none, audit, enn, misclassified, ensemble, ipf, {FILTER_HELP} Or one of Weka's "
            "instance filters. NAME=SPEC gives it a short name.",
            "SPEC",
        ),
    ] = ()
    window: Annotated[int, Option("The filter's window.", "ROWS", least=1)] = DEFAULT_WINDOW
    freeze: Annotated[bool, Option("MDEM does not learn from its own predictions.")] = False
    test: Annotated[
        Any, Option("Test on this data, whose columns are matched by name.", "FILE")
    ] = None
    groups: Annotated[
        Any, Option("Keep rows with the same value in this column in one fold.", "COLUMN")
    ] = None
    ordered: Annotated[bool, Option("Each fold trains on earlier rows alone.")] = False
    cv: Annotated[
        Any, Option("One of scikit-learn's splitters, which gets `groups` too.", python_only=True)
    ] = None
    predictions: Annotated[bool, Option("Keep every row's prediction.", python_only=True)] = False


@dataclass(frozen=True, kw_only=True)
class CurveOptions(CompareOptions):
    """All the options of `curve`."""

    over: Annotated[
        Literal["rows", "noise"],
        Option("What grows: the training rows, or the noise in their labels.", "rows|noise"),
    ] = "rows"
    at: Annotated[
        Sequence[str] | Any,
        Option(
            "Shares of the training rows, as in 0.1,0.5,1, numbers of them, or noise levels, "
            "as in 0,pair:0.2. By default the rows double up to all of them, and noise runs "
            "from 0 to 0.4.",
            "POINTS",
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class PassOptions(NoiseOptions):
    """The fields of a Prequential. They decide results, and so a stored result's key."""

    window: Annotated[
        int | Literal["auto"],
        Option(
            "The rows that the filter, and a lazy or refitted learner, hold. "
            "auto chooses it on the first 1,000 rows, and again when accuracy drops.",
            "ROWS|auto",
            least=1,
        ),
    ] = DEFAULT_WINDOW
    refit: Annotated[
        int,
        Option("Refit a learner that cannot update every N rows. The paper has 1.", "N", least=1),
    ] = DEFAULT_REFIT
    attribute_noise: AttributeNoise = 0.0
    warm_up: Annotated[
        int | None,
        Option(
            "The first rows, which are not scored. By default 1,000, or a fifth of a short stream.",
            "ROWS",
            least=0,
        ),
    ] = None
    delay: Annotated[
        int,
        Option("A row's label arrives after this many more rows are predicted.", "ROWS", least=0),
    ] = 0

    @property
    def first_window(self) -> int:
        """The window, or the one that an automatic window starts with."""
        return WARM_UP if self.window == AUTO else int(self.window)

    def warm_up_of(self, rows: int) -> int:
        """How many rows go unscored in a stream of this length."""
        if self.warm_up is not None:
            return self.warm_up
        return min(rows, LONG_STREAM) * WARM_UP // LONG_STREAM


@dataclass(frozen=True, kw_only=True)
class StreamOptions(PassOptions, MetricOptions, InputOptions, RunOptions):
    """All the options of `stream`."""

    freeze = True  # No option: a learner never needs its own prediction, as the label follows.

    learners: Annotated[
        Sequence[str] | Any,
        _learners(
            "As for compare. By default mdem-drift, mdem1 to mdem4, J48, NB, IBk, DecisionTable "
            "and SMO. KStar, LWL and MLP are slow, and run when named, as do River's, such as "
            "river:ARFClassifier."
        ),
    ] = field(default=None, kw_only=False)
    filters: Annotated[Sequence[str] | Any, Option(f"none, {FILTER_HELP}", "SPEC")] = ()
    keep_scores: Annotated[
        bool, Option("Keep the rows' scores, even if no metric needs them.", python_only=True)
    ] = False
    on_predictions: Annotated[
        Callable[[Any], None] | None,
        Option("Is called with a Dataset of the latest rows' predictions.", python_only=True),
    ] = None
    on_interrupt: Annotated[
        Callable[[Any], None] | None,
        Option("Is called with the result so far, after Ctrl-C or a bad row.", python_only=True),
    ] = None


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(NoiseOptions, InputOptions, RunOptions):
    """All the options of `calibrate`."""

    learners: Annotated[
        Sequence[str] | Any,
        _learners("As for compare. By default J48, NB, IBk and DecisionTable."),
    ] = field(default=None, kw_only=False)
    measure: Annotated[str, Option("accuracy, kappa, f1 or roc.", "NAME")] = "accuracy"
    rows: Annotated[
        int, Option("The most rows in the largest sample.", "N", least=FEWEST_SAMPLE_ROWS)
    ] = 50_000
    test_rows: Annotated[
        int, Option("Rows held out for testing; fewer of a short file.", "N", least=1)
    ] = 1000
    floor: Annotated[
        float | None,
        Option(
            "Absolute sizes: shrink the window from the largest sample until the measure falls "
            "below this, as in 75.",
            "SCORE",
            least=1,
            most=100,
            example="75 for 75%",
        ),
    ] = None
    filter: Annotated[str, Option("Filter each sample: none, local, global or auto.", "SPEC")] = (
        "none"
    )
    attribute_noise: AttributeNoise = 0.0
