"""Fast classifiers, a finder of wrong labels, and fair comparisons with Weka's learners."""

import lazy_loader

__version__ = "0.2.0"

# The names of __init__.pyi load on first use, so `mdem --help` and work on arrays skip pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
