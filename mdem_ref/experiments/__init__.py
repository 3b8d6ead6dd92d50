"""Job grids, the results store, executors and the papers' experiments."""
