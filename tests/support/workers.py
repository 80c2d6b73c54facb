"""A task that other processes can import."""

import os


def marked_call(value, model):
    """The worker, a mark that is new for each compiled model that it sees, and the result."""
    return os.getpid(), vars(model).setdefault("mark", os.urandom(8)), model(value).tolist()
