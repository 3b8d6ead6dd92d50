"""Fast classifiers, a finder of wrong labels, and fair comparisons with Weka's learners."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mdem_ref.core.errors import DataError, DataWarning, SetupError
    from mdem_ref.data.dataset import Dataset
    from mdem_ref.data.reading import read_dataset
    from mdem_ref.evaluation.calibration.run import calibrate
    from mdem_ref.evaluation.crossval.run import compare
    from mdem_ref.evaluation.curves.run import curve
    from mdem_ref.evaluation.metrics import Metric
    from mdem_ref.evaluation.stream.model import StreamModel
    from mdem_ref.evaluation.stream.run import stream
    from mdem_ref.experiments.workers.partitions import fit_on_cluster
    from mdem_ref.ippm.auto.estimator import AutoIPPM
    from mdem_ref.ippm.estimator import IPPM
    from mdem_ref.jobs.audit import audit
    from mdem_ref.jobs.explain import explain
    from mdem_ref.mdem.auto.estimator import AutoMDEM
    from mdem_ref.mdem.drift.estimator import DriftMDEM
    from mdem_ref.mdem.estimator import MDEM

__version__ = "0.2.0"
__all__ = [
    "IPPM",
    "MDEM",
    "AutoIPPM",
    "AutoMDEM",
    "DataError",
    "DataWarning",
    "Dataset",
    "DriftMDEM",
    "Metric",
    "SetupError",
    "StreamModel",
    "audit",
    "calibrate",
    "compare",
    "curve",
    "explain",
    "fit_on_cluster",
    "read_dataset",
    "stream",
]

# Loaded on first use, so that `mdem --help` and work on arrays never pay for pandas.
_HOMES = {
    "IPPM": "ippm.estimator",
    "MDEM": "mdem.estimator",
    "AutoIPPM": "ippm.auto.estimator",
    "AutoMDEM": "mdem.auto.estimator",
    "DataError": "core.errors",
    "DataWarning": "core.errors",
    "Dataset": "data.dataset",
    "Metric": "evaluation.metrics",
    "DriftMDEM": "mdem.drift.estimator",
    "SetupError": "core.errors",
    "StreamModel": "evaluation.stream.model",
    "audit": "jobs.audit",
    "calibrate": "evaluation.calibration.run",
    "compare": "evaluation.crossval.run",
    "curve": "evaluation.curves.run",
    "explain": "jobs.explain",
    "fit_on_cluster": "experiments.workers.partitions",
    "read_dataset": "data.reading",
    "stream": "evaluation.stream.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
