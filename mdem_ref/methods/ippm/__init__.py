"""The IPPM filter."""
