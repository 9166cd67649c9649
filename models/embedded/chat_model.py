"""A chat model that runs on this machine, for when there is no key and no endpoint."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGenerationChunk, ChatResult
from pydantic import PrivateAttr, SecretStr

from toolrail.models import activity
from toolrail.models.chunks import last_chunk
from toolrail.models.driver import with_driver
from toolrail.models.embedded.choice import choose
from toolrail.models.embedded.loading import CONTEXT_TOKENS, REPLY_TOKENS, load
from toolrail.models.embedded.prompt_cache import PromptCache
from toolrail.models.embedded.runtime import TIMEOUT
from toolrail.models.repetition import before_loop
from toolrail.models.wire.chat_model import WireChatModel

Messages = list[BaseMessage]
# Qwen3's model cards advise these when thinking is off. They also advise a presence penalty, but
# llama.cpp would lay it on the end of the prompt, where the figures to copy stand.
_QWEN3 = {"temperature": 0.7, "top_p": 0.8, "extra_body": {"top_k": 20, "min_p": 0}}


def embedded_model(
    name: str | None = None, *, driver: str | None = None, timeout: float | None = None
) -> BaseChatModel:
    """The default model, a GGUF file, or a Hugging Face repository, on llama.cpp.

    Without a `driver`, it is `native` if the model's chat template shows it tools and its
    earlier calls, else `guided`.
    """
    name, path = choose(name)
    prompts = load(path)
    can = prompts.runtime.request("GET", "/props").get("chat_template_caps", {})
    sampling: dict[str, Any] = _QWEN3 if "qwen3" in name.lower() else {"temperature": 0}
    model = EmbeddedModel(
        model=name,
        base_url=f"{prompts.runtime.url}/v1",
        api_key=SecretStr(prompts.runtime.key),
        timeout=timeout or TIMEOUT,
        profile={"max_input_tokens": CONTEXT_TOKENS - REPLY_TOKENS},
        metadata={"small_model": True},
        streaming=True,  # so that a reply can be stopped when it repeats itself
        max_retries=0,  # a second try would be as slow, and give the same reply
        **sampling,
    )
    model._prompts = prompts
    native = can.get("supports_tools") and can.get("supports_tool_calls")
    return with_driver(model, driver or ("native" if native else "guided"))


class EmbeddedModel(WireChatModel):
    """Before each request, it sees that the server runs and has read the prompt's fixed part."""

    _prompts: PromptCache = PrivateAttr()

    def _generate(self, messages: Messages, *args: Any, **kwargs: Any) -> ChatResult:
        with self._prompts.in_use():
            self._prepare(messages, kwargs)
            return super()._generate(messages, *args, **kwargs)

    async def _agenerate(self, messages: Messages, *args: Any, **kwargs: Any) -> ChatResult:
        with self._prompts.in_use():
            await asyncio.to_thread(self._prepare, messages, kwargs)
            return await super()._agenerate(messages, *args, **kwargs)

    def _stream(
        self, messages: Messages, *args: Any, **kwargs: Any
    ) -> Iterator[ChatGenerationChunk]:
        with self._prompts.in_use():
            self._prepare(messages, kwargs)
            text = ""
            for chunk in super()._stream(messages, *args, **kwargs):
                yield chunk
                text += chunk.text
                end = _end_of_loop(text, chunk)
                if end:
                    yield end
                    return

    async def _astream(
        self, messages: Messages, *args: Any, **kwargs: Any
    ) -> AsyncIterator[ChatGenerationChunk]:
        with self._prompts.in_use():
            await asyncio.to_thread(self._prepare, messages, kwargs)
            text = ""
            async for chunk in super()._astream(messages, *args, **kwargs):
                yield chunk
                text += chunk.text
                end = _end_of_loop(text, chunk)
                if end:
                    yield end
                    return

    def _prepare(self, messages: Messages, kwargs: dict[str, Any]) -> None:
        system = messages[0].text if messages and messages[0].type == "system" else ""
        with activity.untimed():
            self._prompts.prepare(system, kwargs.get("tools") or [])
        activity.report("the model is reading")


def _end_of_loop(text: str, newest: ChatGenerationChunk) -> ChatGenerationChunk | None:
    """A last chunk that ends the reply, if it has begun to repeat itself."""
    if "finish_reason" in newest.message.response_metadata or not before_loop(text):
        return None
    return last_chunk(AIMessage(text, response_metadata={"finish_reason": "length"}), text)
