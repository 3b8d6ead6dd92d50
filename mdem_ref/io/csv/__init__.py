"""Reading delimited text as people save it."""
