"""The MDEM paper's experiment."""
