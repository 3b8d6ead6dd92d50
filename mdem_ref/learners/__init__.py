"""What a learner and a filter are, the registry of them, and adapters to our estimators."""
