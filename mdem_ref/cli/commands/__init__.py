"""The commands. Each imports what is slow to load inside its function, so --help is quick."""
