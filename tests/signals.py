import signal


def heed_ctrl_c():
    """A `preexec_fn`. If pytest runs as a background job, its children would ignore SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
