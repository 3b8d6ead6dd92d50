"""Reading ARFF as Weka reads it."""
