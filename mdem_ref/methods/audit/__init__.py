"""The label audit: the chance that each row's label is wrong, from all the other rows."""

LEARNER = "mdem-auto"
THRESHOLD = 0.4  # Below a half, as a missed wrong label costs more than a second look at a row.
