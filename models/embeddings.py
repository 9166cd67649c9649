"""Multilingual sentence embeddings on llama.cpp, with no torch and no key."""

import threading
from functools import cache
from pathlib import Path

from langchain_core.embeddings import Embeddings

from toolrail.models.environment import environment
from toolrail.models.errors import ModelError
from toolrail.text import whole_characters

REPO = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MAX_TOKENS = 128  # what the model was trained on; the rest of a text is not read
MAX_CHARACTERS = 32 * MAX_TOKENS
TEXTS_AT_ONCE = 32  # Ctrl-C is noticed between batches


class LocalEmbeddings(Embeddings):
    """Unit vectors of 384 numbers. The model is loaded at the first text."""

    model = REPO

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            with self._lock:
                vectors += _encoder().embed(texts[start : start + TEXTS_AT_ONCE])
        return vectors

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


@cache
def local_embeddings() -> LocalEmbeddings:
    """LangChain embeddings for 50 languages, Chinese among them: 480 MB, downloaded once."""
    return LocalEmbeddings()


class _Encoder:
    def __init__(self, weights: Path, tokenizer_file: Path) -> None:
        from tokenizers import Tokenizer, Truncation

        from toolrail.models.embedded.runtime import Runtime

        tokenizer = Tokenizer.from_file(str(tokenizer_file))
        tokenizer.padding = None
        tokenizer.truncation = Truncation(MAX_TOKENS)
        self.tokenizer = tokenizer.compile()
        self.runtime = Runtime(weights, embedding=True, n_ctx=512, n_parallel=1, cache_ram_mib=0)
        self.runtime.start()

    def embed(self, texts: list[str]) -> list[list[float]]:
        # A lone surrogate, as from a badly decoded file name, would stop the tokeniser.
        clean = [whole_characters(text[:MAX_CHARACTERS]) for text in texts]
        ids = [list(self.tokenizer.encode(text).ids) for text in clean]
        reply = self.runtime.request("POST", "/v1/embeddings", {"input": ids})
        if "data" not in reply:
            raise ModelError(f"The embedding model failed: {reply}")
        return [row["embedding"] for row in sorted(reply["data"], key=lambda row: row["index"])]


@cache
def _encoder() -> _Encoder:
    environment()  # Hugging Face reads its variables as it is imported, and .env may hold them
    from toolrail.models.embedded import hub

    files = ["config.json", "tokenizer.json", "model.safetensors"]
    try:
        weights = hub.converted(REPO, lambda: hub.download(REPO, files), "bert")
        return _Encoder(weights, hub.download(REPO, ["tokenizer.json"]) / "tokenizer.json")
    except hub.Unavailable as error:
        raise ModelError(f"{error} Or match by words alone, without --semantic.") from error
