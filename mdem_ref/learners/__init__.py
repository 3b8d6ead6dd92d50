"""The Learner protocol, learner specs and baselines."""
