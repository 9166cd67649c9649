"""Tool calling for models that have none of their own, through plain text."""

from langchain_core.language_models import BaseChatModel

from toolrail.models.driver.base import Driver
from toolrail.models.driver.guided import GuidedModel
from toolrail.models.driver.react import ReactModel

DRIVERS = ("native", "react", "guided")


def with_driver(model: BaseChatModel, driver: str) -> BaseChatModel:
    """`model` calling tools by `driver`: native, react or guided. Replaces any driver it has."""
    check_driver(driver)
    if isinstance(model, Driver):
        model = model.model
    if driver == "react":
        return ReactModel(model=model)
    if driver == "guided":
        return GuidedModel(model=model)
    return model


def is_small(model: BaseChatModel) -> bool:
    """Whether a model is too weak to be trusted with an action: an embedded or a guided one."""
    if isinstance(model, Driver):
        return isinstance(model, GuidedModel) or is_small(model.model)
    return bool((getattr(model, "metadata", None) or {}).get("small_model"))


def check_driver(driver: str) -> None:
    if driver not in DRIVERS:
        raise ValueError(f"Unknown driver {driver!r}. Choose from: {', '.join(DRIVERS)}.")
