# The public names. lazy_loader reads this file too, and needs the imports to be relative.
from .core.errors import DataError as DataError
from .core.errors import DataNote as DataNote
from .core.errors import DataWarning as DataWarning
from .core.errors import SetupError as SetupError
from .data.dataset import Dataset as Dataset
from .data.reading import read_dataset as read_dataset
from .evaluation.calibration.run import calibrate as calibrate
from .evaluation.crossval.run import compare as compare
from .evaluation.curves.run import curve as curve
from .evaluation.metrics import Metric as Metric
from .evaluation.stream.model import StreamModel as StreamModel
from .evaluation.stream.run import stream as stream
from .experiments.workers.partitions import fit_on_cluster as fit_on_cluster
from .ippm.auto.estimator import AutoIPPM as AutoIPPM
from .ippm.estimator import IPPM as IPPM
from .jobs.audit import audit as audit
from .jobs.explain import explain as explain
from .mdem.auto.estimator import AutoMDEM as AutoMDEM
from .mdem.drift.estimator import DriftMDEM as DriftMDEM
from .mdem.estimator import MDEM as MDEM

__version__: str
