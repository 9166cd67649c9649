"""What goes wrong when talking to a model, or in reading what it or a user has sent."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_FAULTS_SHOWN = 5


class ModelError(RuntimeError):
    """The model could not be had or gave no usable reply. The message is one line, with no key.

    Attributes:
        status_code: 429 if the endpoint is limiting requests, so that waiting may help.
        too_long: Whether the request did not fit into the model's context.
        is_empty: Whether the model ended its reply before it had written anything.
    """

    status_code: int | None = None
    too_long: bool = False
    is_empty: bool = False


class ModelTimeoutError(ModelError, TimeoutError):
    """No attempt finished within the timeout."""


def validation_message(error: "ValidationError") -> str:
    """Pydantic's faults in one line. Its own text would quote the input, which may hold a key."""
    faults = []
    for fault in error.errors()[:_FAULTS_SHOWN]:
        message = "Input should be an object" if fault["type"] == "model_type" else fault["msg"]
        place = ".".join(map(str, fault["loc"])).rpartition("edited_action.args.")[2]
        faults.append(f"{place}: {message}" if place else message)
    return "; ".join(faults)
