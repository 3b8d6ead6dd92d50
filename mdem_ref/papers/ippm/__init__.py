"""The IPPM paper's experiment."""
