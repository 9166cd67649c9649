"""What a caller may set for a run, what a graph remembers, and what it returns."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from langchain.agents.middleware.types import OmitFromInput, PrivateStateAttr
from langchain_core.messages import AnyMessage
from langgraph.graph import add_messages
from langgraph.graph.state import CompiledStateGraph
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypedDict

from toolrail.graphs.limits import Limits

Graph = CompiledStateGraph[Any, Any, Any, Any]
Update = dict[str, Any]


class Context(BaseModel):
    """Options of one run. They can narrow what the agent was built with, and never widen it."""

    model_config = ConfigDict(extra="forbid")

    driver: Literal["native", "react", "guided"] | None = Field(
        default=None, description="How the model calls tools."
    )
    allowed_domains: list[str] | None = Field(
        default=None, description="The only domains that this run may use."
    )
    pinned_domains: list[str] | None = Field(
        default=None, description="Open these domains and skip the router."
    )
    max_steps: int | None = Field(default=None, gt=0, description="Rounds of tool calls.")
    tool_timeout: float | None = Field(default=None, gt=0, description="Seconds per tool call.")
    model_timeout: float | None = Field(default=None, gt=0, description="Seconds per model call.")

    def narrow(self, limits: Limits) -> Limits:
        lower = {
            name: asked
            for name, limit in vars(limits).items()
            if (asked := vars(self).get(name)) and asked < limit
        }
        return replace(limits, **lower) if lower else limits


class Turn(TypedDict):
    """A turn's bookkeeping. It is checkpointed, so no limit starts afresh on a resume."""

    question: str | None  # the id of its message
    context: dict[str, Any]
    started: float
    routed: list[str]  # the domains that the router opened
    offered: list[str]  # tool names
    rounds: list[list[str]]  # for each round of calls, their fingerprints
    repeats: int


class Input(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class Output(Input):
    """The conversation, and an account of its last turn."""

    domains: Annotated[list[str], OmitFromInput]
    steps: Annotated[list[dict[str, Any]], OmitFromInput]
    sources: Annotated[list[dict[str, Any]], OmitFromInput]
    warnings: Annotated[list[str], OmitFromInput]
    stop_reason: Annotated[str | None, OmitFromInput]


class State(Output):
    turn: Annotated[Turn, PrivateStateAttr]


def context_of(state: State) -> Context:
    return Context(**state["turn"]["context"])
