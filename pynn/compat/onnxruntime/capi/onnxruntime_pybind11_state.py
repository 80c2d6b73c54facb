"""ONNX Runtime's exceptions, which have no common base."""


class Fail(Exception):
    """A model cannot be loaded or run."""


class InvalidArgument(Exception):
    """An input, or the name of one, does not fit."""


class InvalidGraph(Exception):
    """A model contradicts itself."""


class InvalidProtobuf(Exception):
    """A file is damaged, or is not a model."""


class NoSuchFile(Exception):
    """A model's file is not there."""


class NotImplemented(Exception):
    """A model needs an operator that is missing."""


class RuntimeException(Exception):
    """Never raised here, but programs catch it."""


class EPFail(Exception):
    """Never raised here, but programs catch it."""
