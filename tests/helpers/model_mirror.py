"""A Hugging Face mirror on loopback, and a tiny model to put on it."""

import hashlib
import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

VOCABULARY, WIDTH = 49152, 32
PLAIN_TEMPLATE = "{% for m in messages %}{{ m['role'] }}: {{ m['content'] }}\n{% endfor %}"


class Mirror(ThreadingHTTPServer):
    """Serves `files`, by repository and name. Names in `cut` stop halfway."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.cut, self.requests = {}, set(), []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.command, self.path))
        repo, _, rest = self.path.lstrip("/").partition("/resolve/")
        name = rest.partition("/")[2]
        data = self.server.files.get(repo, {}).get(name)
        self.send_response(403 if data is None else 200)
        self.send_header("Content-Length", str(len(data or b"")))
        self.send_header("ETag", hashlib.sha256(data or b"").hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        if data and self.command == "GET":
            self.wfile.write(data[: len(data) // 2] if name in self.server.cut else data)

    do_GET = do_HEAD

    def log_message(self, *_):
        pass


@cache
def tiny_model(template=PLAIN_TEMPLATE):
    """The files of a one-layer SmolLM2 with random weights."""
    from gguf.vocab import bytes_to_unicode

    tokens = ["<s>", "</s>", *bytes_to_unicode().values()]
    tokens += [f"t{number}" for number in range(VOCABULARY - len(tokens))]
    config = {
        "model_type": "llama",
        "vocab_size": VOCABULARY,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "num_key_value_heads": 1,
        "max_position_embeddings": 8192,
        "rms_norm_eps": 1e-5,
        "rope_theta": 10000,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    tokenizer = {
        "model": {"vocab": {token: id_ for id_, token in enumerate(tokens)}, "merges": ["t 0"]},
        "added_tokens": [{"id": id_, "content": tokens[id_], "special": True} for id_ in (0, 1)],
    }
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": json.dumps({"chat_template": template}).encode(),
        "model.safetensors": _safetensors(),
    }


def tiny_smollm3():
    """The same model as SmolLM3 lays it out: in shards, with some tokens outside the vocabulary."""
    small = tiny_model()
    tokenizer = json.loads(small["tokenizer.json"])
    last, id_ = tokenizer["model"]["vocab"].popitem()
    tokenizer["added_tokens"].append({"id": id_, "content": last, "special": False})
    shards = {f"model-{n}-of-2.safetensors": _safetensors(slice(n - 1, None, 2)) for n in (1, 2)}
    return shards | {
        "config.json": small["config.json"].replace(b'"llama"', b'"smollm3"'),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "chat_template.jinja": PLAIN_TEMPLATE.encode(),
        "model.safetensors.index.json": json.dumps({"weight_map": {s: s for s in shards}}).encode(),
    }


def _safetensors(part=slice(None)):
    matrices = [f"self_attn.{x}_proj" for x in "qkvo"]
    matrices += [f"mlp.{x}_proj" for x in ("gate", "up", "down")]
    shapes = {"embed_tokens": [VOCABULARY, WIDTH], "norm": [WIDTH]}
    shapes |= {f"layers.0.{name}": [WIDTH, WIDTH] for name in matrices}
    shapes |= {f"layers.0.{x}_layernorm": [WIDTH] for x in ("input", "post_attention")}
    header, body = {}, b""
    for name, shape in list(shapes.items())[part]:
        data = np.random.default_rng(0).normal(size=shape).astype("<f2").tobytes()
        offsets = [len(body), len(body) + len(data)]
        header[f"model.{name}.weight"] = {"dtype": "F16", "shape": shape, "data_offsets": offsets}
        body += data
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body
