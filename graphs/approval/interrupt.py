"""Asking a person about a call: whether to ask, the question, and what each answer leads to."""

import logging
import math
from typing import Annotated, Any, Literal, cast

from langchain.agents.middleware.human_in_the_loop import ApproveDecision, RejectDecision
from langchain_core.messages import ToolCall
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.errors import GraphBubbleUp, is_invalid_resume
from langgraph.types import interrupt
from pydantic import BaseModel, Discriminator, WithJsonSchema, WrapValidator, create_model
from typing_extensions import TypedDict

from toolrail.graphs.approval.once import NotPending
from toolrail.graphs.runlog.masking import masked

Decision = dict[str, Any]
DECISIONS = ("approve", "edit", "reject")

logger = logging.getLogger(__name__)


class WithdrawnDecision(TypedDict):
    """The asker takes back a call that waits for someone else."""

    type: Literal["withdrawn"]


def needs_approval(tool: BaseTool, args: dict[str, Any]) -> bool | str:
    """Whether the tool's own rule asks for approval. A text says yes, and why.

    A function gets the arguments as the tool will: converted, and with their defaults.
    """
    rule = (tool.metadata or {}).get("needs_approval")
    if not callable(rule):
        return bool(rule)
    try:
        model = _model_of(tool)
        verdict = rule(dict(model.model_validate(args)) if model else dict(args))
        return verdict if isinstance(verdict, str) else bool(verdict)
    except Exception as error:
        cause = masked(f"{type(error).__name__}: {error}", 200)
        logger.warning("needs_approval failed for %s, so it asks. %s", tool.name, cause)
        return True


def ask(tool: BaseTool, call: ToolCall, reason: str | None) -> Decision:
    """Pause the graph. The question reads as either of `HumanInTheLoopMiddleware`'s two shapes."""
    heading = reason or "Tool execution requires approval"
    description = f"{heading}\n\nTool: {call['name']}\nArgs: {call['args']}"
    action = {"name": call["name"], "args": call["args"], "description": description}
    question = {
        "type": "tool_approval",
        "tool_call_id": call["id"],
        **action,
        "reason": reason,
        "action_requests": [action],
        "review_configs": [{"action_name": call["name"], "allowed_decisions": list(DECISIONS)}],
    }
    return cast(
        Decision, interrupt(question | defaults(tool, call["args"]), response_schema=_answers(tool))
    )


def defaults(tool: BaseTool, args: dict[str, Any]) -> dict[str, Any]:
    """Under "defaults", the values that the tool will use for what the call leaves out, if any."""
    declared = convert_to_openai_tool(tool)["function"].get("parameters", {}).get("properties", {})
    found = {
        name: schema["default"]
        for name, schema in declared.items()
        if name not in args and isinstance(schema, dict) and "default" in schema
    }
    return {"defaults": found} if found else {}


def pauses(error: BaseException) -> bool:
    """The error is no fault of the tool's: it called `interrupt()`, or the answer was refused."""
    return isinstance(error, GraphBubbleUp | NotPending) or is_invalid_resume(error)


def is_about(call: ToolCall, question: Any) -> bool:
    about = {"type": "tool_approval", "tool_call_id": call["id"]}
    return isinstance(question, dict) and about.items() <= question.items()


def decided_args(call: ToolCall, decision: Decision | None) -> dict[str, Any]:
    edited = decision and decision["type"] == "edit" and decision["edited_action"]
    return dict(edited["args"] if edited else call["args"])


def _answers(tool: BaseTool) -> Any:
    """LangGraph checks an answer against this type, and a bad one leaves the question open."""
    args: Any = _model_of(tool) or Annotated[dict[str, Any], WithJsonSchema(_json_schema(tool))]
    literal: Any = Literal
    action = create_model("EditedAction", name=literal[tool.name], args=args)
    edit: Any = create_model("EditDecision", type=literal["edit"], edited_action=action)
    one_of: Any = ApproveDecision | edit | RejectDecision | WithdrawnDecision
    return Annotated[one_of, Discriminator("type"), WrapValidator(_one_decision)]


def _one_decision(answer: Any, check: Any) -> Any:
    if isinstance(answer, dict) and "decisions" in answer:
        if not isinstance(answer["decisions"], list) or len(answer["decisions"]) != 1:
            raise ValueError('this interrupt is about one call, so "decisions" must list one')
        [answer] = answer["decisions"]
    checked = check(answer)
    if isinstance(checked, BaseModel):  # an edit
        given = answer["edited_action"]["args"]
        for name, value in checked.model_dump()["edited_action"]["args"].items():
            if not _is_finite(value):  # NaN passes any check such as `amount > limit`
                raise ValueError(f"{name} must be a finite number")
            if _became_a_number(given.get(name), value):
                raise ValueError(f"{name} must be a number, not true or false")
    return answer  # as it was sent, since the tool converts its arguments itself


def _became_a_number(given: Any, checked: Any) -> bool:
    """Whether pydantic has read a true or a false as 1 or 0."""
    if isinstance(given, dict) and isinstance(checked, dict):
        return any(_became_a_number(item, checked.get(key)) for key, item in given.items())
    if isinstance(given, list) and isinstance(checked, list | tuple):
        return any(map(_became_a_number, given, checked))
    return isinstance(given, bool) and type(checked) in (int, float)


def _is_finite(value: Any) -> bool:
    if isinstance(value, dict | list | tuple | set):
        return all(map(_is_finite, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, float) or math.isfinite(value)


def _model_of(tool: BaseTool) -> type[BaseModel] | None:
    schema = tool.tool_call_schema
    return schema if isinstance(schema, type) and issubclass(schema, BaseModel) else None


def _json_schema(tool: BaseTool) -> dict[str, Any]:
    schema = tool.tool_call_schema
    return schema if isinstance(schema, dict) else {"type": "object"}
