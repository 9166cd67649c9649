"""What a caller may set for a run, what a graph remembers, and what it returns."""

import operator
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self, get_type_hints

from langchain.agents.middleware.types import AgentState, OmitFromInput, PrivateStateAttr
from langchain_core.messages import AnyMessage, ToolCall
from langgraph.config import get_config
from langgraph.graph import StateGraph, add_messages
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import get_runtime
from pydantic import BaseModel, ConfigDict, Field, model_validator
from typing_extensions import TypedDict

from toolrail.graphs.limits import Limits
from toolrail.models.driver import DRIVERS
from toolrail.retrievers.folders import limited_by

Graph = CompiledStateGraph[Any, Any, Any, Any]
Update = dict[str, Any]


class Context(BaseModel):
    """Options of one run. They can narrow what the agent was built with, and never widen it.

    Any other key is the caller's own, for tools to read from `runtime.context`.
    """

    model_config = ConfigDict(extra="allow")

    user: Any = Field(default=None, description="Who asks. Tools find it in the state.")
    driver: Literal["native", "react", "guided"] | None = Field(
        default=None, description="How the model calls tools."
    )
    allowed_domains: list[str] | None = Field(
        default=None, description="The only domains that this run may use."
    )
    allowed_folders: list[str] | None = Field(
        default=None, description="The only folders of the documents that this run may see."
    )
    denied_folders: list[str] | None = Field(
        default=None, description="Folders inside those, which this run may not see."
    )
    pinned_domains: list[str] | None = Field(
        default=None, description="Open these domains and skip the router."
    )
    max_steps: int | None = Field(default=None, gt=0, description="Rounds of tool calls.")
    tool_timeout: float | None = Field(default=None, gt=0, description="Seconds per tool call.")
    model_timeout: float | None = Field(default=None, gt=0, description="Seconds per model call.")

    @model_validator(mode="after")
    def _no_misspelt_limit(self) -> Self:
        for key in self.model_extra or {}:
            for meant in get_close_matches(key, Context.model_fields, 1, cutoff=0.9):
                raise ValueError(f"{key!r} would limit nothing. Did you mean {meant!r}?")
        return self

    def __getitem__(self, key: str) -> Any:
        return dict(self)[key]

    def get(self, key: str, default: Any = None) -> Any:
        return dict(self).get(key, default)


def read_context(given: Any) -> dict[str, Any]:
    """The options that a run's context names, be it a `Context`, a dict or any other object."""
    if given is None:
        return {}
    named = {
        name: given.get(name) if isinstance(given, Mapping) else getattr(given, name, None)
        for name in Context.model_fields
    }
    # In another app's context, these words may mean something else.
    if named["driver"] not in DRIVERS:
        del named["driver"]
    if not isinstance(named["user"], str | int):
        del named["user"]
    return Context(**named).model_dump(exclude_none=True)


def thread() -> str | None:
    return _configured("thread_id")


def caller() -> str | None:
    """The user whom LangGraph's server has authenticated, or else the config's `caller`."""
    return authenticated_user() or _configured("caller")


def authenticated_user() -> str | None:
    server = get_runtime().server_info
    return server.user.identity if server and server.user else None


def _configured(key: str) -> str | None:
    value = get_config()["configurable"].get(key)
    return None if value is None else str(value)


class Turn(TypedDict, total=False):
    """A turn's bookkeeping. It is checkpointed, so no limit starts afresh on a resume."""

    context: dict[str, Any]
    # The router's part.
    routed: list[str]  # the domains that the router opened
    offered: list[str]  # tool names
    order: list[str]  # every tool that the thread has been offered, in the order of its prompts
    kept: list[str]  # tools that stay on offer from earlier turns
    picked: dict[str, list[str]]  # the open tools of each domain that is open in part
    found: dict[str, list[str]]  # the tools that each search of the last reply opened, by call id
    idle: list[str]  # tools that had nothing to work on when the turn began
    prefetch: list[ToolCall]  # searches to make before the model is asked
    tokens: dict[str, int]  # what the router's model used
    # The fuses' part.
    question: str | None  # the id of its message
    run_id: str
    user: str | int | None
    caller: str | None
    started: float
    rounds: list[list[str]]  # for each round of calls, their fingerprints
    model_context: int | None  # the tokens that the model says it can read
    repeats: int
    went_back: int  # the last round after which the turn went back from its end to the model
    ending: str | None  # why the model's last reply ends the turn, if it does
    instructions: str  # the system prompt of that reply
    tools: dict[str, dict[str, Any]]  # and its tools, as far as the figure check needs them
    checked: dict[str, Any]  # that reply, with its figures and warnings, if they are known already


def limits_of(turn: Turn, limits: Limits) -> Limits:
    """The agent's limits, lowered where the run's context asks for less."""
    asked = turn["context"]
    lower = {
        name: asked[name] for name, limit in vars(limits).items() if asked.get(name, limit) < limit
    }
    return replace(limits, **lower) if lower else limits


@contextmanager
def folders_of(state: Any, given_context: Any) -> Iterator[None]:
    """Hold a turn to the folders that it began with, which a resume can only narrow.

    A graph that is called inside is held to them too, whatever context it is given.
    """
    with limited_by(state["turn"]["context"]), limited_by(read_context(given_context)):
        yield


class Input(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]


class RouterState(Input):
    domains: Annotated[list[str], OmitFromInput]
    turn: Annotated[Turn, PrivateStateAttr, operator.or_]  # an update holds only what changed


class State(RouterState):
    """The conversation, and a record of its last turn."""

    run_id: Annotated[str, OmitFromInput]
    user: Annotated[str | int | None, OmitFromInput]  # who asked, whoever approves later
    steps: Annotated[list[dict[str, Any]], OmitFromInput]
    sources: Annotated[list[dict[str, Any]], OmitFromInput]
    figures: Annotated[list[dict[str, Any]], OmitFromInput]
    warnings: Annotated[list[str], OmitFromInput]
    stop_reason: Annotated[str | None, OmitFromInput]


def merge_updates(first: Update, second: Update) -> Update:
    """Two updates as one node's."""
    messages = [*first.get("messages", []), *second.get("messages", [])]
    return first | second | {"messages": messages, "turn": first["turn"] | second.get("turn", {})}


def state_graph(own: type[Any] | None, context: type[Any] | None) -> StateGraph[Any, Any, Any, Any]:
    """A graph with no nodes yet. The fields of the user's `own` state join ours."""
    added = get_type_hints(own, include_extras=True) if own else {}
    added = {key: hint for key, hint in added.items() if key not in AgentState.__annotations__}
    whole = get_type_hints(State, include_extras=True) | added
    given = get_type_hints(Input, include_extras=True) | added
    returned = {key: hint for key, hint in whole.items() if key != "turn"}
    make: Any = TypedDict
    return StateGraph(
        make("State", whole),
        context or Context,
        input_schema=make("Input", given),
        output_schema=make("Output", returned),
    )
