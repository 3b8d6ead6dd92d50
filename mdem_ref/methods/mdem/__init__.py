"""The MDEM classifier."""
