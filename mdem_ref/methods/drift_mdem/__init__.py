"""DriftMDEM: a classifier for streams whose concept changes. It learns after every row."""
