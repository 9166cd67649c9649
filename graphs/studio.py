"""The graphs that `langgraph.json` serves.

They are built once, at import: the server forbids blocking calls later, and so no caller has a say
in the model's URL, the documents or the tools. The server brings its own checkpointer.
"""

import sys
from pathlib import Path
from typing import Any, NoReturn

from langchain_core.runnables import RunnableLambda
from langgraph.graph import START, StateGraph

from toolrail.graphs import Router, handbuilt_agent, prebuilt_agent, rag_pipeline, review_graph
from toolrail.graphs.review import Input
from toolrail.graphs.settings import Settings
from toolrail.models import chat_model


def _no_documents(state: Any) -> NoReturn:
    raise ValueError("The server has no documents. Set TOOLRAIL_DOCS in .env, and restart it.")


# The server keeps its threads in this folder, and would make it readable to all.
if "langgraph_runtime_inmem" in sys.modules:
    Path(".langgraph_api").mkdir(exist_ok=True)
    Path(".langgraph_api").chmod(0o700)

_settings = Settings.from_env()
_prompt = _settings.instructions()
_documents = _settings.documents() if _settings.docs else None
_domains = _settings.domains(opened=_documents)
_router = Router(_domains, _settings.embeddings())
_log = _settings.log()
_model = chat_model(_settings.model, driver=_settings.driver)
_options: dict[str, Any] = {
    "system_prompt": _prompt,
    "run_log": _log,
    "correct_figures": True,
    "limits": _settings.limits,
}

prebuilt = prebuilt_agent(_model, _domains, router=_router, **_options)
handbuilt = handbuilt_agent(_model, _domains, router=_router, **_options)
rag = rag_pipeline(_model, _documents or RunnableLambda(_no_documents), **_options)
if _documents:
    review = review_graph(_model, _documents, limits=_settings.limits)
else:
    review = StateGraph(Input).add_node(_no_documents).add_edge(START, "_no_documents").compile()
