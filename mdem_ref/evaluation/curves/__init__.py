"""A metric against the number of training rows, or against noise."""
