"""The two papers' experiments, each with its report."""
