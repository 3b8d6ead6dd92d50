import signal


def heed_signals():
    """A `preexec_fn`. In a background job, or under nohup, pytest's children would ignore these."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
