"""Any of Weka's instance filters as a Filter, if all that it does is to drop rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mdem_ref.base.arrays import Bools
from mdem_ref.base.errors import DataError
from mdem_ref.base.schema import Examples
from mdem_ref.runtime.timing import untimed
from weka_bridge.jvm import java_class, one_at_a_time
from weka_bridge.learners.instances import plain_errors, to_instances, values_and_weights
from weka_bridge.learners.learner import set_options, version_of


class WekaFilter:
    """A Java filter with its options set. Its output is matched with its input, value by value."""

    def __init__(self, class_name: str, words: Sequence[str]) -> None:
        with one_at_a_time:
            loader = java_class("weka.core.WekaPackageClassLoaderManager")
            self._filter = loader.objectForName(class_name)
            set_options(self._filter, words)
            self.version = version_of(self._filter)

    def keep(self, rows: Examples) -> Bools:
        with plain_errors():
            with untimed():
                given = to_instances(rows)
                before = _numbered(given)
            self._filter.setInputFormat(given)
            made = java_class("weka.filters.Filter").useFilter(given, self._filter)
            with untimed():
                if made.equalHeaders(given) and (after := _numbered(made)).isin(before).all():
                    return np.asarray(before.isin(after))
        raise DataError(
            "it makes, repeats or changes rows, and a filter may only drop them. Put this one "
            "before the learner, in a FilteredClassifier."
        )


def _numbered(instances: Any) -> pd.MultiIndex:
    """A hash of each row's values and weight, with the number of its copies that came before."""
    values = values_and_weights(instances)
    plain = pd.DataFrame(np.where(np.isnan(values), np.nan, values + 0.0))
    hashes = pd.util.hash_pandas_object(plain, index=False)
    return pd.MultiIndex.from_arrays([hashes, hashes.groupby(hashes).cumcount()])
