"""What may stand for accuracy in choosing a window: any metric, on a scale up to 100."""

from mdem_ref.core.errors import DataError
from mdem_ref.evaluation.metrics import Metric, find_metric
from mdem_ref.evaluation.tally import Tally


def find_measure(name: str) -> Metric:
    if not (metric := find_metric(name)).higher_is_better:
        raise DataError(f"a window needs a measure that rises to 100, and {name} is a loss.")
    return metric


def measure_title(name: str) -> str:
    metric = find_measure(name)
    return metric.name if metric.per_cent else f"{metric.name} × 100"


def out_of_100(metric: Metric, tally: Tally) -> float:
    if obstacle := metric.obstacle(tally):
        raise TypeError(f"{obstacle}, which the {metric.name} needs")
    return metric.value(tally) * (1 if metric.per_cent else 100)
