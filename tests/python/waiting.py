"""Tests wait for a condition, never for a time: a busy machine may be slow at any step."""

import time

PATIENCE = 120


def wait_for(condition):
    """The first true value of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value
