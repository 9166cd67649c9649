"""What drivers share: a chat model that gives tool calling to another one through plain text."""

from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput, ModelProfile
from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from toolrail.models.chunks import CorrectedModel

INNER_TAG = "inside_driver"  # the usage of such a call is in its driver's reply as well
# Pass as `config` to the wrapped model, or its raw text would show in LangGraph's message stream.
INNER: RunnableConfig = {"callbacks": [], "tags": ["nostream", INNER_TAG]}


class Driver(CorrectedModel):
    """Subclasses get the bound tools' OpenAI schemas as `tools=` in `_generate` and `_stream`."""

    model: BaseChatModel

    def _resolve_model_profile(self) -> ModelProfile | None:
        return self.model.profile and self.model.profile | {"tool_calling": True}

    def bind_tools(
        self,
        tools: Sequence[dict[str, Any] | type | Callable[..., Any] | BaseTool],
        *,
        tool_choice: str | None = None,
        **kwargs: Any,
    ) -> Runnable[LanguageModelInput, AIMessage]:
        offered = [] if tool_choice == "none" else tools
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in offered], **kwargs)
