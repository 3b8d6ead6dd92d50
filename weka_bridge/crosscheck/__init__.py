"""`mdem weka crosscheck`: Python and Java must give the same answers."""
