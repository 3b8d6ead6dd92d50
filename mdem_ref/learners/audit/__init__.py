"""The label audit: the chance that each row's label is wrong, from all the other rows."""
