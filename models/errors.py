"""What goes wrong when talking to a model."""


class ModelError(RuntimeError):
    """The model could not be had or gave no usable reply. The message is one line, with no key."""


class ModelTimeoutError(ModelError, TimeoutError):
    """No attempt finished within the timeout."""
