"""One module for each command's Document."""
