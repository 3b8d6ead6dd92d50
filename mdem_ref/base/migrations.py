"""The steps that bring an estimator's stored state up to date. Saved files must open for ever.

Each takes the state of one version to the next, and is listed in its estimator's `_migrations`.
"""

from mdem_ref.base.saving import State


def auto_mdem_1_to_2(state: State) -> State:
    """Version 1 has no large sample. Its `sample_size` is a number, so it goes on without trees."""
    if state["learned"] is not None:
        state["learned"]["large_sample"] = None
    return state


def with_one_schema(state: State) -> State:
    """The estimator's "layout" and a command's "columns" become the one "schema"."""
    schema, job = state.pop("layout"), state.get("job", {})
    schema |= {"class": "", "file_width": 0, "dates": [[j, None] for j in schema.get("dates", ())]}
    if columns := job.pop("columns", None):
        schema |= {"class": columns["class"]["name"], "file_width": columns.get("width", 0)}
        declared = enumerate(columns["attributes"])
        schema["dates"] = [
            [j, each["date_format"]] for j, each in declared if each["kind"] == "date"
        ]
    elif schema["labels"]:  # Python fitted it.
        schema["duration_unit"] = "ms"
    return state | {"schema": schema}


def drift_mdem_1_to_2(state: State) -> State:
    """Version 1 kept no first values. With no room for any, it goes on with the moments it has."""
    for name in ("standardiser", "snapshot_standardiser") if state["learned"] else ():
        part = state["learned"][name]
        width = len(part["counts"])
        part |= {"firsts": [0.0] * 32 * width, "room": [0] * width, "wild": [0.0] * width}
    return with_one_schema(state)
