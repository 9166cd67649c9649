"""How a program and its llama.cpp server end, whichever goes first."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest
from processes import PATIENCE, wait_for

from toolrail.models import ModelError, chat_model
from toolrail.models.embedded.choice import at_hand

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="sends signals")]

CHAT = """
from toolrail.models import chat_model
model = chat_model("HuggingFaceTB/SmolLM2-135M-Instruct", driver="native")
use = lambda: model.invoke("Hello", max_tokens=2).text
"""
EMBEDDINGS = """
from toolrail.models import local_embeddings
use = lambda: local_embeddings().embed_query("Hello")
use()
"""
OPEN_REQUEST = """
import httpx, threading
threading.Thread(target=model.invoke, args=["word " * 7000], daemon=True).start()
key = {"Authorization": f"Bearer {model.openai_api_key.get_secret_value()}"}
with httpx.Client(base_url=model.openai_api_base.removesuffix("v1"), trust_env=False) as client:
    while not client.get("slots", headers=key, timeout=None).json()[0]["is_processing"]:
        pass
"""
WAIT = """
import contextlib, sys
with contextlib.suppress(KeyboardInterrupt):
    print("ready", flush=True)
    sys.stdin.read()
"""


# It takes llama-server's flags and key, and serves with the wheel.
LLAMA_SERVER = """
import os, signal, sys, xllamacpp
flag = lambda name: sys.argv[sys.argv.index(name) + 1]
params = xllamacpp.CommonParams()
params.model.path, params.hostnames = flag("--model"), [flag("--host")]
params.port, params.n_ctx = int(flag("--port")), int(flag("--ctx-size"))
params.api_keys, params.cpuparams.n_threads = [os.environ["LLAMA_API_KEY"]], 1
server = xllamacpp.Server(params)
signal.pause()
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(program):
        (tmp_path / "llama-server").write_text(f"#!{sys.executable}\n{program}")
        (tmp_path / "llama-server").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


@pytest.fixture(scope="module", autouse=True)
def downloaded():
    """Or a first run's progress bars would count as noise."""
    subprocess.run([sys.executable, "-c", CHAT + EMBEDDINGS], check=True)


@contextmanager
def running(program):
    """The program has a process group of its own, as in a terminal."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(("ending", "code"), [(None, 0), (signal.SIGINT, 0), (signal.SIGKILL, -9)])
def test_an_exit_in_mid_request_is_quiet_and_leaves_no_server(ending, code):
    with running(CHAT + OPEN_REQUEST + WAIT) as process:
        if ending:
            process.send_signal(ending)
        # The server shares stderr, so this waits for its end too.
        assert process.communicate(timeout=PATIENCE) == ("", "")
        assert process.returncode == code


def test_an_exit_while_embedding_is_quiet():
    work = """
import threading
from toolrail.graphs import Limits, handbuilt_agent
from toolrail.models import ScriptedModel
from toolrail.tools import Domain

def index() -> str:
    "Embed for ever."
    while True:
        local_embeddings().embed_documents(["word " * 100] * 32)

model = ScriptedModel([ScriptedModel.call("index"), "Unknown."])
agent = handbuilt_agent(model, [Domain("d", "Works.", [index])], limits=Limits(tool_timeout=0.3))
agent.invoke({"messages": [("user", "go")]})
"""
    with running(EMBEDDINGS + work + WAIT) as process:
        assert process.communicate(timeout=PATIENCE) == ("", "")
        assert process.returncode == 0


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_model_outlives_a_signal_that_the_program_catches(ending):
    catch = "import signal; signal.signal(signal.SIGTERM, signal.default_int_handler)"
    with running(catch + CHAT + WAIT + "print(bool(use()))") as process:
        os.killpg(process.pid, ending)
        assert process.communicate(timeout=PATIENCE) == ("True\n", "")


@pytest.mark.parametrize("model", [CHAT, EMBEDDINGS], ids=["chat", "embeddings"])
def test_a_killed_server_is_reported_and_started_again(model):
    with running(model + WAIT + "print(bool(use()))") as process:
        (server,) = psutil.Process(process.pid).children()
        server.kill()
        wait_for(lambda: server.status() == psutil.STATUS_ZOMBIE and server.num_threads() == 1)
        said, warning = process.communicate(timeout=PATIENCE)
        assert said == "True\n"
        assert "llama.cpp ended with code -9" in warning and "memory" in warning


def test_a_llama_server_on_the_path_is_used_and_ends_with_a_killed_program(install):
    install(LLAMA_SERVER)
    with running(CHAT + "assert use()" + WAIT) as process:
        children = psutil.Process(process.pid).children()
        (server,) = [child for child in children if "--model" in child.cmdline()]
        process.kill()
        assert process.communicate(timeout=PATIENCE) == ("", "")
        wait_for(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


def test_a_llama_server_that_cannot_run_the_model_gives_way_to_the_wheel(install, tmp_path, caplog):
    install("raise SystemExit(1)")
    (tmp_path / "mine.gguf").symlink_to(at_hand("HuggingFaceTB/SmolLM2-135M-Instruct"))
    assert chat_model(str(tmp_path / "mine.gguf")).invoke("Hello", max_tokens=2).text
    assert f"{tmp_path / 'llama-server'} cannot run mine.gguf" in caplog.text


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("raise ImportError('no libgomp')", r"^llama.cpp cannot start: .*no libgomp.*libgomp1"),
        ("raise ImportError('DLL load failed while importing')", r"Visual C\+\+ Redistributable"),
        ("import os; os._exit(132)", "^llama.cpp ended with code 132.*AVX2"),
        ("import os; os._exit(137)", "^llama.cpp ended with code 137.*memory"),
    ],
)
def test_a_runtime_that_cannot_start_is_not_taken_for_a_damaged_model(
    tmp_path, monkeypatch, fault, said
):

    (tmp_path / "xllamacpp.py").write_text(fault)
    (tmp_path / "mine.gguf").touch()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ModelError, match=said):
        chat_model(str(tmp_path / "mine.gguf"))
