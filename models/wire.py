"""`ChatOpenAI` for any chat-completions endpoint."""

from typing import Any

from langchain_openai import ChatOpenAI


class WireChatModel(ChatOpenAI):
    def __init__(self, *, api_key: str | None = None, **fields: Any) -> None:
        super().__init__(api_key=api_key or "none", use_responses_api=False, **fields)
