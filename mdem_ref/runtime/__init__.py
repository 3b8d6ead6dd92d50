"""How work is run: compiled kernels, threads, timing, files and plug-ins."""
