"""How far one turn may go."""

from dataclasses import dataclass, replace
from typing import Any, Self

_USUAL_CONTEXT = 32_768  # of a model that states none
_LARGEST_CONTEXT = 96_000  # past which models overlook more, and every step costs much


class _Default(int):
    """A budget that the user did not set, and that follows the model's context."""


def context_of(model: Any) -> int | None:
    """The tokens that a model says it can read.

    A driver's profile is a copy, which lacks what its model has since learnt from a refusal.
    """
    stated = []
    for each in (model, getattr(model, "model", None)):
        profile = getattr(each, "profile", None) or {}
        if profile.get("max_input_tokens"):
            stated.append(profile["max_input_tokens"])
    return min(stated, default=None)


def usable_context(tokens: int | None) -> int:
    """How much to fill of a context of this size, or of one whose size is not stated."""
    return min(tokens or _USUAL_CONTEXT, _LARGEST_CONTEXT)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The fuses and budgets of an agent.

    Attributes:
        max_steps: Rounds of tool calls in a turn. Then the model answers from what it has.
        tool_timeout: Seconds for a tool call, unless its `metadata["timeout"]` says otherwise.
        model_timeout: Seconds for a model call, retries included.
        max_repeats: Rounds with a repeated call that end the turn. Repeats never run.
        result_tokens: How much of a tool's result the model sees at a time. Unless it is set, a
            quarter of the model's context.
        history_tokens: How much of the conversation the model sees. Unless it is set, two thirds
            of the model's context.
        history_turns: How many turns the model sees, and a thread keeps in `messages`.
        question_tokens: The size of a question. A longer one is refused.
        max_calls: Calls in one reply. The rest are dropped, and the model is told.
        max_abandoned: Timed-out calls of one tool that still run. Then new ones are refused.
    """

    max_steps: int = 8
    tool_timeout: float = 30
    model_timeout: float = 600
    max_repeats: int = 2
    result_tokens: int = _Default(2_000)
    history_tokens: int = _Default(16_000)
    history_turns: int = 20
    question_tokens: int = 200_000
    max_calls: int = 64
    max_abandoned: int = 32

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            seconds = name.endswith("_timeout")
            if not isinstance(value, int | float if seconds else int) or not value > 0:
                kind = "a number of seconds" if seconds else "a whole number"
                raise ValueError(f"Limits.{name} must be {kind} above 0, not {value!r}.")

    def for_context(self, tokens: int | None) -> Self:
        """These limits, with the budgets that were not set sized for a model's context."""
        tokens = usable_context(tokens)
        history, result = self.history_tokens, self.result_tokens
        if isinstance(history, _Default):
            history = max(1, tokens * 2 // 3)
        if isinstance(result, _Default):  # two results fit, with room for the question
            result = max(1, min(tokens // 4, history * 3 // 8))
        return replace(self, history_tokens=history, result_tokens=result)
