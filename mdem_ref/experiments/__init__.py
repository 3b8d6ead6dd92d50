"""Job files, the workers that run them, the results store, and Experimenter files."""
