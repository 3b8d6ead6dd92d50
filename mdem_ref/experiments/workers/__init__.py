"""The processes that run a job's tasks, here or on a Dask cluster."""
