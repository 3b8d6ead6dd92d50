"""The steps that bring an estimator's stored state up to date. Saved files must open for ever.

Each takes the state of one version to the next, and is listed in its estimator's `_migrations`.
"""

from mdem_ref.core.saving import State


def auto_mdem_1_to_2(state: State) -> State:
    """Version 1 has no large sample. Its `sample_size` is a number, so it goes on without trees."""
    if state["learned"] is not None:
        state["learned"]["large_sample"] = None
    return state
