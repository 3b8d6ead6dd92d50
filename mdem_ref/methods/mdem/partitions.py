"""Trains MDEM on a Dask cluster: a model for each partition, merged into one."""

import copy
from collections.abc import Iterable
from functools import reduce
from typing import Any

from mdem_ref.base.errors import DataError, require_extra
from mdem_ref.methods.mdem.estimator import MDEM


def fit_on_cluster(model: MDEM, partitions: Iterable[Any], client: Any) -> MDEM:
    """A new model with the settings of `model`, fitted on the rows of all the partitions.

    Only moments come back from the workers. They merge to those of all the rows, up to rounding.

    Args:
        model: It is not changed, and what it has learned is not used.
        partitions: Each is `(X, y)` or `(X, y, weights)`, or a Dask future or delayed of that.
        client: A `distributed.Client`.
    """
    require_extra("cluster", "fit_on_cluster")
    from dask.delayed import delayed

    if not (fits := [delayed(_fit)(model, partition) for partition in partitions]):
        raise DataError("there is no partition to learn from.")
    models: list[MDEM] = client.gather(client.compute(fits))
    return reduce(MDEM.merge, models)


def _fit(model: MDEM, partition: Any) -> MDEM:
    return copy.deepcopy(model).fit(*partition)
