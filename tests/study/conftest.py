import signal

import pytest


@pytest.fixture(autouse=True)
def ctrl_c_is_heard():
    """A suite that is started in the background ignores SIGINT, and so would its subprocesses."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
