# The public names. lazy_loader reads this file too, and needs the imports to be relative.
from .base.errors import DataError as DataError
from .base.errors import DataNote as DataNote
from .base.errors import DataWarning as DataWarning
from .base.errors import SetupError as SetupError
from .batch.audit import audit as audit
from .batch.explain import explain as explain
from .evaluation.crossval.run import compare as compare
from .evaluation.curves import curve as curve
from .evaluation.metrics import Metric as Metric
from .evaluation.prequential.model import StreamModel as StreamModel
from .evaluation.prequential.run import stream as stream
from .evaluation.window_size import calibrate as calibrate
from .experiments.study import report as report
from .experiments.study import run as run
from .io.dataset import Dataset as Dataset
from .io.reading import read_dataset as read_dataset
from .methods.auto_ippm.estimator import AutoIPPM as AutoIPPM
from .methods.auto_mdem.estimator import AutoMDEM as AutoMDEM
from .methods.drift_mdem.estimator import DriftMDEM as DriftMDEM
from .methods.ippm.estimator import IPPM as IPPM
from .methods.mdem.estimator import MDEM as MDEM
from .methods.mdem.partitions import fit_on_cluster as fit_on_cluster
from .reference.verification.run import verify as verify

__version__: str
