"""What the ARFF and CSV readers share: lines of text, dates and the fast path."""
