"""`mdem weka crosscheck`: the reference, Python and Java must give the same answers."""
